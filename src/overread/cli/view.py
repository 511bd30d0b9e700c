"""overread view"""

from pathlib import Path

from overread.cli.columns import columns
from overread.config import load_settings
from overread.errors import UsageError, require
from overread.store import open_store


def view(config: Path, identifier: str, png: Path | None) -> None:
    require("marts", "duckdb")
    from overread.store.query import rows

    store = open_store(load_settings(config).store)
    found = rows(
        store,
        "select * from views where starts_with(view_id, $1)"
        " or view_id in (select view_id from statements where starts_with(item_id, $1)) limit 2",
        identifier,
    )
    if len(found) != 1:
        cause = "more than one" if found else "no"
        raise UsageError(
            f"{cause} view or item starts with '{identifier}'; take an id from 'statements'"
        )
    view_id = found[0]["view_id"]
    statements = rows(
        store,
        "select step, is_true, text, error_type from statements where view_id = $1"
        " order by step, claim, finding, template, pair_id, is_true desc",
        view_id,
    )
    if png:
        pictures = store.read("pictures", [found[0]["pictures_key"]]).to_pylist()
        png.write_bytes(next(row["png"] for row in pictures if row["view_id"] == view_id))
    print(
        columns(["study_id", "view"], [(found[0]["study_id"], found[0]["specification"])]),
        end="\n\n",
    )
    print(columns(list(statements[0]), [list(row.values()) for row in statements]))
