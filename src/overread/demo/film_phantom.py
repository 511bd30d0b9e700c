"""Draw a frontal chest film with findings in known places."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from overread.imaging.volume import Array

_PIXELS = 512
_BOX_FRAME = 1024
_ENTRY_HEADER = (
    "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,View Position,"
    "OriginalImage[Width,Height],OriginalImagePixelSpacing[x,y]"
)
_BOX_HEADER = "Image Index,Finding Label,Bbox [x,y,w,h],,,"


@dataclass(frozen=True)
class Spot:
    """A round opacity. Its centre and width are shares of the picture."""

    label: str
    centre: tuple[float, float]
    width: float


@dataclass(frozen=True)
class FilmPhantom:
    view_position: str
    cardiomegaly: bool = False
    effusion: bool = False
    spot: Spot | None = None

    @property
    def labels(self) -> list[str]:
        names = ["Cardiomegaly"] * self.cardiomegaly + ["Effusion"] * self.effusion
        return names + ([self.spot.label] if self.spot else []) or ["No Finding"]


def write_nih(root: Path, cohort: Sequence[FilmPhantom]) -> None:
    """Write one patient for each film, in the layout of ChestX-ray14."""
    (root / "images").mkdir(parents=True, exist_ok=True)
    entries: list[Sequence[object]] = [_ENTRY_HEADER.split(",")]
    boxes: list[Sequence[object]] = [_BOX_HEADER.split(",")]
    for patient, film in enumerate(cohort, start=1):
        name = f"{patient:08}_000.png"
        draw_film(film, seed=patient).save(root / "images" / name)
        person = (40 + patient % 40, "FM"[patient % 2])
        entries.append(
            [
                name,
                "|".join(film.labels),
                0,
                patient,
                *person,
                film.view_position,
                2500,
                2500,
                0.168,
                0.168,
            ]
        )
        if spot := film.spot:
            box = (*(middle - spot.width / 2 for middle in spot.centre), spot.width, spot.width)
            boxes.append([name, spot.label, *(round(share * _BOX_FRAME, 1) for share in box)])
    for table, rows in (("Data_Entry_2017_v2020.csv", entries), ("BBox_List_2017.csv", boxes)):
        with (root / table).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


def draw_film(film: FilmPhantom, seed: int) -> Image.Image:
    random = np.random.default_rng(seed)
    y, x = np.mgrid[0 : 1 : _PIXELS * 1j, 0 : 1 : _PIXELS * 1j]  # type: ignore[misc]

    def oval(across: float, down: float, half_width: float, half_height: float) -> Array:
        return np.asarray(((x - across) / half_width) ** 2 + ((y - down) / half_height) ** 2 <= 1)

    body = oval(0.5, 0.72, 0.43, 0.68) | oval(0.5, 0.22, 0.5, 0.13) | (abs(x - 0.5) < 0.09)
    lungs = oval(0.31, 0.58, 0.165, 0.44) | oval(0.69, 0.58, 0.165, 0.44)
    lungs &= ~(oval(0.32, 0.92, 0.22, 0.19) | oval(0.68, 0.94, 0.22, 0.19)) & (y < 0.86)
    if film.effusion:
        lungs &= ~((x < 0.5) & (y > 0.66 - 2.5 * (x - 0.36).clip(max=0) ** 2))
    grey = np.where(lungs, 0.16, 0.62 * body)
    grey[
        oval(0.54, 0.63, (0.22 if film.cardiomegaly else 0.14) + random.uniform(0, 0.01), 0.14)
    ] = 0.68
    if film.spot:
        grey[oval(*film.spot.centre, film.spot.width / 2, film.spot.width / 2)] = 0.6
    ribs = np.sin(2 * np.pi * (y - 1.1 * (x - 0.5) ** 2) / random.uniform(0.07, 0.08)) > 0.45
    grey += 0.1 * (ribs & oval(0.5, 0.58, 0.38, 0.47) & (y < 0.82)) + 0.14 * (abs(x - 0.5) < 0.032)
    grey = ndimage.gaussian_filter(grey, 2.5) + random.normal(0, 0.012, grey.shape)
    image = Image.fromarray((grey.clip(0, 1) * 255).astype(np.uint8))
    # As on a real film, a lead marker gives the side and the projection.
    marker = f"L\n{film.view_position}"
    ImageDraw.Draw(image).text((_PIXELS - 50, 6), marker, fill=255, font=ImageFont.load_default(20))
    return image
