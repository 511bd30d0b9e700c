"""Which views a shard of pictures holds, told without fetching its pictures."""

from contextlib import suppress

from overread.errors import OverreadError
from overread.store.store import Store


def index_key(pictures_key: str) -> str:
    return f"indexes/{pictures_key.removesuffix('.parquet')}.json"


def picture_index(store: Store, key: str) -> dict[str, str]:
    """`pixel_hash` by `view_id`; empty if the shard is missing or damaged."""
    if (stamp := store.blobs.stamp(key)) is None:
        return {}
    with suppress(OverreadError):
        if (index := store.find_json(index_key(key))) and index["stamp"] == stamp:
            return dict(index["views"])
    if not store.is_whole(key):
        return {}
    rows = store.read("pictures", [key], ["view_id", "pixel_hash"]).to_pylist()
    return save_index(store, key, {row["view_id"]: row["pixel_hash"] for row in rows})


def save_index(store: Store, key: str, views: dict[str, str]) -> dict[str, str]:
    """It is believed for as long as the shard has not been written since."""
    store.put_json(index_key(key), {"stamp": store.blobs.stamp(key), "views": views})
    return views
