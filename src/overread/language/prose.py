"""Read prose that answers a yes-or-no question without saying yes or no.

The reply is compared with the question's words, so "there is no effusion" answers a question about
an effusion and no other. A reply that is not clear is left unread, to be asked again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from overread.language.labeller import all_mentions, sentences, statuses
from overread.language.rules import ruled_out
from overread.language.sentences import words
from overread.language.synonyms import canonical
from overread.language.terms import vocabulary

Stems = frozenset[str]
# "Normal" is read as "not abnormal", so that each answers a question about the other.
_ABNORMAL = "abnormal"
_CLAUSE_BREAK = re.compile(
    r"[;:()]|\b(?:but|however|although|though|while|whereas|because|since|so|therefore|which"
    r"|meaning)\b|,? and (?=(?:the|there|it|its|no|this)\b)|, (?=(?:with|as|not|no|an?|it"
    r"|there|the|this|indicating|suggesting)\b)|\b(?=with no\b|without\b)"
)
# Such a clause teaches what a word means, and says nothing of this picture.
_DEFINES = re.compile(
    r"^(?!\W*(?:there|it|this|that)\b)(?!.*\b(?:image|picture|scan|xray|study)\b).*"
    r" (?:is (?:an?|the) (?:\w+ ){0,2}(?:condition|term|organ|type|presence|accumulation|collection"
    r"|disease)|is (?:when|defined|characteri[sz]ed)|refer to)\b"
)
_ENDING = re.compile(r"(?<=\w{4})(?:ation|ated|ating|ate|ement|ment|ing|ity|ion|ed|ic|al|ly|e|y)$")
# A verdict comes early. Later sentences explain, and speak of other things.
_MAX_CHARACTERS = 2000
# Questions repeat, and so do a model's replies.
_CACHE_SIZE = 4096


@dataclass(frozen=True)
class _Utterance:
    """A question, or one clause of a reply."""

    text: str
    stems: Stems
    # The stems that a "no" or "not" governs.
    denied: Stems
    # Whether it calls its subject abnormal or normal, if it does either.
    is_abnormal: bool | None

    @property
    def core(self) -> Stems:
        """Return the stems, except those that name a place."""
        return self.stems - _stems("regions", "organs", "sides", "levels")

    @property
    def diseases(self) -> Stems:
        endings = tuple(map(_stem, vocabulary("prose")["diseased_endings"].split()))
        return frozenset(
            stem for stem in self.stems if stem in _stems("diseased") or stem.endswith(endings)
        )


def relevant_sentence(reply: str, question: str) -> str:
    """Return the reply's first sentence if it is on the subject and neither hedges nor defines."""
    first = next((reply[slice(*span)] for span in sentences(reply[:_MAX_CHARACTERS])), "")
    if (asked := _read_question(question)) is None:
        return ""
    clauses = list(_clauses(first))
    subject = asked.stems - _stems("regions", "sides", "levels") - {_ABNORMAL} or asked.stems
    shared = subject.intersection(Stems().union(*(clause.stems for clause in clauses)))
    # "No effusion in the lung" shares only a place with "a mass in the lung".
    is_of_another = any((clause.denied - asked.stems) & clause.core for clause in clauses)
    if any(_is_elsewhere(clause, asked) for clause in clauses):
        return ""
    return first if shared & asked.core or (shared and not is_of_another) else ""


def prose_verdict(reply: str, question: str) -> bool | None:
    """Tell whether the reply says yes to a question or statement. Return None if it is unclear."""
    if (asked := _read_question(question)) is None:
        return None
    reply, verdicts = reply[:_MAX_CHARACTERS], set[bool | None]()
    for span in sentences(reply):
        # Once there is a verdict, only the question's very words can put it in doubt.
        clauses = [
            clause
            for clause in _clauses(reply[slice(*span)])
            if not verdicts or asked.stems <= clause.stems
        ]
        verdicts |= {_confirms(clause, asked) for clause in clauses} - {None}
    if len(verdicts) != 1:
        return None
    wanted = not asked.denied if asked.is_abnormal is None else asked.is_abnormal
    return verdicts.pop() == wanted


@lru_cache(maxsize=_CACHE_SIZE)
def _read_question(question: str) -> _Utterance | None:
    text = _plain(question).replace("?", ".")
    said = words(text)
    if not said or said[0] in _words("asks_for_more"):
        return None
    asked = _clause(re.sub(r"\bor not\b", "", text))
    return asked if asked and asked.stems else None


def _clauses(sentence: str) -> Iterator[_Utterance]:
    if sentence.endswith("?"):
        return
    for text in _CLAUSE_BREAK.split(_plain(sentence)):
        if _words("hedges").intersection(words(text)) or re.search(r"\bcan (?:also )?be an?", text):
            # What follows a hedge lies under it: "it may be a cyst, which is abnormal".
            return
        if _DEFINES.search(text):
            return
        if clause := _clause(text):
            yield clause


def _plain(text: str) -> str:
    """Give each thing one spelling, and drop abbreviations in brackets."""
    text = canonical(re.sub(r" \(\w{1,5}\)", "", text))
    for written, meant in vocabulary("prose")["rewritten"].items():
        text = re.sub(written, meant, text)
    return text


def _clause(text: str) -> _Utterance | None:
    """Read one clause. Return None for a double negative, which is seldom clear."""
    clause_words = [word for word in words(text) if word not in _words("frame")]
    denials = [index for index, word in enumerate(clause_words) if word in _words("denies")]
    if len(denials) > 1 and "nor" not in clause_words:
        return None
    is_normal, is_named = (
        not _words(name).isdisjoint(clause_words) for name in ("normal", "abnormal")
    )

    def stems(chosen: list[str]) -> Stems:
        kept = (word for word in chosen if word not in _words("denies"))
        return frozenset(
            _ABNORMAL if word in _words("normal", "abnormal") else _stem(word) for word in kept
        )

    # In "an effusion is not seen", nothing follows the denial but the frame.
    denied = (stems(clause_words[denials[0] :]) or stems(clause_words)) if denials else Stems()
    is_abnormal = is_normal == (_ABNORMAL in denied) if is_normal != is_named else None
    return _Utterance(text, stems(clause_words), denied, is_abnormal)


def _confirms(said: _Utterance, asked: _Utterance) -> bool | None:
    """Tell whether the clause says that what the question names is there."""
    if _is_elsewhere(said, asked):
        return None
    said_stems, asked_stems = (utterance.stems & _stems("regions") for utterance in (said, asked))
    if (
        said_stems
        and asked_stems
        and said_stems.isdisjoint(asked_stems)
        and asked.core <= _rival_stems("xray")
    ):
        # A CT of the head is no CT of the abdomen.
        return False if said_stems - said.denied else None
    rules = (_by_normality, _by_words, _by_finding, _by_rival)
    return next((verdict for rule in rules if (verdict := rule(said, asked)) is not None), None)


def _is_elsewhere(said: _Utterance, asked: _Utterance) -> bool:
    """Tell whether the clause is about another side, level or organ than the question."""
    for kind in map(_stems, ("sides", "levels", "organs")):
        said_stems, asked_stems = said.stems & kind, asked.stems & kind
        if said_stems and asked_stems and said_stems.isdisjoint(asked_stems):
            return True
    return False


def _if_same_scope(said: _Utterance, asked: _Utterance, is_asserted: bool) -> bool | None:
    """Return the verdict, unless an assertion is broader than the question or a denial narrower."""
    places = _stems("sides", "levels")
    narrower, broader = (said, asked) if is_asserted else (asked, said)
    missing = (broader.stems - narrower.stems) & places
    if not is_asserted and said.stems >= _stems("sides"):
        missing -= _stems("sides")
    return None if missing else is_asserted


def _by_normality(said: _Utterance, asked: _Utterance) -> bool | None:
    """Decide by normality: a normal liver has no mass, and a liver with a mass is not normal."""
    whole = _stems("regions") | _rival_stems("xray") | {_ABNORMAL}
    said_stems, asked_stems = said.stems - whole, asked.stems - whole
    if asked.is_abnormal is None:
        is_normal = said.is_abnormal is False and said.diseases <= said.denied
        is_covered = said_stems - _stems("measures") <= asked_stems
        return False if asked.diseases and is_normal and is_covered else None
    if said.is_abnormal is False:
        is_narrower = (said_stems - asked_stems) & _stems("organs") and not asked_stems & _stems(
            "organs"
        )
        if not asked_stems and re.search(r"\bnormal (?:\w+ )?(?:mri|ct|xray)\b", said.text):
            return False
        is_covered = (
            asked_stems <= said_stems and not is_narrower
        ) or said_stems - said.denied <= asked_stems
        return _if_same_scope(said, asked, False) if is_covered and not is_narrower else None
    shown = {name for name, status in _statuses(said.text).items() if status == "positive"}
    if shown.intersection(vocabulary("findings")["organs"]["lungs"]["rules_out"]):
        said_stems |= {"lung"}
    said_stems |= {_stem("bone")} if "fracture" in shown else set()
    is_diseased = said.is_abnormal or said.diseases - said.denied or shown
    if is_diseased and asked_stems - _stems("measures") <= said_stems:
        return True
    return None


def _by_words(said: _Utterance, asked: _Utterance) -> bool | None:
    wanted = asked.core or asked.stems
    if asked.is_abnormal is not None:
        # "No air" answers "Is there abnormal air?".
        is_plain = said.is_abnormal is None and asked.core - {_ABNORMAL} and said.denied
        return False if is_plain and said.denied == asked.stems - {_ABNORMAL} else None
    if not wanted <= said.stems:
        is_broader = said.denied & asked.diseases and said.denied - _stems("regions") <= asked.stems
        return False if is_broader else None
    if wanted.isdisjoint(said.denied):
        return None if said.denied and asked.diseases else _if_same_scope(said, asked, True)
    # "No mass in the liver" does not deny the liver, nor "no other mass" the mass.
    others = said.denied - asked.stems - _stems("regions", "organs") - _rival_stems("xray")
    if "other" in others or (others and not asked.core):
        return None
    return _if_same_scope(said, asked, False)


def _by_finding(said: _Utterance, asked: _Utterance) -> bool | None:
    """Decide with the finding labeller, which knows other names for a chest film's findings."""
    status = _statuses(said.text).get(finding) if (finding := _only_finding(asked)) else None
    is_asserted = {"positive": True, "negative": False}.get(status or "")
    return None if is_asserted is None else _if_same_scope(said, asked, is_asserted)


@lru_cache(maxsize=_CACHE_SIZE)
def _only_finding(asked: _Utterance) -> str | None:
    """Return the finding that a question names, if it asks for nothing more."""
    text = re.sub(r"^\W*(?:is|are|doe|do|can)\b", "", asked.text).replace("freeair", "free air")
    mentions = all_mentions(text)
    if len(mentions) != 1 or mentions[0].kind or asked.is_abnormal is not None:
        return None
    rest = _clause(f"{text[: mentions[0].start]} {text[mentions[0].end :]}")
    return mentions[0].finding if rest and not rest.core else None


@lru_cache(maxsize=_CACHE_SIZE)
def _statuses(text: str) -> dict[str, str]:
    named = all_mentions(text.replace("freeair", "free air"))
    whole = statuses(mention for mention in named if not mention.is_partial)
    return {**dict.fromkeys(ruled_out(text), "negative"), **whole}


def _by_rival(said: _Utterance, asked: _Utterance) -> bool | None:
    """Decide by mutually exclusive words: "This is an MRI" says no to "Is this a CT?"."""
    groups = (*map(_rival_stems, asked.core), _stems("regions") if not asked.core else Stems())
    for group in (
        group
        for group in groups
        if group & asked.stems and asked.core <= group | _rival_stems("xray")
    ):
        # Even "the X-ray shows no mass" says what the picture is.
        if group & (said.stems - said.denied) and group.isdisjoint(said.stems & asked.stems):
            return False
    return None


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


@cache
def _words(*names: str) -> frozenset[str]:
    listed = " ".join(vocabulary("prose")[name] for name in names)
    return frozenset(word for entry in listed.split() for word in words(canonical(entry)))


@cache
def _stems(*names: str) -> Stems:
    return frozenset(map(_stem, _words(*names)))


@cache
def _rival_stems(stem: str) -> Stems:
    """Return the group of mutually exclusive stems that holds this one."""
    groups = (frozenset(map(_stem, group.split())) for group in vocabulary("prose")["exclusive"])
    return next((group for group in groups if stem in group), Stems())
