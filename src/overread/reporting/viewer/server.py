"""The reply to each request for a page. It knows nothing of who may log in."""

import mimetypes
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from overread.benchmarks.runs import open_run
from overread.config.settings import Settings, load_settings
from overread.core.errors import OverreadError, UsageError
from overread.marts.formats import sentence
from overread.marts.published import PublishedRun
from overread.marts.results import Note
from overread.pipeline.failures import unpublished_night
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.pictures import pictures, view_of, views_of
from overread.reporting.viewer.cases.search import CaseSearch, whole_number
from overread.reporting.viewer.site import CASES, OVERVIEW, Site, as_json, assets, notice_page
from overread.store import Store, open_store
from overread.store.versions import last_trial

_MAX_LIMIT = 2000
# A link to another run is relative, and may be followed from a run's own address.
_OTHER_RUN = re.compile(r"(?:runs/(\w[\w-]*)/)+(.*)")
_PAGE = re.compile(r"[\w-]+\.html")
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
        path = path or OVERVIEW
        reply = self._reply(run_id, path, dict(query), sees_restricted)
        if reply.media_type != "text/plain" or not _PAGE.fullmatch(path):
            return reply
        cause = Note(reply.body.decode().removeprefix("Overread: "), tone="danger")
        back = Note("Back to the published run.", href="../../" * bool(run_id) + OVERVIEW)
        page = notice_page("This page cannot be shown", "", [cause, back])
        return HttpResponse(page, status=reply.status)

    def _reply(
        self, run_id: str | None, path: str, query: dict[str, str], sees_restricted: bool
    ) -> HttpResponse:
        try:
            settings = load_settings(self.config_path)
            store = open_store(settings.store)
            # A failed gate has these, and no manifest.
            if run_id and _DATA_DOCS.fullmatch(path):
                page = store.blobs.get(f"runs/{run_id}/{path}")
                return HttpResponse(page) if page else refusal(404, f"run {run_id} has no '{path}'")
            if run_id and not store.blobs.stamp(f"runs/{run_id}/manifest.json"):
                return refusal(404, f"the store keeps no results of the run '{run_id}'")
            if not (run_id or store.latest_run_id()) and _PAGE.fullmatch(path):
                return HttpResponse(
                    _before_the_first_run(store, sees_restricted, self.airflow_root)
                )
            with self._turns:
                return _route(self._site(settings, store, run_id, sees_restricted), path, query)
        except (OverreadError, OSError) as error:
            return refusal(503, str(error))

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


def _before_the_first_run(store: Store, sees_restricted: bool, airflow_root: str | None) -> bytes:
    night = unpublished_night(store)
    if night is None:
        state = "In Airflow, open Dags, choose the nightly DAG and press Trigger."
        notes = [Note(f"{state} Or do 'overread run' in a terminal.")]
    elif night.error:
        cause = sentence(night.error) if sees_restricted else "The cause is in that task's log."
        notes = [
            Note(f"The last run failed at the task '{night.task}'.", cause, tone="danger"),
            Note("Mend the cause, and trigger the nightly DAG again."),
        ]
        if airflow_root is not None and night.page:
            notes.append(Note("Open the task in Airflow.", href=airflow_root + night.page))
    else:
        state = "A run has started and has not finished. The nightly DAG shows its progress."
        notes = [Note(state, "Reload this page.", OVERVIEW, tone="warning")]
    if trial := last_trial(store):
        notes.append(Note("Open the last trial.", href=f"runs/{trial}/{OVERVIEW}"))
    return notice_page("No results yet", "They appear here once a run is published.", notes)


def _route(site: Site, path: str, query: dict[str, str]) -> HttpResponse:
    if path in site.pages:
        return HttpResponse(site.page(path))
    if path == CASES:
        return HttpResponse(site.cases_page(query=query))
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
