"""Let a task say what it is doing: in its log, and to an `overread run` that is following it."""

import json
import logging
import os
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

EVENTS_VARIABLE = "OVERREAD_EVENTS"
_REPORT_EVERY_S = 0.2
# The pause between a log's lines of progress is a tenth of the time so far, within these bounds.
_MIN_PAUSE_S, _MAX_PAUSE_S = 10, 300
# Airflow's log panel shows about 100 columns.
_LOG_WIDTH = 90
_recorded: ContextVar[list[str]] = ContextVar("notices")
_is_holding: ContextVar[bool] = ContextVar("is_holding", default=False)
_counts: ContextVar[Counter[str]] = ContextVar("counts")

log = logging.getLogger("overread")


def events_file(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.jsonl"


def emit(run_id: str, **event: Any) -> None:
    """Append an event, if a launcher is following this run."""
    folder = os.environ.get(EVENTS_VARIABLE)
    if folder and (path := events_file(Path(folder), run_id)).exists():
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")


def say(text: str, level: int = logging.INFO) -> None:
    """Log text on lines that fit Airflow's log panel. A path or an address stays whole."""
    for line in textwrap.wrap(
        text, _LOG_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    ):
        log.log(level, "%s", line)


def notice(run_id: str, message: str) -> None:
    """Tell the user of something that does not stop the run."""
    if not _is_holding.get():
        say(message, logging.WARNING)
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


@contextmanager
def held_notices() -> Iterator[list[str]]:
    """Keep notices for a summary at the end. They are logged only if the work fails."""
    token = _is_holding.set(True)
    with recorded_notices() as notices:
        try:
            yield notices
        except Exception:
            for message in notices:
                say(message, logging.WARNING)
            raise
        finally:
            _is_holding.reset(token)


@contextmanager
def logged_task(doing: str) -> Iterator[None]:
    """Log what a task is doing and, when it has ended well, its time and all that it counted."""
    say(f"{doing}.")
    start, counts = time.monotonic(), Counter[str]()
    token = _counts.set(counts)
    try:
        yield
    finally:
        _counts.reset(token)
    # A no-break space keeps each number on the line of its name.
    figures = (f"{name}: {number:,}".replace(" ", "\xa0") for name, number in counts.items())
    lines = textwrap.wrap(
        f"Done in {duration(time.monotonic() - start)}; {', '.join(figures)}.", _LOG_WIDTH
    )
    for line in lines:
        say(line.replace("\xa0", " "))


def count(counts: dict[str, int]) -> None:
    """Add to the counts with which the task's log ends."""
    _counts.get(Counter()).update(counts)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


class ProgressLog:
    """A count towards a total, which is logged now and then with the time left."""

    def __init__(self, name: str, total: int) -> None:
        self._name, self._total, self._done = name, total, 0
        self._started_at = self._logged_at = time.monotonic()
        self._done_when_logged = 0

    def advance(self, count: int = 1, detail: str = "") -> None:
        self._done += count
        now = time.monotonic()
        elapsed, seconds = now - self._started_at, now - self._logged_at
        gained = self._done - self._done_when_logged
        if elapsed < 1:
            # What is done at once came from a cache, and says nothing of the pace.
            self._done_when_logged = self._done
        elif (
            gained
            and self._done < self._total
            and seconds >= min(max(elapsed / 10, _MIN_PAUSE_S), _MAX_PAUSE_S)
        ):
            left = duration((self._total - self._done) * seconds / gained)
            share = f"{self._done:,} of {self._total:,} ({100 * self._done // self._total}%)"
            say(f"{self._name}: {share}, about {left} left{detail and f'; {detail}'}.")
            self._logged_at, self._done_when_logged = now, self._done


class ProgressBar(ProgressLog):
    """A count that `overread run` shows too. A stage's shards share a label, and not a `part`."""

    def __init__(self, run_id: str, label: str, total: int, part: str = "") -> None:
        super().__init__(f"{label} {part}".strip(), total)
        self._run_id = run_id
        self._event = {"label": label, "part": part, "total": total}
        self._reported_at = -_REPORT_EVERY_S
        self.advance(0)

    def advance(self, count: int = 1, detail: str = "") -> None:
        super().advance(count, detail)
        now = time.monotonic()
        if self._done >= self._total or now - self._reported_at >= _REPORT_EVERY_S:
            self._reported_at = now
            emit(self._run_id, done=self._done, **self._event)
