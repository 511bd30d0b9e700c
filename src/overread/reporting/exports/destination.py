"""What every export shares: a new folder, and leaving restricted studies behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from overread.core.errors import UsageError
from overread.marts.published import PublishedRun

RESTRICTED_CURE = "add --include-restricted if those who get it may see them"


@contextmanager
def new_folder(path: Path, marker: str | None = None) -> Iterator[Path]:
    """Give a folder to fill, which appears at `path` whole or not at all.

    With a `marker`, it lists its files under that name, and takes the place of an earlier one to
    which nothing has been added.
    """
    listing = path / marker if marker else None
    earlier = {marker, *listing.read_text().splitlines()} if listing and listing.exists() else set()
    if path.exists() and (not path.is_dir() or any(name not in earlier for name in _names(path))):
        raise UsageError(f"{path} already holds something, and is left as it is; name a new folder")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".overread-", dir=path.parent) as draft:
        (folder := Path(draft) / "out").mkdir()
        yield folder
        if marker:
            (folder / marker).write_text("\n".join(sorted(_names(folder))))
        path.mkdir(exist_ok=True)
        for entry in [entry for entry in path.iterdir() if entry.name in earlier]:
            shutil.move(entry, Path(draft) / f"earlier-{entry.name}")
        for entry in folder.iterdir():
            shutil.move(entry, path)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Give a path to write to. The file appears at `path` whole, and replaces no other."""
    if path.exists():
        raise UsageError(f"{path} exists, and is left as it is; delete it, or name a new file")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".overread-", dir=path.parent) as draft:
        yield Path(draft) / path.name
        shutil.move(Path(draft) / path.name, path)


def _names(folder: Path) -> Iterator[str]:
    return (entry.relative_to(folder).as_posix() for entry in folder.rglob("*"))


def shareable_studies(run: PublishedRun, restricted: bool) -> tuple[list[str], str]:
    """Return the studies that may be exported, and a note on those that may not."""
    rows = run.rows("select study_id, source from studies")
    withheld = [row["source"] for row in run.sources if row["restricted"] and not restricted]
    kept = [row["study_id"] for row in rows if row["source"] not in withheld]
    if len(kept) == len(rows):
        return kept, ""
    names = ", ".join(withheld)
    if not kept:
        raise UsageError(f"every source is restricted ({names}); {RESTRICTED_CURE}")
    count = len(rows) - len(kept)
    return kept, f"Left out {count:,} restricted studies ({names}); {RESTRICTED_CURE}."
