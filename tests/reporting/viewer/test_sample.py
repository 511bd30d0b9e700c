"""A default report holds a sample of the cases. Its links must be true to that."""

import re
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import pytest

from overread.benchmarks.runs import open_project
from overread.marts.cases import case_key
from overread.reporting.viewer.export import sample
from tests.released.test_output import data_of
from tests.reporting.viewer.test_export import visit
from tests.reporting.viewer.test_standing import serving, total
from tests.support import cli

# What the page of cases would find and say at each address. Opening thousands would take an hour.
LISTS = """(addresses) => addresses.map((address) => {
    const query = Object.fromEntries(new URLSearchParams(address.split("?")[1]));
    const { benchmark, ...filters } = query;
    const length = window.exportedCases.filter(matching(filters)).length;
    return [length, shortfall(query, length)];
})"""
DANGEROUS = """
    select distinct item_id, model, decoding from errors where severity = 3 and source != 'quiz'
"""


@pytest.fixture(scope="module")
def report(six):
    assert "That is a sample" in cli("report", "-c", six, "--out", six.parent / "pages")
    return six.parent / "pages"


def restricting_petct(config):
    stricter = config.with_name("stricter.toml")
    stricter.write_text(config.read_text().replace("restricted = false", "restricted = true"))
    return stricter


def query_of(href):
    return dict(parse_qsl(urlsplit(href).query))


def links_on(path):
    """Yield every link to cases on a page, under every choice of panel."""
    for section in data_of(path.read_text()).get("sections", []):
        tables = [panel["table"] for figure in section["figures"] for panel in figure["panels"]]
        cells = [cell for table in tables for row in table["rows"] for cell in row]
        for link in (*section["notes"], *cells):
            if isinstance(link, dict) and link.get("href", "").startswith("cases.html"):
                yield link


def test_every_link_opens_a_list_of_its_length_or_says_how_much_of_it(six, report, page):
    links = [link for path in report.glob("*.html") for link in links_on(path)]
    stated = set()
    for link in links:
        words = f"{link['text']} {link.get('detail', '')}"
        count = re.search(r"(?<![\d.])([\d,]+) (?:of \d|items?$|that are|in [A-Z])", words)
        assert not count or link.get("n_cases") is not None, link
        if link.get("n_cases") is not None:
            assert f"{link['n_cases']:,}" in words, link
            stated.add((link["href"], link["n_cases"]))
    assert len(stated) > 2000
    short, whole = {}, set()
    for benchmark in open_project(six).benchmarks:
        listed = sorted(link for link in stated if query_of(link[0])["benchmark"] == benchmark)
        visit(page, report, f"cases.html?benchmark={benchmark}")
        lists = page.evaluate(LISTS, [href for href, _ in listed])
        for (href, count), (length, words) in zip(listed, lists, strict=True):
            assert length <= count, href
            if length < count:
                assert f" {length:,} of {count:,} " in words, href
                short[href] = words
            else:
                assert not words, href
                whole.add(href)
    # These benchmarks fit whole, and have no restricted source.
    assert not {query_of(href)["benchmark"] for href in short} & {"grounding", "reports"}
    assert any("baseline_hit" in href and (href, 0) not in stated for href in whole)
    for href in sorted(short)[:: len(short) // 4]:
        visit(page, report, href)
        assert page.inner_text(".shortfall") == short[href]
    assert page.errors == []


def test_a_default_report_holds_every_dangerous_case_that_it_may_show(six, report):
    held = {
        case_key(case) for path in report.glob("cases/*.js") for case in data_of(path.read_text())
    }
    dangerous = set(map(case_key, open_project(six).rows(DANGEROUS)))
    assert len(dangerous) > 500 and dangerous <= held


@pytest.mark.parametrize("most", [20, 100])
def test_no_right_answer_is_kept_while_a_dangerous_one_is_left_out(six, most):
    run = open_project(six)
    dangerous = set(map(case_key, run.rows(DANGEROUS)))
    cases = [case for listed in sample(run, most).values() for case in listed]
    right = [c for c in cases if c["outcome"] == "correct" and case_key(c) not in dangerous]
    assert bool(right) == (dangerous <= set(map(case_key, cases)))
    sizes = Counter((case["benchmark"], case["model"]) for case in cases)
    assert len(cases) <= most * len(sizes)


def test_a_case_links_only_to_rivals_that_the_report_holds(report, page):
    visit(page, report, "cases.html?benchmark=steps&model=local")
    assert page.locator("article .rivals span").count()
    rivals = page.locator("article .rivals a").evaluate_all("links => links.map(a => a.href)")
    assert {length for length, _ in page.evaluate(LISTS, rivals)} == {1}


@pytest.mark.slow
def test_a_served_list_says_how_many_of_its_cases_are_withheld(six, page):
    (counts,) = open_project(six).rows(
        "select count(*) as n, count_if(source = 'films') as n_shown from outcomes where benchmark"
        " = 'steps' and model = 'clip' and condition = 'plain' and outcome = 'hallucination'"
    )
    with serving(restricting_petct(six), page, sees_restricted=False) as open_page:
        open_page("index.html")
        page.locator("#steps tr:has-text('clip') td.hallucination a").first.click()
        assert total(page) == counts["n_shown"] < counts["n"]
        assert f"{counts['n_shown']} of {counts['n']}" in page.inner_text(".shortfall")
        # No other filter is counted, since that could tell of one patient.
        open_page("cases.html?benchmark=steps&source=petct&finding=lung_lesion")
        assert page.evaluate("data.stated") == {}


def test_an_enlarged_picture_keeps_its_boxes_in_their_places(report, page):
    visit(page, report, "cases.html?benchmark=grounding&model=local&part=present&reading=box")
    places = """(frames) => {
        const image = frames.querySelector("img").getBoundingClientRect();
        return [image.width, [...frames.querySelectorAll(".box")].flatMap((element) => {
            const box = element.getBoundingClientRect();
            return [box.x - image.x, box.y - image.y, box.width, box.height].map((px) => px / image.width);
        })];
    }"""  # noqa: E501
    small, boxes = page.locator("article .frames").first.evaluate(places)
    page.locator("article img").first.click()
    large, enlarged = page.locator("dialog .frames").evaluate(places)
    assert large > 2 * small and len(boxes) >= 8 and enlarged == pytest.approx(boxes, abs=0.01)
