"""Whom a model was trained on, and so is not scored on."""

from collections.abc import Collection
from typing import Any

from overread.config.settings import config_errors
from overread.core.errors import UsageError, suggest
from overread.core.questions import Identity
from overread.pipeline.config import Config
from overread.pipeline.plan import cohort
from overread.pipeline.run import Run
from overread.sources.patients import Patients, plain_id
from overread.store import Store


def seen_in(run: Run, patients: Collection[str]) -> dict[str, Any]:
    """An adapter's record of them, by which they are known again under another source's name."""
    studies = run.read("ingest", "studies", None, "patient_id", "image_hash").to_pylist()
    return {
        "patients": sorted(patients),
        "sources": {name: source.origins for name, source in run.config.sources.items()},
        "images": sorted({row["image_hash"] for row in studies if row["patient_id"] in patients}),
    }


def trained_on(
    config: Config, store: Store, model: str, identity: Identity, splits: set[str]
) -> dict[str, list[str]]:
    """The splits, patients and images that its table declares, and that its adapter records."""
    backend = config.models[model]
    seen: dict[str, list[str]] = {"splits": [], "patients": []}
    with config_errors(config.path, f"models.{model}"):
        for name in backend.trained_on:
            if name in splits:
                seen["splits"].append(name)
            elif (path := config.path.parent / name).is_file():
                seen["patients"] += cohort.patient_ids(path, config.remote)
            else:
                raise UsageError(
                    f"trained_on: '{name}' is neither a split nor a file of patient ids;"
                    f" {suggest(name, splits)}"
                )
        record = identity and backend.training_record(identity, config.path.parent, store)
    if record:
        seen["images"] = record["images"]
        for then, origins in record["sources"].items():
            ids = [each.split(":", 1) for each in record["patients"]]
            same = (now for now, each in config.sources.items() if set(each.origins) & set(origins))
            for now in sorted({then, *same}):
                seen["patients"] += (f"{now}:{plain_id(own)}" for name, own in ids if name == then)
    return seen


def excluded_studies(run: Run, model: str, shard: str) -> set[str]:
    """All the studies of each patient whom the model has seen."""
    seen = run.plan.trained_on[model]
    patients, images = Patients.of(seen["patients"]), set(seen.get("images", ()))
    studies = run.read(
        "ingest", "studies", shard, "study_id", "patient_id", "split", "image_hash"
    ).to_pylist()
    known = {
        study["patient_id"]
        for study in studies
        if study["split"] in seen["splits"]
        or study["image_hash"] in images
        or patients.has(*study["patient_id"].split(":", 1))
    }
    return {study["study_id"] for study in studies if study["patient_id"] in known}
