"""Keeping the libraries' output off the terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def diverted(log: Path | None) -> Iterator[TextIO]:
    """Send all that this process prints to a log, or to standard error; yield the real stderr.

    It moves the descriptors, since Airflow and compiled libraries hold on to their own streams.
    """
    streams = sys.stdout, sys.stderr
    for stream in streams:
        stream.flush()
    saved = os.dup(1), os.dup(2)
    target = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) if log else os.dup(2)
    try:
        for descriptor in (1, 2):
            os.dup2(target, descriptor)
        with os.fdopen(
            os.dup(saved[1]), "w", encoding=sys.stderr.encoding, errors="replace"
        ) as terminal:
            yield terminal
    finally:
        sys.stdout, sys.stderr = streams
        for descriptor, stream, original in zip((1, 2), streams, saved, strict=True):
            stream.flush()
            os.dup2(original, descriptor)
            os.close(original)
        os.close(target)
