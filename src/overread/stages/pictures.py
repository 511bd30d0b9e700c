"""Reading rendered views back from the store."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from PIL import Image

from overread.imaging.volume import Array
from overread.store import Store
from overread.store.pictures import index_key
from overread.tables import Row


@dataclass(frozen=True)
class Drawn:
    pngs: list[bytes]
    npz: bytes | None

    @property
    def pictures(self) -> list[Image.Image]:
        return [Image.open(io.BytesIO(png)) for png in self.pngs]

    @property
    def arrays(self) -> dict[str, Array]:
        return dict(np.load(io.BytesIO(self.npz or b"")))


def load_views(store: Store, views: Iterable[Row]) -> Iterator[tuple[Row, Drawn]]:
    """Rows of `views` with their pictures, in the order that reads each shard once."""
    by_shard = defaultdict(list)
    for view in views:
        by_shard[view["pictures_key"]].append(view)
    for key, wanted in by_shard.items():
        is_wanted = pc.field("view_id").isin([view["view_id"] for view in wanted])
        frames = defaultdict(list)
        if not store.is_whole(key):
            # So that the next run looks at the shard itself, and draws it again.
            store.blobs.delete(index_key(key))
        for row in store.read("pictures", [key]).filter(is_wanted).to_pylist():
            frames[row["view_id"]].append(row)
        for view in wanted:
            rows = frames[view["view_id"]]
            yield view, Drawn([row["png"] for row in rows], rows[0].get("npz"))
