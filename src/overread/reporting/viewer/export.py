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
    for benchmark in run.benchmarks:
        search = CaseSearch(run, benchmark)
        cases = described(search, search.sample(most))
        # A script, since a page that is opened from a file may not fetch.
        (folder / f"cases/{benchmark}.js").write_text(f"window.exportedCases = {as_json(cases)};\n")
        names |= {name for case in cases for name in case["pictures"]}
        names |= {case["region"]["picture"] for case in cases if "region" in case}
        exported[benchmark] = {
            "holds": len(cases),
            "total": search.count({}),
            "most": most,
            "tags": list(search.tags),
            "topics": search.topics,
        }
    for name, png in pictures(run, names):
        (folder / name).write_bytes(png)
    (folder / CASES).write_bytes(site.cases_page(exported))
    return exported
