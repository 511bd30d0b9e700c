import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import psutil
import pytest

from overread.launcher.home import Home
from tests.support import ORACLE, command, overread, source_text, sql

RUNS = "/api/v2/dags/overread_nightly/dagRuns"


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(1)
    return value


@contextmanager
def serving(config):
    """A client that is logged in to a live `overread up`, which must stop cleanly afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        command("up", "-c", config, "--port", port), stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            assert up.stdout.readline() == f"Airflow is at http://127.0.0.1:{port}\n"
            api = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
            assert api.get(RUNS).status_code == 401
            login = {
                "username": "admin",
                "password": json.loads(Home(config).passwords.read_text())["admin"],
            }
            api.headers["Authorization"] = (
                f"Bearer {api.post('/auth/token', json=login).json()['access_token']}"
            )
            children = psutil.Process(up.pid).children(recursive=True)
            sockets = [each for child in children for each in child.net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
            yield api
        finally:
            up.terminate()
    assert up.returncode == 0
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, timeout=10)[1])


def runs(api):
    return {(run["triggered_by"], run["state"]) for run in api.get(RUNS).json()["dag_runs"]}


def test_up_serves_on_loopback_shows_an_earlier_run_and_schedules_the_next(published, tmp_path):
    config = shutil.copytree(published[0].parent, tmp_path / "project") / "overread.toml"
    with serving(config) as api:
        wait_for(lambda: runs(api) == {("test", "success"), ("timetable", "running")}, 60)


def test_a_port_that_is_taken_is_wrong_usage(published):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = overread("up", "-c", published[0], "--port", taken.getsockname()[1])
    assert refused.returncode == 2 and "--port" in refused.stderr


@pytest.mark.slow
def test_the_scheduler_publishes_its_own_run_and_one_that_is_handed_to_it(phantoms, tmp_path):
    config = tmp_path / "overread.toml"
    config.write_text(source_text("nih-cxr14", phantoms / "films") + ORACLE)
    with serving(config) as api:
        wait_for(lambda: runs(api))
        done = overread("run", "-c", config)
        assert done.returncode == 0, done.stderr
        assert "0 scored" in done.stdout and "ingest" in done.stderr
        assert runs(api) == {("cli", "success"), ("timetable", "success")}
    assert len(sql(config, "from runs")) == 2
