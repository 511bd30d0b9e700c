"""Draw the views of a shard that no earlier run has drawn."""

import io
import json
from collections import defaultdict

from overread.errors import BadInputError, OverreadError
from overread.imaging.render import render as draw_view
from overread.imaging.scan import hashes, picture_hash
from overread.imaging.view import View
from overread.parallel import parallel_map
from overread.progress import Bar
from overread.sources import Entry, Source
from overread.stages.run import Run, source_of
from overread.store import Shards
from overread.tables import Row, make_table

# Bounds memory here and in scoring, and what a killed run has to draw again.
_PICTURES_PER_SHARD = 256


def render(run: Run, shard: str) -> Shards:
    prefix = f"pictures/{shard}"
    drawn = {
        row["view_id"]: {**row, "pictures_key": key}
        for key in run.store.cached(prefix)
        for row in run.store.read("pictures", [key], ["view_id", "pixel_hash"]).to_pylist()
    }
    requests = run.store.read("view_requests", [run.built("view_requests", shard)]).to_pylist()
    wanted = defaultdict(list)
    for request in requests:
        if request["view_id"] not in drawn:
            wanted[request["study_id"]].append(request)
    studies = [
        row for row in run.read("ingest", "studies", shard).to_pylist() if row["study_id"] in wanted
    ]
    entries = {f"{source_of(shard)}:{entry.study}": entry for _, entry in run.entries(shard)}
    source = run.config.sources[source_of(shard)]

    bar = Bar(run.run_id, "render", len(requests), shard)
    bar.advance(len(requests) - sum(map(len, wanted.values())))
    unsaved: list[Row] = []
    results = parallel_map(
        lambda study: _draw(source, entries[study["study_id"]], study, wanted[study["study_id"]]),
        studies,
    )
    for count, pictures in enumerate(results, start=1):
        unsaved += pictures
        if len(unsaved) >= _PICTURES_PER_SHARD or count == len(studies):
            key = run.store.write(prefix, make_table("pictures", unsaved))
            for row in unsaved:
                drawn[row["view_id"]] = {"pixel_hash": row["pixel_hash"], "pictures_key": key}
            unsaved = []
        bar.advance(len(pictures))
    views = ({**request, **drawn[request["view_id"]]} for request in requests)
    return run.store.write_tables(views=make_table("views", views))


def _draw(source: Source, entry: Entry, study: Row, requests: list[Row]) -> list[Row]:
    try:
        scan = source.open_scan(entry)
        is_unchanged = hashes(scan)[1] == study["content_hash"]
    except (BadInputError, OSError):
        is_unchanged = False
    if not is_unchanged:
        # Its statements would be checked against other pixels than their facts came from.
        raise OverreadError(f"the files of {study['study_id']} changed during the run; run again")
    pictures = []
    for request in requests:
        picture = draw_view(scan, View(**json.loads(request["specification"])))
        png = io.BytesIO()
        picture.save(png, "PNG", compress_level=3)
        pixel_hash = picture_hash(picture)
        pictures.append(
            {"view_id": request["view_id"], "pixel_hash": pixel_hash, "png": png.getvalue()}
        )
    return pictures
