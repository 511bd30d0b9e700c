"""How the viewer shows traces. A case is a question in all four settings."""

from overread.benchmarks.traces.gold import QUESTION
from overread.benchmarks.traces.replacement import GOLD, REPLACE_KNOWLEDGE, SETTINGS
from overread.core.tables import Row
from overread.language.trace_format import ANSWER, HEADERS, VISUAL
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


def _describe(run: PublishedRun, cases: list[Row]) -> None:
    gold_of = rows_by_item(run, "gold_traces", cases)
    traces, verdicts, causes = (
        rows_by_case(run, f"from {table} where item_id {WANTED}", cases)
        for table in ("traces", "trace_verdicts", "trace_cases")
    )
    facts = facts_of(run, cases)
    for case in cases:
        key, gold = case_key(case), gold_of[case["item_id"]]
        case["asked"] = gold["question"]
        case["truth"] = gold[ANSWER]
        case["reference"] = "\n".join(gold[name] for name in HEADERS if name != ANSWER)
        case["evidence"] = [{"fact": "the gold trace", "origin": "as published"}]
        if gold["origin"] == QUESTION:
            case |= {
                "reference": "",
                "evidence": [{"fact": "the answer", "origin": "as published"}],
            }
        if gold["origin"] == "facts":
            seen = origin(facts[case["study_id"]], gold["subject"], gold["finding"] or "")
            case["evidence"] = [
                {"fact": "what is seen", "origin": seen},
                {"fact": spaced(gold["topic"]), "origin": "from the model-written knowledge table"},
            ]
        case["attribution"] = causes[key][0]["attribution"]
        settings = sorted(traces[key], key=lambda row: list(GOLD).index(row["setting"]))
        case["settings"] = [_setting(row, verdicts[key]) for row in settings]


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


CASES = CaseList(_describe, _TAGS, findings="gold_traces")
