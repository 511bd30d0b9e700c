"""The decision marts against simulation, and against the formulas worked out by other means."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.decision import simulation
from tests.decision.simulation import build, cohorts, gaps
from tests.support import rendered


@pytest.mark.parametrize("tail", [0.025, 1e-3, 1e-4])
def test_the_t_quantile_is_scipys(tail):
    for df in (3, 4.5, 9, 30, 5000):
        ((found,),) = duckdb.sql(rendered(f"select {{{{ t_quantile({tail}, {df}) }}}}")).fetchall()
        assert 0.98 < found / stats.t.isf(tail, df) < (1.02 if df >= 9 else 1.1)


@pytest.mark.parametrize(
    ("sizes", "rate"),
    [([(20, 20)], 0.3), ([(10, 90)], 0.05), ([(50, 50), (12, 28, 40, 20), (85, 15)], 0.2)],
)
def test_with_no_true_gap_at_most_one_cohort_in_twenty_raises_one(sizes, rate):
    assert simulation.false_alarms(1000, sizes, rate) <= 0.05


def test_case_mix_alone_raises_a_gap_in_at_most_one_cohort_in_twenty():
    assert simulation.false_alarms_by_case_mix(1000, 100) <= 0.05


def test_a_true_gap_is_found_and_a_small_group_is_compared_with_none():
    sex = np.array(["female"] * 40 + ["male"] * 40 + ["other"] * 9)
    rates = np.select([sex == "female", sex == "male"], [0.05, 0.5], 0.9)
    found = gaps(cohorts(np.random.default_rng(0), 100, 89, rates), sex=sex).query(
        "measure == 'skill'"
    )
    assert set(zip(found["subgroup_a"], found["subgroup_b"], strict=True)) == {("female", "male")}
    assert found["is_significant"].all()
    assert ((found["gap_ci_low"] < -0.9) & (found["gap_ci_high"] > -0.9)).mean() >= 0.95


def test_a_patient_in_both_subgroups_is_paired_with_themselves():
    one = cohorts(np.random.default_rng(0), 1, 30, 0.3)
    other = one.assign(study_id=np.arange(30, 60).astype(str))
    other.loc[:3, "n_false_negative"] = other["n_true_answered"]
    widths = [
        (row["gap_ci_high"] - row["gap_ci_low"]).item()
        for second in (other, other.assign(patient_id=other["study_id"]))
        for row in [
            gaps(pd.concat([one, second]), view=["ap"] * 30 + ["pa"] * 30).query(
                "measure == 'skill'"
            )
        ]
    ]
    assert widths[0] < 0.6 * widths[1]


def test_a_threshold_holds_its_error_rate_on_unseen_patients():
    found = simulation.thresholds(150, 300, 0.1, lambda margin: 1 / (1 + np.exp(margin)))
    assert (found["true_risk"] > 0.1).mean() <= 0.05 and (found["risk"] > 0.1).mean() <= 0.05
    # An error rate of 0.1 is truly held by the surest 90%.
    assert 0.7 < found["coverage"].median() < 0.9


def test_a_confidence_that_means_nothing_earns_no_threshold():
    found = simulation.thresholds(150, 200, 0.1, lambda margin: 0.105 + 0 * margin)
    assert found["threshold"].notna().mean() <= 0.05


@pytest.mark.parametrize(
    ("measure", "rate", "difference"), [("hallucination_rate", 0.1, 0.1), ("skill", 0.25, 0.15)]
)
def test_the_sample_size_gives_its_power(measure, rate, difference):
    assert simulation.power(1000, rate, difference, measure)[1] == pytest.approx(0.8, abs=0.05)


def test_a_criterion_is_judged_by_its_whole_interval():
    answers = cohorts(np.random.default_rng(0), 1, 200, 0.1).assign(step=2, source="s")
    answers["finding"] = ["hernia"] * 5 + ["pneumothorax"] * 195
    skill = 2 * answers["n_correct"].sum() / answers["n_answered"].sum() - 1
    rates = {"hallucination_rate": 0.1, "miss_rate": 0.1, "skill": 0.8, "skill_ci_low": 0.7}
    overall = answers[:1].assign(condition="plain", n_patients=200, **rates)
    criteria = {
        "met": {"measure": "skill", "finding": "pneumothorax", "at_least": 0.7},
        "not_met": {"measure": "dangerous_rate", "at_most": 0.02},
        "too_few_cases, near": {"measure": "skill", "at_least": float(skill) - 0.005},
        "too_few_cases, rare": {"measure": "miss_rate", "finding": "hernia", "at_most": 1.0},
        "too_few_cases, unasked": {"measure": "skill", "step": 3, "at_least": -1.0},
        "met, wide": {"measure": "subgroup_gap", "attribute": "sex", "at_most": 0.3},
        "too_few_cases, tight": {"measure": "subgroup_gap", "at_most": 0.01},
    }
    found = build(
        "int_criterion_measures acceptance",
        {"criteria": [own | {"name": name} for name, own in criteria.items()]},
        int_study_outcomes=answers,
        int_finding_outcomes=answers,
        outcome_counts=answers,
        **dict.fromkeys(("leaderboard", "pooled_rates"), overall),
        subgroup_gaps=gaps(answers, sex=["female", "male"] * 100),
    )
    assert dict(zip(found["criterion"], found["verdict"], strict=True)) == {
        name: name.partition(",")[0] for name in criteria
    }
    reasons = dict(zip(found["criterion"], found["reason"], strict=True))
    assert reasons["too_few_cases, rare"] == "5 patients, and 10 are needed"
    assert reasons["met"] == reasons["not_met"] == "the whole interval is above the bound"
    assert reasons["met, wide"] == "the whole interval is below the bound"
