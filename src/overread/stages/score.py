"""Ask one model whatever it has not been asked before, and join the items to its answers."""

import json
from collections import Counter

from overread.errors import OverreadError
from overread.progress import Bar, notice
from overread.stages.asking import DECODING, Asking
from overread.stages.run import Run
from overread.store import Shards
from overread.store.answers import AnswerCache
from overread.tables import make_table


def score(run: Run, name: str) -> Shards:
    run.output("validate")  # exists only if the gate passed
    backend, shards = run.config.models[name], run.parts("render")
    counts: Counter[str] = Counter()
    keys = []
    total = sum(run.statements(shard, "is_true").num_rows for shard in shards)
    bar = Bar(run.run_id, f"score {name}", total)
    with AnswerCache(run.store, run.plan.models[name]) as cache:
        asking = Asking(run, name, cache)
        for shard in shards:
            responses = []
            for origin, response in asking.responses(shard):
                responses.append({**response, "model": name, "decoding": DECODING})
                counts[origin] += 1
                counts[response["status"]] += 1
                bar.advance()
            responses.sort(key=lambda response: response["item_id"])
            keys.append(run.store.write("tables/responses", make_table("responses", responses)))
    allowed = run.config.settings.max_unanswered_share
    if counts["error"] > allowed * (counts["error"] + counts["ok"]):
        raise OverreadError(
            f"model '{name}' failed on {counts['error']} of {total} items, and max_unanswered_share"
            f" is {allowed:g}; the last error: {asking.last_error}"
        )
    if backend.trained_on and not counts["excluded"]:
        notice(run.run_id, f"{name}: trained_on matches none of this run's patients")
    if counts["unsupported"]:
        notice(run.run_id, f"{name}: cannot be shown the views of {counts['unsupported']:,} items")
    summary = {
        "model": name,
        "kind": backend.kind,
        "is_control": backend.is_control,
        "identity": json.dumps(run.plan.models[name], sort_keys=True),
        "items_scored": counts["scored"],
        "items_reused": counts["reused"],
    }
    return {"responses": keys, **run.store.write_tables(models=make_table("models", [summary]))}
