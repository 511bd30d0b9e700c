"""Make temporary folders that do not outlive a killed process, as they can hold patient data."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_PREFIX = "overread-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder. Its lock, which dies with the process, shows that it is in use."""
    _clear_once()
    folder = Path(tempfile.gettempdir(), _PREFIX + secrets.token_hex(8))
    with FileLock(f"{folder}.lock"):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove(folder)


def clear_scratch() -> None:
    """Delete the folders that killed processes have left."""
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "[0-9a-f]" * 16):
        # Another user's folder cannot be locked or deleted.
        with suppress(Timeout, OSError), FileLock(f"{folder}.lock", timeout=0):
            _remove(folder)


_clear_once = cache(clear_scratch)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    Path(f"{folder}.lock").unlink(missing_ok=True)
