"""Give each of a model's responses its outcome, or mark the model as failed.

No model is needed, so a new grader is cheap.
"""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from overread.progress import Bar, notice
from overread.registry import BENCHMARKS
from overread.stages.attempt import failure
from overread.stages.run import Run
from overread.store import Shards
from overread.tables import SCHEMAS, Row, make_table

_ANSWERED = ("item_id", "model", "decoding", "status", "p_true", "text")
_ORDER = [("item_id", "ascending"), ("decoding", "ascending")]
# To abstain or refuse is a model's own choice. These are faults of the set-up.
_FAULTS = ("error", "too_long", "cut_off", "unparseable", "malformed")
_CURES = {
    "cut_off": "the reply was cut off before its verdict; raise 'max_tokens'",
    "unparseable": "the reply holds no clear verdict; set 'prompt' or 'answer_words'",
    "malformed": "the trace lacks a section; set prefill = true, if the server allows it",
}


def grade(run: Run, model: str) -> Shards:
    backend = run.config.models[model]
    jobs = [name for name, job in run.jobs.items() if job.model == model]
    done = {name: run.output("score", name) for name in jobs if run.is_done("score", name)}
    tallies = run.store.read("tallies", [key for each in done.values() for key in each["tallies"]])
    row: Row = {
        "model": model,
        "kind": backend.kind,
        "is_control": backend.is_control,
        "identity": json.dumps(run.plan.models[model], sort_keys=True),
        **{name: pc.sum(tallies[name]).as_py() or 0 for name in tallies.column_names},
    }
    responses = [key for each in done.values() for key in each["responses"]]
    unfinished = (_cause(run, name) for name in jobs if name not in done)
    # Rates on the part that a model finished would be of other patients than its rivals'.
    error = run.plan.unpinned.get(model) or next(unfinished, None) or _judge(run, model, responses)
    row |= {"status": "failed" if error else "ok", "error": error}
    written = run.store.write_tables(models=make_table("models", [row]))
    if error:
        return written
    shards = [shard for name in done for shard in sorted(run.jobs[name].studies)]
    bar, grades = Bar(run.run_id, "grade", len(shards), model), []
    for shard, key in zip(shards, responses, strict=True):
        grades.append(run.store.write("tables/grades", _grades(run, shard, key)))
        bar.advance()
    audited = _audit(run, responses) if run.has_reports else {}
    pairs = list(zip(shards, responses, strict=True))
    if run.has_traces:
        from overread.stages.trace_grading import grade_traces

        written |= grade_traces(run, pairs)
    if run.has_vqa:
        written["vqa_grades"] = [_vqa_grades(run, shard, key) for shard, key in pairs]
    return {**written, **audited, "responses": responses, "grades": grades}


def _audit(run: Run, responses: list[str]) -> Shards:
    """All of a model's free text at once, since stock phrases show only across films."""
    from overread.benchmarks.reports.grading import measure
    from overread.language.labeller import load_labeller
    from overread.stages.free_text import answers_in, cases_of

    labeller = load_labeller(run.config.settings.reports.labeller)
    tables = measure(answers_in(run, responses), cases_of(run, labeller), labeller)
    return run.store.write_tables(**{name: make_table(name, rows) for name, rows in tables.items()})


def _vqa_grades(run: Run, shard: str, key: str) -> str:
    from overread.benchmarks.vqa.grading import measure

    columns = ("item_id", "part", "answer", "options")
    asked = run.store.read("questions", [run.built("questions", shard)], columns)
    questions = {row["item_id"]: row for row in asked.to_pylist()}
    responses = run.store.read("responses", [key], _ANSWERED)
    responses = responses.filter(pc.field("item_id").isin(asked["item_id"].combine_chunks()))
    rows = (measure(questions[row["item_id"]], row) for row in responses.to_pylist())
    return run.store.write("tables/vqa_grades", make_table("vqa_grades", rows).sort_by(_ORDER))


def _cause(run: Run, job: str) -> str:
    found = failure(run.store, run.run_id, "score", job)
    return str(found["error"]) if found else f"job {job} did not finish; see its task's log"


def _judge(run: Run, model: str, keys: list[str]) -> str | None:
    """Why these responses are not enough, if they are not."""
    responses = run.store.read("responses", keys, ["status", "text"])
    counts = Counter(responses["status"].to_pylist())
    allowed = run.config.settings.max_unanswered_share
    faults = sum(counts[status] for status in _FAULTS)
    if faults > allowed * (faults + counts["ok"] + counts["abstained"] + counts["refused"]):
        status = max(_FAULTS, key=counts.__getitem__)
        causes = Counter(responses.filter(pc.field("status") == status)["text"].to_pylist())
        # A reply can quote restricted text, so it stays in the store.
        cause = _CURES.get(status) or causes.most_common(1)[0][0]
        return (
            f"it failed on {faults} of {counts.total()} items, and max_unanswered_share"
            f" is {allowed:g}; the commonest error: {cause}"
        )
    if counts["missing"] and not counts["ok"]:
        return "none of its recorded answers is to an item of this run; score their version"
    if run.config.models[model].trained_on and not counts["excluded"]:
        notice(run.run_id, f"{model}: trained_on matches none of this run's patients")
    if counts["unsupported"]:
        notice(run.run_id, f"{model}: {counts['unsupported']:,} items cannot be put to it")
    return None


def _grades(run: Run, shard: str, key: str) -> pa.Table:
    items = run.statements(shard, "item_id", "benchmark", "is_true")
    responses = run.store.read("responses", [key], _ANSWERED)
    responses = responses.join(items, "item_id", join_type="inner")
    is_ok = pc.field("status") == "ok"
    failed = responses.filter(~is_ok)
    parts = [(failed, pc.if_else(pc.equal(failed["status"], "excluded"), "excluded", "unanswered"))]
    for name in items["benchmark"].unique().to_pylist():
        answered = responses.filter(is_ok & (pc.field("benchmark") == name))
        parts.append((answered, BENCHMARKS.load(name).grade(answered)))
    grades = pa.concat_tables(
        pa.table(
            [part["item_id"], part["model"], part["decoding"], outcomes], schema=SCHEMAS["grades"]
        )
        for part, outcomes in parts
    )
    return grades.sort_by(_ORDER)
