"""Find the folder for this machine's copies of objects from S3. Deleting them loses nothing."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

_KEPT_UNUSED_S = 7 * 24 * 3600


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "overread"


def cache_folder() -> Path:
    return _tidied(cache_home() / "objects")


@cache
def _tidied(folder: Path) -> Path:
    # For its owner alone, since it holds pictures of patients.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_UNUSED_S:
                path.unlink()
    return folder
