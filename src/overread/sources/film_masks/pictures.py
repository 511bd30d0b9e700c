"""Read masks that are PNG files listed in a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from overread.core.errors import BadInputError
from overread.core.spreadsheets import read_sheet
from overread.imaging.film_names import path_parts
from overread.imaging.flat_masks import Mask, open_mask, read_binary_mask
from overread.sources import Entry, Listing, Reject
from overread.sources.film_masks.names import Located, mask_name, rows_of_studies

_COLUMNS = ("image", "mask")
# In place of a structure's name, for a file that holds several.
_LABEL_MAP = ""


def default_table(root: Path) -> Path | None:
    with suppress(BadInputError, OSError):
        if (path := root / "masks.csv").is_file() and next(
            read_sheet(path, (*_COLUMNS, "structure")), None
        ):
            return path
    return None


def locate(table: Path, root: Path, labels: Mapping[int, str], listing: Listing) -> Located:
    rows: dict[tuple[str, ...], set[tuple[str, str]]] = defaultdict(set)
    unknown, missing = set(), []
    listed = [
        (row, file)
        for row in read_sheet(table, _COLUMNS, ["structure"])
        if (file := row["mask"].replace("\\", "/"))
    ]
    # One folder holds for all rows, or a missing mask would be replaced by the other folder's.
    folder = table.parent if any((table.parent / file).is_file() for _, file in listed) else root
    for row, file in listed:
        if not (row.get("structure") or labels):
            raise row.problem(
                "names no structure; add that column or, for a label map, set mask_labels ="
                ' { 1 = "right_lung", 2 = "left_lung" } as it is drawn'
            )
        name = mask_name(row["structure"]) if row.get("structure") else _LABEL_MAP
        if name is None:
            unknown.add(row["structure"])
        elif (path := folder / file).is_file():
            rows[path_parts(row["image"])].add((name, str(path)))
        else:
            reason = f"is listed in {table.name} but not on disk; download it"
            missing.append(Reject(str(path), reason, "missing"))
    if unknown:
        listing.notices.append(
            f"masks of unknown structures are not used: {', '.join(sorted(unknown)[:5])}"
        )
    by_study = rows_of_studies(listing, {key: sorted(masks) for key, masks in rows.items()}, root)
    listing.rejects += missing
    return {
        study: ({"masks": [path for _, path in masks]}, {"masks": [name for name, _ in masks]})
        for study, masks in by_study.items()
    }


def read(entry: Entry, labels: Mapping[int, str]) -> Iterator[tuple[Path, str, Mask]]:
    for name, path in zip(entry.details.get("masks", ()), entry.paths("masks"), strict=True):
        if name != _LABEL_MAP:
            yield path, name, read_binary_mask(path)
            continue
        picture = open_mask(path)
        numbers = np.asarray(picture if len(picture.getbands()) == 1 else picture.convert("L"))
        if numbers.any() and not np.isin(numbers, list(labels)).any():
            raise BadInputError(
                path, f"has none of the numbers in mask_labels, and has {numbers.max()}; add it"
            )
        for number, structure in labels.items():
            yield path, mask_name(structure) or structure, numbers == number
