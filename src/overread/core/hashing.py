"""Hash content, and make seeded draws that do not depend on order or on other draws."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

_CODE = (".py", ".sql", ".yml", ".yaml", ".csv")


def digest(*parts: object) -> str:
    """Return a 128-bit id for JSON values. Stored ids depend on this exact encoding."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return bytes_digest(text.encode())


def joined_digest(*parts: str) -> str:
    """Return a 128-bit id for strings. It is several times as fast as `digest`."""
    return bytes_digest("\0".join(parts).encode())


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def draw(*parts: object) -> float:
    """Return a uniform number in [0, 1) that is fixed by its arguments."""
    return int(digest(*parts)[:13], 16) / 16**13


def fold_of(patient_id: str) -> int:
    """Assign a patient to one of five folds, for cross-validation."""
    return int(draw("fold", patient_id) * 5)


@cache
def code_digest(place: Path) -> str:
    """Hash the code and the data files of a module or a package."""
    inside = os.walk(place, followlinks=True)
    files = [place, *(Path(folder, name) for folder, _, names in inside for name in names)]
    return digest([file_digest(path) for path in sorted(files) if path.suffix in _CODE])
