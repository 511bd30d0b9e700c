"""A night's verdicts: each model against its baseline, an earlier run that it passed.

Were the baseline always the night before, a regression would be the norm on its second night, and
changes that are each too small to find could add up without limit.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cache

from overread.benchmarks.runs import open_run
from overread.core import verdicts
from overread.core.errors import OverreadError, UsageError
from overread.core.tables import Row
from overread.marts.published import PublishedRun
from overread.pipeline.compare import reasons
from overread.pipeline.compare.comparisons import ComparisonPair, compare_pairs
from overread.pipeline.compare.scored_models import ScoredModel, gated_models, scored_models
from overread.pipeline.finish import standing_baselines, verdicts_of
from overread.pipeline.run import Run
from overread.store import Manifest

# A model, a decoding and a benchmark.
Key = tuple[str, str, str]
# A baseline that lacks more of tonight's items than this leaves too many of them unwatched.
_STALE_SHARE = 0.25


def regressions(run: Run, tonight: Manifest) -> list[Row]:
    settings = run.config.settings.regression
    scored = scored_models(opened := open_run(run.store, tonight))
    gated = gated_models(scored, settings.models) if settings.gate else set()
    if not settings.models and not all(each.is_control for each in run.config.models.values()):
        # Controls do not take the place of a real model that failed or was left out tonight.
        gated -= {each.model for each in scored if each.is_control}
    baselines = _Baselines(run)
    rows: dict[Key, Row] = {}
    pairs = defaultdict(list)
    for now in scored:
        for benchmark in now.versions:
            key = (now.model, now.decoding, benchmark)
            try:
                if before := baselines.of(key):
                    pairs[before, now].append(benchmark)
                    continue
                found = {"verdict": verdicts.NO_BASELINE, "reason": "no earlier run has scored it"}
            except OverreadError as error:
                found = {"verdict": verdicts.INCONCLUSIVE, "reason": str(error)}
            rows[key] = found
    wanted = [ComparisonPair(a, b, names, b.model in gated) for (a, b), names in pairs.items()]
    runs = {**baselines.runs, run.run_id: opened}
    for each in compare_pairs(runs, wanted, settings, detail=False):
        row = each.fields
        row["reason"] = reasons.reason(row)
        rows[each.b.model, each.b.decoding, each.pooled.benchmark] = row
    if run.plan.limit and run.plan.parent:
        _keep_regressions(run, scored, rows)
    for key, row in rows.items():
        row["is_gated"] = key[0] in gated
        row["next_baseline_run_id"] = _next_baseline(run, row)
    for key, run_id in baselines.standing.items():
        if key not in rows and _is_configured(run, *key):
            row = {"verdict": verdicts.NOT_SCORED, "reason": "it failed, or was left out"}
            rows[key] = row | {"is_gated": False, "next_baseline_run_id": run_id}
    return [
        {"model": model, "decoding": decoding, "benchmark": benchmark, **row}
        for (model, decoding, benchmark), row in sorted(rows.items())
    ]


def _keep_regressions(run: Run, scored: list[ScoredModel], rows: dict[Key, Row]) -> None:
    """A few studies cannot clear a model that stands regressed on them all."""
    assert run.plan.parent
    hashes = {
        each.model: each.model_hash for each in scored_models(open_run(run.store, run.plan.parent))
    }
    same = {each.model for each in scored if each.model_hash == hashes.get(each.model)}
    for then in verdicts_of(run.store, run.plan.parent):
        now = rows.get((then["model"], then["decoding"], then["benchmark"]), {})
        is_standing = then["verdict"] in verdicts.REGRESSED and then["model"] in same
        # The baseline is another once the regression has been accepted.
        if is_standing and now.get("baseline_run_id") == then["baseline_run_id"]:
            now |= {name: then.get(name) for name in ("verdict", "basis", "moves")}
            now["reason"] = reasons.STANDING * (not then.get("is_standing")) + then["reason"]
            now["is_standing"] = True


class _Baselines:
    def __init__(self, run: Run) -> None:
        self._run, parent = run, run.plan.parent
        self.standing = standing_baselines(run.store, parent) if parent else {}
        self.runs: dict[str, PublishedRun] = {}
        self._scored = cache(self._read)

    def of(self, key: Key) -> ScoredModel | None:
        """Raises if the run that it should be is gone or damaged."""
        settings = self._run.config.settings.regression
        found = self._in(settings.baseline, key)
        found = found or self._in(self.standing.get(key, self._run.plan.parent), key)
        # `accept` stays in the config after gc has dropped its run.
        with suppress(UsageError):
            accepted = self._in(settings.accept, key)
            if accepted and (not found or self._start(accepted) > self._start(found)):
                return accepted
        return found

    def _in(self, name: str | None, key: Key) -> ScoredModel | None:
        for each in self._scored(name) if name else ():
            if (each.model, each.decoding) == key[:2] and key[2] in each.versions:
                return each
        return None

    def _read(self, name: str) -> list[ScoredModel]:
        opened = open_run(self._run.store, name)
        opened.rows("from outcomes limit 0")  # raises if a shard is damaged
        self.runs[opened.manifest.run_id] = opened
        return scored_models(opened)

    def _start(self, answerer: ScoredModel) -> str:
        return str(self._run.store.get_json(f"runs/{answerer.run_id}/plan.json")["started_at"])


def _next_baseline(run: Run, row: Row) -> str:
    """Only a whole run that the model passed takes the baseline's place."""
    is_partial = run.plan.limit or (run.plan.judge and not run.is_done("judge", "all"))
    has_failed = row["is_gated"] and row["verdict"] in verdicts.REGRESSED
    is_undecided = (
        row["verdict"] == verdicts.NOT_WORSE and row["n_added"] <= _STALE_SHARE * row["n_shared"]
    )
    is_held = has_failed or is_partial or is_undecided or run.config.settings.regression.baseline
    return str(row.get("baseline_run_id", run.run_id) if is_held else run.run_id)


def _is_configured(run: Run, model: str, decoding: str, benchmark: str) -> bool:
    models = run.config.models
    is_asked = model in models and decoding in models[model].decodings
    return is_asked and benchmark in run.config.settings.benchmarks
