"""Pick views of the real scans, with the statements that a run really asks of each."""

from itertools import groupby
from pathlib import Path

from overread.core.hashing import draw
from overread.models import Batch, Question
from overread.pipeline.run import Run
from overread.store.pictures import load_views
from tests.support import ORACLE, run_until, statements_of


def shared_run(folder: Path, data: Path) -> Run:
    sources = (
        ("nih", "nih-cxr14", "cxr/nih"),
        ("openi", "openi", "cxr/openi"),
        ("sts", "petct-nifti", "petct/sts/nifti"),
    )
    text = "".join(
        f"[sources.{name}]\nkind = '{kind}'\npath = '{data / path}'\nsplit = 'all'\n"
        for name, kind, path in sources
    )
    return run_until("condition", folder, text + ORACLE)


def real_mix(run: Run, count: int) -> list[Batch]:
    """Pick views at evenly spaced ranks of their number of statements."""
    items = sorted(statements_of(run), key=lambda row: row["view_id"])
    asked = {
        view_id: [Question(row["item_id"], row["prompt"]) for row in rows]
        for view_id, rows in groupby(items, lambda row: row["view_id"])
    }
    views = [row for row in run.read("render", "views").to_pylist() if row["view_id"] in asked]
    views.sort(key=lambda row: (len(asked[row["view_id"]]), draw(row["view_id"])))
    chosen = [views[int((at + 0.5) * len(views) / count)] for at in range(count)]
    print(f"The shared data has {len(items):,} statements on {len(views):,} views.")
    return [
        Batch(drawn.pictures, asked[view["view_id"]])
        for view, drawn in load_views(run.store, chosen)
    ]
