"""The reply to each request for a page. It knows nothing of who may log in."""

import mimetypes
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from overread.benchmarks.display.published import PublishedRun
from overread.benchmarks.runs import open_run
from overread.config.settings import load_settings
from overread.core.errors import OverreadError, UsageError
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.pictures import pictures, view_of, views_of
from overread.reporting.viewer.cases.search import CaseSearch, whole_number
from overread.reporting.viewer.site import CASES, OVERVIEW, Site, as_json, assets
from overread.store import open_store

_MAX_LIMIT = 2000
_NO_RIGHT = (
    "this is of a restricted source, and your login lacks that right; see docs/how-to/viewer.md"
)


@dataclass(frozen=True)
class HttpResponse:
    body: bytes
    media_type: str = "text/html"
    status: int = 200


@dataclass
class Viewer:
    config_path: Path
    # Of the published run, for readers with the right to restricted cases and without.
    _sites: dict[bool, Site] = field(default_factory=dict)
    # A query may take every core, and this process also serves the scheduler's tasks.
    _turns: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))

    def reply(self, path: str, query: Mapping[str, str], sees_restricted: bool) -> HttpResponse:
        if asset := assets().get(path):
            return HttpResponse(asset.read_bytes(), mimetypes.guess_type(asset)[0] or "text/plain")
        try:
            with self._turns:
                return _route(self._site(sees_restricted), path or OVERVIEW, dict(query))
        except (OverreadError, OSError) as error:
            return refusal(503, str(error))

    def _site(self, sees_restricted: bool) -> Site:
        store = open_store(load_settings(self.config_path).store)
        manifest = store.published()
        site = self._sites.get(sees_restricted)
        if site is None or site.run.manifest != manifest:
            site = self._sites[sees_restricted] = Site(
                open_run(store, manifest, sees_restricted=sees_restricted)
            )
        return site


def refusal(status: int, cause: str) -> HttpResponse:
    return HttpResponse(f"Overread: {cause}".encode(), "text/plain", status)


def _route(site: Site, path: str, query: dict[str, str]) -> HttpResponse:
    if path in site.pages:
        return HttpResponse(site.page(path))
    if path == CASES:
        return HttpResponse(site.cases_page())
    if path == "cases.json":
        try:
            return _cases(site.run, query)
        except UsageError as error:
            return refusal(400, str(error))
    if view_id := view_of(path):
        if any(view["source"] in site.run.withheld for view in views_of(site.run, [view_id])):
            return refusal(403, _NO_RIGHT)
        for _, png in pictures(site.run, [path]):
            return HttpResponse(png, "image/png")
    return refusal(404, f"this run has no '{path}'")


def _cases(run: PublishedRun, query: dict[str, str]) -> HttpResponse:
    search = CaseSearch(run, query.pop("benchmark", ""))
    offset, limit = (
        whole_number(name, query.pop(name, own)) for name, own in (("offset", "0"), ("limit", "10"))
    )
    if query.get("source") in run.withheld:
        return refusal(403, _NO_RIGHT)
    cases = described(search, search.find(query, offset, min(limit, _MAX_LIMIT)))
    found = {"total": search.count(query), "cases": cases}
    return HttpResponse(as_json(found).encode(), "application/json")
