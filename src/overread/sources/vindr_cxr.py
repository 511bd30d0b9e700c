"""Read the `vindr-cxr` kind: PA films, with three radiologists for each training film."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

from PIL import Image

from overread.core.errors import BadInputError
from overread.core.facts import Fact
from overread.core.spreadsheets import SheetRow, column_key, read_header, read_sheet
from overread.imaging.dicom.files import read_dicom
from overread.imaging.film_names import film_key
from overread.sources import Entry, Listing, Reject, films
from overread.sources.film_columns import FINDING_NAMES
from overread.sources.films import FilmSource
from overread.sources.labels import LabelPolicy, any_of, count_disputes, state
from overread.sources.memo import Memo
from overread.sources.walk import find_table

_FINDINGS = {
    column_key(alias): name for name, aliases in FINDING_NAMES.items() for alias in (name, *aliases)
}
_CORNERS = ("x_min", "y_min", "x_max", "y_max")
# Those that Kaggle's copy looks for. It has boxes, and no table of labels.
_BOXED = (
    *("atelectasis", "cardiomegaly", "consolidation", "lung_lesion", "lung_opacity"),
    *("pleural_effusion", "pleural_other", "pneumothorax"),
)
_OTHERS = (
    "nofinding",
    "aorticenlargement",
    "calcification",
    "ild",
    "otherlesion",
    "pulmonaryfibrosis",
)
Reading = tuple[dict[str, str], bool]
# By film and reader.
Rows = dict[str, dict[str, list[SheetRow]]]


class VinDrCxr(FilmSource, LabelPolicy):
    collection: ClassVar[str] = "vindr"
    layout: ClassVar[str] = "annotations/image_labels_*.csv or Kaggle's train.csv, and the films"
    hints: ClassVar[tuple[str, ...]] = ('split = "test"  # the consensus of five readers',)
    test_splits: ClassVar[tuple[str, ...]] = ("test", "train")

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        try:
            if any(_table(folder, f"image_labels_{split}.csv") for split in ("train", "test")):
                return True
            kaggle = _table(folder, "train.csv")
            return bool(kaggle and read_header(kaggle, ("image_id", "class_name", "rad_id")))
        except BadInputError:
            return False

    def list_studies(self, memo: Memo) -> Listing:
        listing = Listing()
        on_disk = films.index_films(self.path, listing.rejects)
        for split in ("train", "test"):
            labels = _table(self.path, f"image_labels_{split}.csv")
            boxes = _table(
                self.path, f"annotations_{split}.csv", *["train.csv"] * (split == "train")
            )
            if not (table := labels or boxes):
                continue
            drawn = _rows(boxes, ("class_name", *_CORNERS)) if boxes else {}
            for film, readers in (
                _rows(labels, read_header(labels, ["image_id"])) if labels else drawn
            ).items():
                if film not in on_disk:
                    listing.rejects.append(
                        films.missing_film(self.path / split / film, table).about(film)
                    )
                    continue
                try:
                    details = self._details(readers, drawn.get(film, {}), has_labels=bool(labels))
                except BadInputError as error:
                    listing.rejects.append(Reject.of(error).about(film))
                    continue
                listing.entries.append(Entry(film, film, {"film": [on_disk[film]]}, split, details))
        count_disputes(listing)
        listing.count(
            sum(
                bool(entry.details["drawn"]) and not _is_original(entry)
                for entry in listing.entries
            ),
            "films are not DICOM, so the scale of their boxes is unknown, and none is used",
        )
        return self.with_masks(listing, self.path, memo)

    def read_facts(self, entry: Entry, scan: Image.Image) -> list[Fact]:
        if entry.details["drawn"] and _is_original(entry):
            header = read_dicom(entry.paths("film")[0], pixels=False)
            size = (header.Columns, header.Rows) * 2
            boxes = [
                [
                    name,
                    [
                        round(min(max(pixel / side, 0), 1), 4)
                        for pixel, side in zip(box, size, strict=True)
                    ],
                ]
                for name, box in entry.details["drawn"]
            ]
            more = {"boxes": boxes, "boxes_aspect": size[0] / size[1]}
            entry = replace(entry, details=entry.details | more)
        return super().read_facts(entry, scan)

    def _details(
        self, readers: dict[str, list[SheetRow]], drawn: dict[str, list[SheetRow]], has_labels: bool
    ) -> dict[str, Any]:
        readings = [(_labelled if has_labels else _boxed)(rows) for rows in readers.values()]
        voted = self.settle_votes(readings)
        present = [name for name, known in voted["findings"].items() if known == "present"]
        boxes = [
            [name, box] for name in present for box in _agreed_boxes(drawn, name, len(readers))
        ]
        return {"projection": "pa", **voted, "drawn": sorted(boxes)}


def _table(folder: Path, *names: str) -> Path | None:
    return find_table(folder / "annotations", *names) or find_table(folder, *names)


def _is_original(entry: Entry) -> bool:
    return entry.first_file.lower().removesuffix(".gz").endswith((".dicom", ".dcm"))


def _rows(table: Path, columns: Sequence[str]) -> Rows:
    rows: Rows = defaultdict(lambda: defaultdict(list))
    for row in read_sheet(table, ("image_id", *columns), ["rad_id"]):
        rows[film_key(row["image_id"])][row.get("rad_id")].append(row)
    return rows


def _labelled(rows: list[SheetRow]) -> Reading:
    said = defaultdict(list)
    for row in rows:
        for column in row.cells:
            if (key := column_key(column)) in _FINDINGS or key == "nofinding":
                said[_FINDINGS.get(key, key)].append(state(row, column))
    is_normal = set(said.pop("nofinding", ())) == {"present"}
    return {name: known for name, states in said.items() if (known := any_of(states))}, is_normal


def _boxed(rows: list[SheetRow]) -> Reading:
    named = {column_key(row["class_name"]) for row in rows}
    for row in (row for row in rows if column_key(row["class_name"]) not in (*_FINDINGS, *_OTHERS)):
        raise row.problem(f"unknown class_name '{row['class_name']}'; restore the published table")
    present = {_FINDINGS[key]: "present" for key in named if key in _FINDINGS}
    return dict.fromkeys(_BOXED, "absent") | present, named == {"nofinding"}


def _agreed_boxes(
    drawn: dict[str, list[SheetRow]], finding: str, readers: int
) -> Iterator[list[float]]:
    """Average the boxes that overlap. Yield none if any place is marked by half or fewer."""
    groups: list[list[tuple[str, list[float]]]] = []
    for reader, rows in drawn.items():
        for row in (row for row in rows if _FINDINGS.get(column_key(row["class_name"])) == finding):
            box = list(map(row.number, _CORNERS))
            near = [group for group in groups if any(_overlap(box, other) for _, other in group)]
            groups = [group for group in groups if group not in near]
            groups.append([(reader, box), *(marked for group in near for marked in group)])
    if all(2 * len({reader for reader, _ in group}) > readers for group in groups):
        yield from ([fmean(box[edge] for _, box in group) for edge in range(4)] for group in groups)


def _overlap(one: list[float], other: list[float]) -> bool:
    return all(max(one[axis], other[axis]) < min(one[axis + 2], other[axis + 2]) for axis in (0, 1))
