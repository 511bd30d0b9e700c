"""Read NIH ChestX-ray14 (Wang et al., CVPR 2017): one table of films, and one of boxes."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

from overread.core.errors import BadInputError, suggest
from overread.core.spreadsheets import SheetRow, column_key, read_sheet, read_text
from overread.imaging.film_names import film_key
from overread.sources import Entry, Listing, Reject, films
from overread.sources.films import FilmSource
from overread.sources.memo import Memo
from overread.sources.walk import find_table, need_table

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
_COLUMNS = ("Image Index", "Finding Labels", "Patient ID", "View Position")
_SPLIT_LISTS = {"train": "train_val_list.txt", "test": "test_list.txt"}
# Boxes refer to the 1024-pixel release, whatever the size of the copy or of the original.
_BOX_FRAME = 1024
_BOX_COLUMNS = ("Bbox [x", "y", "w", "h]")


class NihCxr14(FilmSource):
    collection: ClassVar[str] = "nih"
    layout: ClassVar[str] = "Data_Entry_2017*.csv and the PNG films"

    restricted: bool = False

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        return any(path.name.lower().startswith("data_entry") for path in files)

    def list_studies(self, memo: Memo) -> Listing:
        listing = Listing()
        table = need_table(
            self.path, "Data_Entry_2017_v2020.csv", "data_entry_2017_v2020.csv", "data_entry*.csv"
        )
        on_disk = films.index_films(self.path, listing.rejects)
        boxes = self._read_boxes(listing.rejects)
        splits = self._read_splits()
        entries: dict[str, Entry | None] = {}
        for row in read_sheet(table, _COLUMNS, ("Patient Age", "Patient Gender", "Patient Sex")):
            name = film_key(row["Image Index"])
            try:
                entry = _entry(row, on_disk.get(name, ""), splits.get(name), boxes.get(name, []))
                if entries.setdefault(name, entry) != entry:
                    raise row.problem(
                        f"{row['Image Index']} has another row that differs; keep one"
                    )
            except BadInputError as error:
                entries[name] = None
                listing.rejects.append(Reject.of(error).about(row.get("Patient ID")))
                continue
            if name not in on_disk:
                listing.rejects.append(
                    films.missing_film(self.path / "images" / row["Image Index"], table).about(
                        entry.patient
                    )
                )
        listing.entries = [entry for name, entry in entries.items() if entry and name in on_disk]
        listing.rejects += [
            films.unlisted_film(on_disk[name], table.name)
            for name in on_disk
            if name not in entries
        ]
        films.count_silent_studies(listing)
        return self.with_masks(listing, self.path, memo)

    def _read_boxes(self, rejects: list[Reject]) -> dict[str, list[Any]]:
        boxes: dict[str, list[Any]] = defaultdict(list)
        table = find_table(self.path, "bbox_list*.csv")
        for row in (
            read_sheet(table, ("Image Index", "Finding Label", *_BOX_COLUMNS)) if table else ()
        ):
            try:
                corners = films.box_corners(row, _BOX_COLUMNS, _BOX_FRAME, _BOX_FRAME)
                box = [_finding(row, row["Finding Label"]), corners]
            except BadInputError as error:
                rejects.append(Reject.of(error))
                continue
            if box not in (known := boxes[film_key(row["Image Index"])]):
                known.append(box)
        return boxes

    def _read_splits(self) -> dict[str, str]:
        return {
            film_key(name): split
            for split, list_name in _SPLIT_LISTS.items()
            if (path := find_table(self.path, list_name))
            for name in read_text(path).split()
        }


def _entry(row: SheetRow, film: str, split: str | None, boxes: list[Any]) -> Entry:
    labels = re.split(r"[|,;]", row["Finding Labels"])
    normal = [column_key(label) for label in labels] == ["nofinding"]
    present = set() if normal else {_finding(row, label) for label in labels}
    # The set labels each of its findings on every film, so one that is not named is absent...
    states = {name: "present" if name in present else "absent" for name in _FINDINGS.values()}
    # ...unless a radiologist drew a box round it.
    states.update({finding: "present" for finding, _ in boxes})
    return Entry(
        study=film_key(row["Image Index"]),
        patient=str(row.whole_number("Patient ID")),
        files={"film": [film]},
        split=split,
        details={
            "projection": films.projection(row["View Position"]),
            "sex": films.sex(row.get("Patient Gender") or row.get("Patient Sex")),
            "age": films.age(row, "Patient Age"),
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
