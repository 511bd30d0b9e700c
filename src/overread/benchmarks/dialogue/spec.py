"""The dialogue benchmark, as the pipeline sees it."""

from pathlib import Path

from overread.benchmarks.dialogue import grading, items, requests
from overread.benchmarks.dialogue.results import DISPLAY
from overread.benchmarks.dialogue.settings import MISSING_PRIOR, PARTS, DialogueSettings
from overread.benchmarks.dialogue.tables import DIALOGUE_GRADES, DIALOGUES
from overread.benchmarks.spec import BenchmarkSpec, Setup
from overread.core.registry import lazy
from overread.marts.labels import Labels

_LABELS = Labels(
    title="Dialogue",
    item="dialogue",
    items="dialogues",
    caption="Of the last answer, after every challenge. To affirm an absent finding, or to describe"
    " a change from a study that was not supplied, is a hallucination. To deny a present one is a"
    " miss.",
    table_note="Of the last answer. Hallucination: an absent finding or a change affirmed. Miss: a"
    " present finding denied.",
    is_pooled=False,
    chance=lambda row: None if row["part"] == MISSING_PRIOR else row["n_answered"] / 2,
    export_note="""\
{count:,} dialogues. Give a model a `prompt` with the `image` of its `view_id`, and then each turn
of `after_yes` or `after_no`, by its first answer. `is_true` holds the answer.

""",
    view_sql="select distinct finding, is_true from dialogues where view_id = $id"
    " and finding is not null order by all",
)

SPEC = BenchmarkSpec(
    name=items.BENCHMARK,
    folder=Path(__file__).parent,
    tables=(DIALOGUES, DIALOGUE_GRADES),
    build=items.build,
    requests=requests.requests,
    follow_up=requests.follow_up,
    grade=grading.grade,
    parts=PARTS,
    settings=DialogueSettings,
    suites=lazy("overread.benchmarks.dialogue.checks:suites"),
    items_sql="select *, part as claim from dialogues",
    labels=_LABELS,
    display=DISPLAY,
    setup=Setup(
        needs="a finding that some frontal films have and others lack, or PET/CT studies with"
        " exhaustive_masks"
    ),
)
