"""Seeded cohorts, put through the very SQL of the decision marts. Each cohort is one `model`."""

import duckdb
import numpy as np
import pandas as pd

from overread.config.settings import Settings
from overread.pipeline.dbt.definitions import definitions
from tests.support import model_sql

SAME = {
    "is_control": False,
    "decoding": "greedy",
    "benchmark": "b",
    "benchmark_version": "v",
    "part": "p",
}


def build(names, settings=None, **tables):
    """The last of these models, given the tables that they read."""
    with duckdb.connect() as database:
        for table, rows in definitions([], (), Settings.model_validate(settings or {})).items():
            database.from_arrow(table.of(rows)).create(table.name)
        for name, frame in tables.items():
            database.register("given", frame).execute(f"create table {name} as from given")
        for name in names.split():
            database.execute(f"create table {name} as {model_sql(name)}")
        return database.table(name).df()


def cohorts(random, count, patients, rate):
    """Patients have log-normal sizes, and their answers correlate by 0.2."""
    size = count * patients
    pairs = np.ceil(random.lognormal(1.3, 0.7, size)).astype(int)
    rate = np.broadcast_to(rate, (count, patients)).ravel()
    own = random.beta(4 * rate, 4 * (1 - rate))
    accepted, missed = random.binomial(pairs, own), random.binomial(pairs, own)
    ids = np.tile(np.arange(patients), count).astype(str)
    return pd.DataFrame(
        {
            **SAME,
            "model": np.repeat(np.arange(count), patients).astype(str),
            **dict.fromkeys(("study_id", "patient_id"), ids),
            **dict.fromkeys(("n_false_answered", "n_true_answered", "n_at_danger"), pairs),
            **dict.fromkeys(("n_items", "n_answered"), 2 * pairs),
            **dict.fromkeys(("n_unanswered", "n_excluded", "n_reviewed", "n_untested"), 0),
            **dict.fromkeys(("n_false_unanswered", "n_true_unanswered", "n_danger_unanswered"), 0),
            **dict.fromkeys(("n_positive", "n_positive_answered"), pairs),
            **dict.fromkeys(("n_negative", "n_negative_answered"), pairs),
            **dict.fromkeys(("n_hallucinations", "n_dangerous", "n_false_positive"), accepted),
            **dict.fromkeys(("n_misses", "n_false_negative"), missed),
            "topic": "",
            "n_correct": 2 * pairs - accepted - missed,
            "is_present": True,
        }
    )


def gaps(answers, **attributes):
    subgroups = pd.concat(
        pd.DataFrame(
            {"study_id": np.arange(len(own)).astype(str), "attribute": name, "subgroup": own}
        )
        for name, own in attributes.items()
    )
    return build(
        "int_subgroup_outcomes subgroup_gaps",
        int_balanced_outcomes=answers,
        study_subgroups=subgroups,
    )


def false_alarms(count, sizes, rate, seed=0):
    """The share of cohorts with no true gap in which one is found. `sizes` are each attribute's."""
    random = np.random.default_rng(seed)
    groups = {
        f"a{number}": random.permutation(np.repeat(np.arange(len(own)), own)).astype(str)
        for number, own in enumerate(sizes)
    }
    found = gaps(cohorts(random, count, sum(sizes[0]), rate), **groups)
    assert found["model"].nunique() == count
    return found.groupby("model")["is_significant"].any().mean()


def false_alarms_by_case_mix(count, patients, constant_share=0.2, seed=0):
    """The share of cohorts with a gap, where two sites differ only in how much disease they have.

    Each film gets a statement that it has one finding, and one that it lacks it. A cohort's reader
    has its own sensitivity and specificity for each finding, or else always denies everything.
    """
    random, shape = np.random.default_rng(seed), (count, patients)
    site = np.broadcast_to(np.arange(patients) % 2, shape)
    finding = (random.random(shape) < np.where(site, 0.8, 0.2)).astype(int)
    is_present = random.random(shape) < np.where(site, 0.85, 0.15)
    is_constant = random.random((count, 1)) < constant_share
    rates = np.take_along_axis(random.uniform(0.3, 0.98, (count, 4)), 2 * finding + is_present, 1)
    says_present = ~is_constant & ((random.random(shape) < rates) == is_present)
    index = np.indices(shape).reshape(2, -1).astype(str)
    films = pd.DataFrame(  # noqa: F841
        {**SAME, "model": index[0], "study_id": index[1], "patient_id": index[1]}
        | {"finding": finding.ravel(), "is_present": is_present.ravel()}
        | {"says_present": says_present.ravel()}
    )
    outcomes = duckdb.sql(
        """select *, affirms || '/' || finding as question, affirms = is_present as can_miss,
            not can_miss as can_hallucinate, affirms = says_present as accepts,
            if(accepts = can_miss, 'correct', if(accepts, 'hallucination', 'miss')) as outcome,
            outcome = 'miss' as is_miss, true as is_answered, false as is_untested,
            false as is_reviewed,
            [{topic: '', is_present: can_miss, says_present: accepts}] as verdicts
        from films, (values (true), (false)) as twins (affirms)"""
    ).to_arrow_table()
    sites = {"study_id": index[1, :patients], "attribute": "site", "subgroup": site[0].astype(str)}
    found = build(
        "int_balanced_outcomes int_subgroup_outcomes subgroup_gaps",
        int_plain_outcomes=outcomes,
        study_subgroups=pd.DataFrame(sites),
    )
    assert found["model"].nunique() > 0.95 * count
    return found.groupby("model")["is_significant"].any().sum() / count


def thresholds(count, patients, error_rate, risk_at, seed=0):
    """Each cohort's row of `selective_prediction`, with the true risk at its threshold.

    Log-odds are uniform from 0 to 5, and `risk_at` gives the chance of an error at each.
    """
    random, each = np.random.default_rng(seed), 8
    margin = random.integers(0, 5000, (count, patients, each))
    # Some patients are harder than others, and the mean of this is 1.
    hardness = random.uniform(0, 2, (count, patients, 1))
    index = np.indices(margin.shape).reshape(3, -1)
    answers = pd.DataFrame(
        {
            **SAME,
            "model": index[0].astype(str),
            "step": pd.array([None] * margin.size, "Int64"),
            "patient_id": index[1].astype(str),
            "margin": margin.ravel(),
            "n_items": 1,
            "n_wrong": (random.random(margin.shape) < hardness * risk_at(margin / 1000))
            .ravel()
            .astype(int),
        }
    )
    settings = {"decision": {"error_rates": error_rate}}
    found = build("risk_coverage selective_prediction", settings, int_confidence=answers)
    found["true_risk"] = [
        risk_at(np.linspace(np.log(at / (1 - at)), 5, 500)).mean() if at == at else 0
        for at in found["threshold"]
    ]
    return found


def power(count, rate, difference, measure, seed=0):
    """The patients that a pilot says are needed, and how often so many show the difference."""
    from scipy import stats

    random = np.random.default_rng(seed)
    pilot = cohorts(random, 1, 2000, rate)
    sizes = build(
        "sample_sizes", {"decision": {"differences": difference}}, int_study_outcomes=pilot
    )
    needed = int(sizes.set_index("measure")["n_patients_needed"][measure])
    estimates, variances = [], []
    for own in (rate, rate + difference / (2 if measure == "skill" else 1)):
        drawn = cohorts(random, count, needed, own)
        errors = drawn["n_hallucinations"] + drawn["n_misses"] * (measure == "skill")
        k, n = (each.to_numpy().reshape(count, -1) for each in (errors, drawn["n_false_answered"]))
        estimates.append(estimate := k.sum(1) / n.sum(1))
        variances.append(needed * np.var(k - estimate[:, None] * n, axis=1, ddof=1) / n.sum(1) ** 2)
    t = (estimates[1] - estimates[0]) / np.sqrt(sum(variances))
    return needed, (t > stats.t.ppf(0.975, 2 * needed - 2)).mean()
