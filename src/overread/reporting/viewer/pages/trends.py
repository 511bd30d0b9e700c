"""Rates from night to night."""

from collections.abc import Iterator

from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import Figure, Point, figure, hallucination, miss, skill
from overread.marts.formats import percent, signed
from overread.marts.published import PublishedRun

_MAX_NIGHTS = 60
_NO_INTERVALS = dict.fromkeys(
    ("ci_low", "ci_high", "miss_ci_low", "miss_ci_high", "skill_ci_low", "skill_ci_high")
)


def trends(run: PublishedRun, charts: Charts) -> Iterator[Figure]:
    runs = sorted(run.mart("runs"), key=lambda row: row["started_at"])[-_MAX_NIGHTS:]
    nights = {row["run_id"]: f"{row['started_at']:%m-%d %H:%M:%S}" for row in runs}
    if len(nights) < 2:
        return
    rows = _pooled(run, list(nights))

    regraded = {
        row["run_id"] for row in run.mart("regressions_history") if row.get("grading_changed")
    }

    def missed(row: Row, label: str) -> Point:
        return miss(row, label, run.labels_of(row["benchmark"]).miss_cases)

    for name, point in (("Skill", skill), ("Hallucination", hallucination), ("Miss", missed)):
        form = signed if point is skill else percent
        versions: dict[str, str] = {}
        is_new: dict[tuple[str, str], bool] = {}
        points = []
        for row in rows:
            benchmark, version = row["benchmark"], row["benchmark_version"]
            has_changed = versions.setdefault(benchmark, version) != version
            has_changed |= row["run_id"] in regraded
            versions[benchmark] = version
            mark = "*" * is_new.setdefault((benchmark, row["run_id"]), has_changed)
            own = point(row, nights[row["run_id"]] + mark)
            if row["run_id"] != run.manifest.run_id:
                own = Point(row, own.label, own.value, count=own.count, total=own.total)
            points.append(own)
        yield figure(
            name,
            "Over all sources, without intervals. At a * the items or the grading changed, so a"
            " step there may not be the model's. Only this run's points open cases.",
            points,
            charts.columns(Axis(name, form), mode="lines+markers"),
            ("benchmark", "part"),
            form=form,
        )


def _pooled(run: PublishedRun, run_ids: list[str]) -> list[Row]:
    """Each night's rows over all sources: a benchmark's, or else each of its parts'."""
    rows = [
        row | {"part": None}
        for row in run.mart("pooled_rates_history", condition=PLAIN)
        if run.labels_of(row["benchmark"]).is_pooled
    ]
    rows += (
        row | {"condition": PLAIN}
        for row in run.mart("leaderboard_history")
        if not run.labels_of(row["benchmark"]).is_pooled
    )
    shown = (row | _NO_INTERVALS for row in rows if row["run_id"] in run_ids)
    return sorted(shown, key=lambda row: run_ids.index(str(row["run_id"])))
