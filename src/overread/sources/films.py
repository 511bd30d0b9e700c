"""What the chest X-ray layouts share."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from PIL import Image

from overread.errors import BadInputError
from overread.facts import STUDY, Fact
from overread.imaging.film import SUFFIXES, read_film
from overread.sources import Entry, Reject, Source
from overread.sources.walk import walk

_PROJECTIONS = {"PA": "pa", "AP": "ap", "LL": "lateral", "RL": "lateral", "LATERAL": "lateral"}


class FilmSource(Source):
    """An entry's details hold `projection`, `findings` (state by name), `normal` and `boxes`."""

    modality: ClassVar[str] = "cxr"

    def open_scan(self, files: Mapping[str, str]) -> Image.Image:
        return read_film(Path(files["film"]))

    def read_facts(self, entry: Entry) -> list[Fact]:
        film = self.open_scan(entry.files)
        details = entry.details
        facts = [Fact(STUDY, "projection", details["projection"], "table")]
        if details["normal"] is not None:
            overall = "normal" if details["normal"] else "abnormal"
            facts.append(Fact(STUDY, "overall", overall, "table"))
        for finding, state in details["findings"].items():
            facts.append(Fact(f"finding:{finding}", "state", state, "table"))
        boxes = details.get("boxes", ())
        if boxes and abs(film.width / film.height - details["boxes_aspect"]) > 0.02:
            raise BadInputError(
                entry.files["film"],
                "is not the shape that its boxes were drawn on; use an uncropped copy",
            )
        for number, (finding, corners) in enumerate(boxes, start=1):
            facts.append(Fact(f"box:{number}", "finding", finding, "box"))
            facts.append(Fact(f"box:{number}", "corners", tuple(corners), "box", "share of film"))
        return facts


def projection(view_position: str) -> str:
    """Oblique, decubitus and blank positions are `unknown`, and give no statement."""
    return _PROJECTIONS.get(view_position.upper(), "unknown")


def index_films(root: Path, rejects: list[Reject]) -> dict[str, Path]:
    """Each image under a folder, by its lower-case name without the ending."""
    films: dict[str, Path] = {}
    for _, files in walk(root, rejects):
        for path in files:
            if path.suffix.lower() not in SUFFIXES:
                continue
            first = films.setdefault(path.stem.lower(), path)
            if first != path:
                reason = f"has the same name as {first}, which is used instead; remove one"
                rejects.append(Reject(str(path), reason, "unlisted"))
    return films


def missing_film(path: Path, table: Path) -> Reject:
    return Reject(str(path), f"is listed in {table.name} but not on disk; download it", "missing")


def unlisted_film(path: Path, table: Path) -> Reject:
    return Reject(str(path), f"has no usable row in {table.name}; add one", "unlisted")
