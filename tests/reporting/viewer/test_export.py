"""`overread report`, opened from its files."""

import csv
import io
from pathlib import Path

import pytest

from overread.store import open_store
from tests.quiz import MARKER, REPORT
from tests.support import cli, refusal, rows


@pytest.fixture(scope="module")
def site(quizzed, tmp_path_factory):
    """In a folder whose name needs quoting."""
    out = tmp_path_factory.mktemp("report") / "100% #1"
    assert "Left out the cases and words of restricted sources (quiz)" in cli(
        "report", "-c", quizzed[0], "--out", out, "--cases", 5000
    )
    return out


def visit(page, site, address):
    page.goto(f"{site.as_uri()}/{address}")
    page.wait_for_selector("main[data-ready]")


def held(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    views = {path.name.split("-")[0] for path in files if path.suffix == ".png"}
    return any(MARKER.encode() in path.read_bytes() for path in files), views


@pytest.mark.slow
def test_every_page_draws_wide_and_narrow_without_an_error(site, page):
    names = sorted(path.name for path in site.glob("*.html"))
    assert len(names) == 10
    for width in (1280, 380):
        page.set_viewport_size({"width": width, "height": 800})
        for name in names:
            visit(page, site, name)
            assert page.locator(".plot").count() == page.locator(".plot .plotly").count()
            # This store has no evaluation.
            assert page.locator("figure, article").count() or name == "evaluations.html", name
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    assert page.errors == []


def test_the_overview_sets_controls_apart_and_says_what_is_weak(site, page):
    visit(page, site, "index.html")
    lines = [" ".join(each.split()) for each in page.locator("#steps tbody tr").all_inner_texts()]
    assert [line.split()[0] for line in lines[:4]] == ["steered", "Controls,", "oracle", "noisy"]
    assert "no sign of reading the picture" in lines[0] and "Small sample: " in lines[0]
    # It always says yes, and picks the wrong side for one picture in four.
    assert "18 of 36" in page.locator("#vqa td.hallucination").first.inner_text()
    visit(page, site, "steps.html")
    page.locator("select[name=decoding]").first.select_option("arcd")
    assert "224 of 480 not tested" in page.locator("figure").first.inner_text()


def test_a_point_of_a_chart_opens_its_cases_and_a_filter_narrows_them(quizzed, site, page):
    visit(page, site, "index.html")
    page.locator(".plot .scatterlayer .point").first.click(force=True)
    page.wait_for_selector("article.case")
    with page.expect_navigation():
        page.select_option("select[name=step]", "2")
    ((count,),) = map(
        dict.values,
        rows(
            open_store(str(quizzed[0].parent / "store")),
            "select count(*) from responses join statements using (item_id) where step = 2"
            " and model = 'steered' and decoding = 'greedy' and p_true > 0.5 and not is_true",
        ),
    )
    assert page.locator(".found[data-total]").get_attribute("data-total") == str(count) != "0"


def test_an_answer_with_html_or_a_formula_stays_text(site, page):
    visit(page, site, "cases.html?benchmark=reports&model=steered&part=open&decoding=arcd")
    answer = page.locator(".answer").first
    assert answer.inner_text() == REPORT
    assert "pneumothorax" in "".join(answer.locator("mark[title*=fabrication]").all_inner_texts())
    assert answer.locator("img, b").count() == 0 and page.evaluate("window.ran") is None
    assert "-region-" in page.locator("article img").first.get_attribute("src")
    with page.expect_download() as saved:
        page.get_by_text("Download CSV").click()
    text = Path(saved.value.path()).read_text("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(text)))["answer"] == f"'{REPORT}"
    assert page.errors == []


def test_restricted_pictures_and_words_leave_only_when_asked_for(quizzed, site, tmp_path):
    found = rows(
        open_store(str(quizzed[0].parent / "store")),
        "select view_id from views join studies using (study_id) where restricted",
    )
    restricted = {row["view_id"] for row in found}
    has_words, views = held(site)
    assert not has_words and views and not views & restricted
    report = ("report", "-c", quizzed[0], "--out", tmp_path)
    assert "guard it" in cli(*report, "--cases", 3, "--include-restricted")
    has_words, views = held(tmp_path)
    assert has_words and views & restricted
    # A later export takes its place whole, unless someone has added to it.
    cli(*report, "--cases", 0)
    assert held(tmp_path) == (False, set())
    (tmp_path / "notes.txt").touch()
    assert "left as it is" in refusal(*report)


@pytest.mark.slow
def test_the_catalog_opens_without_a_network_and_describes_a_mart(quizzed, page, tmp_path):
    cli("catalog", tmp_path / "catalog.html", "-c", quizzed[0])
    assert MARKER not in (tmp_path / "catalog.html").read_text()
    for address, words in (
        ("model/model.overread.leaderboard", "Hash of all that its answers depend on."),
        ("model/model.overread.trace_stages", "Whether its answers are planted."),
        ("source/source.overread.store.responses", "Probability of yes, among yes and no."),
    ):
        page.goto(f"{tmp_path.as_uri()}/catalog.html#!/{address}")
        page.get_by_text(words[:20]).first.wait_for()


def test_a_tables_download_holds_the_numbers_that_the_command_gives(quizzed, site, page):
    visit(page, site, "vqa.html")
    with page.expect_download() as saved:
        page.get_by_text("Download CSV").first.click()
    (row,) = csv.DictReader(io.StringIO(Path(saved.value.path()).read_text("utf-8-sig")))
    # It always says yes, and picks the wrong side for one picture in four.
    parts = ("", "_count", "_denominator")
    assert [row[f"hallucination{part}"] for part in parts] == ["0.5", "18", "36"]
    printed = cli("table", "vqa.rates", "--format", "csv", "--model", "steered", "-c", quizzed[0])
    same = next(one for one in csv.DictReader(io.StringIO(printed)) if one["decoding"] == "greedy")
    for name in ("hallucination_ci_low", "hallucination_ci_high", "skill"):
        assert float(row[name]) == float(same[name])
