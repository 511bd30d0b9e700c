"""Read Chest ImaGenome (Wu et al., NeurIPS 2021): a JSON file of anatomical boxes per film."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from overread.core.errors import BadInputError, one_line
from overread.core.spreadsheets import read_text
from overread.imaging.flat_masks import Mask
from overread.sources import Entry, Listing
from overread.sources.film_masks.names import STRUCTURES, Located, mask_name, rows_of_studies
from overread.sources.walk import walk

_ENDING = "_scenegraph.json"
# Its boxes lie on the film fitted into a square of this side, with equal margins.
_FRAME = 224
_PIXELS = 512


def locate(folder: Path, root: Path, listing: Listing) -> Located:
    graphs: dict[tuple[str, ...], str] = {
        (path.name.lower().removesuffix(_ENDING),): str(path)
        for _, files in (walk(folder, listing.rejects) if folder.is_dir() else ())
        for path in files
        if path.name.lower().endswith(_ENDING)
    }
    if not graphs:
        raise BadInputError(folder, "holds no *_SceneGraph.json; unzip scene_graph.zip there")
    by_study = rows_of_studies(listing, graphs, root)
    return {study: ({"scene_graph": [graph]}, {}) for study, graph in by_study.items()}


def read(entry: Entry, film_size: tuple[int, int]) -> Iterator[tuple[Path, str, Mask]]:
    size = np.rint(np.array(film_size) * _PIXELS / max(film_size)).astype(int)
    for path in entry.paths("scene_graph"):
        try:
            boxes = {
                mask_name(region["bbox_name"]): [
                    float(region[key]) for key in ("x1", "y1", "x2", "y2")
                ]
                for region in json.loads(read_text(path))["objects"]
            }
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BadInputError(
                path, f"is not a scene graph ({one_line(error)}); copy it again"
            ) from None
        for name in (name for name in STRUCTURES if name in boxes):
            corners = np.reshape(boxes[name], (2, 2)) * _PIXELS / _FRAME - (_PIXELS - size) / 2
            (left, top), (right, bottom) = np.rint(corners).clip(0).astype(int)
            mask = np.zeros(size[::-1], bool)
            mask[top:bottom, left:right] = True
            yield path, name, mask
