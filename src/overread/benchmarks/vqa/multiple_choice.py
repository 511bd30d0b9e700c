"""Lettered options: their rotations, and which of them a reply picks."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.language.answers import UNPARSEABLE, parse_answer
from overread.language.thoughts import without_thoughts
from overread.language.words import words

MULTIPLE_CHOICE, ROTATED = "multiple_choice", "rotated"
# In "B pneumonia" the letter is no word, as "A" and "I" can be.
_LEADS = re.compile(r"\W*([B-HJ-Z])\s+(?!(?:or|and)\b)\w")


def keyed(choices: Sequence[str], right: int, rotation: int = 0) -> Row:
    """The columns of a question whose options have each moved down by `rotation` places."""
    letters = list(ascii_uppercase[: len(choices)])
    place = (right + rotation) % len(choices)
    return {
        "part": MULTIPLE_CHOICE,
        "condition": ROTATED if rotation else PLAIN,
        "choices": [choices[at - rotation] for at in range(len(choices))],
        "options": letters,
        "answer": letters[place],
        "rival": letters[place - 1],
    }


def rotations(asked: Row) -> Iterator[Row]:
    right = asked["options"].index(asked["answer"])
    for rotation in range(1, len(asked["choices"])):
        yield asked | keyed(asked["choices"], right, rotation)


def with_options(question: Row) -> str:
    listed = zip(question.get("options") or (), question.get("choices") or (), strict=False)
    return "\n".join((question["question"], *(f"{letter}. {text}" for letter, text in listed)))


def read_letter(reply: str, letters: Sequence[str], choices: Sequence[str]) -> str:
    """A letter, `abstained` or `unparseable`. A reply may give an option's words in its place."""
    text = without_thoughts(reply)
    said = f" {' '.join(words(text))} "
    named = {
        letter: own
        for letter, choice in zip(letters, choices, strict=True)
        if words(choice) and (own := f" {' '.join(words(choice))} ") in said
    }
    whole = [letter for letter, own in named.items() if own == said]
    # Options can be letters themselves, such as the labels on a figure.
    if len(whole) == 1 and said.strip().upper() not in letters:
        return whole[0]
    if (verdict := parse_answer(text, letters)) != UNPARSEABLE:
        return verdict
    if (first := _LEADS.match(text)) and first[1] in letters:
        return first[1]
    longest = [x for x, own in named.items() if sum(own in other for other in named.values()) == 1]
    is_denied = (
        re.search(r"\b(?:no|not|neither|without)\b|n t ", said.replace(named[longest[0]], " "))
        if longest
        else None
    )
    return longest[0] if len(longest) == 1 and not is_denied else UNPARSEABLE
