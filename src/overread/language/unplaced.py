"""Find what a text says of a film beyond the findings that the rules know."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

from overread.language.layout import statements
from overread.language.mention import Mention
from overread.language.organs import described_organs
from overread.language.rules import governing_cues
from overread.language.scope import BREAKS, REACH
from overread.language.terms import OwnFindings, Term, vocabulary

_WHERE = ("side", "zone", "place")
_SHOWS = ("shows", "show", "demonstrates", "reveals")
# A sentence as short as "Normal" or "Normal study" needs no organ.
_BRIEF = 4
_QUALITIES = (("clear",), ("sharp",), ("large",), ("big",), ("too", "large"), ("too", "big"))
_EVERYTHING = (("everything",), ("all",), ("it",), ("this",), ("appearances",), ("findings",))
_ANYTHING = (
    ("abnormal",),
    ("findings",),
    ("finding",),
    ("wrong",),
    ("acute",),
    ("pathology",),
    ("worry",),
    ("fault",),
)


def describes_film(text: str) -> bool:
    """Tell whether a text calls any part of the film normal or abnormal."""
    for statement in statements(text):
        terms = statement.terms
        governing = governing_cues(terms, statement.cue)
        for state, organ in described_organs(terms):
            # "The X-ray is not clear" is about the picture's quality.
            is_of_quality = (
                terms[organ].roles["organ"] == "study" and terms[state].words in _QUALITIES
            )
            if governing[state] != "unclaimed" and not is_of_quality:
                return True
        for term, cue in zip(terms, governing, strict=True):
            is_normal = term.roles.get("state") == "normal" and term.words not in _QUALITIES
            if (
                is_normal
                and cue is None
                and (len(terms) <= _BRIEF or terms[0].words in _EVERYTHING)
            ):
                return True
            if cue == "absent" and (
                term.has("other", "summary", "vague") or term.words in _ANYTHING
            ):
                return True
    return False


def unplaced(
    text: str, mentions: Sequence[Mention], user_findings: OwnFindings = ()
) -> Iterator[Term]:
    """Yield the words that assert an abnormality which none of `mentions` accounts for."""
    edges = {mention.start for mention in mentions} | {mention.end for mention in mentions}
    for statement in statements(text, user_findings):
        terms = statement.terms
        governing = governing_cues(terms, statement.cue)
        has_finding = any(term.has("finding") or {term.start, term.end} <= edges for term in terms)
        has_part = any(
            term.has(*_WHERE) or term.roles.get("organ") not in (None, "study") for term in terms
        )
        for index, term in enumerate(terms):
            # Beside a finding, a hedge offers its cause, and a word such as "lesion" describes it.
            is_said = governing[index] is None or (
                governing[index] == "doubtful" and not has_finding
            )
            if not is_said or len(term.words) != 1 or term.words[0] in _words("ordinary"):
                continue
            word = term.words[0]
            is_disease = not term.roles and word.endswith(_words("endings"))
            is_abnormal = word in _words("words") or (has_part and word in _words("of_a_part"))
            is_seen = not has_finding and (is_abnormal or _is_seen(terms, index))
            if is_disease or is_seen or (word in _words("always") and not governing[index]):
                yield term


def _is_seen(terms: Sequence[Term], index: int) -> bool:
    """Tell whether an unknown word is the X of "there is an X in the left lung"."""
    if terms[index].roles.keys() - {"vague"} or not terms[index].words[0].isalpha():
        return False
    if index + 1 == len(terms) or not terms[index + 1].has("preposition", "verb"):
        return False
    earlier = list(
        takewhile(
            lambda term: not term.has(*BREAKS, "preposition", "of", "state"),
            reversed(terms[max(index - REACH, 0) : index]),
        )
    )
    later = list(takewhile(lambda term: not term.has(*BREAKS), terms[index + 1 : index + REACH]))
    is_introduced = any(term.has("there") or term.words[0] in _SHOWS for term in earlier) or (
        bool(earlier) and earlier[-1].words in (("a",), ("an",))
    )
    is_normal = any(term.roles.get("state") == "normal" for term in later)
    return is_introduced and not is_normal and any(term.has(*_WHERE) for term in later)


@cache
def _words(name: str) -> tuple[str, ...]:
    return tuple(vocabulary("diagnoses")["unplaced"][name].split())
