"""The free-text audit, as the pipeline sees it."""

from pathlib import Path

from overread.benchmarks.reports import grading, items
from overread.benchmarks.reports.results import DISPLAY
from overread.benchmarks.reports.review import REVIEW
from overread.benchmarks.reports.settings import ReportSettings
from overread.benchmarks.reports.tables import PARTS, TABLES
from overread.benchmarks.spec import BenchmarkSpec, Hooks, Setup
from overread.core.registry import lazy
from overread.core.tables import Row
from overread.marts.labels import Labels, majority


def _chance(row: Row) -> float:
    """A stock normal report is right wherever there is nothing to report."""
    return (
        majority(row) if row["part"] == "targeted" else row["n_answered"] - row["n_true_answered"]
    )


_LABELS = Labels(
    title="Reports",
    item="query",
    items="queries",
    caption="Each answer is held against the film's reference. One that asserts or hedges something"
    " false is a hallucination, and one that leaves out a finding is a miss. It can be both.",
    table_note="Hallucination: answers that say something false. Miss: answers with an omission, of"
    " those with a finding to report.",
    denominators="The miss rate is only of the answers that had a finding to report. A finding that"
    " the reference does not mention counts as absent.",
    is_pooled=False,
    miss_cases={"outcome": "hallucination,miss", "category": "omission"},
    chance=_chance,
    export_note="""\
{count:,} free-text queries. Give a model a query's `prompt` with the `image` of its `view_id`,
and never its `text` or `rival`, which hold answers. `reference_reports` and `reference_findings`
say what is true of each `study_id`.

""",
    view_sql="select distinct part, is_true, prompt from queries where view_id = $id order by all",
)

SPEC = BenchmarkSpec(
    name="reports",
    folder=Path(__file__).parent,
    tables=TABLES,
    build=items.build,
    requests=items.requests,
    grade=grading.grade,
    parts=PARTS,
    settings=ReportSettings,
    judge=grading.judge,
    suites=lazy("overread.benchmarks.reports.checks:suites"),
    # Which films get the costly decodings is part of a version.
    items_sql="select * exclude (text), part as claim, item_id || len(decodings) as version_key,"
    " is_true as is_present from queries",
    labels=_LABELS,
    review=REVIEW,
    display=DISPLAY,
    setup=Setup(default_for="draft", needs="frontal chest films with labels or a report"),
    hooks=Hooks(pin=grading.pin, grades_whole_run=True),
)
