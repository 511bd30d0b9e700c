"""Checks that hold of any benchmark's published run."""

from urllib.parse import parse_qsl, urlsplit

from overread.benchmarks.installed import load_benchmark
from overread.benchmarks.runs import open_run
from overread.reporting.exports.descriptions import descriptions
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.search import CaseSearch
from overread.reporting.viewer.site import Site
from tests.reporting.viewer.test_links import links


def tables_of(run):
    return {name: run.store.read(name, keys) for name, keys in run.benchmark_shards().items()}


def graded(run, table):
    """By model, the rows of a table of the stage `grade`, each with its item's columns."""
    items = {
        row["item_id"]: row
        for spec in run.benchmarks
        for row in tables_of(run)[spec.items.name].to_pylist()
    }
    found = {}
    for row in run.store.read(table, run.graded()[table]).to_pylist():
        found.setdefault(row["model"], []).append(items[row["item_id"]] | row)
    return found


def check_pages(store, benchmark, most=12):
    """Each count opens as many cases, each case can be shown, and each column is described."""
    run = open_run(store, sees_restricted=True)
    search, counts = CaseSearch(run, benchmark), []
    for title, href, n_cases in links(Site(run), most):
        filters = dict(parse_qsl(urlsplit(href).query))
        if filters.pop("benchmark") == benchmark:
            counts.append((title, href, n_cases, search.count(filters)))
    assert len(counts) > most
    assert [each for each in counts if each[2] != each[3]] == []
    assert all(case["truth"] for case in described(search, search.tagged(search.ranked(20, 20))))
    marts, others = descriptions([load_benchmark(benchmark)])
    for name, each in (marts | others).items():
        if each.group == benchmark:
            assert [row["column_name"] for row in run.rows(f"describe {name}")] == [*each.columns]
