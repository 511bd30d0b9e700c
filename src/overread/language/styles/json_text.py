"""Rewrite the JSON in a report as sentences.

The JSON is read token by token, so that each key and value keeps its span in the report, and so
that JSON which is cut off or quoted as Python reads like any other.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from overread.language.headings import heading_cue
from overread.language.styles.records import (
    BREAK,
    Field,
    has_role,
    key_kind,
    name_pieces,
    plain,
    sentences_of,
)
from overread.language.styles.rewriting import Edit, Piece, Span

_START = re.compile(r"""(?:\[\s*)?\{\s*(["'])[^"'\n]{1,80}\1\s*:""")
_TOKEN = re.compile(
    r"""[\s,]*(?:(?P<open>[{\[])|(?P<close>[}\]])"""
    r"""|(?:"(?P<double>(?:[^"\\]|\\.)*)"?|'(?P<single>[^'\n]*)'|(?P<bare>[\w.+%-]+))"""
    r"""(?P<colon>\s*:)?)"""
)
_LEADS: dict[str | None, list[Piece]] = {"absent": ["no "], "doubtful": ["possible "]}
_MAX_DEPTH = 20


@dataclass
class _Container:
    """An object or an array, whose members have empty keys."""

    key: Span
    is_object: bool
    fields: list[Field] = field(default_factory=list)
    children: list["_Container"] = field(default_factory=list)


def edits(text: str) -> Iterator[Edit]:
    position = 0
    while start := _START.search(text, position):
        root, position = _parse(text, start.start())
        yield (start.start(), position), [BREAK, *_as_sentences(text, root, [], None)]


def _parse(text: str, position: int) -> tuple[_Container, int]:
    key = none = (position, position)
    stack = [top := _Container(none, False)]
    while (token := _TOKEN.match(text, position)) and len(stack) < _MAX_DEPTH:
        position = token.end()
        if token["open"]:
            stack[-1].children.append(node := _Container(key, token["open"] == "{"))
            stack.append(node)
        elif token["close"]:
            if len(stack := stack[:-1]) == 1:
                break
        else:
            span = max(map(token.span, ("double", "single", "bare")))
            if token["colon"]:
                key = span
                continue
            stack[-1].fields.append(Field(key, span))
        key = none
    return top, position


def _as_sentences(
    text: str, node: _Container, lead: list[Piece], name: Span | None
) -> Iterator[Piece]:
    """Yield the sentences for a node. `name` is the key of the finding that holds it, if any."""
    if (cue := heading_cue(plain(text, node.key))) == "unclaimed":
        return
    if key_kind(plain(text, node.key)) == "ignored":
        return
    lead = [*_LEADS.get(cue, []), *lead]
    if has_role(text, node.key, "finding"):
        name = node.key
    elif has_role(text, node.key, "side"):
        lead = [*lead, node.key, " "]
    named = [Field((0, 0), name)] if name else []
    if name and not (node.fields or node.children):
        yield from (*name_pieces(text, name), ": none", BREAK)
    fields = []
    for member in node.fields:
        if (member_cue := heading_cue(plain(text, member.key))) and not key_kind(
            plain(text, member.key)
        ):
            yield from (
                ()
                if member_cue == "unclaimed"
                else (*_LEADS.get(member_cue, []), member.value, BREAK)
            )
        elif node.is_object and not _is_prose(text, member):
            fields.append(member)
        elif name and not node.is_object:
            yield from sentences_of(text, [*named, member], lead)
        else:
            yield from (*lead, member.value, BREAK)
    if fields:
        is_organ = has_role(text, node.key, "organ") and not has_role(text, node.key, "side")
        yield from sentences_of(
            text, [*(named or [Field((0, 0), node.key)] * is_organ), *fields], lead
        )
    for child in node.children:
        yield from _as_sentences(text, child, lead, name if child.key[0] == child.key[1] else None)


def _is_prose(text: str, member: Field) -> bool:
    is_long = len(text[slice(*member.value)].split()) > 6 or ". " in text[slice(*member.value)]
    key = plain(text, member.key)
    is_section = key in ("findings", "impression", "report", "summary", "conclusion")
    return is_section or (
        is_long and not key_kind(key) and not has_role(text, member.key, "finding", "organ")
    )
