"""Read which lettered option a reply picks, however long it reasons first."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from overread.language.answers import UNPARSEABLE, parse_answer
from overread.language.reply_markup import plain_reply
from overread.language.sentences import words
from overread.language.thoughts import without_thoughts

# "A" and "I" are words too, and "C. difficile" and "vitamin D" are no options, so a letter counts
# only with a mark or a word that makes it a label.
_LABEL = re.compile(
    r"\((?P<bracketed>[A-Z])\)|(?i:option|choice|letter|answer) (?P<named>[A-Z])\b(?![-'])"
    r"|(?:^|(?<=[:\n(,] )|(?<=[:\n(])|(?<=\b(?:is|be|or|so) )|(?<=\b(?:with|pick) )|(?<=^- )"
    r"|(?<=\b(?:[Ss]elect|[Cc]hoose) ))"
    r"(?P<marked>[A-Z])(?=[:),]|\.(?! ?[a-z])|$| (?:- |\(|(?:because|since|is|fits|or [A-Z])\b)"
    r"|(?<![AI]) [a-z]+s\b)",
    re.M,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\d\.)(?<!e\.g\.)(?<!vs\.) +|\n")
# The line after this is the rest of its sentence.
_LEADS_IN = re.compile(
    r"(\b(?:is|are|be)|^\W*(?:(?!each|every)\w+ ){0,2}"
    r"(?:answer|choice|option|diagnosis|conclusion)):?\n",
    re.I | re.M,
)
_BULLET = re.compile(r"(?:[-+\u2022]|\d+[.)]|\W)*")
_DECLARES = re.compile(
    r"\b(?:answer(?! choices? [A-Z]\b)|(?:correct|right|best) (?:option|choice))\b", re.I
)
_CONCLUDES = re.compile(
    r"\b(?:most|best|likeliest|correct|accurate|therefore|thus|hence|so|overall|conclusion|summary"
    r"|choose|choice|select|pick|go with|points? to|favou?rs?|leaves?|indicates?|closest|next step"
    r"|(?:diagnosis|cause|it) is)\b",
    re.I,
)
_REJECTS = re.compile(
    r"\b(?:not|no|neither|without|unlikely|incorrect|wrong|less|least|ruled? out|excluded?"
    r"|eliminat\w+|tempting|rather than|instead of|unlike|if|whether)\b|n't",
    re.I,
)
_IS_REJECTED = re.compile(rf"[#\s]* (?:is|would be|seems) (?:{_REJECTS.pattern})", re.I)
# "The one that is not a cause is (B)" concludes on B.
_ASKS_EXCEPTION = re.compile(r"\b(?:least|not|incorrect)\b.* (?:is|be)\W*$", re.I | re.S)
_ASIDE = re.compile(
    r"\b(?:but|while|whereas|although|though|however|because|since|which)\b|;", re.I
)
_JOINS = re.compile(r"\b(?:and|or)\b|[,/]")
# A verdict stands near the end, and the search for it is kept short.
_MAX_CHARACTERS = 20_000


class _Pick(NamedTuple):
    letter: str
    start: int
    end: int
    is_labelled: bool


def read_letter(reply: str, letters: Sequence[str], choices: Sequence[str]) -> str:
    """Return the letter picked, or `abstained` or `unparseable`.

    A reply may give an option's words in place of its letter.
    """
    text = plain_reply(without_thoughts(reply))[-_MAX_CHARACTERS:]
    options = dict(zip(letters, choices, strict=True))
    whole = [letter for letter, choice in options.items() if words(choice) == words(text)]
    # Options can be letters themselves, such as the labels on a figure.
    if len(whole) == 1 and "".join(words(text)).upper() not in options:
        return whole[0]
    joined = _LEADS_IN.sub(r"\1: ", text)
    sentences = [(sentence, _picks(sentence, options)) for sentence in _SENTENCE_END.split(joined)]
    # What it says before it goes through the options is no conclusion.
    reviewed = [
        index
        for index, (sentence, picks) in enumerate(sentences)
        if _is_review_item(sentence, picks)
    ]
    for cue, first in (_DECLARES, 0), (_CONCLUDES, max(reviewed, default=0)), (_CONCLUDES, 0):
        concluded = [
            (picks, picked)
            for sentence, picks in sentences[first:]
            if (picked := _concluded_letters(cue, sentence, picks))
        ]
        # A later sentence may name an option's words in passing.
        labelled = [
            picked for picks, picked in concluded if any(pick.is_labelled for pick in picks)
        ]
        if last := (labelled or [picked for _, picked in concluded])[-1:]:
            return last[0].pop() if len(last[0]) == 1 else UNPARSEABLE
    return _without_conclusion(text, sentences, letters)


def _picks(sentence: str, options: dict[str, str]) -> list[_Pick]:
    """Find each place where a sentence names an option, by its letter or else by its words."""
    labelled = [
        _Pick(letter, *match.span(), is_labelled=True)
        for match in _LABEL.finditer(sentence)
        if (letter := match[match.lastgroup or 0]) in options
    ]
    spelt_out = list(_picks_by_words(sentence, options))
    longest = [
        pick
        for pick in spelt_out
        if not any(
            other.start <= pick.start and pick.end <= other.end and other[1:3] != pick[1:3]
            for other in spelt_out
        )
    ]
    letters = {pick.letter for pick in labelled}
    by_words = [pick for pick in longest if pick.letter in letters or not labelled]
    # What lies inside an option's own words, as "(A) and (B)" can, is no pick.
    outside = [
        label
        for label in labelled
        if not any(phrase.start <= label.start < phrase.end for phrase in by_words)
    ]
    return sorted([*outside, *by_words], key=lambda pick: pick.start)


def _picks_by_words(sentence: str, options: dict[str, str]) -> Iterator[_Pick]:
    for letter, choice in options.items():
        if len("".join(option_words := words(choice))) > 1:
            pattern = r"[\W_]+".join(map(re.escape, option_words))
            for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", sentence, re.I):
                yield _Pick(letter, *match.span(), is_labelled=False)


def _concluded_letters(cue: re.Pattern[str], sentence: str, picks: list[_Pick]) -> set[str]:
    """Return the options that a sentence concludes on. Reviewing an option is no conclusion."""
    if sentence.endswith("?") or _is_review_item(sentence, picks):
        return set()
    masked = _masked(sentence, picks)
    breaks = [match.start() for match in _ASIDE.finditer(masked)]
    for start, end in reversed(list(zip([0, *breaks], [*breaks, len(sentence)], strict=True))):
        inside = [pick for pick in picks if start <= pick.start < end]
        if not inside or not (cued := list(cue.finditer(masked, start, end))):
            continue
        first = next((pick for pick in inside if pick.start >= cued[0].start()), inside[0])
        # "The answer is B, not A" rejects only what follows, and "A is not the answer" its subject.
        reach = (cued[0].start(), first.start) if first.start >= cued[0].start() else (start, end)
        is_rejected = _REJECTS.search(masked, *reach) and not _ASKS_EXCEPTION.search(masked, *reach)
        if not is_rejected and not _IS_REJECTED.match(masked, first.end):
            return _listed_with(first, inside, masked)
    return set()


def _listed_with(first: _Pick, picks: list[_Pick], masked: str) -> set[str]:
    """Return this option's letter and those joined to it, as in "B or C"."""
    letters, last = {first.letter}, first
    for pick in (pick for pick in picks if pick.start > first.start):
        between = masked[last.end : pick.start]
        if pick.letter not in letters and (_REJECTS.search(between) or not _JOINS.search(between)):
            break
        if pick.letter not in letters and len(words(between)) > 8:
            break
        letters.add(pick.letter)
        last = pick
    return letters


def _is_review_item(sentence: str, picks: list[_Pick]) -> bool:
    """Tell whether a sentence is an item in a list that goes through the options."""
    bullet = _BULLET.match(sentence)
    is_first = bool(picks and bullet and picks[0].start <= bullet.end())
    is_item = re.match(r"[-+\u2022]|\d+[.)]", sentence) or re.search(
        r"[\w)] ?(?::| -) ", sentence[3:]
    )
    return is_first and bool(is_item)


def _masked(sentence: str, picks: list[_Pick]) -> str:
    """Blank out the options' own words, which may hold a "no" or a "most"."""
    for pick in picks:
        sentence = sentence[: pick.start] + "#" * (pick.end - pick.start) + sentence[pick.end :]
    return sentence


def _without_conclusion(
    text: str, sentences: list[tuple[str, list[_Pick]]], letters: Sequence[str]
) -> str:
    """Return the option that a reply opens with, or the only one it names and does not reject."""
    named = [
        (sentence, {pick.letter for pick in picks}, picks) for sentence, picks in sentences if picks
    ]
    n_reviewed = sum(
        _is_review_item(sentence, picks) or picks[0].start == 0 for sentence, _, picks in named
    )
    if n_reviewed <= 1:
        if (verdict := parse_answer(text, letters)) != UNPARSEABLE:
            return verdict
        # In "B pneumonia" the letter is no word, as "A" and "I" can be.
        if (first := re.match(r"\W*([B-HJ-Z])\s+(?!(?:or|and)\b)\w", text)) and first[1] in letters:
            return first[1]
    kept = {
        letter
        for sentence, named_letters, picks in named
        for letter in named_letters
        if not _REJECTS.search(masked := _masked(sentence, picks))
        and (n_reviewed <= 1 or re.search(r"(?i)\b(?:correct|best|most likely)\b", masked))
    }
    return kept.pop() if len(kept) == 1 else UNPARSEABLE
