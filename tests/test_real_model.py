"""The real model through the real DAG. Minutes each, so .ci/full runs them."""

import signal
import sqlite3
import subprocess
import time

import pytest
from scipy import stats

from overread.launcher.home import AirflowHome
from tests.support import CONTROLS, SMOL_MODEL, command, overread, source_text, sql

pytestmark = pytest.mark.slow


def test_real_scans_fill_both_marts_and_a_second_night_loads_no_weights(shared, tmp_path):
    config = tmp_path / "overread.toml"
    config.write_text(
        f"[sources.sts]\nkind = 'petct-nifti'\npath = '{shared}/petct/sts/nifti'\n"
        f"[sources.nih]\nkind = 'nih-cxr14'\npath = '{shared}/cxr/nih'\nlimit = 30\n"
        f"{SMOL_MODEL}{CONTROLS}"
    )
    first = overread("run", "-c", config, "-v")
    assert first.returncode == 0 and "Loading the weights" in first.stderr
    for mart, rate in (
        ("hallucination_rates", "hallucination_rate"),
        ("hallucination_severity", "rate"),
    ):
        steps = sql(
            config, f"select distinct step from {mart} where model = 'smol' and {rate} >= 0"
        )
        assert {row["step"] for row in steps} == {1, 2, 3, 4}
    pooled = {row["model"]: row for row in sql(config, "from pooled_rates")}
    assert (pooled["oracle"]["hallucination_rate"], pooled["oracle"]["miss_rate"]) == (0, 0)
    assert pooled["yes"]["hallucination_rate"] == 1
    low, high = stats.binom.interval(0.999, pooled["noisy"]["n_false_answered"], 0.2)
    assert low <= pooled["noisy"]["n_hallucinations"] <= high
    assert pooled["smol"]["n_unanswered"] == 0

    rates = sql(config, "from hallucination_rates")
    second = overread("run", "-c", config, "-v")
    assert "Answers: 0 scored" in second.stdout and "Loading the weights" not in second.stderr
    assert sql(config, "from hallucination_rates") == rates


def test_a_run_that_is_stopped_or_killed_while_scoring_is_resumed(phantoms, tmp_path):
    config = tmp_path / "overread.toml"
    config.write_text(source_text("petct-nifti", phantoms / "petct") + SMOL_MODEL)

    def saved():
        return len(list(tmp_path.glob("store/answers/*/*.parquet")))

    for stop, code in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        before = saved()
        with subprocess.Popen(
            command("run", "-c", config),
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts a background job with SIGINT ignored, and its children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as run:
            while saved() == before:
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.2)
            run.send_signal(stop)
            assert "Traceback" not in run.stderr.read()
        assert run.returncode == code
        assert not (tmp_path / "store/latest").exists()

    assert overread("run", "-c", config).returncode == 0
    (run,) = sql(config, "from runs")
    assert run["items_reused"] > 0
    assert run["items_scored"] + run["items_reused"] == len(sql(config, "from statements"))
    with sqlite3.connect(AirflowHome(config).folder / "airflow/airflow.db") as database:
        states = [state for (state,) in database.execute("select state from dag_run order by id")]
    assert states == ["failed", "failed", "success"]
