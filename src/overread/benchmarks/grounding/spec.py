"""The grounding benchmark, as the pipeline sees it."""

from pathlib import Path

from overread.benchmarks.grounding import grading, items, requests
from overread.benchmarks.grounding.results import DISPLAY
from overread.benchmarks.grounding.settings import GroundingSettings
from overread.benchmarks.grounding.tables import GROUNDING_GRADES, GROUNDING_ITEMS
from overread.benchmarks.spec import BenchmarkSpec, Setup
from overread.core.registry import lazy
from overread.marts.labels import Labels

_LABELS = Labels(
    title="Grounding",
    item="grounding item",
    items="grounding items",
    caption="A wrong place, or any place for an absent finding, is a hallucination. To deny a"
    " present finding is a miss.",
    table_note="Hallucination: a wrong place, or any for an absent finding. Miss: a denial.",
    is_pooled=False,
    chance=lambda row: None,
    export_note="""\
{count:,} grounding items. Give a model an item's `prompt` with the `image` of its `view_id`.
Its `part`, `is_present`, `boxes` and `half` hold answers.

""",
    view_sql="select distinct finding, part, boxes from grounding_items where view_id = $id"
    " order by all",
)

SPEC = BenchmarkSpec(
    name=items.BENCHMARK,
    folder=Path(__file__).parent,
    tables=(GROUNDING_ITEMS, GROUNDING_GRADES),
    build=items.build,
    requests=requests.requests,
    for_model=requests.for_model,
    grade=grading.grade,
    parts=("present", "absent"),
    settings=GroundingSettings,
    suites=lazy("overread.benchmarks.grounding.checks:suites"),
    # A place says more than present or absent, so it has no predictive values.
    items_sql="select * exclude (is_present), part as claim from grounding_items",
    labels=_LABELS,
    display=DISPLAY,
    setup=Setup(
        needs="frontal films with boxes or masks of findings, or PET/CT studies with lesion masks"
    ),
)
