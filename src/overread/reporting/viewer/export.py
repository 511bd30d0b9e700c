"""The pages as a folder that needs no server and no network."""

import shutil
from pathlib import Path

from overread.core.tables import Row
from overread.marts.published import PublishedRun
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.pictures import pictures
from overread.reporting.viewer.cases.search import CaseSearch
from overread.reporting.viewer.site import CASES, Site, as_json, assets

DEFAULT_CASES = 500


def write_site(run: PublishedRun, folder: Path, most: int) -> Row:
    """Write the pages. Return how many cases of each benchmark it `holds`, of what `total`."""
    site = Site(run)
    for name in ("assets", "cases", "pictures"):
        (folder / name).mkdir()
    for name, path in assets().items():
        shutil.copyfile(path, folder / name)
    for name in site.pages:
        (folder / name).write_bytes(site.page(name))
    exported, names = {}, set()
    for benchmark, chosen in sample(run, most).items():
        search = CaseSearch(run, benchmark)
        cases = described(search, search.tagged(chosen))
        # A script, since a page that is opened from a file may not fetch.
        (folder / f"cases/{benchmark}.js").write_text(f"window.exportedCases = {as_json(cases)};\n")
        names |= {name for case in cases for name in case["pictures"]}
        names |= {case["region"]["picture"] for case in cases if "region" in case}
        exported[benchmark] = {
            "holds": len(cases),
            "total": search.count({}),
            "tags": list(search.tags),
            "topics": search.topics,
        }
    for name, png in pictures(run, names):
        (folder / name).write_bytes(png)
    (folder / CASES).write_bytes(site.cases_page(exported))
    return exported


def sample(run: PublishedRun, most: int) -> dict[str, list[Row]]:
    """Choose `most` cases of each model in each benchmark, the dangerous and newly wrong first.

    Those of them that find no room take the place of right answers, of any model and benchmark.
    """
    reach = most * len(run.models) * len(run.benchmarks)
    ranked = {name: CaseSearch(run, name).ranked(most, reach) for name in run.benchmarks}
    cases = [case for listed in ranked.values() for case in listed]
    controls = {row["model"] for row in run.models if row["is_control"]}
    waiting = sorted(
        (case for case in cases if case["place"] > most),
        key=lambda case: (not case["is_dangerous"], case["model"] in controls, case["place"]),
    )
    right = sorted(
        (case for case in cases if case["place"] <= most and _is_spare(case)),
        key=lambda case: -case["place"],
    )
    for admitted, displaced in zip(waiting, right, strict=False):
        admitted["place"], displaced["place"] = displaced["place"], admitted["place"]
    return {
        name: [case for case in listed if case.pop("place") <= most]
        for name, listed in ranked.items()
    }


def _is_spare(case: Row) -> bool:
    """A trace can reach the right answer through a dangerous error."""
    return case["outcome"] == "correct" and not (case["is_dangerous"] or case["is_new"])
