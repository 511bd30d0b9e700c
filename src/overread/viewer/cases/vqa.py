"""Answers to published questions."""

from overread.tables import Row
from overread.viewer.cases.provenance import facts_of, origin
from overread.viewer.cases.shape import WANTED, Shape, items_of, severity_of, tag
from overread.viewer.published import Published
from overread.viewer.wording import percent

_CATEGORY = """case when part = 'either_or' then 'wrong_choice'
    when part = 'yes_no' and not is_true then 'false_affirmation' end"""
_INDEX = f"""
    select item_id, model, decoding, benchmark, source, study_id, view_id, null::bigint as step,
        part, condition, outcome, n_words,
        [{{
            category: category,
            finding: asked.finding,
            severity: coalesce(own.severity, fallback.severity)
        }}] as topics
    from vqa_grades join (select *, {_CATEGORY} as category from questions) as asked using (item_id)
    {severity_of("category", "asked.finding")}
"""
_TAGS = {"verdict": tag("verdict", "join vqa_grades using (item_id, model, decoding)")}


def _describe(run: Published, cases: list[Row]) -> None:
    graded = {
        (row["item_id"], row["model"], row["decoding"]): row
        for row in run.rows(
            f"from questions join vqa_grades using (item_id) where item_id {WANTED}",
            items_of(cases),
        )
    }
    facts = facts_of(run, cases)
    for case in cases:
        row = graded[case["item_id"], case["model"], case["decoding"]]
        case["asked"] = row["question"]
        case["prompt"] = case["prompt"] or row["prompt"]
        case["truth"] = row["text"]
        source = origin(facts[case["study_id"]], row["subject"], "answer")
        case["evidence"] = [{"fact": "the published answer", "origin": source}]
        if row["synonym_recall"] is not None:
            case["reading"] = f"Recalls {percent(row['synonym_recall'])} of the reference's words."
        elif row["verdict"]:
            case["reading"] = f"Read as: {row['verdict']}."


SHAPE = Shape(_INDEX, _TAGS, _describe)
