"""Find a film's row in a table that names it by the end of its path."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from overread.imaging.film import SUFFIXES

_Value = TypeVar("_Value")


def film_key(name: str) -> str:
    """Return a file's name in lower case, without an image's suffix."""
    name = name.lower()
    while name.endswith(SUFFIXES):
        name = name.removesuffix(".gz").rsplit(".", 1)[0]
    return name


def path_parts(path: str) -> tuple[str, ...]:
    """Split a path into folders and a name, in lower case and without an image's suffix."""
    *folders, name = re.split(r"[/\\]+", path.lower())
    return (*(folder for folder in folders if folder not in ("", ".")), film_key(name))


def rows_of_films(
    films: Iterable[str], rows: Mapping[tuple[str, ...], _Value], root: Path | None = None
) -> dict[str, _Value]:
    """Match each film to the row whose key, from `path_parts`, is the longest end of its path.

    A film has none if its row fits another film as well. Where no row's folders fit any film, the
    films were moved, so every row loses its first folders until one fits. What is left must still
    tell the rows apart, and hold a film's whole path under `root`.
    """
    paths = {film: _unpacked(path_parts(film)) for film in films}
    keys = {key: _unpacked(key) for key in rows}
    matched: dict[str, _Value] = {}
    for dropped in range(max(map(len, keys.values()), default=0)):
        endings = {parts[dropped:] or parts[-1:]: key for key, parts in keys.items()}
        if len(endings) < len(set(keys.values())):
            break
        shared = len(_unpacked(path_parts(f"{root}/"))) - 1 if dropped and root else None
        claimants: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for film, parts in paths.items():
            if ending := next(
                (parts[start:] for start in range(len(parts)) if parts[start:] in endings), None
            ):
                claimants[ending].append(film)
        for ending, (film, *others) in claimants.items():
            if not others and (shared is None or len(ending) >= len(paths[film]) - shared):
                matched[film] = rows[endings[ending]]
        if any(len(keys[endings[ending]]) > 1 for ending in claimants):
            break
    return matched


def is_moved(film: str, key: tuple[str, ...]) -> bool:
    """Tell whether a film lies in other folders than its row names."""
    named = _unpacked(key)
    return _unpacked(path_parts(film))[-len(named) : -1] != named[:-1]


def _unpacked(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Treat a zip as a folder, and drop CheXpert's top folder, which each release renames."""
    folders = (
        folder.removesuffix(".zip") for folder in parts[:-1] if not folder.startswith("chexpert-v")
    )
    return (*folders, parts[-1])
