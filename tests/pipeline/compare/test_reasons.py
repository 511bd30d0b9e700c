import pytest

from overread.core.schemas import make_table
from overread.pipeline.compare.reasons import FOR_PAGES, reason

TRADED = {
    "basis": "moved",
    "moves": [
        {"measure": "hallucination", "before": 0.3, "now": 0.1, "is_harm": False},
        {"measure": "miss", "before": 0.05, "now": 0.4, "is_harm": True},
    ],
    **{"model_changed": True, "baseline_model_hash": "aaa", "model_hash": "bbb"},
    **{"baseline_version": "v1", "benchmark_version": "v2"},
    **{"n_shared": 1200, "n_added": 30, "n_removed": 4},
    **{"baseline_hallucination_rate": 0.3, "hallucination_rate": 0.125},
    "hallucination_change": -0.2,
}


def stored(row):
    return make_table("regressions", [row]).to_pylist()[0]


def test_a_log_gets_hashes_and_fractions_and_a_page_gets_percentages():
    assert reason(stored(TRADED)) == (
        "the hallucination rate fell from 0.300 to 0.100, but the miss rate rose from 0.050 to"
        " 0.400; the model changed (aaa to bbb); the benchmark changed (v1 to v2: 1,200 items kept,"
        " 30 added, 4 removed); the published hallucination rate went from 0.300 to 0.125, of which"
        " -0.200 is on the shared items and +0.025 comes from the others"
    )
    assert reason(stored(TRADED), FOR_PAGES) == (
        "the hallucination rate fell from 30.0% to 10.0%, but the miss rate rose from 5.0% to"
        " 40.0%; the model changed; the benchmark changed (1,200 items kept, 30 added, 4 removed);"
        " the published hallucination rate went from 30.0% to 12.5%, of which -20.0 points is on"
        " the shared items and +2.5 points comes from the others"
    )


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"reason": "no earlier run has scored it"}, "no earlier run has scored it"),
        (
            TRADED | {"is_standing": True, "moves": TRADED["moves"][1:]},
            "a narrowed run cannot clear it, and in the last whole run the miss rate rose from"
            " 5.0% to 40.0%",
        ),
        (
            {"basis": "no_harm_found", "detectable_change": 0.042, "model_changed": False},
            "no harm was found, but a change under 4.2 points could be missed; the model is the"
            " same; the benchmark is the same",
        ),
    ],
)
def test_a_page_words_each_kind_of_row(row, words):
    assert reason(stored(row), FOR_PAGES) == words
