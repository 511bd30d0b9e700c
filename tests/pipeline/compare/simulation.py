"""Two models on the same statements, put through the gate many times."""

from collections import Counter

import numpy as np
from scipy.special import ndtri

from overread.config.regression import RegressionSettings
from overread.pipeline.compare.gate import gate_verdict
from overread.pipeline.compare.paired import PairedRates
from overread.pipeline.compare.slices import Slice

SIMULATIONS = 2000


def verdicts(before, after, *, patients=200, by_patient=0.2, by_item=0.3, own=0.0, seed=0):
    """The share of each verdict. `before` and `after` are rates of hallucination and of miss.

    A patient has ten false and ten true statements on average, log-normally. An error's latent
    variance is shared: `by_patient` and `by_item` for both models, and `own` for one model's
    weakness on one patient.
    """
    random, found = np.random.default_rng(seed), Counter()
    for _ in range(SIMULATIONS):
        weights = random.lognormal(0, 0.6, patients)
        sizes = 1 + random.multinomial(9 * patients, weights / weights.sum())
        owner = np.repeat(np.arange(patients), sizes)
        errors = []
        for rates in zip(before, after, strict=True):
            hardness = random.normal(0, by_patient**0.5, patients)[owner]
            hardness += random.normal(0, by_item**0.5, len(owner))
            luck = random.normal(0, (1 - by_patient - by_item - own) ** 0.5, (2, len(owner)))
            luck += random.normal(0, own**0.5, (2, patients))[:, owner]
            wrong = hardness + luck < ndtri(rates)[:, None]
            errors.append(np.array([np.bincount(owner, each) for each in wrong]))
        measures = {
            "hallucination": PairedRates.of(sizes, *errors[0]),
            "miss": PairedRates.of(sizes, *errors[1]),
            "failure": PairedRates.of(2 * sizes, *sum(errors)),
        }
        cell = Slice("steps", "plain", None, None, None, 2 * len(owner), 0, 0, 1, measures, {})
        found[gate_verdict(cell, RegressionSettings()).verdict] += 1
    return Counter({name: count / SIMULATIONS for name, count in found.items()})


def alarms(*rates, **design):
    found = verdicts(*rates, **design)
    return found["worse"] + found["traded"]
