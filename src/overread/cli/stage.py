"""overread stage: what a pod runs."""

import logging
import signal

from overread.core.errors import OverreadError, UsageError, suggest
from overread.core.progress import say
from overread.pipeline.attempt import attempt
from overread.pipeline.run import check_run_id
from overread.pipeline.stages import STAGES, TRAIN


def stage(name: str, part: str, store: str, run: str) -> None:
    if name not in (known := ("plan", *STAGES, TRAIN)):
        raise UsageError(f"unknown stage '{name}'; {suggest(name, known)}")
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("overread").setLevel(logging.INFO)
    # An eviction starts with SIGTERM. Unwinding saves the answers so far.
    signal.signal(signal.SIGTERM, _stop)
    try:
        attempt(store, check_run_id(run), name, part)
    except OverreadError as error:
        say(f"Failed: {error}", logging.ERROR)
        raise


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt
