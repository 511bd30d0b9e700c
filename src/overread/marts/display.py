"""`Display`: how a benchmark's results are shown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from overread.marts.cases import CaseList
from overread.marts.published import PublishedRun
from overread.marts.results import PageSection


@dataclass(frozen=True, kw_only=True)
class Display:
    # The question that its page answers.
    lead: str = "How often is a model wrong, and how dangerously?"
    # Its tables and figures. By default they are the rates and the errors by severity.
    sections: Sequence[PageSection] = ()
    # Finds what a reader of its rates must know. The run stores that in the table `warnings`.
    warnings: Callable[[PublishedRun], Iterable[str]] = lambda run: ()
    cases: CaseList = field(default_factory=CaseList)
    # Where it stands among the other benchmarks.
    position: int = 100
