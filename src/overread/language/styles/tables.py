"""Rewrite tables in Markdown or HTML, or with tabs, commas or spaces between their cells."""

import re
from collections.abc import Iterator
from itertools import groupby, zip_longest

from overread.language.sentences import trimmed
from overread.language.styles.records import (
    BREAK,
    Field,
    has_role,
    key_kind,
    plain,
    sentences_of,
    verdict,
)
from overread.language.styles.rewriting import Edit, Piece, Span

_HTML = re.compile(r"(?i)(?P<cell></t[dh]>\s*)|</?(?:table|thead|tbody|tr|td|th)\b[^<>]{0,200}>\s*")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_RULE = re.compile(r"[\s|:+=-]*[=-]{2}[\s|:+=-]*")
# The last two are also those of prose, so a row needs a verdict to count as one of theirs.
_SEPARATORS = tuple(map(re.compile, (r"\|", r"\t", r" {2,}| ?\.{3,} ?", r"[,;]")))
_SURE = _SEPARATORS[:2]
_LEAD_IN = re.compile(r"\W*|\d+[.)]|.*:\W*")
_MAX_CELL = 40


def from_html(text: str) -> Iterator[Edit]:
    for tag in _HTML.finditer(text):
        yield tag.span(), ["|" if tag["cell"] else "\n|" * tag[0].lower().startswith("<tr")]


def edits(text: str) -> Iterator[Edit]:
    lines = (match.span() for match in _LINE.finditer(text) if not _RULE.fullmatch(match[0]))
    rows = ((line, *_cells(text, line)) for line in lines)
    for separator, block in groupby(rows, lambda row: row[1]):
        if separator:
            spans, _, cells = zip(*block, strict=True)
            if separator is _SEPARATORS[0] and len(cells) == 1 and ":" in text[slice(*spans[0])]:
                # "Effusion: yes | Edema: no" is a list.
                yield spans[0], [piece for cell in cells[0] for piece in (cell, BREAK)]
            else:
                yield (spans[0][0], spans[-1][1]), ["\n", *_as_sentences(text, list(cells))]


def _cells(text: str, line: Span) -> tuple[re.Pattern[str] | None, list[Span]]:
    start, end = trimmed(text, line)
    for separator in _SEPARATORS:
        if not (marks := [match.span() for match in separator.finditer(text, start, end)]):
            continue
        starts, ends = [start, *(mark[1] for mark in marks)], [*(mark[0] for mark in marks), end]
        cells = [trimmed(text, span) for span in zip(starts, ends, strict=True)]
        cells = cells[marks[0][0] == start : len(cells) - (marks[-1][1] == end)]
        # A tab also follows a bullet or a heading.
        if separator is _SEPARATORS[1] and _LEAD_IN.fullmatch(text, *cells[0]):
            break
        if separator in _SURE or _is_terse(text, cells):
            return separator, cells
    return None, []


def _is_terse(text: str, cells: list[Span]) -> bool:
    if len(cells) < 2 or any(end - start > _MAX_CELL for start, end in cells):
        return False
    values = [plain(text, cell) for cell in cells]
    has_one_name = sum(has_role(text, cell, "finding") for cell in cells) == 1
    is_row = has_one_name and not verdict(values[0]) and any(map(verdict, filter(None, values[1:])))
    return (is_row and ":" not in "".join(values)) or all(map(key_kind, values))


def _as_sentences(text: str, rows: list[list[Span]]) -> Iterator[Piece]:
    first = rows[0]
    values = [plain(text, cell) for cell in first]
    is_of_names = len(first) > 1 and all(
        has_role(text, cell, "finding", "organ") for cell in first[1:]
    )
    is_transposed = (
        is_of_names and len(rows) == 2 and not has_role(text, rows[1][0], "finding", "organ")
    )
    has_names = any(has_role(text, cell, "finding", "organ") for cell in first)
    has_header = len(rows) > 1 and (is_transposed or not has_names or all(map(key_kind, values)))
    header = first if has_header else []
    for row in rows[has_header:]:
        pairs = zip_longest(header[: len(row)], row, fillvalue=(0, 0))
        yield from sentences_of(text, [Field(*pair) for pair in pairs])
