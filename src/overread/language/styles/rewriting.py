"""Rewrite a text, and remember where each of its characters came from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

Span = tuple[int, int]
# New words, or a part of the old text.
Piece = str | Span
# What is replaced, and by what.
Edit = tuple[Span, Sequence[Piece]]


class Rewritten(NamedTuple):
    text: str
    origins: Sequence[int]

    def original(self, start: int, end: int) -> Span:
        ends = self.origins[start], self.origins[end - 1]
        return min(ends), max(ends) + 1

    def with_edits(self, edits: Iterable[Edit]) -> "Rewritten":
        """Apply edits that are in order and do not overlap.

        New words take the origin of the last text that was kept.
        """
        parts: list[str] = []
        origins: list[int] = []
        position = 0
        for (start, end), pieces in edits:
            place = start
            for piece in ((position, start), *pieces):
                if isinstance(piece, str):
                    parts.append(piece)
                    origins += [self.origins[min(place, len(self.text) - 1)]] * len(piece)
                else:
                    parts.append(self.text[slice(*piece)])
                    origins += self.origins[slice(*piece)]
                    place = max(piece[1] - 1, start)
            position = end
        if not parts:
            return self
        return Rewritten(
            "".join(parts) + self.text[position:], [*origins, *self.origins[position:]]
        )
