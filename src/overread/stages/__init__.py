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
    "validate": None,
    "score": "models",
    "grade": "models",
    "dbt": None,
    "publish": None,
}


def run_stage(run: "Run", stage: str, part: str = "all") -> "Shards":
    """Run one part of a stage, and leave a receipt by which later stages find its shards."""
    function = getattr(import_module(f"overread.stages.{stage}"), stage)
    shards: Shards = function(run, part) if STAGES[stage] else function(run)
    run.record(stage, part, shards)
    return shards
