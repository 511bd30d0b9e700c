"""Traces. One case is a question in all four settings, and each of its stages is a topic."""

from collections import defaultdict

from overread.benchmarks.traces.replacement import GOLD, REPLACE_KNOWLEDGE
from overread.language.traces import ANSWER, HEADERS, VISUAL
from overread.tables import Row
from overread.viewer.cases.provenance import facts_of, origin
from overread.viewer.cases.shape import TOPICS, WANTED, Shape, items_of, severity_of, tag
from overread.viewer.cases.spans import marked
from overread.viewer.published import Published
from overread.viewer.wording import SETTINGS, spaced

_INDEX = f"""
    select item_id, model, decoding, benchmark, source, study_id, view_id, null::bigint as step,
        null::varchar as part, condition, null::bigint as n_words,
        any_value(outcome) filter (where stage = 'answer') as outcome,
        list({{
            part: stage,
            outcome: outcome,
            category: category,
            finding: gold_traces.finding,
            severity: coalesce(own.severity, fallback.severity)
        }} order by stage) as topics
    from (
        select *, if(stage = 'answer', null, stage || '_hallucination') as category
        from trace_verdicts where stage != 'answer' or setting = 'baseline'
    )
    join gold_traces using (item_id)
    {severity_of("category", "gold_traces.finding")}
    group by all
"""
_ANSWERS = "join trace_verdicts as given using (item_id, model, decoding) where stage = 'answer'"
_TAGS = {
    "attribution": tag("attribution", "join trace_cases using (item_id, model, decoding)"),
    "wrong_in": tag("setting", f"{_ANSWERS} and given.outcome = 'hallucination'"),
    **{
        name: tag("setting", f"{_ANSWERS} and cases.outcome = '{was}' and given.outcome = '{now}'")
        for name, was, now in (
            ("fixed_in", "hallucination", "correct"),
            ("broken_in", "correct", "hallucination"),
        )
    },
}


def _describe(run: Published, cases: list[Row]) -> None:
    def by_case(table: str) -> dict[tuple[str, str, str], list[Row]]:
        groups = defaultdict(list)
        for row in run.rows(f"from {table} where item_id {WANTED}", items_of(cases)):
            groups[row["item_id"], row["model"], row["decoding"]].append(row)
        return groups

    golds = run.rows(f"from gold_traces where item_id {WANTED}", items_of(cases))
    gold_of = {row["item_id"]: row for row in golds}
    traces, verdicts, causes = map(by_case, ("traces", "trace_verdicts", "trace_cases"))
    facts = facts_of(run, cases)
    for case in cases:
        key, gold = (case["item_id"], case["model"], case["decoding"]), gold_of[case["item_id"]]
        case["asked"] = gold["question"]
        case["prompt"] = case["prompt"] or gold["prompt"]
        case["truth"] = gold[ANSWER]
        case["reference"] = "\n".join(gold[name] for name in HEADERS if name != ANSWER)
        case["evidence"] = [{"fact": "the gold trace", "origin": "as published"}]
        if gold["origin"] == "facts":
            seen = origin(facts[case["study_id"]], gold["subject"], gold["finding"] or "")
            case["evidence"] = [
                {"fact": "what is seen", "origin": seen},
                {"fact": spaced(gold["topic"]), "origin": "from the model-written knowledge table"},
            ]
        case["attribution"] = causes[key][0]["attribution"]
        own = sorted(traces[key], key=lambda row: list(GOLD).index(row["setting"]))
        case["settings"] = [_setting(row, verdicts[key]) for row in own]


def _setting(trace: Row, verdicts: list[Row]) -> Row:
    setting = trace["setting"]
    judged = {row["stage"]: row for row in verdicts if row["setting"] == setting}
    given = dict.fromkeys(GOLD[setting], "gold")
    given |= {VISUAL: "kept from above"} if setting == REPLACE_KNOWLEDGE else {}
    sections = [
        {
            "name": name,
            "given": given.get(name),
            "outcome": judged.get(name, {}).get("outcome"),
            "spans": marked(
                trace[name] or "", [{**judged[name], "words": "false"}] if name in judged else []
            ),
        }
        for name in HEADERS
    ]
    return {"name": SETTINGS[setting], "status": trace["status"], "sections": sections}


SHAPE = Shape(_INDEX, _TAGS, _describe, (*TOPICS, "part", "outcome"))
