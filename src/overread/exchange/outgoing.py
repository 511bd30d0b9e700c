"""What every export shares: a new folder, and leaving restricted studies behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from overread.errors import UsageError
from overread.store import Shards, Store


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears at `path` whole or not at all."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UsageError(f"{path} already holds something, and is left as it is; name a new folder")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".overread-", dir=path.parent) as draft:
        (folder := Path(draft) / "out").mkdir()
        yield folder
        path.mkdir(exist_ok=True)
        for each in folder.iterdir():
            shutil.move(each, path)


def shareable_studies(store: Store, tables: Shards, restricted: bool) -> tuple[list[str], str]:
    """The studies that may leave, and a note on those that may not."""
    rows = store.read(
        "studies", tables["studies"], ["study_id", "source", "restricted"]
    ).to_pylist()
    kept = [row["study_id"] for row in rows if restricted or not row["restricted"]]
    if len(kept) == len(rows):
        return kept, ""
    names = ", ".join(sorted({row["source"] for row in rows if row["restricted"]}))
    cure = "add --include-restricted if those who get it may see them"
    if not kept:
        raise UsageError(f"every source is restricted ({names}); {cure}")
    return kept, f"Left out {len(rows) - len(kept):,} restricted studies ({names}); {cure}."
