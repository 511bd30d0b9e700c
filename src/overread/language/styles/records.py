"""Rewrite a table's row or a JSON object, which may spread one finding over several fields."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from overread.language.styles.rewriting import Piece, Span
from overread.language.terms import Term, read_terms, vocabulary

BREAK = "\n\n"
_QUALIFIERS = ("side", "zone", "grade", "place", "unit", "comma", "and")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
# "has_effusion" and "effusion_present" are both "effusion".
_NAME = re.compile(
    r"(?i)[\W_]*(?:(?:has|is|any)(?:[_ ]|(?=(?-i:[A-Z]))))?(?P<name>.*?)"
    r"(?:[_ ]?(?:present|presence|detected|seen|status|prob(?:ability)?|score))?[*_?: ]*",
    re.S,
)


class Field(NamedTuple):
    # A column's heading or a key. It may be empty.
    key: Span
    value: Span


def plain(text: str, span: Span) -> str:
    return " ".join(_CAMEL.sub(" ", text[slice(*span)]).lower().strip("*`?:. \t\ufe0f").split())


def verdict(value: str) -> str | None:
    """Return `yes`, `none`, `possible` or `unknown` if the whole value is a verdict."""
    for name, words in vocabulary("styles")["verdicts"].items():
        if value in words:
            return str(name)
    if chance := re.fullmatch(r"([01]?\.\d+)|(\d{1,3}(?:\.\d+)?) ?%", value):
        share = float(chance[1] or 0) + float(chance[2] or 0) / 100
        return None if share > 1 else "yes" if share >= 0.5 else "none"
    return None


def key_kind(key: str) -> str | None:
    return next((kind for kind, keys in vocabulary("styles")["keys"].items() if key in keys), None)


def name_pieces(text: str, span: Span) -> list[Piece]:
    match = _NAME.fullmatch(text, *span)
    start, end = match.span("name") if match and match["name"] else span
    cuts = [start, *(boundary.start() for boundary in _CAMEL.finditer(text, start, end)), end]
    return [
        piece for index in range(len(cuts) - 1) for piece in ((cuts[index], cuts[index + 1]), " ")
    ]


def terms_of(text: str, span: Span) -> list[Term]:
    words = plain(text, span)
    return read_terms(words, 0, len(words))


def has_role(text: str, span: Span, *roles: str) -> bool:
    return any(term.has(*roles) for term in terms_of(text, span))


def sentences_of(text: str, fields: Sequence[Field], lead: Sequence[Piece] = ()) -> list[Piece]:
    """Rewrite fields as sentences. `lead` starts each, as "no" does in a list of what is absent."""
    return [piece for sentence in _sentences(text, fields) for piece in (*lead, *sentence, BREAK)]


def _sentences(text: str, fields: Sequence[Field]) -> Iterator[list[Piece]]:
    rest = []
    for field in fields:
        stated, key = verdict(plain(text, field.value)), plain(text, field.key)
        is_named_by_key = key_kind(key) is None and has_role(text, field.key, "finding", "organ")
        if is_named_by_key and stated != "unknown":
            is_finding = stated and has_role(text, field.key, "finding")
            yield [
                *name_pieces(text, field.key),
                ": ",
                stated if is_finding and stated else field.value,
            ]
        elif not is_named_by_key and key_kind(key) != "ignored":
            rest.append(field)
    # "| Lungs | Pneumothorax | No |" is about the pneumothorax, and "| Heart | Enlarged |" is not.
    has_verdict = any(verdict(plain(text, field.value)) not in (None, "unknown") for field in rest)
    wanted = [["finding"], ["organ"]] if has_verdict else [["finding", "organ"]]
    subject = next(
        (field for roles in wanted for field in rest if has_role(text, field.value, *roles)), None
    )
    if subject:
        yield from _sentences_about(text, subject, [field for field in rest if field != subject])


def _sentences_about(text: str, subject: Field, others: list[Field]) -> Iterator[list[Piece]]:
    where: list[Piece] = []
    verdicts: list[tuple[list[Piece], str]] = []
    notes: list[Span] = []
    chances = []
    for field in others:
        key, value = plain(text, field.key), plain(text, field.value)
        stated, kind, value_terms = verdict(value), key_kind(key), terms_of(text, field.value)
        if kind == "chance":
            chances += [stated] if stated and stated != "unknown" else []
        elif has_role(text, field.key, "side", "zone"):
            if stated != "unknown":
                side: list[Piece] = (
                    [field.key, " "] if stated else [field.key, " ", field.value, " "]
                )
                verdicts.append((side, stated or ("none" if "no" in value.split() else "yes")))
        elif stated and kind in ("none", "possible", "normal"):
            # A column of its own for each verdict, with a mark in one.
            verdicts += [([], str(kind))] if stated == "yes" or value == "x" else []
            verdicts += [([], "yes")] if key == "negated" and stated == "none" else []
        elif stated and (
            # In "| Structure | Finding |", the second heading stands over the verdicts.
            kind == "verdict"
            or (kind in (None, "name") and (len(others) == 1 or not value.isdigit()))
        ):
            verdicts.append(([], "yes" if value == "x" and len(others) > 1 else stated))
        elif value_terms and all(
            term.has(*_QUALIFIERS) or term.number or term.words == ("sided",)
            for term in value_terms
        ):
            where += [field.value, " "]
        elif not stated:
            notes.append(field.value)
    known = [entry for entry in verdicts if entry[1] != "unknown"]
    known = [entry for entry in known if entry[1] == "possible" and not entry[0]] or known
    for side, stated in known or [([], chance) for chance in chances[:1] if not verdicts]:
        yield [*side, *where, subject.value, ": ", stated]
    if known or (chances and not verdicts):
        notes = [note for note in notes if not _repeats(text, subject.value, note)]
    elif notes or where or not verdicts:
        yield [*where, subject.value, *(piece for note in notes[:1] for piece in (": ", note))]
        del notes[:1]
    for note in notes:
        yield [note]


def _repeats(text: str, subject: Span, note: Span) -> bool:
    """Tell whether a note only names the subject again, and so must not overrule its verdict."""
    subjects, noted = (
        {term.roles["finding"] for term in terms_of(text, span) if term.has("finding")}
        for span in (subject, note)
    )
    return bool(noted) and noted <= subjects and not has_role(text, note, "side", "zone", "grade")
