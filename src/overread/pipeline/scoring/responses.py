"""Stored responses going into a benchmark's grader, and its outcomes going into the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc

from overread.benchmarks.context import RunContext
from overread.benchmarks.installed import check_declared
from overread.benchmarks.spec import BenchmarkSpec, Graded
from overread.core.answers import Answer, Response
from overread.core.errors import UsageError
from overread.core.outcomes import RESULTS, Outcome
from overread.core.schemas import CORE_TABLES
from overread.pipeline.scoring.replies import as_response
from overread.pipeline.scoring.requests import ItemShard, adapter
from overread.store import Shards, Store

_ANSWER = list(Answer.__dataclass_fields__)


def read_responses(
    spec: BenchmarkSpec, context: RunContext, keys: Sequence[str], model: str | None = None
) -> list[Response]:
    """The rows of some shards of `responses` that answer this benchmark, with their requests."""
    requests = {each.item_id: each for each in ItemShard(context.store, spec, context.tables)}
    wanted = pc.field("item_id").isin(pa.array(requests, pa.string()))
    if model is not None:
        wanted &= pc.field("model") == model
    responses, adapters = [], cache(partial(adapter, spec, context))
    for key in keys:
        table = context.store.read(
            "responses", [key], ["item_id", "model", "decoding", *_ANSWER]
        ).filter(wanted)
        for item_id, name, decoding, *answer in zip(*table.to_pydict().values(), strict=True):
            request = adapters(name)(requests[item_id])
            responses.append(as_response(request, name, decoding, Answer(*answer)))
    return responses


@dataclass
class GradeWriter:
    store: Store
    model: str
    # Outcomes go under `graded/BENCHMARK`, so that the judge's can take their place.
    shards: Shards = field(default_factory=dict)

    def write(self, spec: BenchmarkSpec, graded: Graded, stage: str) -> None:
        check_declared(spec, graded.tables, stage)
        for outcome in graded.outcomes:
            _check(spec, outcome)
        schema, count = CORE_TABLES["graded"].schema, len(graded.outcomes)
        columns = (
            [self.model] * count
            if name == "model"
            else list(map(attrgetter(name), graded.outcomes))
            for name in schema.names
        )
        self._add(f"graded/{spec.name}", "graded", pa.table(list(columns), schema=schema))
        for table in (table for table in spec.tables if table.stage == stage):
            self._add(table.name, table.name, table.of(graded.tables.get(table.name, ())))

    def _add(self, name: str, folder: str, table: pa.Table) -> None:
        self.shards.setdefault(name, []).append(self.store.write(f"tables/{folder}", table))


def _check(spec: BenchmarkSpec, outcome: Outcome) -> None:
    """Any of these would leave an answer or an error out of the marts without a word."""
    cause = ""
    if outcome.result not in RESULTS:
        cause = f"the result '{outcome.result}'; choose from {', '.join(RESULTS)}"
    elif outcome.category and outcome.category not in spec.categories:
        cause = f"the category '{outcome.category}'; add a row for it to its severity.csv"
    for error in outcome.errors:
        if error.category not in spec.categories:
            cause = f"an error of the category '{error.category}'; add it to its severity.csv"
        elif outcome.assessed is None and error.category != outcome.category:
            cause = (
                f"an error of the category '{error.category}'; name it in `category` or `assessed`"
            )
    if cause:
        raise UsageError(f"benchmark '{spec.name}' gave the item {outcome.item_id} {cause}")
