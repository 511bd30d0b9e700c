"""Errors marked in an answer."""

from itertools import pairwise

from overread.tables import Row


def marked(text: str, errors: list[Row]) -> list[Row]:
    """The text in pieces, each with the `words` of the errors that cover it. Spans may overlap.

    It is cut here, since a browser counts an emoji as two characters and a span counts it as one.
    """
    spans = [error for error in errors if error["span_start"] is not None]
    cuts = {0, len(text), *(error[end] for error in spans for end in ("span_start", "span_end"))}
    return [
        {
            "text": text[start:end],
            "errors": [e["words"] for e in spans if e["span_start"] <= start < e["span_end"]],
        }
        for start, end in pairwise(sorted(cuts))
    ]
