"""Do one job: ask a model whatever it has not been asked, and join the items to its answers."""

from collections import Counter

from overread.progress import Bar
from overread.stages.asking import DECODING, Asking
from overread.stages.run import Run
from overread.store import Shards
from overread.store.answers import AnswerCache
from overread.tables import make_table


def score(run: Run, name: str) -> Shards:
    job = run.jobs[name]
    counts: Counter[str] = Counter()
    keys = []
    total = sum(
        run.statements(each, "is_true", of=ids).num_rows for each, ids in job.studies.items()
    )
    bar = Bar(run.run_id, f"score {job.model}", total)
    identity, save_seconds = run.plan.models[job.model], run.config.settings.save_seconds
    with AnswerCache(run.store, identity, save_seconds) as cache:
        asking = Asking(run, job.model, cache)
        for shard, studies in sorted(job.studies.items()):
            responses = []
            for origin, response in asking.responses(shard, studies):
                responses.append({**response, "model": job.model, "decoding": DECODING})
                counts[origin] += 1
                bar.advance()
            responses.sort(key=lambda response: response["item_id"])
            keys.append(run.store.write("tables/responses", make_table("responses", responses)))
    tally = {"items_scored": counts["scored"], "items_reused": counts["reused"]}
    return {"responses": keys, **run.store.write_tables(tallies=make_table("tallies", [tally]))}
