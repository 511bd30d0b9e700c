"""The scheduler, the DAG processor and the UI, on loopback.

`airflow standalone` is not used, since it opens log servers on every interface.
"""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TextIO

from overread.core.errors import OverreadError, UsageError
from overread.core.text import printable
from overread.launcher.display import diverted
from overread.launcher.home import IMPORT_TIMEOUT_S, LOGINS, LOOPBACK, AirflowHome
from overread.launcher.once import SERVER, require_pipeline
from overread.pipeline.config import Config
from overread.pipeline.finish import record_abandoned
from overread.pipeline.plan.pinning import check
from overread.store import open_store

_START_TIMEOUT_S = IMPORT_TIMEOUT_S + 120
_REPORT_EVERY_S = 15
_STOP_TIMEOUT_S = 20

Processes = dict[str, subprocess.Popen[bytes]]


def serve(config: Config, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted, calling `announce` once the UI answers."""
    cluster = config.settings.kubernetes
    require_pipeline(cluster)
    fault = _fault(config)
    home = AirflowHome(config.path)
    home.prepare(port)
    url = f"http://{LOOPBACK}:{port}"
    with home.lock(SERVER) as lock:
        if lock is None:
            raise OverreadError(
                f"{config.path} is in use by 'overread {home.holder()}'; stop that first"
            )
        _check_port(port)
        _write_passwords(home)
        processes: Processes = {}
        for stop in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        try:
            with diverted(home.logs / "up.log") as terminal:
                print(f"Starting Airflow; its logs are in {home.logs}", file=terminal, flush=True)
                wait = partial(_wait, home, processes, terminal)
                from overread.launcher import dag_runs

                if abandoned := dag_runs.prepare_database(home.folder, cluster):
                    with suppress(OverreadError, OSError):
                        record_abandoned(open_store(config.settings.store), abandoned)
                started = datetime.now(UTC)
                for command in ("api-server", "dag-processor"):
                    processes[command] = _start(home, lock, command)
                # If it started sooner, the scheduler would use the last schedule that it knew, and
                # its first task would find no server to report to.
                wait("the API server", lambda: _is_healthy(url, "metadatabase"))
                wait("the DAGs to be imported", lambda: dag_runs.is_parsed_since(started))
                if cluster and cluster.deferrable:
                    processes["triggerer"] = _start(home, lock, "triggerer", "--skip-serve-logs")
                processes["scheduler"] = _start(home, lock, "scheduler", "--skip-serve-logs")
                wait("the scheduler", lambda: _is_healthy(url, "scheduler"))
            groups = " ".join(str(process.pid) for process in processes.values())
            print(f" at {url}, processes {groups}", file=lock, end="", flush=True)
            announce(
                f"Airflow is at {url}\n"
                f"The viewer is at {url}/plugin/overread\n"
                "Log in as admin, or as guest, who sees no restricted case and changes nothing.\n"
                f"The passwords are in {home.passwords}\n"
                f"The schedule is '{config.settings.schedule}' (UTC). Ctrl-C stops it.{fault}"
            )
            while True:
                _watch(home, processes)
        except KeyboardInterrupt:
            pass
        finally:
            _stop(processes)


def _fault(config: Config) -> str:
    """Say what would fail a run. It does not stop the UI, whose logs are wanted just then."""
    try:
        check(config)
    except (OverreadError, OSError) as error:
        return f"\nRuns will fail until this is mended: {printable(str(error))}"
    return ""


def _write_passwords(home: AirflowHome) -> None:
    """Give each login a password if it lacks one, since Airflow would print any that it makes."""
    home.passwords.touch(mode=0o600)
    try:
        known = dict(json.loads(home.passwords.read_bytes() or "{}"))
    except (ValueError, TypeError):
        raise UsageError(f"{home.passwords}: is damaged; delete it to get new passwords") from None
    fresh = {name: secrets.token_urlsafe(12) for name in LOGINS}
    home.passwords.write_text(json.dumps(fresh | known))


def _check_port(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError):
        raise UsageError(f"port {port} is not free; choose another with --port") from None


def _start(home: AirflowHome, lock: TextIO, *command: str) -> subprocess.Popen[bytes]:
    with (home.logs / f"{command[0]}.log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "airflow", *command],
            cwd=home.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            # Should this process be killed, a scheduler that lives on still holds the lock.
            pass_fds=[lock.fileno()],
        )


def _is_healthy(url: str, part: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{url}/api/v2/monitor/health", timeout=5) as response:
            health = json.load(response)
    except (OSError, ValueError):
        return False
    return bool(health[part]["status"] == "healthy")


def _wait(
    home: AirflowHome,
    processes: Processes,
    terminal: TextIO,
    what: str,
    is_ready: Callable[[], bool],
) -> None:
    start = told = time.monotonic()
    while not is_ready():
        _watch(home, processes)
        if (now := time.monotonic()) - start > _START_TIMEOUT_S:
            raise OverreadError(
                f"Airflow did not come up, having waited for {what}; see the logs in {home.logs}"
            )
        if now - told >= _REPORT_EVERY_S:
            print(f"Waiting for {what}: {now - start:.0f} s", file=terminal, flush=True)
            told = now


def _watch(home: AirflowHome, processes: Processes) -> None:
    time.sleep(1)
    for name, process in processes.items():
        if process.poll() is not None:
            raise OverreadError(f"Airflow's {name} stopped; see {home.logs / name}.log")


def _stop(processes: Processes) -> None:
    for stop in (signal.SIGTERM, signal.SIGKILL):
        for process in processes.values():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, stop)
        for process in processes.values():
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(_STOP_TIMEOUT_S)
