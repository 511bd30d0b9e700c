from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.benchmarks.reports.sampling import SamplingUnit, stratified_sample

SHARES = {"common": 0.3, "some": 0.1, "few": 0.04, "rare": 0.01}


def source(size):
    random = np.random.default_rng(0)
    drawn = (
        [name for name, share in SHARES.items() if random.random() < share] for _ in range(size)
    )
    return {f"p{n}": SamplingUnit(str(min(len(each), 2)), each) for n, each in enumerate(drawn)}


def test_strata_are_level_and_a_rare_finding_gets_its_share():
    films = source(2000)
    chosen = stratified_sample(films, 90, 0.1, seed=0)
    assert Counter(films[name].stratum for name in chosen) == {"0": 30, "1": 30, "2": 30}
    assert sum("rare" in films[name].findings for name in chosen) >= 9
    assert sum("rare" in films[name].findings for name in stratified_sample(films, 90, 0, 0)) < 9


@pytest.mark.parametrize("twice", [False, True])
def test_weights_give_back_each_findings_prevalence(twice):
    films, estimates = source(800), []
    for seed in range(150):
        weights = stratified_sample(films, 120 if twice else 60, 0.1, seed)
        if twice:
            kept = {
                n: SamplingUnit(films[n].stratum, films[n].findings, w) for n, w in weights.items()
            }
            weights = stratified_sample(kept, 60, 0.1, (seed, 2))
        estimates.append(
            [sum(w for n, w in weights.items() if f in films[n].findings) for f in SHARES]
        )
    counts = [sum(name in film.findings for film in films.values()) for name in SHARES]
    assert np.mean(estimates, axis=0) == pytest.approx(counts, rel=0.08)


def test_new_films_displace_few():
    before, after = (stratified_sample(source(size), 90, 0.05, 0) for size in (2000, 2040))
    assert len(before.keys() - after.keys()) <= 6


@given(st.integers(1, 60), st.integers(1, 80), st.floats(0, 1), st.integers())
def test_a_sample_is_full_whatever_the_order_and_its_weights_add_up(count, size, share, seed):
    films = source(count)
    weights = stratified_sample(films, size, share, seed)
    assert len(weights) == min(size, count)
    assert weights == stratified_sample(dict(reversed(films.items())), size, share, seed)
    if size >= 3:
        assert sum(weights.values()) == pytest.approx(count)
    if size >= count:
        assert list(weights.values()) == pytest.approx([1] * count)
