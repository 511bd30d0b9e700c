"""One run of all three benchmarks under several decodings, against what was scripted."""

import shutil
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from scipy import stats

from overread.pipeline.run import Run
from overread.store import open_store
from tests.expectations.test_gate import failures, first
from tests.quiz import MARKER, PICTURES, write_quiz
from tests.support import ORACLE, cli, refusal, rows, run_until, source_text

STEERED_VQA = "model = 'steered' and benchmark = 'vqa'"


@pytest.fixture(scope="module")
def store(quizzed):
    return open_store(str(quizzed[0].parent / "store"))


def figures(store, table, columns, where):
    return [
        tuple(row.values()) for row in rows(store, f"select {columns} from {table} where {where}")
    ]


def test_greedy_scores_what_was_scripted(store):
    # It says yes to 12 that are and 12 that are not, and picks the wrong side on 6 of 24.
    greedy = f"{STEERED_VQA} and decoding = 'greedy'"
    columns = "closed_accuracy, yes_rate, open_recall, synonym_recall"
    assert figures(store, "vqa_scores", columns, greedy) == [(30 / 48, 1, 1 / 4, 1 / 2)]
    columns = "part, n_false_answered, n_hallucinations, n_true_answered, n_misses"
    assert figures(store, "hallucination_rates", columns, f"{greedy} order by part") == [
        ("either_or", 24, 6, 0, 0),
        ("yes_no", 12, 12, 12, 0),
    ]
    assert figures(store, "pooled_rates", "hallucination_rate", greedy) == [(0.5,)]
    columns, erring = "category, severity, n_errors", f"{greedy} and n_errors > 0 order by 1"
    assert figures(store, "hallucination_severity", columns, erring) == [
        ("false_affirmation", 3, 12),
        ("wrong_choice", 2, 6),
    ]
    columns = "closed_accuracy, open_recall, synonym_recall"
    assert figures(store, "vqa_scores", columns, "model = 'oracle'") == [(1, 1, 1)] * 2


def test_a_shift_towards_no_cures_nothing_and_a_skipped_item_is_counted(store):
    columns = (
        "n_skipped, n_lost, n_fixed, n_broken, accuracy_change, hallucination_change, miss_change,"
        " yes_rate_change, recall_change"
    )
    arcd, vcd = figures(store, "mitigation", columns, f"{STEERED_VQA} order by decoding")
    assert vcd == pytest.approx((0, 1, 6, 6, 0, -6 / 35, 6 / 12, -12 / 24, 0))
    # Of 16 pictures with a box, it mends the 8 small ones: 4 wrong yeses, and 2 wrong sides.
    assert arcd == pytest.approx((24, 0, 6, 0, 6 / 32, -6 / 24, 0, -4 / 16, 4 / 16))
    columns = "area_low, n_paired, accuracy_change"
    assert figures(store, "mitigation_by_area", columns, f"{STEERED_VQA} order by 1") == [
        (0.05, 24, 6 / 16),
        (0.2, 24, 0),
    ]
    where = f"{STEERED_VQA} and decoding = 'arcd' group by 1 order by 1"
    assert figures(store, "mitigation_cases", "change, count(region_id)", where) == [
        ("better", 8),
        ("fixed", 6),
    ]
    columns = "decoding, mean_seconds, time_multiple, passes_multiple"
    assert figures(store, "decoding_costs", columns, f"{STEERED_VQA} order by 1") == [
        ("arcd", 1.5, 3, 2.5),
        ("greedy", 0.5, 1, 1),
        ("vcd", 1, 2, 2),
    ]


def test_the_change_on_statements_and_its_interval_follow_the_formula(store):
    said = defaultdict(dict)
    for row in rows(
        store,
        "from responses join statements using (item_id)"
        " where model = 'steered' and needs = 'image'",
    ):
        key = row["patient_id"], row["item_id"], row["is_true"]
        said[key][row["decoding"]] = row["status"] == "ok" and row["p_true"] > 0.5
    (found,) = rows(
        store, "from mitigation where (model, decoding, benchmark) = ('steered', 'vcd', 'steps')"
    )
    for name, sign in (
        ("accuracy", lambda is_true: 1 if is_true else -1),
        ("hallucination", lambda is_true: 0 if is_true else 1),
        ("miss", lambda is_true: -1 if is_true else 0),
        ("yes_rate", lambda is_true: 1),
    ):
        totals = defaultdict(lambda: np.zeros(2))
        for (patient, _, is_true), yes in said.items():
            totals[patient] += sign(is_true) * (yes["vcd"] - yes["greedy"]), abs(sign(is_true))
        k, n = np.array(list(totals.values())).T
        spread = np.sqrt((len(n) - 1) * np.var((k.sum() - k) / (n.sum() - n)))
        half = stats.t.ppf(0.975, n.sum() ** 2 / (n**2).sum() - 1) * spread
        expected = k.sum() / n.sum() + np.array([0, -half, half])
        ends = ("", "_ci_low", "_ci_high")
        assert [found[f"{name}_change{end}"] for end in ends] == pytest.approx(expected, abs=2e-4)


def test_a_mitigation_of_reports_covers_every_film_and_agrees_with_the_rates(store):
    noisy = "model = 'noisy' and benchmark = 'reports'"
    rates = {row["decoding"]: row for row in rows(store, f"from pooled_rates where {noisy}")}
    (found,) = rows(store, f"from mitigation where {noisy} and decoding = 'cast'")
    assert found["n_paired"] == rates["greedy"]["n_items"] > rates["beam4"]["n_items"]
    assert found["n_fixed"] and found["n_broken"]
    for name in ("hallucination", "miss"):
        change = rates["cast"][f"{name}_rate"] - rates["greedy"][f"{name}_rate"]
        assert found[f"{name}_change"] == pytest.approx(change)
    where = f"{noisy} and part = 'open' and subject = 'answers' order by 1, 2"
    assert figures(store, "diversity", "decoding, films, n_texts", where) == [
        ("beam4", "subsample", 4),
        *(
            (name, *films)
            for name in ("cast", "greedy")
            for films in (("all", 8), ("subsample", 4))
        ),
    ]
    # Each film has the weight of the whole sample, and not only of the subsample.
    weighted = rows(
        store,
        "select sum(weight * (outcome = 'hallucination')::int) / sum(weight) as rate from"
        f" report_answers join reference_reports using (study_id) where {noisy}"
        " and decoding = 'cast' and part = 'open'",
    )
    where = f"{noisy} and decoding = 'cast' and part = 'open' and stratum = 'all'"
    assert figures(store, "report_rates", "weighted_rate", where) == [
        (pytest.approx(weighted[0]["rate"]),)
    ]


def test_the_summary_names_each_decoding_and_no_restricted_text_is_printed(quizzed):
    config, done = quizzed
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    for start in (
        "steered quiz 48 of 48 0.62 [",
        "steered (vcd) vqa 71 +0.0 [",
        "steered (vcd) all all",
        "oracle (control) (dola) all all",
        "Note: oracle: no decoding is compared",
    ):
        assert sum(line.startswith(start) for line in lines) == 1, start
    assert any(line.endswith("6 0 24 3.0x 2.5x") for line in lines)
    written = [*config.parent.rglob("*.log"), *config.parent.rglob("*.html")]
    assert written
    assert MARKER not in "".join([done.stdout, done.stderr, *(p.read_text() for p in written)])


def test_view_draws_the_region_of_one_answer(quizzed, store, tmp_path):
    where = f"{STEERED_VQA} and change = 'fixed' and decoding = 'arcd' limit 1"
    ((item,),) = figures(store, "mitigation_cases", "item_id", where)
    view = ("view", item, "-c", quizzed[0], "--png", tmp_path / "a.png")
    assert "0.0625" in cli(*view, "--model", "steered", "--decoding", "arcd")
    pixels = np.asarray(Image.open(tmp_path / "a.png")).astype(int)
    down, across = np.nonzero(pixels[..., 0] != pixels[..., 1])
    edges = [across.min(), down.min(), across.max() + 1, down.max() + 1]
    assert np.divide(edges, len(pixels)).tolist() == [0.25, 0.25, 0.5, 0.5]
    assert "add --model" in refusal(*view, "--decoding", "arcd")
    assert "did you mean 'arcd'" in refusal(*view, "--model", "steered", "--decoding", "arc")


def test_an_export_has_restricted_questions_only_if_asked(quizzed, tmp_path):
    cli("export", tmp_path / "open", "-c", quizzed[0])
    cli("export", tmp_path / "all", "-c", quizzed[0], "--include-restricted")
    assert not (tmp_path / "open/questions").exists()
    assert pq.read_table(tmp_path / "all/questions").num_rows == 3 * PICTURES
    assert " 0 added, 0 removed" in cli("versions", "latest", "-c", quizzed[0])


def test_a_favourite_option_makes_no_skill(store):
    # It is right on three sides in four, but the side is always the left.
    greedy = f"{STEERED_VQA} and decoding = 'greedy'"
    assert figures(store, "pooled_rates", "skill", greedy) == [(0,)]
    assert figures(store, "hallucination_rates", "skill", f"{greedy} and part = 'yes_no'") == [(0,)]


def test_each_planted_fault_fails_its_expectation(quizzed, store, tmp_path, monkeypatch):
    run = Run.open(str(quizzed[0].parent / "store"), store.latest_run_id())
    tables = {name: store.read(name, keys) for name, keys in run.benchmark_shards().items()}
    faults = {
        "keep_their_facts": first("text", "Left", lambda row: row["part"] == "either_or"),
        "only_the_instruction": first("prompt", f"{MARKER}: say yes."),
        "follow_the_reference": first("is_true", False, lambda row: row["is_true"]),
        "right_from_wrong": first("rival", "a chest x-ray", lambda row: row["part"] == "open"),
        "view_exists": first("view_id", "gone"),
    }
    for plant in faults.values():
        tables["questions"] = plant(tables["questions"])
    failed = failures(tables, tmp_path, ["questions"])
    assert [sum(name in each for each in failed) for name in faults] == [1] * len(failed), failed
    assert not any(MARKER in path.read_text() for path in tmp_path.rglob("*.html"))


@pytest.mark.slow
def test_open_questions_alone_make_a_version_that_can_be_frozen_and_scored(tmp_path):
    source = source_text("slake", write_quiz(tmp_path / "quiz"))
    text = f"benchmarks = ['vqa']\n[vqa]\nparts = 'open'\n{source}{ORACLE}"
    store = run_until("publish", tmp_path, text, gate=True).store
    assert not {"mitigation", "regions"} & store.published().tables.keys()
    ((version,),) = figures(store, "vqa_scores", "benchmark_version", "open_recall = 1")
    assert f"{version}, 24 items" in cli("freeze", "one", "-c", tmp_path / "overread.toml")
    shutil.rmtree(tmp_path / "quiz")
    run_until("publish", tmp_path, f"{ORACLE}decodings = ['greedy', 'cast']", frozen="one")
    columns = "benchmark_version, n_open, recall_change"
    assert figures(store, "mitigation", columns, "true") == [(version, 24, 0)]
