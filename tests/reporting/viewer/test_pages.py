"""The pages that controls cannot fill, against what the scripted models are known to say."""

import re
import shutil

import pytest

from overread.store import open_store
from tests.clinic import LEAP
from tests.quiz import MARKER, PICTURES
from tests.released import scenario
from tests.reporting.viewer.test_sample import restricting_petct
from tests.reporting.viewer.test_standing import serving, total
from tests.support import cli, rows


def line(page, *words):
    """Give the first row of a table that has all these words."""
    row = page.locator("tbody tr:visible")
    for text in words:
        row = row.filter(has_text=text)
    return row.first


@pytest.mark.slow
def test_a_decoders_cost_and_the_answers_that_it_fixed(quizzed, page):
    with serving(quizzed[0], page) as visit:
        visit("decoders.html?benchmark=vqa")
        arcd = line(page, "steered (arcd)")
        # It takes 1.5 s, and greedy 0.5 s.
        assert arcd.locator("[data-label=Time]").inner_text() == "3.0\N{MULTIPLICATION SIGN}"
        assert arcd.locator("[data-label=Broken]").inner_text() == "0"
        assert page.locator(".plot .scatterlayer .point").count() >= 2
        n_fixed = int(arcd.locator("[data-label=Fixed]").inner_text())
        arcd.locator("[data-label=Fixed] a").click()
        assert total(page) == n_fixed > 0
        for case in page.locator("article").all():
            # It is right on every third picture.
            assert int(re.search(rf"{MARKER} (\d+)", case.inner_text())[1]) % 3 == 0
            assert "Under greedy: " in case.inner_text() and "region that arcd" in case.inner_text()
    assert page.errors == []


@pytest.mark.slow
def test_a_vqa_rate_opens_the_questions_and_what_was_said(quizzed, page):
    with serving(quizzed[0], page) as visit:
        visit("vqa.html")
        line(page, "steered").locator("td.hallucination a").click()
        page.wait_for_selector("article")
        with page.expect_navigation():
            page.select_option("select[name=part]", "yes_no")
        # It always says yes, and half of the pictures have no pneumothorax.
        assert total(page) == PICTURES / 2
        assert set(page.locator("article .answer").all_inner_texts()) == {"Yes."}
        numbers = re.findall(rf"{MARKER} (\d+)", str(page.locator(".asked").all_inner_texts()))
        assert {int(number) % 2 for number in numbers} == {0}
    assert page.errors == []


@pytest.mark.slow
def test_a_judges_error_is_marked_in_the_answer_and_credited_to_it(audited, page):
    with serving(audited[0], page) as visit:
        visit("cases.html?benchmark=reports&model=poor&category=reasoning_error")
        cases = page.locator("article").all()
        assert cases
        for case in cases:
            assert "".join(case.locator("mark[title*=reasoning]").all_inner_texts()) == LEAP
            assert "judge" in case.locator(".errors li:has-text('reasoning')").inner_text()
        visit("reports.html")
        assert re.search(r"poor: \d+ of \d+ written answers are unjudged", page.inner_text("main"))
    assert page.errors == []


@pytest.mark.slow
def test_a_real_models_flags_stand_in_its_row_and_no_control_gets_them(six, page):
    with serving(six, page) as visit:
        visit("steps.html")
        flags = {
            model: " ".join(line(page, model).locator(".flag").all_inner_texts())
            for model in ("local", "hosted")
        }
        assert all("no sign of reading the picture" in words for words in flags.values())
        assert all("Small sample" in words for words in flags.values())
        assert "trained on" in flags["hosted"] and "trained on" not in flags["local"]
        page.locator("select[name=show]").first.select_option("controls")
        assert line(page, "noisy").locator(".flag").count() == 0


@pytest.mark.slow
def test_the_detector_is_held_against_reviewers_labels(six, page):
    store = open_store(str(six.parent / "store"))
    (row,) = rows(store, "from detector_validation where layer = 'both' and slice = 'all'")
    with serving(six, page) as visit:
        visit("reports.html")
        shown = page.locator("#can-the-detector-be-trusted tbody tr").first.inner_text()
    for right, wrong in (("n_found", "n_missed"), ("n_cleared", "n_false_alarms")):
        assert f"{row[right]} of {row[right] + row[wrong]}" in shown


def test_rejected_pairs_and_comments_show_only_to_those_who_may_see_them(six, tmp_path, page):
    folder = shutil.copytree(six.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("pages"))
    config, store = restricting_petct(folder / "overread.toml"), open_store(str(folder / "store"))
    scenario.output(folder, "review export sheet --sample 40 --include-restricted")
    sent = re.findall(r"pair-(\w+)", (folder / "sheet/review.csv").read_text())
    pairs = rows(
        store,
        "select distinct on (source) source, pair_id, text from statements where condition ="
        " 'plain' and pair_id in (select unnest($ids::varchar[]))",
        ids=sent,
    )
    lines = (f"pair-{pair['pair_id']},reject,<b>On {pair['source']}</b>\n" for pair in pairs)
    (folder / "filled.csv").write_text("id,verdict,comment\n" + "".join(lines))
    cli("review", "import", folder / "filled.csv", "--reviewer", "AB", "-c", config)
    assert len(pairs) == 2
    for sees_restricted in (True, False):
        with serving(config, page, sees_restricted) as visit:
            source = visit("evaluations.html").text()
            for pair in pairs:
                if sees_restricted or pair["source"] == "films":
                    words = line(page, f"<b>On {pair['source']}</b>").inner_text()
                    assert all(part in words for part in ("rejected", "by AB", pair["text"]))
                else:
                    assert not re.search(f"On petct|petct:\\w|{pair['pair_id']}", source)
                    assert "restricted sources are left out" in page.inner_text("main")
