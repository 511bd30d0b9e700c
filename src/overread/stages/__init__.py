"""Stages: plain functions from shards to shards, whoever calls them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from overread.stages.run import Run
    from overread.store import Shards

# In order, each with the part of the plan that it is mapped over.
STAGES = {
    "ingest": "shards",
    "build": "sources",
    "render": "shards",
    "condition": "sources",
    "validate": None,
    "propose": "shards",
    "dispatch": None,
    "score": "jobs",
    "grade": "models",
    "judge": None,
    "dbt": None,
    "publish": None,
}
# A fine-tune makes its items as any run does, and then has this stage alone.
TRAIN = "train"
# Those that make the benchmark. A run on a frozen version takes their shards from that version.
MAKING = ("ingest", "build", "render", "condition", "validate")


def run_stage(run: "Run", stage: str, part: str = "all") -> "Shards":
    """Run one part of a stage, and leave a receipt by which later stages find its shards."""
    if run.plan.origin and stage in MAKING:
        return run.output(stage, part)
    function = getattr(import_module(f"overread.stages.{stage}"), stage)
    shards: Shards = function(run, part) if STAGES.get(stage) else function(run)
    run.record(stage, part, shards)
    return shards
