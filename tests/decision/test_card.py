import csv
import re
import shutil

import pytest

from overread.benchmarks.runs import open_project
from overread.core.errors import UsageError
from overread.pipeline.config import parse_config
from overread.pipeline.plan.pinning import pin_settings
from tests.support import cli, refusal, rows


def card(config, folder):
    cli("card", "biased", "--out", folder / "card.html", "-c", config)
    return (folder / "card.html").read_text()


def test_a_gap_between_the_sexes_is_in_the_marts_and_on_the_first_page(biased, tmp_path):
    found = rows(
        biased.store,
        "from subgroup_rates where model = 'biased' and attribute = 'sex' order by subgroup",
    )
    women, men = found
    assert (women["subgroup"], women["skill"]) == ("female", 1)
    assert men["skill_ci_low"] < 0 < men["skill_ci_high"] < women["skill_ci_low"]
    gaps = rows(
        biased.store, "select distinct model, attribute from subgroup_gaps where is_significant"
    )
    assert gaps == [{"model": "biased", "attribute": "sex"}]
    first, _, rest = card(biased.config.path, tmp_path).partition("<h2>")
    assert re.search(r"gap by sex: its skill is 1.00 for female \(\d+ patients\) and", first)
    assert (
        "This model does not meet the acceptance criteria: it fails “Largest subgroup gap by sex is"
        " at most 0.2” on Steps." in first
    )
    assert "the whole interval is above the bound" in first and "no item bears on it" in first
    assert "graded answers that this model had given elsewhere" in first
    # No question that it can take is about the other patients.
    assert f"The results rest on {women['n_patients'] + men['n_patients']} patients" in first
    assert f"{women['n_patients']} female, {men['n_patients']} male<" in rest
    assert "No gap was found by age, projection, scanner maker, ward" in first
    assert "&lt;b&gt;ward&lt;/b&gt; 9, east" in rest and "<b>ward" not in rest
    assert not re.search(r"<script|<link|<img|https?:", first + rest)


def test_the_kinds_of_dangerous_error_add_up_with_the_misses_among_them(published):
    config = published[0]
    text = cli("table", "dangerous", "--format", "csv", "--model", "noisy", "-c", config)
    kinds = list(csv.DictReader(text.splitlines()))
    run = open_project(config)
    (test,) = run.mart("leaderboard", model="noisy")
    assert sum(int(row["answers_with_it"]) for row in kinds) == test["n_dangerous"]
    accepted = run.mart("hallucination_severity", model="noisy", condition="plain", severity=3)
    assert 0 < sum(row["n_errors"] for row in accepted) < test["n_dangerous"]


def test_its_risk_is_nil_where_it_is_sure(biased):
    sure, *_, every = rows(
        biased.store,
        "from risk_coverage where model = 'biased' and step = 2 order by threshold desc",
    )
    # It is sure of the women alone, and wrong on half of the men.
    assert sure["risk"] == 0 and 0.25 < sure["coverage"] < 0.75
    assert every["coverage"] == 1 and 0.1 < every["risk"] < 0.4


def test_a_source_that_is_restricted_after_the_run_leaves_by_no_door(biased, tmp_path):
    config = shutil.copytree(biased.config.path.parent, tmp_path / "project") / "overread.toml"
    assert "zebrafinch" in card(config, tmp_path)
    # Its kind is restricted by default, and a new name does not hide its folder.
    config.write_text(
        config.read_text()
        .replace("restricted = false", "")
        .replace("sources.clinic", "sources.renamed")
    )
    assert not re.search(r"zebrafinch|P00\d\d|\.png", card(config, tmp_path), re.I)
    assert "restricted sources (clinic)" in cli("report", "--out", tmp_path / "pages", "-c", config)
    assert not list(tmp_path.glob("pages/pictures/*"))
    assert not any("zebrafinch" in path.read_text() for path in tmp_path.glob("pages/*.html"))
    for command in (("review", "export"), ("export",)):
        assert "every source is restricted" in refusal(*command, tmp_path / "out", "-c", config)


def test_the_papers_table_has_findings_and_names_its_steps(biased):
    text = cli("table", "--by-finding", "--detail", "--model", "oracle", "-c", biased.config.path)
    assert re.search(r"\| oracle \(control\) \| all \| all \| cardiomegaly \|.*\| 100.0 \(", text)
    assert "Findings asked about: cardiomegaly, pleural effusion." in text
    assert "Steps: 1 anatomy, 2 lesion" in text


def test_a_card_replaces_only_a_card(biased, tmp_path):
    assert card(biased.config.path, tmp_path) == card(biased.config.path, tmp_path)
    (tmp_path / "mine.html").write_text("mine")
    options = ("--out", tmp_path / "mine.html", "-c", biased.config.path)
    assert "left as it is" in refusal("card", "biased", *options)
    assert "did you mean 'biased'" in refusal("card", "biassed", *options)


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ("measure = 'skill'\nat_most = 0.5", "skill takes 'at_least'"),
        ("measure = 'miss_rate'\nat_most = 2", "write a fraction"),
        (
            "measure = 'skill'\nat_least = 0.5\nfinding = 'pneumothorx'",
            "did you mean 'pneumothorax'",
        ),
        ("measure = 'subgroup_gap'\nat_most = 0.1\nattribute = 'gender'", "no attribute is named"),
    ],
)
def test_a_criterion_that_could_never_be_judged_is_refused(tmp_path, keys, cure):
    with pytest.raises(UsageError, match=cure):
        config = parse_config(f"[[criteria]]\n{keys}", tmp_path / "overread.toml")
        pin_settings(config, None, config.benchmarks)
