"""Reviewers' verdicts. They are the one thing in a store that no run can make again."""

from overread.errors import OverreadError
from overread.store.store import Store
from overread.tables import Row, make_table


def add_verdicts(store: Store, verdicts: list[Row]) -> None:
    store.write("reviews", make_table("reviews", verdicts))


def standing_verdicts(store: Store) -> list[Row]:
    """Each reviewer's last word on each pair."""
    keys = store.keys("reviews/")
    for key in (key for key in keys if not store.is_whole(key)):
        raise OverreadError(
            f"{store.blobs.url(key)}: these verdicts are damaged; restore the file, or delete it"
            " and import their sheet again"
        )
    rows = store.read("reviews", keys).sort_by("imported_at").to_pylist()
    latest = {(row["pair_id"], row["reviewer"]): row for row in rows}
    return [latest[key] for key in sorted(latest)]
