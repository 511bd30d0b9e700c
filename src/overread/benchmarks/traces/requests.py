"""A gold trace as its four requests, one for each setting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from overread.benchmarks.traces.gold import QUESTION
from overread.benchmarks.traces.replacement import BASELINE, GOLD, REPLACE_KNOWLEDGE, response_id
from overread.core.answers import Answer
from overread.core.requests import Request, TraceRequest
from overread.core.tables import Row
from overread.language.thoughts import without_thoughts
from overread.language.trace_format import HEADERS, VISUAL, is_well_formed, read_trace, write_trace


def requests(golds: Sequence[Row]) -> Iterator[Request]:
    for gold in golds:
        right, wrong = ({name: gold[start + name] for name in HEADERS} for start in ("", "wrong_"))
        for setting, names in (
            {BASELINE: ()}.items() if gold["origin"] == QUESTION else GOLD.items()
        ):
            given = {name: gold[name] for name in names}
            if keeps_own_visual := setting == REPLACE_KNOWLEDGE:
                # A dry run has no baseline to take it from, and sizes the request with this.
                given[VISUAL] = wrong[VISUAL]
            yield Request.of(
                gold,
                TraceRequest(given, tuple(gold["options"] or ()), gold["max_tokens"]),
                item_id=response_id(gold, setting),
                right_and_wrong=(write_trace(right), write_trace(wrong)),
                follows=[gold["item_id"]] * keeps_own_visual,
            )


def follow_up(request: Request, earlier: Sequence[Answer], _: object) -> Request | Answer:
    """Give a request the visual section that the model wrote in its baseline."""
    (baseline,), wanted = earlier, request.wanted
    assert isinstance(wanted, TraceRequest)
    if baseline.status in ("excluded", "unsupported", "unasked"):
        return request
    is_written = baseline.status in ("ok", "malformed", "cut_off")
    sections = read_trace(without_thoughts(baseline.text or "")) if is_written else {}
    if not is_well_formed(sections, [VISUAL]):
        return Answer(status=baseline.status, text="its baseline has no visual section")
    return replace(
        request, wanted=wanted._replace(given={**wanted.given, VISUAL: sections[VISUAL]})
    )
