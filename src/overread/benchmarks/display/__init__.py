"""What a benchmark imports to declare its results."""

from overread.marts.columns import (
    CARD,
    HEALTH,
    MODEL,
    OVERVIEW,
    PAGE,
    PATIENTS,
    TERMINAL,
    Column,
    Measure,
)
from overread.marts.display import Display
from overread.marts.rates import rates, severity
from overread.marts.results import (
    Bars,
    HeatMap,
    Intervals,
    PageSection,
    ResultFigure,
    ResultTable,
    Scatter,
)
from overread.marts.rows import mart

__all__ = [
    "CARD",
    "HEALTH",
    "MODEL",
    "OVERVIEW",
    "PAGE",
    "PATIENTS",
    "TERMINAL",
    "Bars",
    "Column",
    "Display",
    "HeatMap",
    "Intervals",
    "Measure",
    "PageSection",
    "ResultFigure",
    "ResultTable",
    "Scatter",
    "mart",
    "rates",
    "severity",
]
