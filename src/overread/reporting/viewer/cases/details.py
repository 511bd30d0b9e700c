"""All that a case's card shows."""

from collections import defaultdict

from overread.core.tables import Row
from overread.marts.cases import WANTED, case_key, items_of, rows_by_case
from overread.marts.formats import model_name
from overread.reporting.viewer.cases.pictures import names_of, outlined_name
from overread.reporting.viewer.cases.search import CaseSearch

_RESPONSE = ("status", "p_true", "text", "prompt", "is_cut_off", "scoring_path", "second_reply")
_RIVAL = ("item_id", "model", "decoding", "outcome")


def described(search: CaseSearch, cases: list[Row]) -> list[Row]:
    """Add to the rows that `search` found all that their cards show."""
    if not cases:
        return []
    run = search.run
    responses = {
        case_key(row): row
        for row in run.about(cases).rows(f"from responses where item_id {WANTED}", items_of(cases))
    }
    controls = {row["model"] for row in run.models if row["is_control"]}
    rivals = defaultdict(list)
    for row in search.answers_to(cases):
        rivals[row["item_id"]].append({name: row[name] for name in _RIVAL})
    pictures = names_of(run, {case["view_id"] for case in cases} - {None})
    for case in cases:
        item, model, decoding = key = case_key(case)
        case |= {name: responses[key].get(name) for name in _RESPONSE}
        case["is_control"] = model in controls
        case["pictures"] = pictures.get(case["view_id"], [])
        if region := responses[key].get("region_id"):
            picture = outlined_name(case["view_id"], region)
            case["region"] = {"picture": picture, "share": responses[key]["region_area_share"]}
        if decoding != "greedy" and (greedy := responses.get((item, model, "greedy"))):
            case["greedy_text"] = greedy["text"]
        case["others"] = [
            {"name": model_name(row), **row}
            for row in rivals[item]
            if row["model"] not in controls and (row["model"], row["decoding"]) != (model, decoding)
        ]
    if run.has("newly_wrong"):
        earlier = rows_by_case(run, f"from newly_wrong where item_id {WANTED}", cases)
        for case in cases:
            for row in earlier[case_key(case)]:
                answer = {name: row[f"earlier_{name}"] for name in ("status", "p_true", "text")}
                case["earlier"] = answer | {"run_id": row["baseline_run_id"]}
    search.case_list.describe(run, cases)
    return cases
