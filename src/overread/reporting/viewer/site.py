"""The pages as files. The plugin serves these same bytes, and an export writes them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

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
    # By page, the number of cases that each of its links states.
    _stated: dict[str, dict[str, int]] = field(default_factory=dict)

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
            notes.insert(0, self._other_run_note())
        messages = [row["message"] for row in self._warnings if f"{row['benchmark']}.html" == name]
        notes += [Note("\n".join(messages), tone="warning")] * bool(messages)
        finished = self.run.night.get("finished_at")
        return {
            "notes": list(map(asdict, notes)),
            "finished_at": finished and f"{finished:%Y-%m-%dT%H:%M:%SZ}",
            "warnings": [row["message"] for row in self._warnings],
        }

    def _other_run_note(self) -> Note:
        name = self.run.side_name
        words = f"{name} was never published." if name else "This is not the published run."
        if not self.is_served:
            return Note(words, tone="warning")
        return Note(words, "Back to the published run.", f"../../{OVERVIEW}", tone="warning")

    def data(self, name: str) -> Row:
        """Give all that a page's script draws."""
        page = self.pages[name]
        answers, sections = (
            [viewer_section(self.run, section, page.place) for section in part()]
            for part in (page.answers, page.sections)
        )
        self._stated[name] = dict(_stated_lengths(sections))
        return {"title": page.title, "lead": page.lead, "answers": answers, "sections": sections}

    def page(self, name: str) -> bytes:
        scripts = ("figures.js", "plotly.min.js")
        return self._html(name, self.pages[name].title, self.data(name), scripts)

    def cases_page(self, exported: Row | None = None, query: Mapping[str, str] = {}) -> bytes:
        """`exported` says what an export holds of each benchmark. Without it, cases are fetched.

        A list can be shorter than its link said only in an export, or if sources are withheld. The
        page then gets the links' own numbers, since a count of any other filter could tell of one
        restricted patient.
        """
        stated = self._all_stated() if exported or self.run.withheld else {}
        if not exported:
            stated = {key: stated[key] for key in stated.keys() & {_list_key(query)}}
        benchmarks = {name: filters(self.run, name) for name in self.run.benchmarks}
        data = {"benchmarks": benchmarks, "exported": exported, "stated": stated}
        return self._html(CASES, "Cases", data, ("card.js", "cases.js"))

    def _all_stated(self) -> dict[str, int]:
        for name in self.pages.keys() - self._stated.keys():
            self.data(name)
        return {key: n for name in self.pages for key, n in self._stated[name].items()}

    def _html(self, name: str, title: str, data: Row, scripts: tuple[str, ...]) -> bytes:
        run = self.run
        titles = {file: page.title for file, page in self.pages.items()} | {CASES: "Cases"}
        links = (
            f'<a href="{escape(file)}"{" aria-current=page" * (file == name)}>{escape(text)}</a>'
            for file, text in titles.items()
        )
        return _document(
            " · ".join(filter(None, (title, run.side_name))),
            data | {"standing": self._standing(name)},
            scripts,
            navigation="".join(links),
            about=f"Run {run.manifest.run_id}, benchmark version {run.version}.",
        )


def notice_page(title: str, lead: str, notes: list[Note]) -> bytes:
    """Make a page that has no run behind it."""
    section = {"title": "", "figures": [], "notes": list(map(asdict, notes))}
    standing: Row = {"notes": [], "warnings": []}
    data = {"title": title, "lead": lead, "answers": [], "sections": [section]}
    return _document(title, data | {"standing": standing}, ("figures.js",))


def _document(
    title: str, data: Row, scripts: tuple[str, ...], navigation: str = "", about: str = ""
) -> bytes:
    parts = {
        "title": escape(title),
        "navigation": navigation,
        "about": escape(about),
        "data": as_json(data),
        "scripts": "".join(
            f'<script defer src="assets/{script}"></script>' for script in ("dom.js", *scripts)
        ),
    }
    return (_STATIC / "page.html").read_text("utf-8").format(**parts).encode()


def _list_key(query: Mapping[str, str]) -> str:
    """Name a list of cases by its filters, as static/cases.js does."""
    return "&".join(f"{name}={query[name]}" for name in sorted(query.keys() - {"offset"}))


def _stated_lengths(sections: list[Row]) -> Iterator[tuple[str, int]]:
    for section in sections:
        tables = (panel["table"] for figure in section["figures"] for panel in figure["panels"])
        cells = (cell for table in tables for row in table["rows"] for cell in row)
        for link in (*section["notes"], *cells):
            if isinstance(link, dict) and link.get("n_cases"):
                yield _list_key(dict(parse_qsl(urlsplit(link["href"]).query))), link["n_cases"]
