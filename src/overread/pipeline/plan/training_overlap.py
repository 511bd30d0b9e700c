"""Find the patients that a model was trained on, so that it is not scored on them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from overread.config.settings import config_errors
from overread.core.errors import UsageError, suggest
from overread.core.questions import Identity
from overread.core.tables import Row
from overread.models.parts import HasWeights
from overread.pipeline.config import Config
from overread.pipeline.plan import cohort
from overread.pipeline.run import Run
from overread.sources.patients import Patients, plain_id
from overread.sources.remote import Remote
from overread.store import Store

_USUAL_SPLITS = ("train", "validate", "test")


def seen_in(run: Run, patients: Collection[str]) -> dict[str, Any]:
    """Record an adapter's training patients, so that they are known under any source's name."""
    studies = run.read("ingest", "studies", None, "patient_id", "image_hash").to_pylist()
    return {
        "patients": sorted(patients),
        "sources": {name: source.origins for name, source in run.config.sources.items()},
        "images": sorted({row["image_hash"] for row in studies if row["patient_id"] in patients}),
    }


def declared(
    names: Collection[str], folder: Path, remote: Remote, splits: Collection[str]
) -> dict[str, list[str]]:
    """Read the key `trained_on` into splits and patients."""
    seen: dict[str, list[str]] = {"splits": [], "patients": []}
    splits = {*_USUAL_SPLITS, *splits}
    for name in names:
        if name in splits:
            seen["splits"].append(name)
        elif (path := folder / name).is_file():
            seen["patients"] += cohort.patient_ids(path, remote)
        else:
            raise UsageError(
                f"trained_on: '{name}' is neither a split nor a file of patient ids;"
                f" {suggest(name, splits)}"
            )
    return seen


def trained_on(
    config: Config, store: Store, model: str, identity: Identity, splits: set[str]
) -> dict[str, list[str]]:
    """Return the splits, patients and images that a model declares or its adapter records."""
    backend = config.models[model]
    with config_errors(config.path, f"models.{model}"):
        seen = declared(backend.trained_on, config.path.parent, config.remote, splits)
        record = None
        if identity and isinstance(backend, HasWeights):
            record = backend.training_record(identity, config.path.parent, store)
    if record:
        seen["images"] = record["images"]
        for old_name, origins in record["sources"].items():
            ids = [patient_id.split(":", 1) for patient_id in record["patients"]]
            same_origin = (
                new_name
                for new_name, source in config.sources.items()
                if set(source.origins) & set(origins)
            )
            for new_name in sorted({old_name, *same_origin}):
                seen["patients"] += (
                    f"{new_name}:{plain_id(patient)}" for name, patient in ids if name == old_name
                )
    return seen


def studies_seen(seen: dict[str, list[str]], studies: list[Row]) -> set[str]:
    patients, images = Patients.of(seen["patients"]), set(seen.get("images", ()))
    known = {
        study["patient_id"]
        for study in studies
        if study["split"] in seen["splits"]
        or study["image_hash"] in images
        or patients.has(*study["patient_id"].split(":", 1))
    }
    return {study["study_id"] for study in studies if study["patient_id"] in known}
