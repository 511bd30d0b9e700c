"""The folder beside a config that holds its Airflow database, logs and lock."""

import fcntl
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from overread.config.settings import CONFIG_VARIABLE
from overread.core.errors import UsageError
from overread.core.hashing import digest
from overread.core.progress import EVENTS_VARIABLE
from overread.reporting.viewer.rights import RESTRICTED_VARIABLE
from overread.store.cache import cache_home

_DAGS = Path(__file__).parent.parent / "dags"
LOOPBACK = "127.0.0.1"
IMPORT_TIMEOUT_S = 600
# Each login has a role. Only the first may see restricted cases in the viewer.
LOGINS = {"admin": "admin", "guest": "viewer"}


@dataclass(frozen=True)
class AirflowHome:
    config_path: Path

    @property
    def folder(self) -> Path:
        return self.config_path.parent / ".overread" / self.config_path.stem

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def passwords(self) -> Path:
        return self.folder / "passwords.json"

    def prepare(self, port: int = 8080) -> None:
        """Make the folder, and point Airflow at it. Call this before importing Airflow."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs.mkdir(exist_ok=True)
            secret = self._secret()
            plain = self._plain_path()
        except OSError as error:
            raise UsageError(
                f"{self.folder}: cannot be written ({error.strerror}); keep the config in a folder"
                " that you may write to"
            ) from None
        # The shell may be set up for a team's Airflow, whose database we must never migrate.
        for name in [
            name for name in os.environ if name.startswith(("AIRFLOW__", "AIRFLOW_CONFIG"))
        ]:
            del os.environ[name]
        url, home = f"http://{LOOPBACK}:{port}", plain / "airflow"
        settings = {
            "CORE__DAGS_FOLDER": str(_DAGS),
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            # One task at a time: SQLite has one writer, and a stage uses every core by itself.
            "CORE__PARALLELISM": "1",
            # The defaults are 30 and 50 s, after which a busy machine would start over, for ever.
            "CORE__DAGBAG_IMPORT_TIMEOUT": str(IMPORT_TIMEOUT_S),
            "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": str(IMPORT_TIMEOUT_S + 60),
            # A writer waits 5 s for another by default, which a busy machine outlasts.
            "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db?timeout=60",
            "CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(plain / self.passwords.name),
            "CORE__SIMPLE_AUTH_MANAGER_USERS": ",".join(map(":".join, LOGINS.items())),
            # For a running task's log, the UI would also call a log server at this machine's name,
            # and wait for it. There is none, and with an empty name it reads only the file.
            "CORE__HOSTNAME_CALLABLE": "builtins.str",
            "API__HOST": LOOPBACK,
            "API__PORT": str(port),
            "API__BASE_URL": url,
            "API__SECRET_KEY": secret,
            "API_AUTH__JWT_SECRET": secret,
            "LOGGING__COLORED_CONSOLE_LOG": "False",
        }
        os.environ.update(
            {f"AIRFLOW__{name}": value for name, value in settings.items()},
            AIRFLOW_HOME=str(home),
            DO_NOT_TRACK="1",
            HF_HUB_DISABLE_TELEMETRY="1",
            **{CONFIG_VARIABLE: str(self.config_path), EVENTS_VARIABLE: str(self.logs)},
        )
        os.environ.setdefault(RESTRICTED_VARIABLE, "admin")

    @contextmanager
    def lock(self, holder: str) -> Iterator[TextIO | None]:
        """Take the project's lock, or yield None if it is held. It ends with its last process."""
        with (self.folder / "lock").open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield None
            else:
                file.truncate(0)
                print(holder, file=file, end="", flush=True)
                yield file

    def holder(self) -> str:
        """Read the name that the lock's last holder wrote in it."""
        return (self.folder / "lock").read_text()

    def _plain_path(self) -> Path:
        """Give the folder, or a link to it if Airflow would read its name as a template or URL."""
        if not re.search(r"[%$?#{}]", str(self.folder)):
            return self.folder
        link = cache_home() / digest(str(self.folder))
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(self.folder)
        return link

    def _secret(self) -> str:
        path = self.folder / "secret"
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_hex(64))
        return path.read_text()
