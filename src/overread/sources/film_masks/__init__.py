"""Locate and read the masks of a film's anatomy and findings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import Field, field_validator

from overread.config.section import ConfigPath, Section, SourcePath
from overread.core.errors import BadInputError, suggest
from overread.imaging.film import stored_size, turned_like
from overread.imaging.flat_masks import Mask
from overread.sources import Entry, Listing
from overread.sources.film_masks import chexmask, pictures, scene_graphs
from overread.sources.film_masks.names import NAMES, mask_name
from overread.sources.memo import Memo

# Masks are measured with this many pixels on their longer side.
_SIDE = 256


class MaskSettings(Section):
    masks: SourcePath | None = None
    """A table of `image`, `structure` and `mask`, a PNG's path. Default: `masks.csv` in `path`."""
    mask_labels: dict[int, str] = Field(default_factory=dict)
    """What each number in a label map is, for rows of `masks` that have no `structure`."""
    chexmask: ConfigPath | None = None
    """CheXmask's CSV file for this collection, at the original resolution and unzipped."""
    scene_graphs: ConfigPath | None = None
    """Chest ImaGenome's folder `scene_graph`, unzipped."""

    @field_validator("mask_labels")
    @classmethod
    def _known_structures(cls, labels: dict[int, str]) -> dict[int, str]:
        for name in (name for name in labels.values() if not mask_name(name)):
            raise ValueError(f"unknown structure '{name}'; {suggest(name, NAMES)}")
        return labels

    def with_masks(self, listing: Listing, root: Path, memo: Memo) -> Listing:
        """Add the location of its masks to each study in the listing that has any."""
        collections = []
        if self.chexmask:
            collections.append((self.chexmask, chexmask.locate(self.chexmask, root, memo, listing)))
        if self.scene_graphs:
            collections.append(
                (self.scene_graphs, scene_graphs.locate(self.scene_graphs, root, listing))
            )
        if table := self.masks or pictures.default_table(root):
            collections.append((table, pictures.locate(table, root, self.mask_labels, listing)))
        for path, by_study in collections:
            lacking = len(listing.entries) - len(by_study)
            listing.count(lacking, f"studies have no usable mask in {path.name}")
            for index, entry in enumerate(listing.entries):
                if entry.study in by_study:
                    files, details = by_study[entry.study]
                    listing.entries[index] = replace(
                        entry, files=entry.files | files, details=entry.details | details
                    )
        return listing

    def read_masks(self, entry: Entry, film: Image.Image) -> dict[str, Mask]:
        """Read masks by name, at one size. If two collections have a structure, the table wins."""
        size = tuple(np.rint(np.array(film.size) * _SIDE / max(film.size)).astype(int).tolist())
        masks: dict[str, Mask] = {}
        for read in (
            scene_graphs.read(entry, stored_size(film)),
            chexmask.read(entry),
            pictures.read(entry, self.mask_labels),
        ):
            in_collection: dict[str, Mask] = {}
            for name, mask in _resized(read, film, (size[0], size[1])):
                in_collection[name] = in_collection.get(name, False) | mask
            masks |= in_collection
        return {name: mask for name, mask in masks.items() if mask.any()}


def _resized(
    masks: Iterator[tuple[object, str, Mask]], film: Image.Image, size: tuple[int, int]
) -> Iterator[tuple[str, Mask]]:
    for path, name, mask in masks:
        turned = turned_like(Image.fromarray(mask), film)
        if abs(turned.width / turned.height - film.width / film.height) > 0.02:
            raise BadInputError(
                str(path), "is not the shape of its film; use an uncropped, unpadded copy of each"
            )
        yield name, np.array(turned.resize(size, Image.Resampling.NEAREST), bool)
