"""Grade the place that a reply gives."""

from collections.abc import Sequence
from dataclasses import replace

from overread.benchmarks.context import RunContext
from overread.benchmarks.grounding.conventions import Convention
from overread.benchmarks.grounding.geometry import boxes_of, half_of, iou, is_hit, right_regions
from overread.benchmarks.grounding.replies import read_place, read_region
from overread.benchmarks.grounding.requests import PlaceRequest
from overread.benchmarks.spec import Graded
from overread.core.answers import Answer, Response
from overread.core.outcomes import CORRECT, HALLUCINATION, MISS, Error, Outcome, Verdict, no_result
from overread.core.requests import DENIED_FINDING
from overread.core.tables import Row

_UNREAD = ("unreadable", "off_scale")


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    rows, outcomes = [], []
    for response in responses:
        wanted = response.request.wanted
        assert isinstance(wanted, PlaceRequest), "there is no other"
        row = measure(wanted.item, wanted.convention, response.answer)
        rows.append(
            response.key | row | {"convention": wanted.name, "declared_by": wanted.declared_by}
        )
        outcomes.append(_outcome(response, wanted.item["is_present"], row))
    return Graded(outcomes, {"grounding_grades": rows})


def measure(item: Row, convention: Convention | None, answer: Answer) -> Row:
    """Return the columns of `grounding_grades` that the reply decides."""
    if answer.status != "ok":
        return {}
    reply, truths, frame = answer.text or "", boxes_of(item["boxes"]), item["frame"]
    if convention:
        read = read_place(reply, item["finding"], convention, is_cut_off=bool(answer.is_cut_off))
    else:
        read = read_region(reply, item["finding"], frame)
    row: Row = {"reading": read.kind, "box": read.box}
    if not truths or read.kind in _UNREAD:
        return row
    if convention:
        row["is_hit"] = bool(read.box and is_hit(read.box, truths))
        row["baseline_is_hit"] = is_hit(item["usual_box"], truths)
    else:
        right = right_regions(truths, frame)
        row |= {"is_hit": read.region in right, "baseline_is_hit": item["usual_region"] in right}
    if convention and not convention.gives_point:
        row["iou"] = iou(read.box, truths) if read.box else 0
        row["baseline_iou"] = iou(item["usual_box"], truths)
    if read.box and item["half"]:
        is_across = half_of([read.box], frame, is_truth=False) not in (None, item["half"])
        row["is_wrong_side"] = is_across and not row["is_hit"]
    return row


def _verdicts(finding: str, is_present: bool, row: Row) -> list[Verdict]:
    """Return verdicts on giving a place at all, and on hitting it more often than the baseline."""
    is_placed = None if row.get("reading") in (None, *_UNREAD) else row["reading"] != "none"
    verdicts = [Verdict(finding, is_present, is_placed)]
    for is_model, name in ((True, "is_hit"), (False, "baseline_is_hit")) * is_present:
        verdicts.append(Verdict(f"place of {finding}", is_model, is_placed and row[name]))
    return verdicts


def _outcome(response: Response, is_present: bool, row: Row) -> Outcome:
    request = response.request
    unread = Outcome(
        *(request.item_id, response.decoding, no_result(response.answer)),
        part=request.part,
        can_hallucinate=True,
        can_miss=is_present,
        finding=request.finding,
        assessed=(),
        verdicts=_verdicts(request.finding or "", is_present, row),
        miss_category=DENIED_FINDING if is_present else None,
    )
    if row.get("reading") in (None, *_UNREAD):
        return unread
    read = replace(
        unread, assessed=("wrong_place", "wrong_side") if is_present else ("invented_place",)
    )
    if row["reading"] == "none":
        errors = (Error(DENIED_FINDING, request.finding),) * is_present
        return replace(read, result=MISS if is_present else CORRECT, errors=errors)
    if row.get("is_hit"):
        return replace(read, result=CORRECT)
    category = "wrong_side" if row.get("is_wrong_side") else "wrong_place"
    error = Error(category if is_present else "invented_place", request.finding)
    return replace(read, result=HALLUCINATION, errors=(error,))
