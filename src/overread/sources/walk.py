"""Find the files under a source's folder."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from overread.core.errors import BadInputError
from overread.sources import Reject, visible


def walk(
    root: Path, rejects: list[Reject], is_done: Callable[[Path], bool] = lambda _: False
) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder with its files, in order, following links but visiting no folder twice.

    What lies under a folder is passed over if `is_done` says so once that folder has been seen.
    """

    seen = set()
    for name, folders, files in os.walk(
        root, onerror=lambda error: rejects.append(Reject.unopened(error)), followlinks=True
    ):
        folder = Path(name)
        real = folder.resolve()
        folders[:] = [] if real in seen else sorted(child for child in folders if visible(child))
        if real not in seen:
            seen.add(real)
            yield folder, [folder / file for file in sorted(files) if visible(file)]
            if is_done(folder):
                folders.clear()


def find_table(root: Path, *patterns: str) -> Path | None:
    """Find a table in a folder by the first pattern that fits, gzipped or not, in any case."""
    names = sorted(filter(visible, os.listdir(root))) if root.is_dir() else []  # noqa: PTH208
    for pattern in patterns:
        for ending in ("", ".gz"):
            matches = [name for name in names if fnmatchcase(name.lower(), pattern + ending)]
            if len(matches) > 1:
                raise BadInputError(
                    root, f"holds both {matches[0]} and {matches[1]}; move one away"
                )
            if matches:
                return root / matches[0]
    return None


def need_table(root: Path, usual_name: str, *patterns: str) -> Path:
    if table := find_table(root, *patterns):
        return table
    raise BadInputError(root, f"has no {usual_name}; give the folder that holds it")
