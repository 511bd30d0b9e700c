"""Split a text into statements, and restore the punctuation that its line breaks stand for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from overread.language.headings import TITLE, under_headings
from overread.language.sentences import without_markup
from overread.language.styles import as_prose
from overread.language.styles.rewriting import Rewritten
from overread.language.terms import OwnFindings, Term, read_terms

# A program that wraps text leaves lines at least this long.
_WRAPPED_LINE = 50
_OPENS_ITEM = ("finding", "organ", "affirms", "side", "grade", "article", "there")


@dataclass(frozen=True, slots=True)
class Clause:
    terms: list[Term]
    # The cue of the heading or lead-in that it stands under.
    cue: str | None


def statements(text: str, user_findings: OwnFindings = ()) -> Iterator[Clause]:
    """Yield each sentence. A label or a question is joined to its answer on the next line."""
    prose = as_prose(text)
    for clause in _clauses(without_markup(prose.text), user_findings):
        yield clause if prose.text is text else _with_original_spans(clause, prose)


def _with_original_spans(clause: Clause, prose: Rewritten) -> Clause:
    spans = (prose.original(min(term.start, term.end - 1), term.end) for term in clause.terms)
    pairs = zip(spans, clause.terms, strict=True)
    return Clause([Term(*span, term.words, term.roles) for span, term in pairs], clause.cue)


def _clauses(text: str, user_findings: OwnFindings) -> Iterator[Clause]:
    waiting: list[Term] = []
    waiting_cue = None
    for start, end, cue in under_headings(text):
        terms = list(
            _with_missing_commas(text, read_terms(text, start, end, user_findings=user_findings))
        )
        if terms and terms[0].words == ("-",):
            # A bullet, which is no dash.
            del terms[0]
        mark = _awaits_answer(text, start, end, terms)
        if waiting and not mark and cue == waiting_cue:
            yield Clause([*waiting, *terms], waiting_cue)
        else:
            if waiting:
                yield Clause(waiting, waiting_cue)
            if not mark:
                yield Clause(terms, cue)
        words = terms[:-1] if mark in ("label", "question") else terms
        waiting = [*words, Term(end, end, (), {"colon": mark})] if mark else []
        waiting_cue = cue
    if waiting:
        yield Clause(waiting, waiting_cue)


def _with_missing_commas(text: str, terms: list[Term]) -> Iterator[Term]:
    """Insert a comma where a short line ends or a capital letter follows a finding."""
    for term, following in zip_longest(terms, terms[1:]):
        yield term
        if following and _lacks_full_stop(text, term, following):
            yield Term(term.end, term.end, (";",), {"stop": ""})
        elif following and term.has("finding") and following.has(*_OPENS_ITEM):
            line = text[max(term.end - _WRAPPED_LINE, 0) : term.end].rpartition("\n")[2]
            is_broken = "\n" in text[term.end : following.start] and len(line) < _WRAPPED_LINE
            is_capital = text[term.start].islower() and text[following.start].isupper()
            if is_broken or is_capital:
                yield Term(term.end, term.end, (",",), {"comma": ""})


def _lacks_full_stop(text: str, term: Term, following: Term) -> bool:
    """Tell whether a full stop is missing, as in "No acute findings There is a mass"."""
    if not (text[term.start].islower() and text[following.start : following.start + 2].istitle()):
        return False
    is_whole = term.has("other", "summary") or term.words in (("findings",), ("finding",))
    return is_whole or (term.has("finding") and not following.has("finding", "or", "and"))


def _awaits_answer(text: str, start: int, end: int, terms: list[Term]) -> str | None:
    if not any(term.has("finding", "organ") for term in terms):
        return None
    if terms[-1].words == (":",):
        return "label"
    if terms[-1].words == ("?",):
        return "question"
    is_title = TITLE.fullmatch(text, start, end) and not any(term.has("colon") for term in terms)
    return "title" if is_title else None
