"""Read one slice's elements, from a classic file or an enhanced file's functional groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.datadict import dictionary_description
from pydicom.tag import Tag

from overread.core.errors import BadInputError
from overread.imaging.dicom.files import frame_count
from overread.imaging.volume import Array

_tag = cache(Tag)


@dataclass(frozen=True)
class Frame:
    path: Path
    # Searched in order: the frame's own groups, the shared ones, then the file's top level.
    layers: Sequence[Dataset]

    def get(self, keyword: str) -> Any:
        """Return an element's value, or None if it is absent or empty."""
        tag = _tag(keyword)
        for layer in self.layers:
            if tag in layer.keys() and not (element := layer[tag]).is_empty:  # noqa: SIM118  (quicker)
                return element.value
        return None

    def need(self, keyword: str) -> Any:
        if (value := self.get(keyword)) is None:
            raise self.refuse(keyword, "is missing")
        return value

    def word(self, keyword: str) -> str:
        return str(self.get(keyword) or "").strip().upper()

    def words(self, keyword: str) -> list[str]:
        value = self.get(keyword) or []
        return [
            str(word).strip().upper() for word in ([value] if isinstance(value, str) else value)
        ]

    def number(self, keyword: str) -> float:
        try:
            value = float(self.need(keyword))
        except (TypeError, ValueError):
            value = np.nan
        if not np.isfinite(value):
            raise self.refuse(keyword, "is not a number")
        return value

    def positive(self, keyword: str) -> float:
        if (value := self.number(keyword)) <= 0:
            raise self.refuse(keyword, f"is {value:g}")
        return value

    def inside(self, keyword: str) -> "Frame":
        """Return the first item of a sequence, or an empty frame if there is none."""
        return Frame(self.path, list(self.get(keyword) or [])[:1])

    def refuse(
        self, keyword: str, cause: str, cure: str = "export it again with that element"
    ) -> BadInputError:
        tag = Tag(keyword)
        return BadInputError(self.path, f"{dictionary_description(tag)} {tag} {cause}; {cure}")

    def private(self, group: int, element: int, creator: str, vendor: str) -> Any:
        """Read a vendor's private element, even if its creator was dropped or it is raw bytes."""
        for layer in self.layers:
            creators = {
                tag.element: _text(layer[tag].value)
                for tag in layer.keys()  # noqa: SIM118  (iterating a dataset parses every element)
                if tag.group == group and 0x10 <= tag.element <= 0xFF
            }
            blocks = [block for block, name in creators.items() if name.upper() == creator.upper()]
            if 0x10 not in creators or vendor in self.word("Manufacturer"):
                blocks.append(0x10)
            for block in blocks:
                stored = layer.get((group, block << 8 | element))
                if stored is not None and not stored.is_empty:
                    return _text(stored.value) or None
        return None

    @cached_property
    def position(self) -> Array:
        return np.array(self.need("ImagePositionPatient"), dtype=float)

    @cached_property
    def steps(self) -> Array:
        """Return the displacement in the patient from column to column, and from row to row."""
        directions = np.array(self.need("ImageOrientationPatient"), dtype=float).reshape(2, 3)
        between_rows, between_columns = map(float, self.need("PixelSpacing"))
        steps = directions * [[between_columns], [between_rows]]
        if not np.linalg.det(steps @ steps.T) > 0:
            raise self.refuse("PixelSpacing", "and the orientation give pixels no area")
        return np.asarray(steps)

    @cached_property
    def normal(self) -> Array:
        normal = np.cross(*self.steps)
        return np.asarray(normal / np.linalg.norm(normal))


def frames_of(path: Path, dataset: Dataset) -> list[Frame]:
    shared = [*_macros(dataset.get("SharedFunctionalGroupsSequence") or []), dataset]
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence")
    if len(per_frame or [dataset]) != frame_count(dataset):
        raise Frame(path, shared).refuse(
            "PerFrameFunctionalGroupsSequence", "does not place every frame"
        )
    return (
        [Frame(path, [*_macros([group]), *shared]) for group in per_frame]
        if per_frame
        else [Frame(path, shared)]
    )


def _macros(groups: Sequence[Dataset]) -> list[Dataset]:
    return [
        element.value[0]
        for group in groups
        for element in group
        if element.VR == "SQ" and element.value
    ]


def _text(value: object) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip(" \0")
