"""NIH ChestX-ray14 (Wang et al., CVPR 2017): one table of films, and one of boxes."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from overread.errors import BadInputError, suggest
from overread.sources import Entry, Listing, Reject
from overread.sources.films import FilmSource, index_films, missing_film, projection, unlisted_film
from overread.sources.sheets import SheetRow, column_key, read_sheet, read_text
from overread.sources.walk import find_table

_FINDINGS = {
    "atelectasis": "atelectasis",
    "cardiomegaly": "cardiomegaly",
    "consolidation": "consolidation",
    "edema": "edema",
    "effusion": "pleural_effusion",
    "emphysema": "emphysema",
    "fibrosis": "fibrosis",
    "hernia": "hernia",
    "infiltrate": "lung_opacity",
    "infiltration": "lung_opacity",
    "mass": "lung_lesion",
    "nodule": "lung_lesion",
    "pleuralthickening": "pleural_other",
    "pneumonia": "pneumonia",
    "pneumothorax": "pneumothorax",
}
_SPLIT_LISTS = {"train": "train_val_list.txt", "test": "test_list.txt"}
# Boxes refer to the 1024-pixel release, whatever the size of the copy or of the original.
_BOX_FRAME = 1024
_BOX_COLUMNS = ("Bbox [x", "y", "w", "h]")


class NihCxr14(FilmSource):
    layout: ClassVar[str] = "Data_Entry_2017*.csv and the PNG films"

    restricted: bool = False

    def list_studies(self) -> Listing:
        listing = Listing()
        table = find_table(
            self.path,
            "data_entry_2017_v2020.csv",
            "data_entry*.csv",
            required="Data_Entry_2017_v2020.csv",
        )
        assert table is not None
        films = index_films(self.path, listing.rejects)
        boxes = self._read_boxes(listing.rejects)
        splits = self._read_splits()
        entries: dict[str, Entry | None] = {}
        for row in read_sheet(
            table, ("Image Index", "Finding Labels", "Patient ID", "View Position")
        ):
            name = _stem(row["Image Index"])
            try:
                entry = _entry(row, films.get(name), boxes[name])
                if entries.setdefault(name, entry) != entry:
                    raise row.problem(
                        f"{row['Image Index']} has another row that differs; keep one"
                    )
            except BadInputError as error:
                entries[name] = None
                listing.rejects.append(Reject.of(error))
                continue
            if name not in films:
                listing.rejects.append(
                    missing_film(self.path / "images" / row["Image Index"], table)
                )
        listing.entries = [
            replace(entry, split=splits.get(name))
            for name, entry in entries.items()
            if entry and name in films
        ]
        listing.rejects += [
            unlisted_film(films[name], table) for name in films if name not in entries
        ]
        return listing

    def _read_boxes(self, rejects: list[Reject]) -> dict[str, list[Any]]:
        boxes: dict[str, list[Any]] = defaultdict(list)
        table = find_table(self.path, "bbox_list*.csv")
        for row in (
            read_sheet(table, ("Image Index", "Finding Label", *_BOX_COLUMNS)) if table else ()
        ):
            try:
                x, y, width, height = (row.number(column) / _BOX_FRAME for column in _BOX_COLUMNS)
                corners = [x, y, x + width, y + height]
                if min(width, height) <= 0 or min(corners) < -0.01 or max(corners) > 1.01:
                    raise row.problem(f"the box is not on the {_BOX_FRAME}-pixel film; correct it")
                box = [_finding(row, row["Finding Label"]), [round(at, 4) for at in corners]]
            except BadInputError as error:
                rejects.append(Reject.of(error))
                continue
            if box not in (known := boxes[_stem(row["Image Index"])]):
                known.append(box)
        return boxes

    def _read_splits(self) -> dict[str, str]:
        return {
            _stem(name): split
            for split, list_name in _SPLIT_LISTS.items()
            if (path := find_table(self.path, list_name))
            for name in read_text(path).split()
        }


def _entry(row: SheetRow, film: Path | None, boxes: list[Any]) -> Entry:
    labels = re.split(r"[|,;]", row["Finding Labels"])
    normal = [column_key(label) for label in labels] == ["nofinding"]
    present = set() if normal else {_finding(row, label) for label in labels}
    # The set labels each of its findings on every film, so one that is not named is absent...
    states = {name: "present" if name in present else "absent" for name in _FINDINGS.values()}
    # ...unless a radiologist drew a box round it.
    states.update({finding: "present" for finding, _ in boxes})
    return Entry(
        study=_stem(row["Image Index"]),
        patient=str(row.whole_number("Patient ID")),
        files={"film": str(film)},
        details={
            "projection": projection(row["View Position"]),
            "normal": normal and not boxes,
            "findings": states,
            "boxes": sorted(boxes),
            "boxes_aspect": 1.0,
        },
    )


def _finding(row: SheetRow, label: str) -> str:
    key = column_key(label)
    if key not in _FINDINGS:
        raise row.problem(f"unknown finding '{label.strip()}'; {suggest(key, _FINDINGS)}")
    return _FINDINGS[key]


def _stem(file_name: str) -> str:
    return Path(file_name).stem.lower()
