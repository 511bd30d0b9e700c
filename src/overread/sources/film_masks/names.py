"""Match the names that collections give to structures, findings and films."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from overread.core.spreadsheets import column_key
from overread.imaging.film_names import path_parts, rows_of_films
from overread.language.mention import FINDINGS, OTHER_NAMES
from overread.sources import Listing

STRUCTURES = ("left_lung", "right_lung", "heart", "airway")
NAMES = (*STRUCTURES, *FINDINGS)
_OTHER_NAMES = {
    "left_lung": ("lung left",),
    "right_lung": ("lung right",),
    "heart": ("cardiomediastinum", "cardiac silhouette"),
    "airway": ("airways", "trachea"),
    **OTHER_NAMES,
    "support_devices": ("endotracheal tube", "nasogastric tube", "central venous line", "tubings"),
}
_BY_KEY = {
    column_key(alias): name for name in NAMES for alias in (name, *_OTHER_NAMES.get(name, ()))
}

# By study: the files and the details that its entry gains.
Located = dict[str, tuple[dict[str, list[str]], dict[str, Any]]]
_Value = TypeVar("_Value")


def mask_name(text: str) -> str | None:
    return _BY_KEY.get(column_key(text))


def rows_of_studies(
    listing: Listing, rows: Mapping[tuple[str, ...], _Value], root: Path
) -> dict[str, _Value]:
    """Match each study to a row by its film's path, unless the row also fits a rejected film."""
    rejected = (path_parts(reject.path) for reject in listing.rejects if reject.kind != "unlisted")
    doubtful = {parts[start:] for parts in rejected for start in range(len(parts))}
    films = {entry.first_file: entry.study for entry in listing.entries}
    keys = rows_of_films(films, {key: key for key in rows}, root)
    return {films[film]: rows[key] for film, key in keys.items() if key not in doubtful}
