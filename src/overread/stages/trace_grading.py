"""Reading a model's traces: by rule when it is graded, and the rest by the judge."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from overread.benchmarks.traces.grading import UNJUDGED, grade_rows, trace_row
from overread.benchmarks.traces.judging import PREFILL, judge_prompt, read_verdict
from overread.benchmarks.traces.replacement import GOLD, response_id
from overread.stages.completing import ask_judge
from overread.stages.run import Run
from overread.store import Shards
from overread.tables import Row, make_table

_KEY = ("item_id", "model", "decoding", "setting")
_ANSWERED = ("item_id", "model", "decoding", "status", "text", "is_cut_off")


def grade_traces(run: Run, responses: list[tuple[str, str]]) -> Shards:
    """`responses` pairs each shard with the key of one model's responses to it."""
    shards = defaultdict(list)
    for shard, key in responses:
        golds = run.store.read("gold_traces", [run.built("gold_traces", shard)]).to_pylist()
        asked = {response_id(gold, setting): (gold, setting) for gold in golds for setting in GOLD}
        is_trace = pc.field("item_id").isin(pa.array(asked, pa.string()))
        traces: list[Row] = []
        grades: list[Row] = []
        for response in run.store.read("responses", [key], _ANSWERED).filter(is_trace).to_pylist():
            gold, setting = asked[response["item_id"]]
            traces.append(trace_row(gold, setting, response))
            grades += grade_rows(gold, traces[-1])
        for name, rows in (("traces", traces), ("trace_grades", grades)):
            shards[name].append(run.store.write(f"tables/{name}", make_table(name, rows)))
    return dict(shards)


def judge_traces(run: Run) -> Shards:
    graded = run.output("grade")
    grades, written = (
        run.store.read(name, graded.get(name, ())) for name in ("trace_grades", "traces")
    )
    due = grades.filter(pc.field("outcome") == UNJUDGED).select([*_KEY, "stage"])
    order = [(name, "ascending") for name in due.column_names]
    traces = due.join(written, list(_KEY)).sort_by(order).to_pylist()
    golds = {row["item_id"]: row for row in run.read("build", "gold_traces").to_pylist()}
    prompts = [judge_prompt(golds[trace["item_id"]], trace["stage"], trace) for trace in traces]
    replies = ask_judge(run.store, run.config, run.plan.judge, prompts, PREFILL)
    rows = (
        {
            **trace,
            "reply": reply["text"],
            **(
                read_verdict(reply["text"], trace["stage"], trace[trace["stage"]])
                if reply["status"] == "ok"
                else {"outcome": UNJUDGED, "reason": reply["status"]}
            ),
        }
        for trace, reply in zip(traces, replies, strict=True)
    )
    return run.store.write_tables(trace_judgements=make_table("trace_judgements", rows))
