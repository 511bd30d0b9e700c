import logging
import shutil

import pytest

from overread.core.errors import OverreadError
from overread.pipeline.attempt import attempt
from overread.pipeline.failures import record_failure, unpublished_night
from overread.pipeline.finish import MARKED, record_abandoned, record_ending
from tests.models.faulty import completion, faulty_server
from tests.support import ORACLE, run_until, source_text

DAG_RUN = "overread_nightly/manual__2027-01-02T03:00:00+00:00"
PAGE = "/dags/overread_nightly/runs/manual__2027-01-02T03%3A00%3A00%2B00%3A00"


@pytest.fixture
def log_of(caplog):
    def log_of(run, stage):
        caplog.clear()
        with caplog.at_level(logging.INFO, "overread"):
            attempt(run.config.settings.store, run.run_id, stage, run.parts(stage)[0])
        return " ".join(" ".join(caplog.messages).split())

    return log_of


@pytest.mark.parametrize("restricted", ["true", "false"])
def test_ingest_says_what_it_rejected_and_names_no_restricted_file(
    phantoms, tmp_path, log_of, restricted
):
    films = shutil.copytree(phantoms / "films", tmp_path / "films")
    (films / "images/00000003_000.png").write_bytes(b"no picture")
    text = source_text("nih-cxr14", films, f"restricted = {restricted}") + ORACLE
    log = log_of(run_until("ingest", tmp_path, text), "ingest")
    assert "1 of 12 studies were rejected" in log
    assert "read: 1, reused: 11, studies kept: 11, rejected: 1." in log
    assert ("00000003" in log) == (restricted == "false")


def test_score_logs_what_it_asked_and_what_that_cost(phantoms, tmp_path, log_of):
    with faulty_server() as server:
        server.usual = completion("No", tokens=(100, 1))
        text = "[steps]\nmax_wordings = 1\n" + source_text("nih-cxr14", phantoms / "films")
        text += f"limit = 4\n[models.api]\nkind = 'openai'\nurl = '{server.url}'\nmodel = 'm'\n"
        text += "scoring = 'text'\nrecheck = 0\ninput_price = 2000\noutput_price = 0\n"
        run = run_until("dispatch", tmp_path, text)
        first, second = log_of(run, "score"), log_of(run, "score")
    responses = run.read("score", "responses")
    tokens = 100 * len(server.bodies)
    assert f"asked: {len(responses)}, reused: 0, tokens in: {tokens:,}," in first
    assert f"The cost is {tokens / 500:.4f}," in first
    assert f"asked: 0, reused: {len(responses)}." in second and "The cost is 0.0000," in second


@pytest.fixture
def night(phantom_sources, tmp_path):
    text = phantom_sources.replace("kind =", "limit = 1\nkind =") + ORACLE
    return run_until("ingest", tmp_path, text, asked_by=DAG_RUN)


def test_a_night_ends_however_it_stopped_and_leads_to_the_task_that_failed(night):
    store, run_id = night.store, night.run_id
    record_failure(store, run_id, "score", "oracle/000", OverreadError("the others go on"))
    record_abandoned(store, ["overread_nightly/another"])
    assert unpublished_night(store).error is None
    record_abandoned(store, [DAG_RUN])
    assert "Airflow stopped" in unpublished_night(store).error
    record_ending(store, run_id, MARKED)
    assert (unpublished_night(store).error, unpublished_night(store).page) == (MARKED, PAGE)

    # It is cleared, and fails at the second of its sources, which are in alphabetical order.
    record_failure(store, run_id, "render", "petct/000-of-001", OverreadError("it is gone"))
    record_ending(store, run_id)
    assert unpublished_night(store).error == "it is gone"
    assert unpublished_night(store).page == f"{PAGE}/tasks/render/mapped/1"
