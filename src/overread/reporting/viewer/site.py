"""The pages as files. The plugin serves these same bytes, and an export writes them."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from overread.benchmarks.runs import spec_in
from overread.benchmarks.warnings import warnings_of
from overread.core.tables import Row
from overread.marts.charts import Charts
from overread.marts.figures import Cell, Page
from overread.marts.published import PublishedRun
from overread.marts.rate_figures import default_page
from overread.reporting.standing import banners, sentence
from overread.reporting.viewer.cases.filters import filters
from overread.reporting.viewer.pages import aside, decision, decoders, health, overview

OVERVIEW, CASES = "index.html", "cases.html"
_STATIC = Path(str(files(__package__))) / "static"


def assets() -> dict[str, Path]:
    # Found without importing plotly, of which only this file is used.
    spec = find_spec("plotly")
    assert spec and spec.origin
    own = [path for path in _STATIC.iterdir() if path.suffix != ".html"]
    plotly = Path(spec.origin).parent / "package_data/plotly.min.js"
    return {f"assets/{path.name}": path for path in (*own, plotly)}


def as_json(value: object) -> str:
    """With no character that could end a script's element."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


@dataclass(frozen=True)
class Site:
    run: PublishedRun
    # Whether a server is behind it, so that it can lead to other runs.
    is_served: bool = False

    @cached_property
    def pages(self) -> dict[str, tuple[str, Callable[[], Page]]]:
        """By file name, each page's title and what makes it."""
        run = self.run
        charts = Charts([row["model"] for row in run.models])
        pages: dict[str, tuple[str, Callable[[], Page]]] = {
            OVERVIEW: ("Overview", partial(overview.page, run, charts))
        }
        for name in run.benchmarks:
            page = (
                spec.display.page
                if (spec := spec_in(run, name)) and spec.display.page
                else default_page
            )
            pages[f"{name}.html"] = run.title(name), partial(page, run, charts, name)
        if run.mart("mitigation"):
            pages["decoders.html"] = "Decoders", partial(decoders.page, run, charts)
        if run.has("subgroup_rates"):
            pages["decision.html"] = "Decision", partial(decision.page, run, charts)
        if self._is_published:
            pages["evaluations.html"] = (
                "Evaluations and reviews",
                partial(aside.page, run, links=self.is_served),
            )
        return pages | {"health.html": ("Data health", partial(health.page, run, charts))}

    @cached_property
    def _is_published(self) -> bool:
        return self.run.store.latest_run_id() == self.run.manifest.run_id

    @cached_property
    def _warnings(self) -> list[Row]:
        names = (*(row["model"] for row in self.run.models), *self.run.shown, *self.run.withheld)
        return [row | {"message": sentence(row["message"], names)} for row in warnings_of(self.run)]

    def _standing(self, name: str) -> Row:
        """What the top of every page says of the run."""
        notes = list(banners(self.run))
        if not self._is_published:
            back = "../../index.html" * self.is_served
            notes.insert(0, Cell("This is not the published run.", href=back, tone="warning"))
        own = [row["message"] for row in self._warnings if f"{row['benchmark']}.html" == name]
        notes += [Cell("\n".join(own), tone="warning")] * bool(own)
        finished = self.run.night.get("finished_at")
        return {
            "notes": list(map(asdict, notes)),
            "finished_at": finished and f"{finished:%Y-%m-%dT%H:%M:%SZ}",
            "warnings": [row["message"] for row in self._warnings],
            "is_open": name == OVERVIEW,
        }

    def page(self, name: str) -> bytes:
        own, make = self.pages[name]
        return self._html(name, own, asdict(make()), ("figures.js", "plotly.min.js"))

    def cases_page(self, exported: Row | None = None) -> bytes:
        """`exported` says what an export holds of each benchmark. Without it, cases are fetched."""
        benchmarks = {name: filters(self.run, name) for name in self.run.benchmarks}
        data = {"benchmarks": benchmarks, "exported": exported}
        return self._html(CASES, "Cases", data, ("card.js", "cases.js"))

    def _html(self, name: str, own: str, data: Row, scripts: tuple[str, ...]) -> bytes:
        run = self.run
        titles = {file: each for file, (each, _) in self.pages.items()}
        titles |= {CASES: "Cases"}
        links = (
            f'<a href="{escape(file)}"{" aria-current=page" * (file == name)}>{escape(each)}</a>'
            for file, each in titles.items()
        )
        parts = {
            "title": escape(own),
            "navigation": "".join(links),
            "run": escape(run.manifest.run_id),
            "version": escape(run.version),
            "data": as_json(data | {"standing": self._standing(name)}),
            "scripts": "".join(
                f'<script defer src="assets/{script}"></script>' for script in ("dom.js", *scripts)
            ),
        }
        return (_STATIC / "page.html").read_text("utf-8").format(**parts).encode()
