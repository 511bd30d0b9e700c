"""A benchmark builds requests from facts and grades the answers. Each is one folder here."""

from overread.benchmarks.context import BuildContext, ModelDescription, RunContext
from overread.benchmarks.spec import (
    BenchmarkSpec,
    BuildResult,
    Graded,
    Hooks,
    Setup,
    StudyItems,
    Training,
)
from overread.core.answers import Answer, Response
from overread.core.outcomes import Error, Outcome, closed_outcome, grade_choice, grade_verdict
from overread.core.requests import (
    ChoiceRequest,
    Message,
    Request,
    TextRequest,
    TraceRequest,
    VerdictRequest,
)

__all__ = [
    "Answer",
    "BenchmarkSpec",
    "BuildContext",
    "BuildResult",
    "ChoiceRequest",
    "Error",
    "Graded",
    "Hooks",
    "Message",
    "ModelDescription",
    "Outcome",
    "Request",
    "Response",
    "RunContext",
    "Setup",
    "StudyItems",
    "TextRequest",
    "TraceRequest",
    "Training",
    "VerdictRequest",
    "closed_outcome",
    "grade_choice",
    "grade_verdict",
]
