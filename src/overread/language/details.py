"""Find where a text gives a measurement, a history or an earlier study."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from overread.language.sentences import sentences, without_markup
from overread.language.terms import read_terms


@dataclass(frozen=True, slots=True)
class Detail:
    # measurement, history or prior_study
    kind: str
    start: int
    end: int
    # Of a measurement, in millimetres or millilitres.
    amount: float | None = None
    # False in "comparison with prior films would help".
    is_claimed: bool = True


def details(text: str) -> Iterator[Detail]:
    text = without_markup(text)
    spans = sentences(text)
    for (start, end), following in pairwise([*spans, (0, 0)]):
        terms = read_terms(text, start, end, ("details",))
        # A heading's value can be on the next line.
        value = (
            read_terms(text, *following, ("details",))
            if text[start:end].rstrip("*").endswith(":")
            else []
        )
        is_claimed = not any(term.has("unless") for term in [*terms, *value])
        for index, term in enumerate(terms):
            if term.has("detail"):
                yield Detail(term.roles["detail"], term.start, term.end, is_claimed=is_claimed)
            elif term.has("unit") and index and (number := terms[index - 1].number) is not None:
                amount = number * float(term.roles["unit"])
                yield Detail("measurement", terms[index - 1].start, term.end, amount, is_claimed)
