"""Read reviewers' verdicts, which are the one thing in a store that no run can make again."""

from overread.core.errors import OverreadError
from overread.core.tables import Row, Table
from overread.store import Store


def standing_reviews(store: Store, table: Table, about: str) -> list[Row]:
    """Return each reviewer's latest verdict on each value of the column `about`."""
    keys = store.keys(f"{table.name}/")
    for key in (key for key in keys if not store.is_whole(key)):
        raise OverreadError(
            f"{store.blobs.url(key)}: these verdicts are damaged; restore the file, or delete it"
            " and import their sheet again"
        )
    rows = store.read(table.name, keys).sort_by("imported_at").to_pylist() if keys else []
    latest = {(row[about], row["reviewer"]): row for row in rows}
    return [latest[key] for key in sorted(latest)]
