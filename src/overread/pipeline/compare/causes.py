"""Telling a changed model from a changed benchmark, in words."""

from overread.pipeline.compare.comparisons import Comparison


def cause(finding: Comparison) -> str:
    """Empty for two models or decodings of one run on the same items."""
    a, b, cell = finding.a, finding.b, finding.pooled
    parts = []
    if a.run_id != b.run_id and (a.model, a.decoding) == (b.model, b.decoding):
        if finding.model_changed:
            parts.append(f"the model changed ({a.model_hash} to {b.model_hash})")
        elif finding.model_changed is None:
            parts.append("whether the model changed is not on record")
        elif cell.n_changed:
            parts.append(
                f"the model is the same, yet {cell.n_changed:,} shared items have another outcome,"
                " so a decoder's setting, the judge or the grading changed, or a call failed"
            )
        else:
            parts.append("the model is the same")
    if finding.grading_changed:
        parts.append("the grading changed, so both sides' replies were read by today's rules alone")
    before, after = (side.versions.get(cell.benchmark, "none") for side in (a, b))
    if before != after:
        parts.append(
            f"the benchmark changed ({before} to {after}: {cell.n_shared:,} items kept,"
            f" {cell.n_only_b:,} added, {cell.n_only_a:,} removed)"
        )
    elif cell.n_only_a or cell.n_only_b:
        parts.append(
            f"{cell.n_only_a:,} items count for A only and {cell.n_only_b:,} for B only, and are"
            " left out"
        )
    elif parts:
        parts.append("the benchmark is the same")
    own_a, own_b = cell.own_rates.get("hallucination", (None, None))
    shared = cell.measures.get("hallucination")
    if (
        before != after
        and not finding.grading_changed
        and shared
        and own_a is not None
        and own_b is not None
    ):
        parts.append(
            f"the published hallucination rate went from {own_a:.3f} to {own_b:.3f}, of which"
            f" {shared.difference:+.3f} is on the shared items and"
            f" {own_b - own_a - shared.difference:+.3f} comes from the others"
        )
    return "; ".join(parts)
