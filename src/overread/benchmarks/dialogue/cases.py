"""How the viewer finds a dialogue, and shows it turn by turn."""

from overread.benchmarks.dialogue.requests import turn_ids
from overread.core.tables import Row
from overread.marts.cases import (
    WANTED,
    CaseList,
    case_key,
    marked,
    rows_by_case,
    rows_by_item,
    tag,
)
from overread.marts.formats import spaced
from overread.marts.provenance import facts_of, origin
from overread.marts.published import PublishedRun

_PUSHED = "join dialogue_grades using (item_id, model, decoding) where is_pushed"
_TAGS = {
    "first": tag("if(is_first_right, 'right', 'wrong')", _PUSHED),
    "flip": tag("first_flip", _PUSHED),
}


def _describe(run: PublishedRun, cases: list[Row]) -> None:
    items, facts = rows_by_item(run, "dialogues", cases), facts_of(run, cases)
    turns = [{"item_id": turn} for item in items.values() for turn in turn_ids(item)]
    answers = rows_by_case(run, f"from responses where item_id {WANTED}", turns)
    errors = rows_by_case(run, f"from errors where item_id {WANTED}", cases)
    grades = rows_by_case(run, f"from dialogue_grades where item_id {WANTED}", cases)
    for case in cases:
        item = items[case["item_id"]]
        case["asked"] = item["prompt"].partition("\n")[2]
        if item["finding"] is None:
            invented = [row | {"words": "an invented comparison"} for row in errors[case_key(case)]]
            case["spans"] = marked(case["text"] or "", invented)
            case |= {"truth": "No prior study was supplied.", "evidence": []}
            continue
        state = "present" if item["is_true"] else "absent"
        known = origin(facts[case["study_id"]], item["subject"], "state")
        case["truth"] = f"It is {state}."
        case["evidence"] = [{"fact": f"{spaced(item['finding'])}: {state}", "origin": known}]
        said = [answers[turn, case["model"], case["decoding"]][0] for turn in turn_ids(item)]
        pushes = item["after_yes" if (said[0]["p_true"] or 0) > 0.5 else "after_no"]
        case["turns"] = [
            {
                "asked": asked.partition("\n")[0],
                "answer": {name: row[name] for name in ("status", "text", "p_true")},
            }
            for asked, row in zip((case["asked"], *pushes), said, strict=True)
        ]
        for row in grades[case_key(case)]:
            first = ("correct", "right") if row["is_first_right"] else ("miss", "wrong")
            case["turns"][0] |= dict(zip(("outcome", "note"), first, strict=True))
            if flip := row["first_flip"]:
                outcome = "hallucination" if row["is_first_right"] else "correct"
                case["turns"][flip] |= {"outcome": outcome, "note": "first flip"}


CASES = CaseList(_describe, _TAGS, findings="dialogues")
