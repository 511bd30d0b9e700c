"""Read the `mimic-cxr` kind: films, view positions, splits and labels."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from overread.config.section import SourcePath
from overread.core.errors import BadInputError
from overread.core.spreadsheets import column_key, read_header, read_sheet
from overread.imaging.dicom.files import read_dicom, reading
from overread.language.mention import FINDINGS
from overread.language.sections import sections
from overread.sources import Entry, Listing, Reject, films
from overread.sources.films import PROJECTIONS, FilmSource
from overread.sources.labels import UNLABELLED, LabelPolicy, state
from overread.sources.memo import Memo
from overread.sources.mimic import companions, reports
from overread.sources.walk import find_table, need_table

_IDS = ("dicom_id", "subject_id", "study_id")


class _Film(NamedTuple):
    image: str
    patient: int
    projection: str
    year: int | None


class MimicCxr(FilmSource, LabelPolicy):
    collection: ClassVar[str] = "mimic"
    layout: ClassVar[str] = "files/ and mimic-cxr-2.0.0-metadata.csv.gz or cxr-record-list.csv.gz"

    hints: ClassVar[tuple[str, ...]] = (
        'split = "test"',
        'mimic_iv = "path/to/mimiciv"  # sex, age and race',
        'ms_cxr = "path/to/ms-cxr"  # boxes',
    )

    labels: Literal["chexpert", "negbio"] | None = None
    """The only label table to read. Default: the radiologist's test set, and then `chexpert`."""
    tables: SourcePath | None = None
    """The folder of the JPG release's metadata, splits and labels. Default: `path`."""
    reports: SourcePath | None = None
    """A tree of reports, or `mimic-cxr-reports.zip`. Default: under `path`."""
    mimic_iv: SourcePath | None = None
    """MIMIC-IV's folder, for sex, age and race."""
    ms_cxr: SourcePath | None = None
    """MS-CXR's CSV file or folder, for boxes."""
    splits: Literal["mimic", "ms-cxr"] = "mimic"
    """Whose splits `split` chooses among."""

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        return any(
            path.match("mimic-cxr-*metadata.csv*") or path.match("cxr-record-list.csv*")
            for path in files
        )

    def list_studies(self, memo: Memo) -> Listing:
        listing = Listing()
        on_disk = films.index_films(self.path, listing.rejects)
        by_study: dict[int, list[_Film]] = defaultdict(list)
        for study, film in self._films(on_disk, memo, listing):
            by_study[study].append(film)
        labels, splits = self._read_labels(listing), self._read_splits()
        boxes = companions.read_ms_cxr(self.ms_cxr, listing.rejects) if self.ms_cxr else {}
        splits = self._with_ms_cxr(splits, boxes, listing)
        people = companions.read_mimic_iv(self.mimic_iv) if self.mimic_iv else {}
        texts = reports.index_reports(self.reports or self.path, is_required=bool(self.reports))
        for study, candidates in by_study.items():
            if (labelled := labels.get(study, UNLABELLED)) is None:
                continue
            film = min(candidates, key=lambda film: _rank(film, film.image in boxes))
            details = {
                "projection": film.projection,
                **companions.with_boxes(labelled, boxes.get(film.image)),
            }
            if person := people.get(film.patient):
                details |= person.at(film.year)
            files = {"film": [on_disk[film.image]]}
            if isinstance(text := texts.get(study), str):
                files["report"] = [text]
            elif text:
                details["zipped_report"] = text
            listing.entries.append(
                Entry(str(study), str(film.patient), files, splits.get(film.image), details)
            )
        films.count_silent_studies(listing)
        if self.split is None and not any(entry.split for entry in listing.entries):
            listing.notices.append(
                "no split table names these films, so all are used, though most models trained on"
                " MIMIC have seen them; set 'tables' to the JPG release's folder"
            )
        if self.mimic_iv:
            ageless = sum(entry.details.get("age") is None for entry in listing.entries)
            listing.count(ageless, "studies have no age, for want of a MIMIC-IV row or a StudyDate")
        return self.with_masks(listing, self.path, memo)

    def read_report(self, entry: Entry) -> dict[str, str]:
        return sections(reports.read_report(entry))

    def _films(
        self, on_disk: dict[str, str], memo: Memo, listing: Listing
    ) -> Iterator[tuple[int, _Film]]:
        """Yield the listed films that are on disk. The DICOM release has positions in headers."""
        table = find_table(self.tables or self.path, "*metadata.csv")
        has_positions = table is not None
        table = table or need_table(
            self.path, "mimic-cxr-2.0.0-metadata.csv.gz", "cxr-record-list.csv"
        )
        if not has_positions:
            memo.prefetch(list(map(Path, on_disk.values())), _position_and_date)
        listed, blank = set(), 0
        for row in read_sheet(
            table, (*_IDS, "ViewPosition") if has_positions else _IDS, ["StudyDate"]
        ):
            image = row["dicom_id"].lower()
            listed.add(image)
            try:
                patient, study = row.whole_number("subject_id"), row.whole_number("study_id")
                if image not in on_disk:
                    path = f"{self.path}/files/p{str(patient)[:2]}/p{patient}/s{study}/{image}"
                    listing.rejects.append(films.missing_film(path, table).about(patient))
                    continue
                position, date = (
                    (row.get("ViewPosition"), row.get("StudyDate"))
                    if has_positions
                    else memo.get(Path(on_disk[image]), _position_and_date)
                )
            except BadInputError as error:
                listing.rejects.append(Reject.of(error).about(row.get("subject_id")))
                continue
            blank += not position
            yield study, _Film(image, patient, films.projection(position), companions.year_of(date))
        listing.count(blank, "films have a blank view position")
        listing.rejects += [
            films.unlisted_film(on_disk[name], table.name) for name in on_disk if name not in listed
        ]

    def _read_splits(self) -> dict[str, str]:
        if table := find_table(self.tables or self.path, "*split.csv"):
            rows = read_sheet(table, ("dicom_id", "split"))
            return {row["dicom_id"].lower(): row["split"].lower() for row in rows}
        return {}

    def _with_ms_cxr(
        self, splits: dict[str, str], boxes: dict[str, dict[str, Any]], listing: Listing
    ) -> dict[str, str]:
        ms_cxr_splits = {
            image: split for image, film in boxes.items() if (split := film.pop("split", None))
        }
        if self.splits == "ms-cxr":
            if not ms_cxr_splits:
                raise BadInputError(
                    self.ms_cxr or self.path,
                    "has no splits of MS-CXR; set 'ms_cxr' to its version 1.1",
                )
            seen = sum(
                split == "test" and splits.get(image) == "train"
                for image, split in ms_cxr_splits.items()
            )
            listing.count(seen, "of MS-CXR's test films are in MIMIC's own training split")
            return ms_cxr_splits
        listing.count(
            sum(
                (split == "test") != (splits.get(image) == "test")
                for image, split in ms_cxr_splits.items()
            ),
            'films are in the test split of MS-CXR or MIMIC alone; splits = "ms-cxr" uses its own',
        )
        return splits

    def _read_labels(self, listing: Listing) -> dict[int, dict[str, Any] | None]:
        """Return each study's labels, or None where its row is rejected."""
        folder, name, labels = self.tables or self.path, self.labels or "chexpert", {}
        if self.labels or find_table(folder, "*chexpert.csv", "*negbio.csv"):
            usual = f"mimic-cxr-2.0.0-{name}.csv.gz, which 'labels' asks for"
            labels = self._read_label_table(need_table(folder, usual, f"*{name}.csv"), listing)
        if not self.labels and (table := find_table(folder, "*test-set-labeled.csv")):
            read = self._read_label_table(table, listing)
            listing.count(len(read), "studies have a radiologist's labels, in place of a program's")
            labels |= read
        return labels

    def _read_label_table(self, table: Path, listing: Listing) -> dict[int, dict[str, Any] | None]:
        # The radiologist's table has another name for one finding.
        has_airspace = "airspaceopacity" in map(column_key, read_header(table, ["study_id"]))
        columns = {name: name for name in FINDINGS}
        columns["lung_opacity"] = "Airspace Opacity" if has_airspace else "lung_opacity"
        labels: dict[int, dict[str, Any] | None] = {}
        # Few patterns of labels occur, so studies share one object for each.
        settled: dict[tuple[str, ...], dict[str, Any]] = {}
        for row in read_sheet(table, ("study_id", "No Finding", *columns.values())):
            study = None
            try:
                study = row.whole_number("study_id")
                pattern = tuple(row.cells.values())[1:]
                if pattern not in settled:
                    states = {
                        name: known
                        for name, column in columns.items()
                        if (known := state(row, column))
                    }
                    settled[pattern] = self.settle(
                        states, is_normal=state(row, "No Finding") == "present"
                    )
                if labels.setdefault(study, settled[pattern]) != settled[pattern]:
                    raise row.problem(f"study {study} has another row that differs; keep one")
            except BadInputError as error:
                listing.rejects.append(Reject.of(error))
                if study is not None:
                    labels[study] = None
        return labels


def _rank(film: _Film, has_boxes: bool) -> tuple[bool, int, str]:
    return (
        not (has_boxes and film.projection in ("pa", "ap")),
        PROJECTIONS.index(film.projection),
        film.image,
    )


def _position_and_date(path: Path) -> list[str]:
    keywords = ("ViewPosition", "StudyDate")
    header = read_dicom(path, pixels=False, only=keywords)
    with reading(path):
        return [str(header.get(keyword) or "") for keyword in keywords]
