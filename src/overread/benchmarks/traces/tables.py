"""Declare the tables that the trace benchmark stores."""

from overread.core.requests import TRACE_SECTIONS
from overread.core.tables import (
    BENCHMARK_NAME,
    BOOL,
    INT,
    PATIENT_ID,
    RESPONSE_KEY,
    SOURCE,
    STUDY_ID,
    TEXT,
    VIEW_ID,
    WORDS,
    Table,
    column,
)

ATTRIBUTIONS = ("visual", "knowledge", "either", "both", "reasoning", "unknown")
_TRACE = [
    column("item_id", TEXT, "Its row of `gold_traces`."),
    *RESPONSE_KEY[1:],
    column(
        "setting", TEXT, "[Which sections the model was given](../explanation/traces.md#settings)."
    ),
]
_TRACE_GRADE = [
    *_TRACE,
    column("stage", TEXT, "`visual`, `knowledge`, `reasoning` or `answer`."),
    column("outcome", TEXT, "As in `grades`, or `unjudged`."),
    column("span_start", INT, "A hallucination's first character in its section.", null=True),
    column("span_end", INT, "The character after its last.", null=True),
]

GOLD_TRACES = Table(
    "gold_traces",
    "One row per question and condition, with its right sections and a control's wrong ones.",
    [
        column("item_id", TEXT, "Hash of the view, prompt, sections, length and condition."),
        column("plain_item_id", TEXT, "The same question under `plain`."),
        VIEW_ID,
        column("view", TEXT, "The view's name."),
        STUDY_ID,
        PATIENT_ID,
        SOURCE,
        BENCHMARK_NAME,
        column("condition", TEXT, "`plain` or `blind`."),
        column(
            "origin", TEXT, "Made from `facts`, `published` with its source, or a VQA `question`."
        ),
        column("topic", TEXT, "Its entry in the knowledge table, or its published set."),
        column("subject", TEXT, "The subject in `facts` that decides it."),
        column("finding", TEXT, "The finding that it is about.", null=True),
        column("question", TEXT, "With its options, if it lists any."),
        column("prompt", TEXT, "The words that go to the model with the picture."),
        column("options", WORDS, "The answers that a closed question allows.", null=True),
        *(column(name, TEXT, f"The gold {name} section.") for name in TRACE_SECTIONS),
        *(column(f"wrong_{name}", TEXT, f"A control's wrong {name}.") for name in TRACE_SECTIONS),
        column("facts", TEXT, "JSON: what the rules hold a visual section to."),
        column("judged_by", TEXT, "`rule` or `judge`: what judges its three stages."),
        column("max_tokens", INT, "The longest section."),
    ],
    references={"study_exists": ("study_id", "studies"), "view_exists": ("view_id", "views")},
)
TABLES = (
    GOLD_TRACES,
    Table(
        "traces",
        "One row per question, model and setting.",
        [
            *_TRACE,
            column("response_id", TEXT, "Its `item_id` in `responses`."),
            column("status", TEXT, "`ok`, `malformed`, or [another](statuses.md#answers)."),
            *(column(name, TEXT, "As given or written.", null=True) for name in TRACE_SECTIONS),
            column("is_cut_off", BOOL, "Whether a section reached `max_tokens`.", null=True),
        ],
        stage="grade",
    ),
    Table(
        "trace_grades",
        "One row per section that is judged, with the rules' verdict.",
        _TRACE_GRADE,
        stage="grade",
    ),
    Table(
        "trace_judgements",
        "One row per section that the judge was asked about.",
        [
            *_TRACE_GRADE,
            column("reason", TEXT, "Why it is `unjudged`.", null=True),
            column("reply", TEXT, "As the judge wrote it.", null=True),
        ],
        stage="judge",
    ),
)
