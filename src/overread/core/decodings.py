"""The ways of choosing tokens when a model writes."""

from typing import NamedTuple

GREEDY = "greedy"


class SamplingParams(NamedTuple):
    # At 0, the likeliest token is taken.
    temperature: float = 0.0
    top_k: int | None = None
    top_p: float | None = None
    beams: int = 1


DECODINGS = {
    GREEDY: SamplingParams(),
    "beam4": SamplingParams(beams=4),
    "temperature0.7": SamplingParams(0.7),
    "temperature1.0": SamplingParams(1.0),
    "top_k50": SamplingParams(1.0, top_k=50),
    "top_p0.9": SamplingParams(1.0, top_p=0.9),
}
