"""How the viewer finds an answer that gives a place, and draws it beside the true one."""

from overread.benchmarks.grounding.geometry import boxes_of
from overread.core.tables import Row
from overread.marts.cases import WANTED, CaseList, case_key, rows_by_case, tag
from overread.marts.formats import decimal, spaced
from overread.marts.provenance import facts_of, origin
from overread.marts.published import PublishedRun

_GRADES = "join grounding_grades using (item_id, model, decoding)"
_TAGS = {"reading": tag("reading", _GRADES), "baseline_hit": tag("baseline_is_hit", _GRADES)}
# Half the side of the square that stands for a point.
_DOT = 0.008


def _describe(run: PublishedRun, cases: list[Row]) -> None:
    graded = rows_by_case(
        run,
        f"from grounding_items join grounding_grades using (item_id) where item_id {WANTED}",
        cases,
    )
    facts = facts_of(run, cases)
    for case in cases:
        (row,) = graded[case_key(case)]
        case["asked"] = f"Where is {row['words']}, if there is any?"
        case["truth"] = "It is outlined in green." if row["is_present"] else "There is none."
        known = origin(facts[case["study_id"]], row["subject"], "state")
        case["evidence"] = [{"fact": f"{spaced(row['finding'])}: {row['part']}", "origin": known}]
        case["boxes"] = [
            {"corners": box, "kind": "truth", "label": spaced(row["finding"])}
            for box in boxes_of(row["boxes"])
        ]
        if box := row["box"]:
            reach = _DOT * (row["reading"] == "point")
            corners = [edge + reach * sign for edge, sign in zip(box, (-1, -1, 1, 1), strict=True)]
            case["boxes"].append({"corners": corners, "kind": "answer", "label": "its answer"})
        if row["reading"]:
            overlap = "" if row["iou"] is None else f" IoU {decimal(row['iou'])}."
            case["reading"] = (
                f"Read as: {spaced(row['reading'])}, in the convention"
                f" '{row['convention']}'.{overlap}"
            )


CASES = CaseList(_describe, _TAGS, findings="grounding_items")
