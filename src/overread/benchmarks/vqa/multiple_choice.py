"""Letter a question's options, and rotate them."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from overread.core.requests import PLAIN
from overread.core.tables import Row

MULTIPLE_CHOICE, ROTATED = "multiple_choice", "rotated"


def keyed(choices: Sequence[str], right: int, rotation: int = 0) -> Row:
    """Return the columns of a question whose options have each moved down by `rotation` places."""
    letters = list(ascii_uppercase[: len(choices)])
    place = (right + rotation) % len(choices)
    return {
        "part": MULTIPLE_CHOICE,
        "condition": ROTATED if rotation else PLAIN,
        "choices": [choices[index - rotation] for index in range(len(choices))],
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
