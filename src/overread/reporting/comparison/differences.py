"""A finding's cells as rows, corrected for their number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from overread.core.tables import Row
from overread.pipeline.compare.comparisons import Comparison
from overread.pipeline.compare.paired import PairedRates, holm
from overread.pipeline.compare.slices import KEYS, Slice

COLUMNS = (
    *(f"{name}_{side}" for side in "ab" for name in ("run_id", "model", "decoding", "model_hash")),
    *("benchmark_version_a", "benchmark_version_b", *KEYS, "measure", "n_patients", "n_items"),
    *("rate_a", "rate_b", "difference", "ci_low", "ci_high", "p_value", "p_adjusted"),
    *("detectable", "n_only_a", "n_only_b", "own_rate_a", "own_rate_b"),
    *("is_gated", "verdict", "p_worse", "reason"),
)
_SHOWN = ("hallucination", "miss", "accuracy", "recall", "unanswered")


def differences(
    findings: Sequence[Comparison], alpha: float, *, with_skill: bool = True
) -> list[Row]:
    """The pooled rows are one family for Holm's correction, and the other rows a second.

    Skill is made of two other measures, so its rows have two families of their own.
    """
    rows: list[Row] = []
    families: dict[object, list[tuple[Row, PairedRates]]] = defaultdict(list)
    for finding in findings:
        if not finding.pooled.measures:
            rows.append(_row(finding, finding.pooled))
        for cell in _distinct(finding.cells):
            for name in (name for name in _SHOWN if name in cell.measures):
                paired = cell.measures[name]
                if name == "unanswered" and not any(paired.rates):
                    continue
                rows.append(_row(finding, cell) | _figures(name, cell, paired))
                families[cell.is_pooled].append((rows[-1], paired))
            if with_skill and cell.skill:
                rows.append(_row(finding, cell) | _figures("skill", cell, cell.skill))
                families["skill", cell.is_pooled].append((rows[-1], cell.skill))
    for family in families.values():
        adjusted = holm([row["p_value"] for row, _ in family])
        for (row, paired), p in zip(family, adjusted, strict=True):
            row |= {"p_adjusted": p, "detectable": paired.detectable(alpha / 2 / len(family))}
    return rows


def _distinct(cells: Sequence[Slice]) -> Iterator[Slice]:
    """With one source, a step or part over all sources only repeats that source's."""
    has_several = len({cell.source for cell in cells if cell.source}) > 1
    return (cell for cell in cells if cell.is_pooled or cell.source or has_several)


def _row(finding: Comparison, cell: Slice) -> Row:
    row: Row = dict.fromkeys(COLUMNS)
    row |= {name: getattr(cell, name) for name in (*KEYS, "n_only_a", "n_only_b")}
    for letter, side in (("a", finding.a), ("b", finding.b)):
        for name in ("run_id", "model", "decoding", "model_hash"):
            row[f"{name}_{letter}"] = getattr(side, name)
        row[f"benchmark_version_{letter}"] = side.versions.get(cell.benchmark)
    if cell is finding.pooled:
        row |= {name: getattr(finding.verdict, name) for name in ("verdict", "p_worse")}
        row |= {"is_gated": finding.is_gated, "reason": finding.finding}
    return row


def _figures(name: str, cell: Slice, paired: PairedRates) -> Row:
    names = ("rate_a", "rate_b", "ci_low", "ci_high", "own_rate_a", "own_rate_b")
    own = cell.own_rates[name]
    return {
        "measure": name,
        "n_patients": paired.n_patients,
        "n_items": paired.n_items,
        "difference": paired.difference,
        "p_value": paired.p_two_sided,
        **dict(zip(names, (*paired.rates, *paired.interval, *own), strict=True)),
    }
