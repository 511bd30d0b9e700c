"""A figure's count comes from dbt, and its cases from the viewer's own SQL. They must agree."""

import random
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest

from overread.benchmarks.runs import open_run
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.search import CaseSearch
from overread.reporting.viewer.site import Site
from overread.store import open_store


def links(site, most):
    """Of each figure, some links that promise a count; those that promise any case come first."""
    for name in site.pages:
        for figure in (
            one for section in site.data(name)["sections"] for one in section["figures"]
        ):
            cells = [
                cell
                for panel in figure["panels"]
                for row in panel["table"]["rows"]
                for cell in row
                if isinstance(cell, dict) and cell.get("n_cases") is not None
            ]
            random.Random(0).shuffle(cells)
            for cell in sorted(cells, key=lambda cell: not cell["n_cases"])[:most]:
                yield f"{name}: {figure['title']}", cell["href"], cell["n_cases"]


@pytest.mark.parametrize("most", [3, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("project", ["quizzed", "audited", "varied"])
def test_a_link_finds_as_many_cases_as_its_figure_counts(request, project, most):
    made = request.getfixturevalue(project)
    store = made.store if project == "varied" else open_store(str(made[0].parent / "store"))
    run = open_run(store, sees_restricted=True)
    searches = {name: CaseSearch(run, name) for name in run.benchmarks}
    counts = []
    for title, href, n_cases in links(Site(run), most):
        filters = dict(parse_qsl(urlsplit(href).query))
        counts.append((title, href, n_cases, searches[filters.pop("benchmark")].count(filters)))
    assert len({title for title, *_ in counts}) >= 10
    assert [count for count in counts if count[2] != count[3]] == []


def test_a_case_shows_the_chain_up_to_the_step_that_was_planted(varied):
    search = CaseSearch(open_run(varied.store, sees_restricted=True), "steps")
    (case,) = described(search, search.find({"model": "third", "breaks": "3"}, 0, 1))
    assert [step["is_first_broken"] for step in case["chain"]] == [False, False, True, False]
    assert case["evidence"] and all("from" in each["origin"] for each in case["evidence"])
    assert search.count({"model": "third", "breaks": "1,2,4"}) == 0


def test_a_count_is_the_same_after_a_page_was_found(varied):
    run = open_run(varied.store, sees_restricted=True)
    filters = {"outcome": "hallucination", "severity": "2,3"}
    search = CaseSearch(run, "steps")
    assert len(search.find(filters, 1, 2)) == 2
    assert search.count(filters) == CaseSearch(run, "steps").count(filters) > 3
    assert search.count({"outcome": "hallucination"}) > search.count(filters)


def test_a_case_is_the_same_when_other_studies_shards_stay_shut(varied):
    run = open_run(varied.store, sees_restricted=True)
    tables = {name: keys for name, keys in run.manifest.tables.items() if name != "shard_studies"}
    without = replace(run, manifest=replace(run.manifest, tables=tables))
    quick, plain = CaseSearch(run, "steps"), CaseSearch(without, "steps")
    for condition in ("plain", "swapped", "misleading"):
        (case,) = quick.find({"condition": condition}, 0, 1)
        assert described(quick, [dict(case)]) == described(plain, [dict(case)])
        kept = run.about([case]).manifest.tables
        assert all(len(kept[name]) < len(tables[name]) for name in ("statements", "responses"))
