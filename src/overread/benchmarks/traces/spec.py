"""The trace benchmark, as the pipeline sees it."""

from pathlib import Path

from overread.benchmarks.spec import BenchmarkSpec, Setup, Training
from overread.benchmarks.traces import grading, items, judging, requests
from overread.benchmarks.traces.results import DISPLAY
from overread.benchmarks.traces.settings import TraceSettings
from overread.benchmarks.traces.tables import TABLES
from overread.config.finetune import FinetuneSettings
from overread.core.registry import lazy
from overread.core.tables import Row
from overread.language.trace_format import ANSWER, HEADERS, write_trace
from overread.marts.labels import Labels

_LABELS = Labels(
    title="Traces",
    item="trace",
    items="gold traces",
    headings=("States something false", "Lacks what is needed"),
    caption="Each stage is judged with the stages before it made right. A section makes at most"
    " one of the two errors, so they add up.",
    table_note="Hallucination: sections that state something false. Miss: sections that lack what"
    " is needed. Accuracy: sections with neither.",
    denominators="A stage's rates are of its sections that could be judged, so the stages differ."
    " Attribution is of the wrong final answers alone.",
    is_pooled=False,
    chance=lambda row: None,
    export_note="""\
{count:,} gold traces. Give a model a trace's `prompt` with the `image` of its `view_id`, or
under `blind` with none. `visual`, `knowledge`, `reasoning` and `answer` are its gold sections.

""",
    view_sql="select distinct question, visual, knowledge, answer from gold_traces"
    " where view_id = $id order by all",
)


def _training_settings(settings: TraceSettings, finetune: FinetuneSettings) -> TraceSettings:
    changes = {"questions": finetune.questions, "conditions": ("plain",), "judged_by": "rule"}
    changes |= {"source_questions": False, "shows_judge_pictures": False}
    return settings.model_copy(update=changes)


def _training_target(gold: Row, supervision: str) -> str:
    return write_trace(
        {name: gold[name] for name in (HEADERS if supervision == "trace" else [ANSWER])}
    )


SPEC = BenchmarkSpec(
    name="traces",
    folder=Path(__file__).parent,
    tables=TABLES,
    build=items.build,
    requests=requests.requests,
    grade=grading.grade,
    parts=tuple(HEADERS),
    settings=TraceSettings,
    follow_up=requests.follow_up,
    judge=judging.judge,
    suites=lazy("overread.benchmarks.traces.checks:suites"),
    items_sql="select *, topic as claim, question as text from gold_traces",
    labels=_LABELS,
    display=DISPLAY,
    setup=Setup(
        default_for="trace",
        needs="a source of kind clinhallu, a VQA set with source_questions = true, or studies on"
        " which one question is answered both yes and no; add studies that differ from these",
    ),
    training=Training(
        supervisions=("trace", "answer"), settings=_training_settings, target=_training_target
    ),
)
