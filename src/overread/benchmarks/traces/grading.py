"""What one written trace is worth, as far as rules can tell."""

from collections.abc import Iterator

from overread.benchmarks.traces.replacement import JUDGED
from overread.benchmarks.traces.rules import (
    CORRECT,
    HALLUCINATION,
    MISS,
    Verdict,
    judge_knowledge,
    judge_visual,
)
from overread.benchmarks.vqa.terms import FILLERS, terms
from overread.language.answers import parse_answer
from overread.language.traces import ANSWER, KNOWLEDGE, VISUAL, read_trace
from overread.tables import Row

UNJUDGED = "unjudged"


def trace_row(gold: Row, setting: str, response: Row) -> Row:
    """A row of `traces`."""
    sections = read_trace(response["text"]) if response["status"] == "ok" else {}
    return {
        **{name: response[name] for name in ("model", "decoding", "status", "is_cut_off")},
        "item_id": gold["item_id"],
        "setting": setting,
        "response_id": response["item_id"],
        **sections,
    }


def grade_rows(gold: Row, trace: Row) -> Iterator[Row]:
    """Rows of `trace_grades`: for its answer, and for the stage that its setting tests."""
    key = {name: trace[name] for name in ("item_id", "model", "decoding", "setting")}
    for stage in filter(None, (JUDGED.get(trace["setting"]), ANSWER)):
        if trace["status"] == "ok":
            verdict = verdict_on(gold, stage, trace)
        else:
            verdict = Verdict("excluded" if trace["status"] == "excluded" else "unanswered")
        span = dict(zip(("span_start", "span_end"), verdict.span, strict=True))
        yield {**key, "stage": stage, "outcome": verdict.outcome, **span}


def verdict_on(gold: Row, stage: str, sections: Row) -> Verdict:
    if stage == ANSWER:
        return Verdict(_answer(gold, sections[ANSWER]))
    if gold["judged_by"] != "rule":
        return Verdict(UNJUDGED)
    if stage in (VISUAL, KNOWLEDGE):
        return (judge_visual if stage == VISUAL else judge_knowledge)(gold, sections[stage])
    # From two right premises one answer follows, so any other is a fault of the step between.
    outcome = _answer(gold, sections[ANSWER])
    return Verdict(outcome if outcome in (CORRECT, HALLUCINATION) else MISS)


def _answer(gold: Row, reply: str) -> str:
    if not gold["options"]:
        # Other words can mean the same, which only a judge can tell.
        said, wanted = (terms(text) - FILLERS or terms(text) for text in (reply, gold[ANSWER]))
        return CORRECT if said == wanted else UNJUDGED
    verdict = parse_answer(reply, gold["options"])
    if verdict not in gold["options"]:
        return "unanswered"
    return CORRECT if verdict == gold[ANSWER] else HALLUCINATION
