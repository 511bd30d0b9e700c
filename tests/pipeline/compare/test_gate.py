import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from overread.pipeline.compare.paired import PairedRates, holm
from tests.pipeline.compare.simulation import alarms, verdicts

EQUAL = (0.2, 0.2)


@pytest.mark.parametrize("design", [{}, {"own": 0.3}, {"patients": 12}])
def test_equal_models_raise_few_false_alarms(design):
    assert alarms(EQUAL, EQUAL, **design) <= 0.05


def test_a_rise_of_five_points_on_2000_false_statements_is_caught():
    assert alarms(EQUAL, (0.25, 0.2)) >= 0.9


def test_trading_hallucinations_for_misses_is_not_better():
    assert verdicts(EQUAL, (0.1, 0.3))["traded"] > 0.99
    assert verdicts(EQUAL, (0.1, 0.2))["better"] > 0.9


@given(st.integers(0, 999), st.integers(20, 60))
def test_with_equal_patients_the_test_is_the_paired_t_test(seed, patients):
    a, b = np.random.default_rng(seed).binomial(10, [[0.3], [0.33]], (2, patients))
    paired, expected = PairedRates.of([10] * patients, a, b), stats.ttest_rel(b / 10, a / 10)
    assert paired.interval == pytest.approx(expected.confidence_interval())
    if expected.pvalue > 2 * 0.5**paired.n_differing:
        assert paired.p_two_sided == pytest.approx(expected.pvalue)


def test_three_changed_answers_prove_nothing():
    assert PairedRates.of([1] * 500, [0] * 500, [1] * 3 + [0] * 497).p_above() == 1 / 8


def test_the_detectable_difference_is_found_four_times_in_five():
    random = np.random.default_rng(0)

    def sample(rate):
        return PairedRates.of([10] * 100, *random.binomial(10, [[0.3], [rate]], (2, 100)))

    least = np.mean([sample(0.3).detectable(0.025) for _ in range(100)])
    power = np.mean([sample(0.3 + least).p_above() <= 0.025 for _ in range(1000)])
    assert 0.78 <= power <= 0.88


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
