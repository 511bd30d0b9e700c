"""Split a sentence into terms: the vocabulary's longest phrases, and the words between them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import yaml

_WORD = re.compile(
    r"(?i)\d{1,9}(?:\.\d{1,9})?|[^\W\d_]+(?=n['\u2019]t\b)|n['\u2019]t\b"
    r"|[^\W\d_]+(?:[\u00ad\u200b][^\W\d_]+)*|[,;:/()?|=]|(?<= )[-\u2013](?= )|\u2014"
)
_SAME_AS = {"n't": "not", "n\u2019t": "not", "ca": "can", "\u2013": "-", "\u2014": "-"}
_SAME_AS |= {"neg": "negative", "pos": "positive", "nil": "none", "pulm": "pulmonary"}
# How many fillers one phrase may hold.
_MAX_FILLERS = 3
_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?")
_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")
_FOR_FINDINGS = ("findings", "diagnoses", "cues")
# The user's own findings: each one's name, with a phrase that names it.
OwnFindings = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Term:
    start: int
    end: int
    # In lower case.
    words: tuple[str, ...]
    # The lists of the vocabulary that hold the phrase, each with the entry that it stands under.
    roles: Mapping[str, str]

    @property
    def number(self) -> float | None:
        return float(self.words[0]) if self.words and _NUMBER.fullmatch(self.words[0]) else None

    def has(self, *roles: str) -> bool:
        return not self.roles.keys().isdisjoint(roles)


@dataclass(slots=True)
class _Node:
    roles: dict[str, str] = field(default_factory=dict)
    after: dict[str, "_Node"] = field(default_factory=dict)


@cache
def vocabulary(name: str) -> dict[str, Any]:
    text = files("overread.language").joinpath(f"{name}.yaml").read_text("utf-8")
    # Every value is a string: other loaders read the word "no" as false.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return dict(yaml.load(text, loader))


def spellings(pattern: str) -> Iterator[str]:
    """Yield each phrase that a pattern stands for: (a|b) is a choice, and [a|b] is optional."""
    if not (choice := _CHOICE.search(pattern)):
        yield " ".join(pattern.split())
        return
    for option in (choice[1] or f"{choice[2]}|").split("|"):
        yield from spellings(pattern[: choice.start()] + option + pattern[choice.end() :])


def phrases(*names: str) -> Iterator[tuple[str, str, str]]:
    """Yield each phrase in the named vocabulary files, with its role and its entry."""
    for name in names:
        for role, entries in vocabulary(name)["phrases"].items():
            for entry, patterns in (
                entries.items() if isinstance(entries, dict) else [("", entries)]
            ):
                for pattern in patterns:
                    yield from ((phrase, role, entry) for phrase in spellings(pattern))


def read_terms(
    text: str,
    start: int,
    end: int,
    names: tuple[str, ...] = _FOR_FINDINGS,
    user_findings: OwnFindings = (),
) -> list[Term]:
    """Split `text[start:end]` into terms, using the named vocabulary files."""
    root, fillers = _tree(names, user_findings), _fillers()
    spans = [word.span() for word in _WORD.finditer(text, start, end)]
    words = [_plain(text[left:right]) for left, right in spans]
    terms = []
    first = 0
    while first < len(words):
        node, last, roles, skipped = root, first, root.roles, 0
        for index in range(first, len(words)):
            if words[index] in node.after:
                node = node.after[words[index]]
                if node.roles:
                    last, roles = index, node.roles
            elif (
                index == first
                or words[index] not in fillers
                or (skipped := skipped + 1) > _MAX_FILLERS
            ):
                break
        terms.append(Term(spans[first][0], spans[last][1], tuple(words[first : last + 1]), roles))
        first = last + 1
    return terms


@cache
def _fillers() -> frozenset[str]:
    return frozenset(vocabulary("cues")["fillers"])


@cache
def _tree(names: tuple[str, ...], user_findings: OwnFindings) -> _Node:
    root = _Node()

    def roles_of(words: Iterable[str]) -> dict[str, str]:
        node = root
        for word in words:
            node = node.after.get(word) or node.after.setdefault(word, _Node())
        return node.roles

    for phrase, role, entry in phrases(*names):
        roles_of(phrase.split())[role] = entry
    for finding, phrase in user_findings:
        roles = roles_of(map(_plain, _WORD.findall(phrase)))
        named = roles["finding"].split("+") if "finding" in roles else []
        roles["finding"] = "+".join(dict.fromkeys([*named, finding]))
    _inherit_qualifiers(root, root, {})
    return root


def _inherit_qualifiers(root: _Node, node: _Node, held: dict[str, str]) -> None:
    """Give a phrase the qualifiers among its words: "collapsed left lung" is on the left."""
    for word, child in node.after.items():
        word_roles = root.after[word].roles if word in root.after else {}
        holds = {
            role: word_roles[role] for role in ("side", "zone", "place") if role in word_roles
        } | held
        if "finding" in child.roles or ("organ" in child.roles and "place" in holds):
            child.roles = holds | child.roles
        _inherit_qualifiers(root, child, holds)


@lru_cache(maxsize=2**14)
def _plain(word: str) -> str:
    word = re.sub("[\u00ad\u200b]", "", unicodedata.normalize("NFKC", word)).casefold()
    return _SAME_AS.get(word, word)
