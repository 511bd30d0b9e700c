"""Provide what the chest X-ray layouts share."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from PIL import Image

from overread.core.archives import is_zip, unzipped
from overread.core.errors import BadInputError
from overread.core.facts import ACQUISITION, STUDY, Fact
from overread.core.spreadsheets import SheetRow, column_key, plain
from overread.imaging.film import SUFFIXES, read_film, stored_size, turned_box
from overread.imaging.film_names import film_key
from overread.sources import Entry, Listing, Reject, Source
from overread.sources.extras import SEXES, acquisition_facts, extra_facts, report_facts
from overread.sources.film_masks import MaskSettings
from overread.sources.film_masks.facts import mask_facts
from overread.sources.walk import walk

# The best first. A study has one report, so it is shown as its one best film.
PROJECTIONS = ("pa", "ap", "frontal", "lateral", "unknown")
_SPELLINGS = {
    "ll": "lateral",
    "rl": "lateral",
    "lat": "lateral",
    **dict.fromkeys(("llat", "rlat", "leftlateral", "rightlateral"), "lateral"),
    **dict.fromkeys(("apsupine", "aperect", "apportable", "portableap", "apsemierect"), "ap"),
    "paerect": "pa",
    "posteroanterior": "pa",
    "anteroposterior": "ap",
}
# De-identified tables give no age over 89, but a bound such as 90+ or >89.
_AGE_BOUND = re.compile(
    r"(?:>|over|above|older than|greater than|more than)\s*(?P<above>\d+)"
    r"|(?:>\s*=|=>|≥|at least)\s*(?P<from>\d+)"
    r"|(?P<first>\d+)\s*(?:\+|plus|(?:or|and|&) (?:older|over|above|more|up)|(?:-|to)\s*\d+)"
)
_NO_AGE = re.compile(
    r"(?:<|≤|under|less than).*|.*(?:[mwd]|(?:month|week|day)s?)|unk(?:nown)?|[-?]?"
)
_OLDEST_BAND_YEARS = 80


class FilmSource(Source, MaskSettings):
    """A source of films. An entry's details hold `projection`, `normal` and `findings`.

    They may hold `boxes` with `boxes_aspect`, `qualifiers` (by finding), `report` (text by
    section), `own` (values by column), `sex`, `age`, `race`, `site`, `manufacturer`, and
    `readers` with `votes` (by finding).
    """

    modality: ClassVar[str] = "cxr"

    def open_scan(self, entry: Entry) -> Image.Image:
        return read_film(entry.paths("film")[0])

    def read_report(self, entry: Entry) -> dict[str, str]:
        """Return the text of a study's report, by section."""
        return dict(entry.details.get("report", {}))

    def read_facts(self, entry: Entry, scan: Image.Image) -> list[Fact]:
        facts = {(fact.subject, fact.name): fact for fact in self._stated_facts(entry, scan)}
        report = self.read_report(entry)
        has_masks = {"masks", "chexmask", "scene_graph"} & {*entry.files, *entry.details}
        masks = self.read_masks(entry, scan) if has_masks else {}
        first_box = len(entry.details.get("boxes", ())) + 1
        drawn = list(mask_facts(masks, entry.first_file, first_box))
        if any(fact.subject.startswith("box:") for fact in drawn):
            # If the label "normal" was wrong, the absences that it implied are in doubt too.
            if entry.details["normal"]:
                facts = {key: fact for key, fact in facts.items() if fact.value != "absent"}
            drawn.append(Fact(STUDY, "overall", "abnormal", "mask"))
        facts |= {(fact.subject, fact.name): fact for fact in drawn}
        present = [
            subject.removeprefix("finding:")
            for (subject, name), fact in facts.items()
            if (name, fact.value) == ("state", "present")
        ]
        for fact in report_facts(report, present):
            facts.setdefault((fact.subject, fact.name), fact)
        shape = Fact(ACQUISITION, "aspect_ratio", scan.width / scan.height, "pixels")
        about = [*acquisition_facts(entry.paths("film")[0], entry.details), shape]
        return [*facts.values(), *about, *extra_facts({**entry.details, "report": report})]

    def _stated_facts(self, entry: Entry, scan: Image.Image) -> list[Fact]:
        details = entry.details
        facts = [Fact(STUDY, "projection", details["projection"], "table")]
        if details["normal"] is not None:
            facts.append(
                Fact(STUDY, "overall", "normal" if details["normal"] else "abnormal", "table")
            )
        for finding, state in details["findings"].items():
            facts.append(Fact(f"finding:{finding}", "state", state, "table"))
        for name, unit in (
            ("sex", None),
            ("age", "years"),
            ("race", None),
            ("site", None),
            ("readers", None),
        ):
            if details.get(name) is not None:
                facts.append(Fact(STUDY, name, details[name], "table", unit))
        for finding, votes in details.get("votes", {}).items():
            facts.append(Fact(f"finding:{finding}", "votes", votes, "table", "readers"))
        for finding, qualifiers in details.get("qualifiers", {}).items():
            facts += [
                Fact(f"finding:{finding}", name, value, "table")
                for name, value in qualifiers.items()
            ]
        boxes = details.get("boxes", ())
        width, height = stored_size(scan)
        if boxes and abs(width / height - details["boxes_aspect"]) > 0.02:
            raise BadInputError(
                entry.files["film"][0],
                "is not the shape that its boxes were drawn on; use an uncropped copy",
            )
        for number, (finding, corners) in enumerate(boxes, start=1):
            facts.append(Fact(f"box:{number}", "finding", finding, "box"))
            facts.append(
                Fact(f"box:{number}", "corners", turned_box(corners, scan), "box", "share of film")
            )
        return facts


def projection(view_position: str) -> str:
    """Normalise a view position. Oblique, decubitus and blank ones are `unknown`."""
    key = column_key(view_position)
    return key if key in PROJECTIONS else _SPELLINGS.get(key, "unknown")


def sex(text: str) -> str | None:
    return SEXES.get(text.lower())


def age(row: SheetRow, column: str) -> float | None:
    """Read an age in years. NIH's first release writes 058Y, and has a few patients of 400.

    A bound or a range gives its lowest age if it lies within the oldest band, and else none.
    """
    text = re.sub(
        r"(?<![a-z])(years?|yrs?|y/?o|y)(?![a-z])([ -]old(?!er))?", "", plain(row.get(column))
    ).strip(" '.")
    if bound := _AGE_BOUND.fullmatch(text):
        lowest = int(bound["above"]) + 1 if bound["above"] else int(bound["from"] or bound["first"])
        return float(lowest) if _OLDEST_BAND_YEARS <= lowest < 120 else None
    if _NO_AGE.fullmatch(text):
        return None
    years = replace(row, cells={column: text}).number(column)
    return years if 0 <= years < 120 else None


def box_corners(
    row: SheetRow, columns: tuple[str, ...], width: float, height: float
) -> list[float]:
    """Convert a box of x, y, width and height in pixels to corners as shares of the film."""
    x, y, across, down = map(row.number, columns)
    if min(across, down, width, height) > 0:
        corners = [x / width, y / height, (x + across) / width, (y + down) / height]
        if min(corners) >= -0.01 and max(corners) <= 1.01:
            return [round(share, 4) for share in corners]
    raise row.problem(f"the box is not on a film of {width:g} x {height:g} pixels; correct it")


def index_films(root: Path, rejects: list[Reject]) -> dict[str, str]:
    """Map each image under a folder by its lower-case name without the suffix."""
    films: dict[str, str] = {}
    archives: list[Path] = []
    for _, files in walk(root, rejects):
        archives += filter(is_zip, files)
        for path in files:
            if not path.name.lower().endswith(SUFFIXES):
                continue
            first = films.setdefault(film_key(path.name), str(path))
            # MIMIC's two releases can share a tree, with each film as DICOM and as JPEG.
            is_pair = Path(first).parent == path.parent and first.lower().endswith(".dcm")
            if first != str(path) and not is_pair:
                reason = f"has the same name as {first}, which is used instead; remove one"
                rejects.append(Reject(str(path), reason, "unlisted"))
    # A zip is often kept beside what was unpacked from it, so its films count only where new.
    zipped = [path for path in unzipped(archives) if path.name.lower().endswith(SUFFIXES)]
    counts = Counter(film_key(path.name) for path in zipped)
    return {key: str(path) for path in zipped if counts[key := film_key(path.name)] == 1} | films


def missing_film(path: object, table: Path) -> Reject:
    return Reject(str(path), f"is listed in {table.name} but not on disk; download it", "missing")


def unlisted_film(path: object, table: str) -> Reject:
    return Reject(str(path), f"has no usable row in {table}; add one", "unlisted")


def count_silent_studies(listing: Listing, cure: str = "") -> None:
    details = [entry.details for entry in listing.entries]
    listing.count(
        sum(study["projection"] == "unknown" for study in details),
        f"studies have no film of known projection, and give no statement{cure}",
    )
    listing.count(
        sum(not study["findings"] for study in details),
        "studies have no labels, and give no finding statement",
    )
