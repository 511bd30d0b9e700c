"""Give each of a model's responses its outcome. No model is needed, so a new grader is cheap."""

import pyarrow as pa
import pyarrow.compute as pc

from overread.progress import Bar
from overread.registry import BENCHMARKS
from overread.stages.run import Run
from overread.store import Shards
from overread.tables import SCHEMAS

_ANSWERED = ("item_id", "model", "decoding", "status", "p_true", "text")


def grade(run: Run, model: str) -> Shards:
    shards = run.parts("render")
    bar = Bar(run.run_id, "grade", len(shards), model)
    keys = []
    for shard, key in zip(shards, run.output("score", model)["responses"], strict=True):
        items = run.statements(shard, "item_id", "benchmark", "is_true")
        responses = run.store.read("responses", [key], _ANSWERED).join(items, "item_id")
        is_ok = pc.field("status") == "ok"
        failed = responses.filter(~is_ok)
        parts = [
            (failed, pc.if_else(pc.equal(failed["status"], "excluded"), "excluded", "unanswered"))
        ]
        for name in run.config.settings.benchmarks:
            answered = responses.filter(is_ok & (pc.field("benchmark") == name))
            parts.append((answered, BENCHMARKS.load(name).grade(answered)))
        grades = pa.concat_tables(
            pa.table(
                [part["item_id"], part["model"], part["decoding"], outcomes],
                schema=SCHEMAS["grades"],
            )
            for part, outcomes in parts
        )
        keys.append(run.store.write("tables/grades", grades.sort_by("item_id")))
        bar.advance()
    return {"grades": keys}
