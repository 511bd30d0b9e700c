"""The pictures of cases, by the names that pages give them."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from overread.core.tables import Row
from overread.imaging.flat_masks import from_png, outlined
from overread.marts.published import PublishedRun
from overread.store.pictures import load_views

_NAME = re.compile(
    r"pictures/(?P<view>[0-9a-f]+)-(?:(?P<frame>\d{1,4})|region-(?P<region>[0-9a-f]+))\.png"
)
_WANTED = "where view_id in (select unnest($ids::varchar[]))"


def outlined_name(view_id: str, region_id: str) -> str:
    return f"pictures/{view_id}-region-{region_id}.png"


def view_of(name: str) -> str | None:
    match = _NAME.fullmatch(name)
    return match["view"] if match else None


def views_of(run: PublishedRun, view_ids: Collection[str]) -> list[Row]:
    return run.rows(
        f"select view_id, pictures_key, source from views join studies using (study_id) {_WANTED}",
        {"ids": sorted(view_ids)},
    )


def names_of(run: PublishedRun, view_ids: Collection[str]) -> dict[str, list[str]]:
    """Name each view's pictures. It has one, or several if it is a stack."""
    views = run.rows(
        f"select view_id, pictures_key from views {_WANTED}", {"ids": sorted(view_ids)}
    )
    frames = {
        key: Counter(run.store.read("pictures", [key], ["view_id"])["view_id"].to_pylist())
        for key in {view["pictures_key"] for view in views}
    }
    return {
        view["view_id"]: [
            f"pictures/{view['view_id']}-{frame}.png"
            for frame in range(frames[view["pictures_key"]][view["view_id"]])
        ]
        for view in views
    }


def pictures(run: PublishedRun, names: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Draw the pictures of these names that exist, and that this reader may see."""
    wanted = defaultdict(list)
    for match in filter(None, map(_NAME.fullmatch, names)):
        wanted[match["view"]].append(match)
    masks = _masks(
        run,
        [match["region"] for matches in wanted.values() for match in matches if match["region"]],
    )
    views = [view for view in views_of(run, wanted) if run.may_quote(view["source"])]
    for view, drawn in load_views(run.store, views):
        for match in wanted[view["view_id"]]:
            if mask := masks.get((match["view"], match["region"])):
                outlined(drawn.pictures[0], from_png(mask)).save(png := io.BytesIO(), "PNG")
                yield match[0], png.getvalue()
            elif match["frame"] and int(match["frame"]) < len(drawn.pngs):
                yield match[0], drawn.pngs[int(match["frame"])]


def _masks(run: PublishedRun, region_ids: list[str]) -> dict[tuple[str, str], bytes]:
    if not region_ids or not run.has("regions"):
        return {}
    sql = "from regions where region_id in (select unnest($ids::varchar[]))"
    return {
        (row["view_id"], row["region_id"]): row["png"] for row in run.rows(sql, {"ids": region_ids})
    }
