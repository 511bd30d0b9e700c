"""Let stages tell `overread run` what they are doing, from whichever process runs them."""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

EVENTS_VARIABLE = "OVERREAD_EVENTS"
_REPORT_EVERY_S = 0.2
_recorded: ContextVar[list[str]] = ContextVar("notices")

log = logging.getLogger("overread")


def events_file(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.jsonl"


def emit(run_id: str, **event: Any) -> None:
    """Append an event, if a launcher is following this run."""
    folder = os.environ.get(EVENTS_VARIABLE)
    if folder and (path := events_file(Path(folder), run_id)).exists():
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")


def notice(run_id: str, message: str) -> None:
    """Tell the user of something that does not stop the run."""
    log.warning(message)
    emit(run_id, notice=message)
    _recorded.get([]).append(message)


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    notices: list[str] = []
    token = _recorded.set(notices)
    try:
        yield notices
    finally:
        _recorded.reset(token)
        _recorded.get([]).extend(notices)


class ProgressBar:
    """A count towards a total. Shards of one stage share a label and differ in `part`."""

    def __init__(self, run_id: str, label: str, total: int, part: str = "") -> None:
        self._run_id = run_id
        self._event = {"label": label, "part": part, "total": total}
        self._total = total
        self._done = 0
        self._reported_at = -_REPORT_EVERY_S
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self._done += count
        now = time.monotonic()
        if self._done >= self._total or now - self._reported_at >= _REPORT_EVERY_S:
            self._reported_at = now
            emit(self._run_id, done=self._done, **self._event)
