"""Finding the files under a source's folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from overread.errors import BadInputError
from overread.sources import Reject, visible


def walk(root: Path, rejects: list[Reject]) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its files, in order. Links are followed, and no folder is seen twice."""

    def refused(error: OSError) -> None:
        reason = f"the folder cannot be listed ({error.strerror}); check its permissions"
        rejects.append(Reject(str(error.filename), reason))

    seen = set()
    for name, folders, files in os.walk(root, onerror=refused, followlinks=True):
        folder = Path(name)
        real = folder.resolve()
        folders[:] = [] if real in seen else sorted(f for f in folders if visible(folder / f))
        if real not in seen:
            seen.add(real)
            yield folder, [folder / file for file in sorted(files) if visible(folder / file)]


def find_table(root: Path, *patterns: str, required: str = "") -> Path | None:
    """A table at the top of a source, by the first pattern that fits, whatever the letter case.

    With `required`, which says what is expected, there must be one.
    """
    files = sorted(path for path in root.iterdir() if visible(path) and path.is_file())
    for pattern in patterns:
        for ending in ("", ".gz"):
            found = [path for path in files if Path(path.name.lower()).match(pattern + ending)]
            if len(found) > 1:
                raise BadInputError(
                    root, f"holds both {found[0].name} and {found[1].name}; move one away"
                )
            if found:
                return found[0]
    if required:
        raise BadInputError(root, f"has no {required}; point 'path' at the folder that holds it")
    return None
