"""The first page. It reads only marts whose size does not depend on the number of answers."""

from overread.benchmarks.runs import spec_in
from overread.marts.charts import Charts
from overread.marts.figures import Cell, Figure, Page, PageSection, Panel, split
from overread.marts.published import PublishedRun
from overread.marts.scoreboard import first_decodings, scoreboard, with_all_sources
from overread.reporting.viewer.pages.changes import changes, headlines
from overread.reporting.viewer.pages.decision import criteria


def page(run: PublishedRun, charts: Charts) -> Page:
    return Page(
        "Overview",
        "Each number opens the answers behind it. Intervals are 95%, with the patient as the unit.",
        [
            PageSection("", notes=headlines(run)),
            PageSection("Acceptance criteria", [criteria(run)]),
            *(_benchmark(run, charts, name) for name in run.benchmarks),
            changes(run),
        ],
    )


def _benchmark(run: PublishedRun, charts: Charts, benchmark: str) -> PageSection:
    every = with_all_sources(run, benchmark)
    rows = first_decodings(every)
    more = Cell(f"More on the {run.title(benchmark)} page", href=f"{benchmark}.html", tone="more")
    if not rows:
        return PageSection(run.title(benchmark), notes=[Cell("It has only open questions."), more])
    labels = run.labels_of(benchmark)
    caption = f"{labels.caption} {labels.denominators}".strip()
    caption += " Other decodings are on its own page." * (len(rows) < len(every))
    panels = [
        Panel(scoreboard(run, benchmark, own), None, choices)
        for choices, own in split(rows, ("source", "part"), dict, apart=False)
    ]
    figures = [Figure("", caption, panels, is_wide=True)]
    if (spec := spec_in(run, benchmark)) and spec.display.overview:
        figures += spec.display.overview(run, charts, rows)
    return PageSection(run.title(benchmark), figures, [more])
