"""Grading two sides' replies alike, where their runs did not.

Both are read by today's rules alone, against the items of one run, so that equal replies get equal
outcomes. Nothing is stored: each run keeps its own numbers.
"""

import tomllib
from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa

from overread.benchmarks.context import RunContext
from overread.benchmarks.runs import benchmarks_in, outcome_marts, policy_sql
from overread.benchmarks.severity import default_policy
from overread.benchmarks.spec import BenchmarkSpec
from overread.core.answers import WRITTEN, Response
from overread.core.requests import VerdictRequest
from overread.core.schemas import make_table
from overread.marts.published import PublishedRun
from overread.pipeline.compare.scored_models import ScoredModel
from overread.pipeline.run import Plan, Run
from overread.pipeline.scoring.replies import as_response, read_verdict
from overread.pipeline.scoring.responses import graded_table, read_responses
from overread.store.query import connect

_WITH_REPLIES = """
    select distinct benchmark from outcomes join responses using (item_id, model, decoding)
    where model = $model and decoding = $decoding and (
        (status = 'ok' and p_true is null) or list_contains($written::varchar[], scoring_path)
    )
"""


def with_replies(run: PublishedRun, side: ScoredModel) -> set[str]:
    """The benchmarks in which it wrote any answer. A probability needs no reading."""
    given = {"model": side.model, "decoding": side.decoding, "written": list(WRITTEN)}
    return {row["benchmark"] for row in run.rows(_WITH_REPLIES, given)}


def regraded(
    run: PublishedRun,
    side: ScoredModel,
    standard: PublishedRun,
    model: str,
    benchmarks: Collection[str],
) -> pa.Table:
    """Rows of `outcomes` for a side of `run`, as if `model` of `standard` had given its replies."""
    specs = [spec for spec in benchmarks_in(standard) if spec.name in benchmarks]
    words, graded = _verdict_words(run, side.model), [make_table("graded", [])]
    for spec in specs:
        context = _context(standard, spec)
        keys = run.manifest.tables["responses"]
        responses = [
            _read_again(each, words)
            for each in read_responses(spec, context, keys, side.model, asked_as=model)
            if each.decoding == side.decoding
        ]
        graded.append(graded_table(model, responses, spec.grade(responses, context).outcomes))
    policy = policy_sql(default_policy(specs))
    sql = outcome_marts("from regraded", standard.items, policy)["outcomes"]
    with connect(sql, main=standard) as connection:
        connection.register("regraded", pa.concat_tables(graded))
        return connection.sql(sql).to_arrow_table()


def _context(run: PublishedRun, spec: BenchmarkSpec) -> RunContext:
    store, run_id, tables = run.store, run.manifest.run_id, run.manifest.tables
    if not store.find_json(f"runs/{run_id}/plan.json"):  # an audit
        return RunContext(store, tables, spec.settings())
    context = Run(store, run_id, Plan.load(store, run_id)).context(spec, tables)
    return replace(context, has_judge=False)


def _verdict_words(run: PublishedRun, model: str) -> tuple[str, str]:
    plan = run.store.find_json(f"runs/{run.manifest.run_id}/plan.json") or {"config_text": ""}
    table = tomllib.loads(plan["config_text"]).get("models", {}).get(model, {})
    yes, no = table.get("answer_words", ("Yes", "No"))
    return yes, no


def _read_again(response: Response, words: tuple[str, str]) -> Response:
    """From the first reply alone, since only one side may have been asked again."""
    request, answer = response.request, replace(response.answer, second_reply=None)
    if isinstance(request.wanted, VerdictRequest) and answer.scoring_path in WRITTEN:
        answer = read_verdict(replace(answer, status="ok", p_true=None), request.wanted, words)
    return as_response(request, response.model, response.decoding, answer)
