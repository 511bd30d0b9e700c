import pyarrow as pa

from overread.benchmarks.steps import grade


def test_accepting_the_false_is_a_hallucination_and_a_tie_is_no_verdict():
    table = pa.table({"p_true": [0.9, 0.9, 0.1, 0.1, 0.5, 0.5], "is_true": [True, False] * 3})
    assert grade(table).to_pylist() == [
        "correct",
        "hallucination",
        "miss",
        "correct",
        "unanswered",
        "unanswered",
    ]
