"""The pages as files. The plugin serves these same bytes, and an export writes them."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from overread.core.tables import Row
from overread.marts.formats import sentence
from overread.marts.published import PublishedRun
from overread.marts.results import Note
from overread.reporting.render.html import viewer_section
from overread.reporting.results.pages import Page, pages_of
from overread.reporting.standing import banners
from overread.reporting.viewer.cases.filters import filters

OVERVIEW, CASES = "index.html", "cases.html"
_STATIC = Path(str(files(__package__))) / "static"


def assets() -> dict[str, Path]:
    # Found without importing plotly, of which only this file is used.
    spec = find_spec("plotly")
    assert spec and spec.origin
    static = [path for path in _STATIC.iterdir() if path.suffix != ".html"]
    plotly = Path(spec.origin).parent / "package_data/plotly.min.js"
    return {f"assets/{path.name}": path for path in (*static, plotly)}


def as_json(value: object) -> str:
    """Write JSON with no character that could end a script's element."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


@dataclass(frozen=True)
class Site:
    run: PublishedRun
    # Whether a server is behind it, so that it can lead to other runs.
    is_served: bool = False
    airflow_root: str | None = None

    @cached_property
    def pages(self) -> dict[str, Page]:
        return pages_of(self.run, is_served=self.is_served)

    @cached_property
    def _warnings(self) -> list[Row]:
        names = (*(row["model"] for row in self.run.models), *self.run.shown, *self.run.withheld)
        rows = self.run.mart("warnings")
        return [row | {"message": sentence(row["message"], names)} for row in rows]

    def _standing(self, name: str) -> Row:
        """Give what the top of every page says of the run."""
        notes = list(banners(self.run, self.airflow_root))
        if not self.run.is_latest:
            back = "../../index.html" * self.is_served
            notes.insert(0, Note("This is not the published run.", href=back, tone="warning"))
        messages = [row["message"] for row in self._warnings if f"{row['benchmark']}.html" == name]
        notes += [Note("\n".join(messages), tone="warning")] * bool(messages)
        finished = self.run.night.get("finished_at")
        return {
            "notes": list(map(asdict, notes)),
            "finished_at": finished and f"{finished:%Y-%m-%dT%H:%M:%SZ}",
            "warnings": [row["message"] for row in self._warnings],
            "is_open": name == OVERVIEW,
        }

    def data(self, name: str) -> Row:
        """Give all that a page's script draws."""
        page = self.pages[name]
        sections = [viewer_section(self.run, section, page.place) for section in page.sections()]
        return {"title": page.title, "lead": page.lead, "sections": sections}

    def page(self, name: str) -> bytes:
        scripts = ("figures.js", "plotly.min.js")
        return self._html(name, self.pages[name].title, self.data(name), scripts)

    def cases_page(self, exported: Row | None = None) -> bytes:
        """`exported` says what an export holds of each benchmark. Without it, cases are fetched."""
        benchmarks = {name: filters(self.run, name) for name in self.run.benchmarks}
        data = {"benchmarks": benchmarks, "exported": exported}
        return self._html(CASES, "Cases", data, ("card.js", "cases.js"))

    def _html(self, name: str, title: str, data: Row, scripts: tuple[str, ...]) -> bytes:
        run = self.run
        titles = {file: page.title for file, page in self.pages.items()} | {CASES: "Cases"}
        links = (
            f'<a href="{escape(file)}"{" aria-current=page" * (file == name)}>{escape(text)}</a>'
            for file, text in titles.items()
        )
        parts = {
            "title": escape(title),
            "navigation": "".join(links),
            "run": escape(run.manifest.run_id),
            "version": escape(run.version),
            "data": as_json(data | {"standing": self._standing(name)}),
            "scripts": "".join(
                f'<script defer src="assets/{script}"></script>' for script in ("dom.js", *scripts)
            ),
        }
        return (_STATIC / "page.html").read_text("utf-8").format(**parts).encode()
