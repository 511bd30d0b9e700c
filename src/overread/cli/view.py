"""overread view"""

import io
from pathlib import Path

import pyarrow.compute as pc

from overread.cli.columns import columns
from overread.config import load_settings
from overread.errors import OverreadError, UsageError, require, suggest
from overread.imaging.flat_masks import from_png, outlined
from overread.stages.pictures import Drawn, load_views
from overread.store import Store, open_store
from overread.store.versions import ITEM_TABLES
from overread.tables import Row

_ANSWER = ("model", "decoding", "status", "text", "region_id", "region_area_share")
_SHOWN = {
    "queries": "part, is_true, prompt",
    "questions": "part, question, text as reference",
    "gold_traces": "question, visual, knowledge, answer",
}


def view(
    config: Path,
    identifier: str,
    png: Path | None,
    model: str | None = None,
    decoding: str | None = None,
) -> None:
    require("marts", "duckdb")
    from overread.store.query import rows

    store = open_store(load_settings(config).store)
    tables = [name for name in ITEM_TABLES if name in store.published().tables]
    items = " union all ".join(f"select item_id, view_id from {name}" for name in tables)
    found = rows(
        store,
        "select * from views where starts_with(view_id, $id)"
        f" or view_id in (select view_id from ({items}) where starts_with(item_id, $id)) limit 2",
        id=identifier.partition(":")[0],
    )
    if len(found) != 1:
        cause = "more than one" if found else "no"
        raise UsageError(
            f"{cause} view or item starts with '{identifier}'; take an id from 'statements'"
        )
    view_id = found[0]["view_id"]
    statements = rows(
        store,
        "select step, is_true, text, error_type from statements"
        " where view_id = $id and condition = 'plain'"
        " order by step, claim, finding, template, pair_id, is_true desc",
        id=view_id,
    )
    response = _response(store, identifier, model, decoding) if model or decoding else None
    if png:
        ((_, drawn),) = load_views(store, found)
        pngs = drawn.pngs
        if response and response.get("region_id"):
            pngs = [_with_region(store, drawn, view_id, response["region_id"])]
        for number, picture in enumerate(pngs, start=1):
            numbered = png.with_stem(f"{png.stem}-{number}")
            (numbered if len(pngs) > 1 else png).write_bytes(picture)
    print(
        columns(["study_id", "view"], [(found[0]["study_id"], found[0]["specification"])]),
        end="\n\n",
    )
    names = ("step", "is_true", "text", "error_type")
    shown = [columns(names, [list(row.values()) for row in statements])] if statements else []
    for table in (table for table in _SHOWN if table in tables):
        asked = f"select distinct {_SHOWN[table]} from {table} where view_id = $id order by all"
        if others := rows(store, asked, id=view_id):
            shown.append(columns(list(others[0]), [list(row.values()) for row in others]))
    if response:
        shown.append(columns(_ANSWER, [[response.get(name) for name in _ANSWER]]))
    print("\n\n".join(shown))


def _response(store: Store, identifier: str, model: str | None, decoding: str | None) -> Row:
    from overread.store.query import rows

    # A trace's other settings have ids of the form `ITEM:SETTING`.
    own = "starts_with(item_id, $id) and contains(item_id, ':') = contains($id, ':')"
    found = rows(store, f"from responses where {own}", id=identifier)
    if len({row["item_id"] for row in found}) != 1:
        raise UsageError(
            f"an answer is to one item, and '{identifier}' names none; give an item_id"
        )
    for name, wanted in (("model", model), ("decoding", decoding or "greedy")):
        known = {row[name] for row in found}
        if wanted is None and len(known) > 1:
            raise UsageError(
                f"several models answered it; add --model {' or '.join(sorted(known))}"
            )
        if wanted is not None and wanted not in known:
            raise UsageError(f"it has no answer by the {name} '{wanted}'; {suggest(wanted, known)}")
        found = [row for row in found if wanted in (None, row[name])]
    return found[0]


def _with_region(store: Store, drawn: Drawn, view_id: str, region_id: str) -> bytes:
    regions = store.read("regions", store.published().tables.get("regions", []))
    own = regions.filter((pc.field("view_id") == view_id) & (pc.field("region_id") == region_id))
    if not own.num_rows:
        raise OverreadError(f"region {region_id} is not in the table 'regions'; run again")
    outlined(drawn.pictures[0], from_png(own["png"][0].as_py())).save(png := io.BytesIO(), "PNG")
    return png.getvalue()
