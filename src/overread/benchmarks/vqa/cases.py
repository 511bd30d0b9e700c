"""How the viewer finds and shows answers to published questions."""

from overread.benchmarks.vqa.multiple_choice import with_options
from overread.core.tables import Row
from overread.marts.cases import WANTED, CaseList, case_key, rows_by_case, tag
from overread.marts.formats import percent
from overread.marts.provenance import facts_of, origin
from overread.marts.published import PublishedRun

_TAGS = {"verdict": tag("verdict", "join vqa_grades using (item_id, model, decoding)")}


def _describe(run: PublishedRun, cases: list[Row]) -> None:
    graded = rows_by_case(
        run, f"from questions join vqa_grades using (item_id) where item_id {WANTED}", cases
    )
    facts = facts_of(run, cases)
    for case in cases:
        (row,) = graded[case_key(case)]
        case["asked"] = with_options(row)
        case["truth"] = row["answer"] + row["text"][1:] if row.get("choices") else row["text"]
        source = origin(facts[case["study_id"]], row["subject"], "answer")
        case["evidence"] = [{"fact": "the published answer", "origin": source}]
        if row["synonym_recall"] is not None:
            case["reading"] = f"Recalls {percent(row['synonym_recall'])} of the reference's words."
        elif row["verdict"]:
            case["reading"] = f"Read as: {row['verdict']}."


CASES = CaseList(_describe, _TAGS, findings="questions")
