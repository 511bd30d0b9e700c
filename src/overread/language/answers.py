"""Read the verdict in a written reply."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from overread.language.labeller import all_mentions, statuses
from overread.language.prose import prose_verdict
from overread.language.reply_markup import plain_reply
from overread.language.stances import ABSTAINS, Stance, Weight, stances
from overread.language.thoughts import without_thoughts

UNPARSEABLE, ABSTAINED = "unparseable", "abstained"

_YES_OR_NO = ({"yes", "no"}, {"true", "false"})
_DECLARES = re.compile(
    r"\b(?:answer|verdict|conclusion|option|choice)\b(?: is| would be)?\W{0,8}$", re.I
)
# What follows a word that stands alone, as in "No, it is" and unlike "No nodule is seen".
_ENDS = re.compile(
    r" ?(?:$|[^\w\s'-]|\n|- )| (?i:and|or|but|because|since|as|it|there|the|this|that|i)\b"
)
_NEGATES = re.compile(r"(?:\bnot|n't|\bnever) (?:\w+ly |quite )?$", re.I)
_SUPPOSES = re.compile(r"\b(?:whether|if)\b[^.,:;!?\n]*$", re.I)
_JOINS = re.compile(r"\W{0,4}(?:and|or|nor|/)\W{0,4}", re.I)
# To such a question, "No, I cannot judge them" is an answer and no refusal.
_ASKS_ABILITY = re.compile(
    r"\b(?:can|could|able|possible)\b.*\b(?:judg|evaluat|assess|diagnos|determin|interpret)", re.I
)
# A short answer leaves the question's words unsaid: "It does not."
_SHORT_ANSWER = re.compile(
    r"(?i)\W*(?:indeed|(?:(?:it|there|they) (?:is|are|does|do|has)|on the(?= contrary))"
    r"(?P<no> not|n't| contrary)?)[,;.]"
)
_SYNONYMS = {"yes": ("true", "correct"), "no": ("false", "incorrect", "untrue")}
_CONTEXT = 80

_DENIES = re.compile(
    r"^\W*no\b(?! (?:larger|bigger|smaller|more|less|greater|wider)\b)"
    r"|\b(?:none|nothing|null|absent|not applicable|no (?:such|evidence|signs?)|there (?:is|are) no"
    r"|there's no|there (?:isn't|aren't|is not|are not)|(?:see|shows?|find) no"
    r"|(?:not|n't) (?:\w+ ){0,2}?(?:present|seen|visible|evident|identified|detected|found|there)"
    r"|(?:do|does)(?: not|n't) (?:see|show|find|contain|exist|appear to (?:be|show)))\b"
    r"|\b(?:lungs are clear|(?:is|are|appears?) (?:normal|unremarkable))\b",
    re.I,
)


class _Match(NamedTuple):
    option: str
    start: int
    end: int


def parse_answer(reply: str, options: Sequence[str] = ("yes", "no"), question: str = "") -> str:
    """Return the option that a reply picks, or `abstained` or `unparseable`.

    `question` is what was asked. It may be a statement to judge.
    """
    return _parse_cached(reply, tuple(options), question)


# A night asks one question of many pictures, and a model's replies repeat.
@lru_cache(maxsize=4096)
def _parse_cached(reply: str, options: tuple[str, ...], question: str) -> str:
    text = plain_reply(without_thoughts(reply))
    if {option.casefold() for option in options} not in _YES_OR_NO:
        return _read_option(text, options)
    final = _final_stance(text)
    if (is_yes := final and final.is_yes) is None and question:
        is_yes = _verdict_given_question(question, text, final)
    if is_yes is None:
        return ABSTAINED if final or ABSTAINS.search(text) else UNPARSEABLE
    return next(option for option in options if (option.casefold() in ("yes", "true")) == is_yes)


def _verdict_given_question(question: str, text: str, declined: Stance | None) -> bool | None:
    """Read a reply that states no verdict by comparing it with its question."""
    if _ASKS_ABILITY.search(question) and (opening := re.match(r"(?i)\W*(yes|no)[,.!]", text)):
        return opening[1].lower() == "yes"
    if "?" in question and (short := _SHORT_ANSWER.match(text)):
        return not short["no"]
    has_declined = declined and (declined.sentence == 0 or declined.weight > Weight.VAGUE)
    is_conflicting = not declined and any(stance.is_yes is not None for stance in stances(text))
    return None if has_declined or is_conflicting else prose_verdict(text, question)


def _final_stance(text: str) -> Stance | None:
    """Return the stance that the writer ends on, or None if there is none or two conflict."""
    held: Stance | None = None
    is_conflicting = False
    for stance in stances(text):
        if held is None or _overrules(stance, held):
            held, is_conflicting = stance, False
        elif stance.revises and stance.is_yes is False:
            # In "No. Wait, that is wrong", what is wrong may be the "no".
            is_conflicting = True
        elif stance.is_yes != held.is_yes:
            is_conflicting = is_conflicting or _contradicts(stance, held)
    return None if is_conflicting else held


def _overrules(new: Stance, held: Stance) -> bool:
    if new.weight == Weight.VAGUE:
        if new.is_yes is None:
            return new.revises or (new.concludes and held.weight < Weight.DECLARED)
        return held.is_yes is None and held.weight == Weight.VAGUE and new.concludes
    if new.revises or held.weight == Weight.VAGUE:
        return True
    if new.weight == Weight.PLAIN:
        return new.concludes and held.weight == Weight.PLAIN
    return new.weight >= held.weight


def _contradicts(new: Stance, held: Stance) -> bool:
    if new.weight > Weight.VAGUE:
        return held.weight < Weight.FINAL
    # "Yes, although I cannot tell its size" stands, and so does "No. It is true that ...".
    is_near = new.revises or new.sentence == held.sentence or held.weight == Weight.VAGUE
    return new.is_yes is not None and held.is_yes is not None and is_near


def _read_option(text: str, options: Sequence[str]) -> str:
    verdicts = list(_verdicts(text, options))
    declared = [
        verdict for verdict in verdicts if _DECLARES.search(_text_before(text, verdict.start))
    ]
    leading = [verdict for verdict in verdicts[:1] if not re.search(r"\w", text[: verdict.start])]
    if not declared and not leading and ABSTAINS.search(text):
        return ABSTAINED
    if declared:
        return declared[-1].option
    if leading:
        # What explains a verdict may use the other's word, but not as a sentence of its own.
        verdicts = [verdict for verdict in verdicts if _opens_sentence(text, verdict.start)]
    picked = {verdict.option for verdict in verdicts}
    return picked.pop() if len(picked) == 1 else UNPARSEABLE


def _verdicts(text: str, options: Sequence[str]) -> Iterator[_Match]:
    """Yield each word that gives a verdict. The words of "yes and no" give none."""
    meanings = {word: option for option in options for word in _SYNONYMS.get(option.casefold(), ())}
    meanings |= {option.casefold(): option for option in options}
    words = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    matches = []
    for word in re.finditer(rf"(?<![\w'-])(?:{words})(?!\w)", text, re.I):
        before, option = _text_before(text, word.start()), meanings.get(word[0].casefold())
        stands_alone = _ENDS.match(text, word.end()) or word[0].casefold() == "yes"
        if len(word[0]) == 1 and word[0].isupper() and _DECLARES.search(before):
            stands_alone = True
        if not option or not stands_alone or _SUPPOSES.search(before):
            continue
        if text[word.end() : word.end() + 1] == "?":
            continue
        start = word.start()
        if negation := _NEGATES.search(before):
            if len(options) != 2:
                continue
            option, start = options[option == options[0]], start - len(negation[0])
        matches.append(_Match(option, start, word.end()))
    undecided = {
        match
        for pair in pairwise(matches)
        if pair[0].option != pair[1].option and _JOINS.fullmatch(text, pair[0].end, pair[1].start)
        for match in pair
    }
    return (match for match in matches if match not in undecided)


def _text_before(text: str, position: int) -> str:
    return text[max(0, position - _CONTEXT) : position]


def _opens_sentence(text: str, position: int) -> bool:
    opening = r"(?:^|[.!?\n])\W*(?:(?:actually|wait|so|the statement is)\W+)*$"
    return bool(re.search(opening, _text_before(text, position), re.I))


def denies(reply: str, finding: str) -> bool:
    """Tell whether a short reply says that the finding it was asked about is absent.

    What the reply says of the finding by name decides. Otherwise a general denial counts.
    """
    text = plain_reply(reply) or reply
    mentions = [mention for mention in all_mentions(text) if not mention.is_partial]
    if status := statuses(mentions).get(finding):
        return status == "negative"
    return bool(_DENIES.search(text)) and not ABSTAINS.search(text)
