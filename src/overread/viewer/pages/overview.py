"""The first page. It reads only marts whose size does not depend on the number of answers."""

from collections.abc import Iterator

from overread.viewer.charts import Charts
from overread.viewer.figures import Cell, Figure, Page, Panel, Section, split
from overread.viewer.pages.changes import changes, headlines
from overread.viewer.pages.common import trade_off
from overread.viewer.pages.scoreboard import (
    CAPTIONS,
    first_decodings,
    headline_rates,
    scoreboard,
)
from overread.viewer.pages.steps import funnel
from overread.viewer.published import Published
from overread.viewer.wording import title


def page(run: Published, charts: Charts) -> Page:
    return Page(
        "Overview",
        "Each number opens the answers behind it. Intervals are 95%, with the patient as the unit.",
        [
            Section("", notes=[*headlines(run), *_notes(run)]),
            *(_benchmark(run, charts, name) for name in run.benchmarks),
            changes(run),
        ],
    )


def _notes(run: Published) -> Iterator[Cell]:
    for row in run.models:
        if row["status"] != "ok":
            words = f"{row['model']} failed in this run, so it has no rates."
            yield Cell(words, href="health.html", tone="danger")
    for row in run.mart("runs", run_id=run.manifest.run_id):
        if row["narrowed"]:
            yield Cell(f"This run holds only what {row['narrowed']} selects.", tone="warning")


def _benchmark(run: Published, charts: Charts, benchmark: str) -> Section:
    every = headline_rates(run, benchmark)
    rows = first_decodings(every)
    more = Cell(f"More on the {title(benchmark)} page", href=f"{benchmark}.html", tone="more")
    if not rows:
        return Section(title(benchmark), notes=[Cell("It has only open questions."), more])
    caption = CAPTIONS.get(benchmark, CAPTIONS["steps"])
    caption += " Other decodings are on its own page." * (len(rows) < len(every))
    panels = [
        Panel(scoreboard(run, benchmark, own), None, choices)
        for choices, own in split(rows, ("source", "part"), dict, apart=False)
    ]
    figures = [Figure("", caption, panels, is_wide=True)]
    if benchmark == "steps":
        chains = run.mart("first_broken_step", benchmark=benchmark)
        figures += [trade_off(charts, rows), funnel(chains, charts)]
    return Section(title(benchmark), figures, [more])
