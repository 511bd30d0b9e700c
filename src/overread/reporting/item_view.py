"""One view: its items, its pictures and one model's answer."""

import io
from collections.abc import Callable

import pyarrow.compute as pc

from overread.benchmarks.installed import items_sql
from overread.benchmarks.runs import benchmarks_in
from overread.core.errors import OverreadError, UsageError, suggest
from overread.core.tables import Row
from overread.imaging.flat_masks import from_png, outlined
from overread.marts.published import PublishedRun
from overread.reporting.render.text import text_table
from overread.store.pictures import RenderedView, load_views

_ANSWER = ("model", "decoding", "status", "text", "region_id", "region_area_share")


def describe_view(
    run: PublishedRun, identifier: str, model: str | None, decoding: str | None
) -> tuple[str, Callable[[], list[bytes]]]:
    """Return the text to print, and a function that gives the view's pictures as PNG."""
    views = run.rows(
        "select * from views where starts_with(view_id, $id)"
        f" or view_id in (select view_id from ({run.items}) where starts_with(item_id,"
        " $id)) limit 2",
        {"id": identifier.partition(":")[0]},
    )
    if len(views) != 1:
        cause = "more than one" if views else "no"
        raise UsageError(
            f"{cause} view or item starts with '{identifier}'; take an id from 'outcomes'"
        )
    (view,), shown = views, []
    for spec in benchmarks_in(run):
        plain = (
            f"select text, is_true, truth from ({items_sql([spec])}) where view_id = $id"
            " order by all"
        )
        if rows := run.rows(spec.labels.view_sql or plain, {"id": view["view_id"]}):
            shown.append(text_table(list(rows[0]), [list(row.values()) for row in rows]))
    response = _response(run, identifier, model, decoding) if model or decoding else {}
    if response:
        shown.append(text_table(_ANSWER, [[response.get(name) for name in _ANSWER]]))

    def pictures() -> list[bytes]:
        ((_, drawn),) = load_views(run.store, views)
        region = response.get("region_id")
        return [_with_region(run, drawn, view["view_id"], region)] if region else drawn.pngs

    head = text_table(["study_id", "view"], [(view["study_id"], view["specification"])])
    return "\n\n".join([head, "\n\n".join(shown)]), pictures


def _response(run: PublishedRun, identifier: str, model: str | None, decoding: str | None) -> Row:
    # An item's other requests have ids of the form `ITEM:SUFFIX`.
    is_wanted = "starts_with(item_id, $id) and contains(item_id, ':') = contains($id, ':')"
    responses = run.rows(f"from responses where {is_wanted}", {"id": identifier})
    if len({row["item_id"] for row in responses}) != 1:
        raise UsageError(
            f"an answer is to one item, and '{identifier}' names none; give an item_id"
        )
    for name, wanted in (("model", model), ("decoding", decoding or "greedy")):
        known = {row[name] for row in responses}
        if wanted is None and len(known) > 1:
            raise UsageError(
                f"several models answered it; add --model {' or '.join(sorted(known))}"
            )
        if wanted is not None and wanted not in known:
            raise UsageError(f"it has no answer by the {name} '{wanted}'; {suggest(wanted, known)}")
        responses = [row for row in responses if wanted in (None, row[name])]
    return responses[0]


def _with_region(run: PublishedRun, drawn: RenderedView, view_id: str, region_id: str) -> bytes:
    regions = run.store.read("regions", run.manifest.tables.get("regions", []))
    region = regions.filter((pc.field("view_id") == view_id) & (pc.field("region_id") == region_id))
    if not region.num_rows:
        raise OverreadError(f"region {region_id} is not in the table 'regions'; run again")
    outlined(drawn.pictures[0], from_png(region["png"][0].as_py())).save(png := io.BytesIO(), "PNG")
    return png.getvalue()
