"""Grade a written trace, as far as rules can."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import Graded
from overread.benchmarks.traces.replacement import BASELINE, JUDGED
from overread.benchmarks.traces.rules import SectionGrade, judge_knowledge, judge_visual
from overread.core.answers import Response
from overread.core.outcomes import (
    CORRECT,
    HALLUCINATION,
    MISS,
    UNJUDGED,
    Error,
    Outcome,
    Verdict,
    choice_verdicts,
)
from overread.core.requests import DENIED_FINDING
from overread.core.tables import Row
from overread.language.answers import parse_answer
from overread.language.synonyms import FILLERS, terms
from overread.language.trace_format import ANSWER, KNOWLEDGE, VISUAL, read_trace


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    golds, traces = read_traces(responses, context)
    grades = [row for trace in traces for row in grade_rows(golds[trace["item_id"]], trace)]
    return Graded(outcomes_of(golds, grades), {"traces": traces, "trace_grades": grades})


def read_traces(
    responses: Sequence[Response], context: RunContext
) -> tuple[dict[str, Row], list[Row]]:
    """Return the gold traces by id, and a row of `traces` for each response."""
    traces = []
    for response in responses:
        answer, (item_id, _, setting) = response.answer, response.request.item_id.partition(":")
        traces.append(
            {
                **response.key,
                "item_id": item_id,
                "setting": setting or BASELINE,
                "response_id": response.request.item_id,
                "status": answer.status,
                "is_cut_off": answer.is_cut_off,
                **(read_trace(answer.text or "") if answer.status == "ok" else {}),
            }
        )
    return {row["item_id"]: row for row in context.rows("gold_traces")}, traces


def outcomes_of(golds: Mapping[str, Row], grades: Iterable[Row]) -> list[Outcome]:
    """Return an outcome for each stage, and one for the answer that the model gave unaided."""
    outcomes = []
    for row in grades:
        gold = golds[row["item_id"]]
        stage, result, finding = row["stage"], row["outcome"], gold["finding"]
        key = row["item_id"], row["decoding"]
        if stage != ANSWER:
            category, detector = f"{stage}_hallucination", "judge" if "reply" in row else "rules"
            error = Error(category, finding, row.get("span_start"), row.get("span_end"), detector)  # type: ignore[arg-type]
            miss = DENIED_FINDING if stage == VISUAL and _shows_finding(gold) else None
            errors = [error] * (result == HALLUCINATION)
            errors += [Error(miss, finding)] if miss and result == MISS else []
            outcome = Outcome(*key, result, errors, stage, True, True, category, finding)
            outcomes.append(replace(outcome, is_stage=True, miss_category=miss))
        elif row["setting"] == BASELINE:
            # Leaving out open answers that differ from their reference would keep only right ones.
            result = HALLUCINATION if result == UNJUDGED else result
            verdicts = _verdicts(gold, result, row.get("picked"))
            outcomes.append(Outcome(*key, result, part=ANSWER, finding=finding, verdicts=verdicts))
    return outcomes


def _shows_finding(gold: Row) -> bool:
    """Tell whether there is a finding that the visual section could leave out."""
    statuses = json.loads(gold["facts"] or "{}").get("statuses", {})
    return statuses.get(gold["finding"], "present") == "present" and bool(gold["finding"])


def _verdicts(gold: Row, result: str, picked: str | None) -> list[Verdict]:
    if gold["options"]:
        return choice_verdicts(gold["options"], gold[ANSWER], picked)
    # No guess gets an open question right, so its skill is its accuracy.
    is_right = {CORRECT: True, HALLUCINATION: False}.get(result)
    guessed = None if is_right is None else False
    return [Verdict("open", True, is_right), Verdict("open", False, guessed)]


def grade_rows(gold: Row, trace: Row) -> Iterator[Row]:
    """Yield a trace's rows of `trace_grades`: its answer, and the stage that its setting tests."""
    key = {name: trace[name] for name in ("item_id", "model", "decoding", "setting")}
    for stage in filter(None, (JUDGED.get(trace["setting"]), ANSWER)):
        if trace["status"] == "ok":
            verdict = verdict_on(gold, stage, trace)
        else:
            verdict = SectionGrade("excluded" if trace["status"] == "excluded" else "unanswered")
        span = dict(zip(("span_start", "span_end"), verdict.span, strict=True))
        is_read = (
            stage == ANSWER and gold["options"] and verdict.outcome in (CORRECT, HALLUCINATION)
        )
        picked = parse_answer(trace[ANSWER], gold["options"], gold["question"]) if is_read else None
        yield {**key, "stage": stage, "outcome": verdict.outcome, "picked": picked, **span}


def verdict_on(gold: Row, stage: str, sections: Row) -> SectionGrade:
    if stage == ANSWER:
        return SectionGrade(_answer(gold, sections[ANSWER]))
    if gold["judged_by"] != "rule":
        return SectionGrade(UNJUDGED)
    if stage in (VISUAL, KNOWLEDGE):
        return (judge_visual if stage == VISUAL else judge_knowledge)(gold, sections[stage])
    # From two right premises one answer follows, so any other is a fault of the step between.
    outcome = _answer(gold, sections[ANSWER])
    return SectionGrade(outcome if outcome in (CORRECT, HALLUCINATION) else MISS)


def _answer(gold: Row, reply: str) -> str:
    if not gold["options"]:
        # Other words can mean the same, which only a judge can tell.
        said, wanted = (terms(text) - FILLERS or terms(text) for text in (reply, gold[ANSWER]))
        return CORRECT if said == wanted else UNJUDGED
    verdict = parse_answer(reply, gold["options"], gold["question"])
    if verdict not in gold["options"]:
        return "unanswered"
    return CORRECT if verdict == gold[ANSWER] else HALLUCINATION
