"""Where a film's boxes lie on the picture of a case."""

import json
from collections.abc import Iterable, Sequence

from overread.core.tables import Row
from overread.marts.published import PublishedRun
from overread.modalities.findings import film_frame, within

_SHAPES = """
    select view_id, specification, number as aspect_ratio
    from views join facts using (study_id)
    where name = 'aspect_ratio' and view_id in (select unnest($ids::varchar[]))
"""


def film_shapes(run: PublishedRun, cases: Iterable[Row]) -> dict[str, Row]:
    """By view. A run of an earlier release does not know them."""
    rows = run.rows(_SHAPES, {"ids": sorted({case["view_id"] for case in cases})})
    return {row["view_id"]: row for row in rows}


def on_picture(corners: Sequence[float], shape: Row | None) -> list[float] | None:
    """From shares of the film to shares of the padded square. None for a close-up."""
    if shape is None or (view := json.loads(shape["specification"])).get("film_field"):
        return None
    left, top, right, bottom = within(film_frame(shape["aspect_ratio"]), corners)
    left, right = (1 - right, 1 - left) if view.get("is_mirrored") else (left, right)
    return [round(each, 4) for each in (left, top, right, bottom)]
