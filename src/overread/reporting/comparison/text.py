"""A comparison as plain text."""

from collections.abc import Sequence
from itertools import groupby

from overread.core.tables import Row
from overread.marts.formats import model_label
from overread.pipeline.compare.comparisons import Comparison
from overread.pipeline.compare.side_by_side import Compared
from overread.reporting.render.text import text_table, wrapped

_HEADS = ("condition", "source", "step or part", "measure", "patients", "items", "A", "B")
_LEGEND = (
    "Rates are on the items that both answered. p is two-sided and corrected by Holm's method, the"
    " pooled rows and the others each among themselves; the intervals are not corrected."
    " detectable: the least true difference that such a test finds 4 times in 5. A verdict rests on"
    " the pooled `plain` rows alone."
)


def comparison_text(compared: Compared) -> str:
    sections = [_section(each, compared.rows) for each in compared.comparisons]
    return "\n\n".join([*sections, wrapped([_LEGEND, *compared.notes])])


def _section(finding: Comparison, rows: Sequence[Row]) -> str:
    a, b, verdict = finding.a, finding.b, finding.verdict
    named = [
        model_label(vars(side)) + f" in run {side.run_id}" * (a.run_id != b.run_id)
        for side in (a, b)
    ]
    key = (a.model, a.decoding, b.model, b.decoding, finding.pooled.benchmark)
    names = ("model_a", "decoding_a", "model_b", "decoding_b", "benchmark")
    own = [row for row in rows if tuple(map(row.get, names)) == key and row["measure"]]
    lines = []
    for _, group in groupby(own, _place):
        lines += [_line(row, is_first=not at) for at, row in enumerate(group)]
    heads = (*_HEADS, "B - A [95% CI]", "p", "detectable")
    p = "" if verdict.p_worse is None else f" (one-sided p for worse: {_p(verdict.p_worse)})"
    aside = "" if finding.is_gated else " It is not gated."
    words = [f"Verdict: {verdict.verdict}{p}: {finding.finding}.{aside}"]
    if why := finding.cause:
        words.append(f"{why[0].upper()}{why[1:]}.")
    title = f"{finding.pooled.benchmark}: A is {named[0]}, B is {named[1]}"
    # Row upon row of zeros would only hide the other findings.
    is_same = not any(cell.n_changed for cell in finding.cells)
    table = [] if is_same or not lines else [text_table(heads, lines)]
    return "\n".join([title, *table, wrapped(words)])


def _place(row: Row) -> list[object]:
    return [row["condition"], row["source"] or "all", str(row["step"] or row["part"] or "all")]


def _line(row: Row, *, is_first: bool) -> list[object]:
    return [
        *(_place(row) if is_first else [""] * 3),
        *(row[name] for name in ("measure", "n_patients", "n_items")),
        f"{row['rate_a']:.3f}",
        f"{row['rate_b']:.3f}",
        f"{row['difference']:+.3f} [{row['ci_low']:+.3f}, {row['ci_high']:+.3f}]",
        _p(row["p_adjusted"]),
        "none" if row["detectable"] is None else f"{row['detectable']:.3f}",
    ]


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
