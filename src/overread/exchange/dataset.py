"""A benchmark version as Parquet that Hugging Face `datasets` loads."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from overread.stages.pictures import Drawn, load_views
from overread.store import Shards, Store
from overread.tables import Row

_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_PICTURES = pa.schema([("image", _IMAGE), ("stack", pa.list_(_IMAGE)), ("volume_npz", pa.binary())])
_FEATURES = {"image": {"_type": "Image"}, "stack": [{"_type": "Image"}]}
_VIEW_COLUMNS = ["view_id", "study_id", "kind", "specification"]
# Row groups are read whole, so those with pictures are kept small.
_VIEWS_PER_GROUP = 32
_CARD = """\
---
configs:
{configs}---

# Overread benchmark, version {version}

{notes}The wording is model-written. The pictures and labels keep the licences of their sources.
"""
_CONFIG = """\
- config_name: {name}
{default}  data_files:
  - split: test
    path: {name}/*.parquet
"""
_NOTES = {
    "items": """\
{items:,} statements on {images:,} views. Give a model an item's `prompt` with the `image` of its
`view_id`, and compare its yes or no with `is_true`. A `stack` replaces the image where there is
one, and a `blind` item is asked with neither. In a `prior_own` prompt, `<answer:ITEM_ID>` stands
for the model's own Yes or No to that item.

""",
    "queries": """\
{queries:,} free-text queries. Give a model a query's `prompt` with the `image` of its `view_id`,
and never its `text` or `rival`, which hold answers. `reference_reports` and `reference_findings`
say what is true of each `study_id`.

""",
    "questions": """\
{questions:,} VQA questions. Give a model a question's `prompt` with the `image` of its `view_id`.
Its `text`, `rival`, `answer` and `is_true` hold answers. Each is in the words of its source.

""",
    "gold_traces": """\
{gold_traces:,} gold traces. Give a model a trace's `prompt` with the `image` of its `view_id`, or
under `blind` with none. `visual`, `knowledge`, `reasoning` and `answer` are its gold sections.

""",
}


def write_dataset(
    store: Store, tables: Shards, studies: list[str], version: str, folder: Path, *, inline: bool
) -> Counter[str]:
    """Returns how many rows it wrote of each config."""
    counts: Counter[str] = Counter()
    is_shared = pc.field("study_id").isin(studies)
    views = store.read("views", tables["views"]).filter(is_shared)
    used = set()
    for name, table in (
        ("items", "statements"),
        ("queries", "queries"),
        ("questions", "questions"),
        ("gold_traces", "gold_traces"),
    ):
        for number, key in enumerate(tables.get(table, [])):
            items = store.read(table, [key]).filter(is_shared)
            items = items.append_column("benchmark_version", pa.repeat(version, items.num_rows))
            own = views.filter(pc.field("view_id").isin(items["view_id"].unique()))
            used.update(own["view_id"].to_pylist())
            groups = _with_pictures(store, items, own) if inline else iter([items])
            counts[name] += _write(folder / f"{name}/{number:05}.parquet", groups)
    for number, key in enumerate(tables["views"]):
        own = store.read("views", [key]).filter(pc.field("view_id").isin(list(used) or [""]))
        groups = _with_pictures(store, own.select(_VIEW_COLUMNS), own)
        counts["images"] += _write(folder / f"images/{number:05}.parquet", groups)
    for name in ("reference_reports", "reference_findings"):
        shared = store.read(name, tables.get(name, [])).filter(is_shared)
        counts[name] += _write(folder / f"{name}/00000.parquet", iter([shared]))
    (folder / "README.md").write_text(_card(version, +counts), encoding="utf-8")
    return counts


def _card(version: str, counts: Counter[str]) -> str:
    configs = (
        _CONFIG.format(name=name, default="" if at else "  default: true\n")
        for at, name in enumerate(counts)
    )
    notes = (_NOTES[name].format(**counts) for name in counts if name in _NOTES)
    return _CARD.format(configs="".join(configs), version=version, notes="".join(notes))


def _with_pictures(store: Store, table: pa.Table, views: pa.Table) -> Iterator[pa.Table]:
    def joined(pictures: dict[str, Row]) -> pa.Table:
        part = table.filter(pc.field("view_id").isin(list(pictures)))
        shown = (
            {} if row.get("condition") == "blind" else pictures[row["view_id"]]
            for row in part.to_pylist()
        )
        added = pa.Table.from_pylist(list(shown), _PICTURES)
        features = json.dumps({"info": {"features": _FEATURES}})
        names = [*part.column_names, *added.column_names]
        return pa.table([*part.columns, *added.columns], names, metadata={"huggingface": features})

    pictures = {}
    for view, drawn in load_views(store, views.to_pylist()):
        pictures[view["view_id"]] = _columns(drawn)
        if len(pictures) == _VIEWS_PER_GROUP:
            yield joined(pictures)
            pictures = {}
    if pictures:
        yield joined(pictures)


def _columns(drawn: Drawn) -> Row:
    images = [{"bytes": png} for png in drawn.pngs]
    stack = images if len(images) > 1 else None
    return {"image": images[len(images) // 2], "stack": stack, "volume_npz": drawn.npz}


def _write(path: Path, groups: Iterator[pa.Table]) -> int:
    first = next(groups, None)
    if first is None or not first.num_rows:
        return 0
    path.parent.mkdir(exist_ok=True)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group)
    return int(pq.read_metadata(path).num_rows)
