"""A live `overread up`."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

import httpx
import psutil

from overread.launcher.home import AirflowHome
from tests.support import command

RUNS = "/api/v2/dags/overread_nightly/dagRuns"


def password(config, login):
    return json.loads(AirflowHome(config).passwords.read_text())[login]


def logged_in(api, config, login):
    reply = api.post("/auth/token", json={"username": login, "password": password(config, login)})
    return {"Authorization": f"Bearer {reply.json()['access_token']}"}


@contextmanager
def serving(config, **environment):
    """A client that is logged in to a live `overread up`, which must stop cleanly afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        command("up", "-c", config, "--port", port),
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    ) as up:
        try:
            assert up.stdout.readline() == f"Airflow is at http://127.0.0.1:{port}\n"
            api = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
            assert api.get(RUNS).status_code == 401
            api.headers.update(logged_in(api, config, "admin"))
            children = psutil.Process(up.pid).children(recursive=True)
            sockets = [each for child in children for each in child.net_connections()]
            assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
            api.announcement = up.stdout
            yield api
        finally:
            up.terminate()
    assert up.returncode == 0
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, timeout=10)[1])


def runs(api):
    return {(run["triggered_by"], run["state"]) for run in api.get(RUNS).json()["dag_runs"]}
