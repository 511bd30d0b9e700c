"""`Display`: how a benchmark's results are shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from overread.core.tables import Row
from overread.marts.cases import CaseList
from overread.marts.charts import Charts
from overread.marts.figures import Figure, Page, PageSection
from overread.marts.published import PublishedRun
from overread.store.query import StoredRun


@dataclass(frozen=True, kw_only=True)
class Display:
    """What a benchmark shows beyond the rates that all benchmarks share."""

    # The paragraphs and the notes that `overread run` prints. By default it prints the rates.
    summary: Callable[[StoredRun], Iterable[str]] | None = None
    notes: Callable[[StoredRun], Iterable[str]] | None = None
    # Its page in the viewer. By default that has the rates and the errors by severity.
    page: Callable[[PublishedRun, Charts, str], Page] | None = None
    # Its figures on the overview, given the rows of its scoreboard, and on the page of the gate.
    overview: Callable[[PublishedRun, Charts, list[Row]], list[Figure]] | None = None
    gate_figures: Callable[[PublishedRun], list[Figure]] | None = None
    # Its own sections of the safety card, given the `model`, `decoding` and `benchmark`.
    card: Callable[[PublishedRun, Row], list[PageSection]] | None = None
    cases: CaseList = field(default_factory=CaseList)
    # Where it stands among the other benchmarks.
    position: int = 100
