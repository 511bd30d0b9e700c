"""Whose answers a run holds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from overread.core.hashing import bytes_digest
from overread.marts.published import PublishedRun


@dataclass(frozen=True)
class ScoredModel:
    """One model under one decoding, in one run."""

    run_id: str
    model: str
    decoding: str
    is_control: bool
    model_hash: str | None
    # Of each benchmark that it was asked.
    versions: dict[str, str] = field(compare=False)
    # As in `models`. An earlier release recorded none.
    grading: str | None = None


def model_hash(identity: str | None) -> str | None:
    """As in `leaderboard`. The models of an audit have no identity."""
    return bytes_digest(identity.encode())[:12] if identity else None


def scored_models(run: PublishedRun) -> list[ScoredModel]:
    models = {row["model"]: row for row in run.models}
    found: dict[tuple[str, str], dict[str, str]] = {}
    for row in run.counts:
        versions = found.setdefault((row["model"], row["decoding"]), {})
        versions[row["benchmark"]] = row["benchmark_version"]
    return [
        ScoredModel(
            run.manifest.run_id,
            model,
            decoding,
            models[model]["is_control"],
            model_hash(models[model]["identity"]),
            versions,
            models[model].get("grading"),
        )
        for (model, decoding), versions in sorted(found.items())
    ]


def gated_models(answerers: Collection[ScoredModel], named: Sequence[str]) -> set[str]:
    """The models that can fail the gate. A control is an instrument, unless there is no other."""
    real = {each.model for each in answerers if not each.is_control}
    return set(named) or real or {each.model for each in answerers}
