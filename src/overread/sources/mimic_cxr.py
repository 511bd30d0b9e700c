"""MIMIC-CXR-JPG: metadata, split and CheXpert tables beside a tree of films."""

from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

from overread.errors import BadInputError
from overread.sources import Entry, Listing, Reject
from overread.sources.films import FilmSource, index_films, missing_film, projection, unlisted_film
from overread.sources.sheets import SheetRow, read_sheet
from overread.sources.walk import find_table

_FINDING_COLUMNS = (
    "Atelectasis",
    "Cardiomegaly",
    "Consolidation",
    "Edema",
    "Enlarged Cardiomediastinum",
    "Fracture",
    "Lung Lesion",
    "Lung Opacity",
    "Pleural Effusion",
    "Pleural Other",
    "Pneumonia",
    "Pneumothorax",
    "Support Devices",
)
_STATES = {1.0: "present", 0.0: "absent", -1.0: "uncertain"}
_BLANKS = ("", "nan", "na", "n/a", "null")
# A study's labels come from its one report, so it is shown as its best single film.
_PREFERENCE = ("pa", "ap", "lateral", "unknown")


class MimicCxr(FilmSource):
    layout: ClassVar[str] = "mimic-cxr-2.0.0-metadata.csv.gz, its sister tables and files/"

    def list_studies(self) -> Listing:
        listing = Listing()
        metadata = self._table("metadata")
        films = index_films(self.path, listing.rejects)
        labels = self._read_labels(listing.rejects)
        splits = self._read_splits()
        on_disk: dict[int, list[tuple[int, str, int]]] = defaultdict(list)
        listed = set()
        for row in read_sheet(metadata, ("dicom_id", "subject_id", "study_id", "ViewPosition")):
            image = row["dicom_id"].lower()
            listed.add(image)
            try:
                patient, study = row.whole_number("subject_id"), row.whole_number("study_id")
            except BadInputError as error:
                listing.rejects.append(Reject.of(error))
                continue
            if image in films:
                rank = _PREFERENCE.index(projection(row["ViewPosition"]))
                on_disk[study].append((rank, image, patient))
            else:
                path = f"files/p{str(patient)[:2]}/p{patient}/s{study}/{image}.jpg"
                listing.rejects.append(missing_film(self.path / path, metadata))
        for study, candidates in on_disk.items():
            rank, image, patient = min(candidates)
            labelled = labels.get(study, {"normal": None, "findings": {}})
            if labelled is not None:
                details = {"projection": _PREFERENCE[rank], **labelled}
                files = {"film": str(films[image])}
                listing.entries.append(
                    Entry(str(study), str(patient), files, splits.get(image), details)
                )
        listing.rejects += [
            unlisted_film(films[name], metadata) for name in films if name not in listed
        ]
        if unlabelled := sum(study not in labels for study in on_disk):
            listing.notices.append(
                f"{unlabelled} studies have no labels, and give no finding statement"
            )
        return listing

    def _table(self, name: str) -> Path:
        table = find_table(self.path, f"*{name}.csv", required=f"mimic-cxr-2.0.0-{name}.csv.gz")
        assert table is not None
        return table

    def _read_splits(self) -> dict[str, str]:
        # Most models trained on the other splits, so scoring those must be asked for.
        if self.split == "all" and not find_table(self.path, "*split.csv"):
            return {}
        rows = read_sheet(self._table("split"), ("dicom_id", "split"))
        return {row["dicom_id"].lower(): row["split"].lower() for row in rows}

    def _read_labels(self, rejects: list[Reject]) -> dict[int, dict[str, Any] | None]:
        """Each study's labels, or None where its row is rejected."""
        labels: dict[int, dict[str, Any] | None] = {}
        for row in read_sheet(
            self._table("chexpert"), ("study_id", "No Finding", *_FINDING_COLUMNS)
        ):
            study = None
            try:
                study = row.whole_number("study_id")
                read = _labels(row)
                if labels.setdefault(study, read) != read:
                    raise row.problem(f"study {study} has another row that differs; keep one")
            except BadInputError as error:
                rejects.append(Reject.of(error))
                if study is not None:
                    labels[study] = None
        return labels


def _labels(row: SheetRow) -> dict[str, Any]:
    """Blank means not mentioned. It counts as absent only in a study that is labelled normal."""
    states = {
        column.lower().replace(" ", "_"): state
        for column in _FINDING_COLUMNS
        if (state := _state(row, column))
    }
    diseases = {state for name, state in states.items() if name != "support_devices"}
    if _state(row, "No Finding") == "present" and diseases <= {"absent"}:
        absent = {column.lower().replace(" ", "_"): "absent" for column in _FINDING_COLUMNS[:-1]}
        return {"normal": True, "findings": absent | states}
    return {"normal": False if "present" in diseases else None, "findings": states}


def _state(row: SheetRow, column: str) -> str | None:
    if row[column].lower() in _BLANKS:
        return None
    if (value := row.number(column)) not in _STATES:
        raise row.problem(f"{column} is '{row[column]}'; write 1, 0, -1 or nothing")
    return _STATES[value]
