import json
import socket
import subprocess
import time
from datetime import UTC, datetime

import httpx
import psutil

from overread.launcher.home import Home
from tests.support import ORACLE, command, overread, source_text, sql


def wait_for(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(1)
    return value


def test_up_schedules_the_dag_on_loopback_and_shows_runs_of_every_kind(phantoms, tmp_path):
    config = tmp_path / "overread.toml"
    project = source_text("nih-cxr14", phantoms / "films") + ORACLE
    config.write_text(project)
    assert overread("run", "-c", config).returncode == 0

    # The minute that has just begun is the one tick of this schedule that falls within the test.
    config.write_text(f'schedule = "{datetime.now(UTC):%-M %-H} * * *"\n{project}')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = overread("up", "-c", config, "--port", port)
    assert refused.returncode == 2 and "--port" in refused.stderr

    with subprocess.Popen(
        command("up", "-c", config, "--port", port), stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            assert up.stdout.readline() == f"Airflow is at http://127.0.0.1:{port}\n"
            api = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
            route = "/api/v2/dags/overread_nightly/dagRuns"
            assert api.get(route).status_code == 401
            login = {
                "username": "admin",
                "password": json.loads(Home(config).passwords.read_text())["admin"],
            }
            api.headers["Authorization"] = (
                f"Bearer {api.post('/auth/token', json=login).json()['access_token']}"
            )

            done = overread("run", "-c", config)
            assert done.returncode == 0, done.stderr
            assert "0 scored" in done.stdout and "ingest" in done.stderr

            def finished():
                runs = api.get(route).json()["dag_runs"]
                return len(runs) == 3 and all(run["end_date"] for run in runs) and runs

            seen = {(run["triggered_by"], run["state"]) for run in wait_for(finished)}
            assert seen == {("test", "success"), ("cli", "success"), ("timetable", "success")}
            children = psutil.Process(up.pid).children(recursive=True)
            sockets = [each for child in children for each in child.net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        finally:
            up.terminate()
    assert up.returncode == 0
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, timeout=10)[1])
    assert len(sql(config, "from runs")) == 3
