"""Finding each view's regions for the decoders that need them, and caching them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from overread.core.errors import BadInputError, require
from overread.core.hashing import digest, file_digest
from overread.core.progress import ProgressBar, notice
from overread.core.schemas import make_table
from overread.core.tables import Row
from overread.imaging.flat_masks import Mask, mask_id, read_mask, to_png
from overread.imaging.view import View, depth_of
from overread.inference import region_proposals, weights
from overread.inference.decoders import PROPOSAL, REFERENCE
from overread.inference.region_proposals import Proposal, Segmenter
from overread.modalities import modality_of
from overread.pipeline.render import reopen_scan
from overread.pipeline.run import Run, source_of
from overread.store import Shards
from overread.store.pictures import load_views

# Raise this when a change alters the regions that a view gets.
_VERSION = 1
_VIEWS_PER_SAVE = 32
_MASK_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")

# A maker yields the region rows of each of some views.
Maker = Callable[[list[Row]], Iterator[list[Row]]]


def propose(run: Run, shard: str, *, is_dry_run: bool = False) -> Shards:
    """Write a shard's regions. A dry run gives only cached proposals, and so loads no model."""
    kinds = {kind for name in run.plan.models for kind in run.config.models[name].region_kinds}
    if not kinds:
        return {}
    # A region is one picture's, so a stack or a volume has none.
    views = [
        view
        for view in run.read("render", "views", shard).to_pylist()
        if depth_of(view) not in ("stack", "volume")
    ]
    tables = [_proposals(run, shard, views, is_dry_run)] if PROPOSAL in kinds else []
    tables += [_references(run, shard, views)] if REFERENCE in kinds else []
    order = [(name, "ascending") for name in ("view_id", "kind", "rank")]
    return run.store.write_tables(regions=pa.concat_tables(tables).sort_by(order))


def _proposals(run: Run, shard: str, views: list[Row], is_dry_run: bool) -> pa.Table:
    settings, folder = run.config.settings.regions, run.config.path.parent
    files = {view["view_id"]: _mask_files(settings.masks, view) for view in views}
    identity: object = {key: list(map(file_digest, paths)) for key, paths in files.items() if paths}
    if settings.masks and (bare := sum(not paths for paths in files.values())):
        notice(run.run_id, f"{bare:,} views have no mask in {settings.masks}, and get superpixels")
    if not settings.masks:
        require("scoring", "torch", "transformers")
        pinned = weights.pin(settings.segmenter, None, folder, run.store)
        identity = [pinned, settings.points_per_side]

    @cache
    def sam() -> Segmenter:
        location = weights.locate(pinned, settings.segmenter, folder)
        return region_proposals.load_sam(*location, settings.points_per_side)

    def make(new: list[Row]) -> Iterator[list[Row]]:
        for view, drawn in load_views(run.store, new):
            segmenter = _from_disk(run, files[view["view_id"]]) if settings.masks else sam()
            proposals = region_proposals.propose(drawn.pictures[0], segmenter, settings.max_regions)
            yield [
                _row(view, PROPOSAL, rank, *proposal)
                for rank, proposal in enumerate(proposals, start=1)
            ]

    name = digest(_VERSION, identity, settings.max_regions)
    return _cached_rows(run, shard, name, views, None if is_dry_run else make)


def _mask_files(folder: Path | None, view: Row) -> list[Path]:
    """List a view's masks, in a folder named after the view, or for a film after its study."""
    drawn = View(**json.loads(view["specification"]))
    is_whole_film = drawn.kind == "film" and not (drawn.is_mirrored or drawn.film_field)
    names = [view["view_id"], *([view["study_id"].split(":", 1)[1]] * is_whole_film)]
    for name in names if folder else ():
        for candidate in (folder / name, folder / Path(name).with_suffix("")) if folder else ():
            if candidate.is_dir():
                files = (path for path in candidate.iterdir() if not path.name.startswith("."))
                return sorted(path for path in files if path.suffix.lower() in _MASK_SUFFIXES)
    return []


def _from_disk(run: Run, paths: list[Path]) -> Segmenter:
    def segment(picture: Image.Image) -> Iterator[Proposal]:
        for path in paths:
            try:
                yield Proposal(read_mask(path, picture.width), None, "disk")
            except BadInputError as error:
                cause = "it cannot be read" if run.restricted else error
                notice(run.run_id, f"a mask is left out: {cause}")

    return segment


def _references(run: Run, shard: str, views: list[Row]) -> pa.Table:
    studies = {study.study_id: study for study in run.studies(shard)}
    boxes = {
        key: sorted(box["corners"] for box in study.parts("box").values())
        for key, study in studies.items()
    }
    known = {key for key, study in studies.items() if boxes[key] or study.parts("lesion")}
    marked = [
        row
        for row in views
        if (row["study_id"] in known or "film_box" in row["specification"])
        and modality_of(studies[row["study_id"]]).reference_region
    ]
    entries = {f"{source_of(shard)}:{entry.study}": entry for _, entry in run.entries(shard)}
    source = run.config.sources.get(source_of(shard))

    def make(new: list[Row]) -> Iterator[list[Row]]:
        by_study = defaultdict(list)
        for row in new:
            by_study[row["study_id"]].append(row)
        for key, study_views in by_study.items():
            # A frozen version's source need not be in the config any more.
            content_hash = studies[key].content_hash
            scan = (
                reopen_scan(source, run.config.remote, entries[key], content_hash)
                if source
                else None
            )
            if scan is None:
                study = f"a study of {source_of(shard)}" if run.restricted else key
                notice(run.run_id, f"{study} is changed or gone, so it has no reference region")
                continue
            region_of_view = modality_of(studies[key]).reference_region
            assert region_of_view, "only views of such a modality are marked"
            for row in study_views:
                mask, origin = region_of_view(
                    scan, View(**json.loads(row["specification"])), studies[key]
                )
                yield [_row(row, REFERENCE, 1, mask, None, origin)]

    # A view's id holds its pixels and its lesions, but not its study's boxes.
    name = digest(_VERSION, sorted((key, corners) for key, corners in boxes.items() if corners))
    return _cached_rows(run, shard, name, marked, make).filter(pc.field("area_share") > 0)


def _cached_rows(run: Run, shard: str, name: str, views: list[Row], make: Maker | None) -> pa.Table:
    """Return these views' regions, making only those that no earlier run has cached."""
    note = f"regions/{shard}/{name}"
    keys = [key for shards in run.store.recall(note) for key in shards["regions"]]
    known = set(run.store.read("regions", keys, ["view_id"])[0].to_pylist())
    new = [view for view in views if make and view["view_id"] not in known]
    bar = ProgressBar(run.run_id, "propose", len(new), f"{shard} {name[:4]}")
    for at in range(0, len(new), _VIEWS_PER_SAVE):
        rows = []
        for view_rows in make(new[at : at + _VIEWS_PER_SAVE]) if make else ():
            rows += view_rows
            bar.advance()
        keys.append(run.store.write("tables/regions", make_table("regions", rows)))
        run.store.remember(note, {"regions": (keys := list(dict.fromkeys(keys)))})
    wanted = pa.array([view["view_id"] for view in views], pa.string())
    rows = run.store.read("regions", keys).filter(pc.field("view_id").isin(wanted)).to_pylist()
    return make_table("regions", rows)


def _row(view: Row, kind: str, rank: int, mask: Mask, confidence: float | None, origin: str) -> Row:
    return {
        "view_id": view["view_id"],
        "region_id": mask_id(mask),
        "kind": kind,
        "origin": origin,
        "rank": rank,
        "confidence": confidence,
        "area_share": float(mask.mean()),
        "png": to_png(mask),
    }
