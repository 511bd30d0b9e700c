"""The reply to each request for a page. It knows nothing of who may log in."""

import mimetypes
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from overread.benchmarks.runs import open_run
from overread.config.settings import Settings, load_settings
from overread.core.errors import OverreadError, UsageError
from overread.marts.published import PublishedRun
from overread.pipeline.failures import unpublished_night
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.pictures import pictures, view_of, views_of
from overread.reporting.viewer.cases.search import CaseSearch, whole_number
from overread.reporting.viewer.site import CASES, OVERVIEW, Site, as_json, assets
from overread.store import Store, open_store

_MAX_LIMIT = 2000
_OTHER_RUN = re.compile(r"runs/(\w[\w-]*)/(.*)")
_DATA_DOCS = re.compile(r"data_docs(/\w[\w.-]*)+\.html")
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
    # The path of the Airflow UI that serves these pages, if one does.
    airflow_root: str | None = None
    # The last site shown to readers with the right to restricted cases, and to those without.
    _sites: dict[bool, tuple[object, Site]] = field(default_factory=dict)
    # A query may take every core, and this process also serves the scheduler's tasks.
    _turns: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))

    def reply(self, path: str, query: Mapping[str, str], sees_restricted: bool) -> HttpResponse:
        other = _OTHER_RUN.fullmatch(path)
        run_id, path = other.groups() if other else (None, path)
        if asset := assets().get(path):
            return HttpResponse(asset.read_bytes(), mimetypes.guess_type(asset)[0] or "text/plain")
        try:
            settings = load_settings(self.config_path)
            store = open_store(settings.store)
            # A failed gate has these, and no manifest.
            if run_id and _DATA_DOCS.fullmatch(path):
                page = store.blobs.get(f"runs/{run_id}/{path}")
                return HttpResponse(page) if page else refusal(404, f"run {run_id} has no '{path}'")
            if run_id and not store.blobs.stamp(f"runs/{run_id}/manifest.json"):
                return refusal(404, f"the store keeps no run '{run_id}'")
            with self._turns:
                site = self._site(settings, store, run_id, sees_restricted)
                return _route(site, path or OVERVIEW, dict(query))
        except (OverreadError, OSError) as error:
            return refusal(503, f"{error}{self._last_failure(sees_restricted)}")

    def _last_failure(self, sees_restricted: bool) -> str:
        """Say why a store has no results, if its first run failed."""
        with suppress(OverreadError, OSError):
            night = unpublished_night(open_store(load_settings(self.config_path).store))
            if night and night.error:
                cause = f": {night.error}" * sees_restricted
                return f". The last run failed at the task '{night.task}'{cause}"
        return ""

    def _site(
        self, settings: Settings, store: Store, run_id: str | None, sees_restricted: bool
    ) -> Site:
        manifest = store.manifest(run_id) if run_id else store.published()
        # A source that the config has just restricted is withheld from this request on.
        state = (settings.store, settings.sources, manifest, store.latest_run_id())
        before, site = self._sites.get(sees_restricted, (None, None))
        if site is None or before != state:
            run = open_run(store, manifest, sees_restricted=sees_restricted, settings=settings)
            site = Site(run, is_served=True, airflow_root=self.airflow_root)
            self._sites[sees_restricted] = state, site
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
        whole_number(name, query.pop(name, default))
        for name, default in (("offset", "0"), ("limit", "10"))
    )
    if query.get("source") in run.withheld:
        return refusal(403, _NO_RIGHT)
    cases = described(search, search.find(query, offset, min(limit, _MAX_LIMIT)))
    page = {"total": search.count(query), "cases": cases}
    return HttpResponse(as_json(page).encode(), "application/json")
