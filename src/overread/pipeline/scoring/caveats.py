"""The caveats that a reader needs about how a model's answers came about."""

import json
from collections.abc import Iterator

import pyarrow.compute as pc

from overread.core.answers import WRITTEN
from overread.core.decodings import GREEDY
from overread.imaging.view import SIZE
from overread.models.backend import view_size_for
from overread.pipeline.run import Run


def caveats(run: Run, model: str, keys: list[str]) -> Iterator[str]:
    backend = run.config.models[model]
    responses = run.store.read(
        "responses", keys, ["decoding", "scoring_path", "is_sampled", "p_true", "status"]
    )
    if count := pc.sum(responses["is_sampled"]).as_py():
        yield (
            f"its server sampled {count:,} replies and was not held to the decoding's temperature,"
            " so they are not greedy and may differ on another try"
        )
    is_verdict = pc.field("scoring_path").isin(WRITTEN) & (
        pc.field("p_true").is_valid() | (pc.field("status") != "ok")
    )
    is_written = is_verdict & (pc.field("decoding") == GREEDY)
    count = responses.filter(is_written).num_rows
    if count and getattr(backend, "scoring", None) == "probability":
        yield (
            f"{count:,} verdicts were read from text, since it thinks first, gives no"
            " log-probabilities, or starts with other words"
        )
    views = run.read("render", "views", None, "specification")[0]
    drawn = json.loads(views[0].as_py()).get("size", SIZE) if len(views) else None
    if warning := too_small(
        backend.input_size(run.plan.models[model], run.config.path.parent), drawn
    ):
        yield warning


def too_small(taken: int | None, drawn: int | None) -> str | None:
    if drawn and (size := view_size_for(taken, drawn)) > drawn:
        return f"it takes pictures of {taken} pixels and gets {drawn}; set view_size = {size}"
    return None
