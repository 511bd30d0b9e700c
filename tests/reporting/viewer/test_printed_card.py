"""The safety card on paper."""

import re
from itertools import product

import pytest

from overread.benchmarks.runs import open_project
from overread.marts.published import PublishedRun
from overread.reporting.card import card_html
from tests.released import scenario

BENCHMARKS = ("steps", "reports", "vqa", "traces", "grounding", "dialogue")
REASONS = {
    "met": "the whole interval is below the bound",
    "too_few_cases": "8 patients, and 10 are needed",
    "not_tested": "the model cannot take these items",
    "not_met": "it fails once its 1200 unanswered items count as wrong",
}
# Nothing that comes later moves what comes before, so the pages that remain end at the element.
CUT_AFTER = """element => {
    for (; element !== document.body; element = element.parentElement)
        while (element.nextSibling) element.nextSibling.remove();
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A recorded run of all six benchmarks."""
    folder = tmp_path_factory.mktemp("printed")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(scenario.install_backends(folder / "site"))
        yield open_project(scenario.unpack("17a392c", folder) / "overread.toml")


@pytest.fixture
def show(run, page, monkeypatch):
    """Opens the card, with these verdicts: for each criterion, one for each benchmark."""

    def show(*criteria, n_warnings=0):
        like, stored = run.mart("acceptance", model="local")[0], PublishedRun.mart
        about = {"decoding": "greedy", "measure": "miss_rate", "bound": 0.05, "value": 0.125}
        planted = {
            "acceptance": [
                like
                | about
                | {"number": number, "criterion": f"Rule {number}", "benchmark": benchmark}
                | {"verdict": verdict, "reason": REASONS[verdict], "ci_low": 0.1, "ci_high": 1.0}
                for number, verdicts in enumerate(criteria, start=1)
                for benchmark, verdict in zip(BENCHMARKS, verdicts, strict=False)
            ],
            "warnings": [
                {"message": f"local: warning {n}" + " of some length" * 10}
                for n in range(n_warnings)
            ],
        }
        monkeypatch.setattr(
            PublishedRun,
            "mart",
            lambda run, name, **wanted: (
                planted[name] if name in planted else stored(run, name, **wanted)
            ),
        )
        page.set_content(card_html(run, "local"))

    return show


def pages_up_to(page, selector):
    page.locator(selector).evaluate(CUT_AFTER)
    return [len(re.findall(rb"/Type /Page\b", page.pdf(format=size))) for size in ("A4", "Letter")]


def test_a_long_card_has_its_verdict_on_one_page_and_its_body_on_six(show, page):
    show(*[["met"] * 5 + [worst] for worst in [*REASONS] * 2], n_warnings=40)
    first, appendix = page.inner_text("#verdict"), page.text_content("#appendix")
    assert "This model does not meet the acceptance criteria: it fails 2 of the 8." in first
    for number, reason in enumerate([*REASONS.values()] * 2, start=1):
        assert re.search(rf"Rule {number} \(miss rate is at most 5%\)[^(]*{reason}", first)
    n_left_out = int(re.search(r"The appendix has the others: (\d+) met\.", first)[1])
    measured = "12.5% [10.0%, 100.0%]"
    assert first.count(measured) + n_left_out == appendix.count(measured) == 48
    assert "Rule 8 (miss rate is at most 5%): worst 1 of 6" in first
    assert "What was not tested" in first and "warning 39 " in appendix
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("#verdict td:last-child").first.bounding_box()["width"] > 80
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    with_heading, body = pages_up_to(page, "#appendix h2"), pages_up_to(page, "footer")
    assert max(body) <= 6 and with_heading == [count + 1 for count in body]
    assert pages_up_to(page, "#verdict") == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("verdict", "count"), list(product(("met", "not_met"), (1, 3, 40))))
def test_the_first_page_holds_any_number_of_criteria(show, page, verdict, count):
    show(*[[verdict] * 6] * count)
    assert pages_up_to(page, "#verdict") == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("criteria", "words"),
    [
        ([["met"] * 6, ["met"]], "meets every acceptance criterion."),
        (
            [["met", "not_tested"], ["met"]],
            "fails none, but “Rule 1” on Reports could not be judged.",
        ),
        ([["too_few_cases"], ["not_tested"], ["met"]], "but 2 of the 3 could not be judged."),
        ([["too_few_cases"], ["too_few_cases", "not_met"]], "it fails “Rule 2” on Reports."),
    ],
)
def test_only_a_model_that_meets_each_criterion_everywhere_is_said_to(show, page, criteria, words):
    show(*criteria)
    assert page.locator("#verdict p").first.inner_text().strip().endswith(words)
