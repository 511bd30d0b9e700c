"""overread stage: what a pod runs."""

import logging
import signal

from overread.errors import UsageError, suggest
from overread.stages import STAGES, TRAIN
from overread.stages.attempt import attempt
from overread.stages.run import check_run_id


def stage(name: str, part: str, store: str, run: str) -> None:
    if name not in (known := ("plan", *STAGES, TRAIN)):
        raise UsageError(f"unknown stage '{name}'; {suggest(name, known)}")
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("overread").setLevel(logging.INFO)
    # An eviction starts with SIGTERM. Unwinding saves the answers so far.
    signal.signal(signal.SIGTERM, _stop)
    attempt(store, check_run_id(run), name, part)


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt
