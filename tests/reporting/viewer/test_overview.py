"""The overview's four answers, and the pages around the published run."""

import re
from contextlib import nullcontext, suppress

import pytest

from overread.benchmarks.runs import open_project
from overread.core.errors import OverreadError
from overread.demo.cohort import random_films
from overread.demo.film_phantom import write_nih
from overread.marts.published import PublishedRun
from overread.pipeline.attempt import attempt
from overread.pipeline.failures import record_night
from overread.pipeline.stages import STAGES
from overread.reporting.results.glance import answers, winner
from overread.store import open_store
from tests.reporting.viewer.test_standing import NOISY, serving, total
from tests.support import ORACLE, cli, rows, run_until, source_text

PHONE = {"width": 390, "height": 667}


def test_the_first_screen_of_a_phone_answers_four_questions(six, page):
    page.set_viewport_size(PHONE)
    with serving(six, page) as visit:
        visit("index.html")
        assert page.locator(".answers h2").all_inner_texts() == [
            "Did the night work?",
            "Which model is best?",
            "Did any get worse?",
            "Does each pass?",
        ]
        # This store was migrated, and has a banner that says so.
        page.locator(".standing").first.evaluate("banner => banner.remove()")
        box = page.locator(".answers").bounding_box()
        assert box["y"] + box["height"] < PHONE["height"]
        # Its models answer by lot.
        assert page.inner_text("#which-model-is-best p") == "The intervals cannot tell."
        lines = page.locator("#does-each-pass p").all_inner_texts()
        assert [line.partition(":")[0] for line in lines] == ["clip", "hosted", "local"]
        assert page.locator("#acceptance-criteria").count() == 0


@pytest.mark.slow
def test_not_met_leads_to_the_criterion_and_then_to_its_cases(six, page):
    run = open_project(six)
    (failed,) = run.mart("acceptance", model="local", decoding="greedy", verdict="not_met")
    (wrong,) = run.rows(
        "select count(*) as n from outcomes where model = 'local' and decoding = 'greedy' and"
        " condition = 'plain' and benchmark = $name and outcome not in ('correct', 'unchecked')",
        {"name": failed["benchmark"]},
    )
    page.set_viewport_size(PHONE)
    with serving(six, page) as visit:
        visit("index.html")
        page.locator("#does-each-pass p:has-text('local')").get_by_text("Not met").click()
        page.wait_for_selector("main[data-ready]")
        row = page.locator("tr:target")
        assert re.search(f"(?s)local.*{failed['criterion']}.*Not met", row.inner_text())
        assert 0 <= row.bounding_box()["y"] < PHONE["height"]
        row.get_by_text("Not met").click()
        assert total(page) == wrong["n"]


@pytest.mark.parametrize(
    ("intervals", "best"),
    [
        ([(0.6, 0.8), (0.3, 0.5), (0.1, 0.2)], "0"),
        ([(0.6, 0.8), (0.3, 0.6)], None),
        # The third has few patients, and may be the best.
        ([(0.6, 0.8), (0.3, 0.5), (-0.2, 0.9)], None),
        ([(-0.1, 0.1), (-0.6, -0.3)], None),
        ([(0.6, 0.8), (None, None)], None),
        ([(0.6, 0.8)], None),
    ],
)
def test_a_model_is_best_only_if_its_interval_is_above_all_others_and_zero(intervals, best):
    board = [
        {"model": str(n), "rank": n + 1, "skill": low, "skill_ci_low": low, "skill_ci_high": high}
        for n, (low, high) in enumerate(intervals)
    ]
    assert winner(board[::-1]) == best


def test_a_winner_is_named_with_the_tests_that_it_wins_and_no_others(six, monkeypatch):
    run, mart = open_project(six), PublishedRun.mart
    board = [row | {"skill_ci_high": 0.5} for row in run.mart("leaderboard")]
    for row in board:
        if row["model"] == "hosted" and (row["benchmark"] == "steps" or row["part"] == "targeted"):
            row |= {"rank": 0.5, "skill": 0.8, "skill_ci_low": 0.6, "skill_ci_high": 0.9}
    monkeypatch.setattr(
        PublishedRun,
        "mart",
        lambda run, name, **wanted: board if name == "leaderboard" else mart(run, name, **wanted),
    )
    assert [note.text for note in answers(run)[1].notes] == [
        "hosted on Steps, Reports (targeted).",
        "Elsewhere the intervals cannot tell.",
    ]


@pytest.mark.slow
def test_before_the_first_run_a_page_says_what_to_do(tmp_path, page):
    (config := tmp_path / "overread.toml").write_text(source_text("nih-cxr14", "films") + ORACLE)
    with serving(config, page) as visit:
        assert visit("index.html").status == 200
        assert page.inner_text("h1") == "No results yet" and "Trigger" in page.inner_text("main")
        store = open_store(str(tmp_path / "store"), create=True)
        record_night(store, "first")
        visit("steps.html")
        assert "has not finished" in page.inner_text("main")
        record_night(store, "first", "<b>patient-7</b> is missing")
        visit("index.html")
        assert "<b>patient-7</b> is missing" in page.inner_text("main")
        assert page.errors == []
        assert visit("runs/gone/index.html").status == 404
        page.get_by_text("Back to the published run").click()
        page.get_by_text("No results yet").wait_for()
    with serving(config, page, sees_restricted=False) as visit:
        assert "patient-7" not in visit("index.html").text()
        assert "failed at the task 'start'" in page.inner_text("main")


@pytest.mark.slow
def test_a_page_takes_the_theme_of_its_frame_or_else_the_systems(six, page):
    def wait_until(is_dark, frame):
        frame.wait_for_function(
            """(isDark) => [document.body, document.querySelector(".plot .xtick text")].every(
                (element, isChart) => {
                    const colour = getComputedStyle(element)[isChart ? "fill" : "color"];
                    return colour.match(/\\d+/)[0] > 128 === isDark;
                })""",
            arg=is_dark,
            timeout=20_000,
        )

    with serving(six, page) as visit:
        visit("grounding.html")
        wait_until(False, page)
        page.emulate_media(color_scheme="dark")
        wait_until(True, page)
        # Airflow marks its root element in this way, and test_plugin.py holds it to that.
        page.set_content('<html class="light"><iframe src="grounding.html" width="900">')
        frame = page.frames[1]
        frame.wait_for_selector("main[data-ready]")
        wait_until(False, frame)
        page.emulate_media(color_scheme="light")
        page.evaluate("document.documentElement.className = 'dark'")
        wait_until(True, frame)


@pytest.mark.slow
def test_a_failed_model_scoped_criteria_and_an_evaluation(tmp_path, page, plugins):
    write_nih(tmp_path / "films", random_films(20))
    config, criterion = tmp_path / "overread.toml", "[[criteria]]\nat_most = 0.01\n"
    text = (
        f"[steps]\nmax_wordings = 1\n{source_text('nih-cxr14', 'films')}{NOISY.format(0.5)}"
        f"{criterion}measure = 'miss_rate'\nstep = 2\n{criterion}measure = 'dangerous_rate'\n"
    )
    broken = f"[models.broken]\nkind = 'logged'\ncalls = '{tmp_path}/gone/calls'\n"
    night = run_until("dispatch", tmp_path, text + broken)
    for stage in list(STAGES)[list(STAGES).index("score") :]:
        for part in night.parts(stage):
            with suppress(OverreadError) if stage == "score" else nullcontext():
                attempt(str(tmp_path / "store"), night.run_id, stage, part)
    cli("freeze", "v1", "-c", config)
    evaluation = run_until("publish", tmp_path, text, "v1", only_model="m")

    with serving(config, page) as visit:
        visit("index.html")
        assert "In part: broken failed" in page.inner_text("#did-the-night-work")
        page.locator(".standing").get_by_text("There is no folder").click()
        assert re.search(r"broken\s+logged\s+failed", page.inner_text("#what-was-read"))

        for number, where in enumerate(("step = 2 and outcome = 'miss'", "severity = 3")):
            visit("decision.html")
            page.locator("#acceptance-criteria td a").nth(number).click()
            (errors,) = rows(night.store, f"select count(*) as n from errors where {where}")
            assert total(page) == errors["n"] > 0

        # From the published run's own address, to which its last task links.
        visit(f"runs/{night.run_id}/evaluations.html")
        page.get_by_role("link", name="Evaluation v1/m").click()
        page.wait_for_selector("main[data-ready]")
        for name in page.locator("nav a").all_inner_texts():
            page.locator("nav").get_by_text(name).click()
            page.wait_for_selector("main[data-ready]")
            assert "Evaluation v1/m" in page.title()
            assert "Evaluation v1/m" in page.locator(".standing").first.inner_text()
        visit(f"runs/{evaluation.run_id}/health.html")
        published = page.locator("figure:has-text('Published runs')").inner_text()
        assert night.run_id in published and evaluation.run_id not in published
        page.get_by_text("Back to the published run").click()
        page.get_by_text("Did the night work?").wait_for()
    assert page.errors == []
