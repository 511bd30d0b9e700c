"""What was read from a file last time, for as long as the file is untouched."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def stamp(path: str | Path) -> str:
    """Changes when a file does. A copy can keep its size and mtime, but never its ctime."""
    status = os.stat(path)  # noqa: PTH116  (called once a file, and a Path costs more than the call)
    return f"{path}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"


@dataclass
class Memo:
    """JSON by stamp. `current` ends up holding the files that still exist."""

    earlier: dict[str, str] = field(default_factory=dict)
    current: dict[str, str] = field(default_factory=dict)

    def get(self, path: Path, read: Callable[[Path], Any]) -> Any:
        key = stamp(path)
        # The files of one series say the same, so they share one string.
        self.current[key] = sys.intern(self.earlier.get(key) or json.dumps(read(path)))
        return json.loads(self.current[key])
