"""The responses of a model whose reports a source already holds, as drafts."""

from collections.abc import Iterator

from overread.core.facts import DRAFT
from overread.core.tables import Row
from overread.language.thoughts import without_thoughts
from overread.pipeline.run import Run


def drafted_responses(run: Run, model: str, shard: str) -> Iterator[Row]:
    """Join a model's drafts to the items of their studies. Where it has none, it was not asked."""
    tables = run.built(shard, "build")
    studies = {study.study_id: study for study in run.studies(shard)}
    for name in (spec.items.name for spec in run.benchmarks):
        for item in run.store.read(name, tables[name], ["item_id", "study_id"]).to_pylist():
            for draft in studies[item["study_id"]].parts(DRAFT).values():
                if draft["model"] == model:
                    text = without_thoughts(draft["text"])
                    yield item | draft | {"text": text, "status": "ok" if text else "missing"}
