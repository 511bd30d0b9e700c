"""Cache the vectors of pictures, so that each picture is encoded once."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from PIL import Image

from overread.core.hashing import digest
from overread.core.progress import ProgressBar
from overread.core.schemas import make_table
from overread.core.tables import Row
from overread.store.pictures import load_views
from overread.store.store import Store

_SAVE_EVERY = 256

Vector = NDArray[np.float64]


def vectors_of(
    store: Store,
    encoder: object,
    views: Iterable[Row],
    embed: Callable[[list[Image.Image]], Vector],
    progress: Callable[[int], ProgressBar],
) -> dict[str, Vector]:
    """Return each view's vector by its `pixel_hash`, and embed those that are not stored.

    `encoder` holds all that the vectors depend on, as JSON values.
    """
    prefix, wanted = f"embeddings/{digest(encoder)}", {view["pixel_hash"]: view for view in views}
    is_wanted = pc.field("pixel_hash").isin(pa.array(wanted, pa.string()))
    vectors: dict[str, Vector] = {}
    for key in store.cached(prefix):
        stored = store.read("embeddings", [key]).filter(is_wanted)
        vectors |= dict(
            zip(stored["pixel_hash"].to_pylist(), stored["vector"].to_numpy(), strict=True)
        )
    if not (new := [view for pixels, view in wanted.items() if pixels not in vectors]):
        return vectors
    bar, unsaved = progress(len(new)), []
    for count, (view, shown) in enumerate(load_views(store, new), start=1):
        vectors[view["pixel_hash"]] = vector = embed(shown.pictures)
        unsaved.append({"pixel_hash": view["pixel_hash"], "vector": vector})
        if len(unsaved) == _SAVE_EVERY or count == len(new):
            store.write(prefix, make_table("embeddings", unsaved))
            unsaved = []
        bar.advance()
    return vectors
