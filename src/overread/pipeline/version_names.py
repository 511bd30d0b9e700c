"""The frozen versions' names, noted beside the config, since parsing a DAG may touch no store."""

from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from overread.store import Store
from overread.store.versions import frozen_versions


def _note(config: Path) -> Path:
    return config.parent / ".overread" / config.stem / "versions.txt"


def note_versions(config: Path, store: Store) -> None:
    versions = sorted(frozen_versions(store).values(), key=attrgetter("frozen_at"), reverse=True)
    with suppress(OSError):
        _note(config).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _note(config).write_text("\n".join(version.name for version in versions))


def noted_versions(config: Path) -> list[str]:
    """List the noted names, the newest first."""
    with suppress(OSError):
        return _note(config).read_text().split()
    return []
