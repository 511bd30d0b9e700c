"""overread compare"""

import sys
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from overread.cli.columns import answerer, columns, wrapped
from overread.cli.sql import print_rows
from overread.comparison import verdicts
from overread.comparison.settings import RegressionSettings
from overread.comparison.sides import Answerer, Side, failed_models, pairs_of, side_of, watched
from overread.config import load_settings
from overread.errors import OverreadError, UsageError, require, suggest
from overread.store import Store, open_store
from overread.tables import Row

if TYPE_CHECKING:
    from overread.comparison.findings import Finding, Wanted

_HEADS = ("condition", "source", "step or part", "measure", "patients", "items", "A", "B")
_LEGEND = (
    "Rates are on the items that both answered. p is two-sided and corrected by Holm's method, the"
    " pooled rows and the others each among themselves; the intervals are not corrected."
    " detectable: the least true difference that such a test finds 4 times in 5. A verdict rests on"
    " the pooled `plain` rows alone."
)


def compare(
    config: Path, a: str, b: str, gate: bool, form: str, benchmarks: Sequence[str] | None
) -> None:
    require("marts", "duckdb")
    from overread.comparison.differences import COLUMNS, differences
    from overread.comparison.findings import find

    settings = load_settings(config)
    store = open_store(settings.store)
    sides = side_of(store, a), side_of(store, b)
    wanted = _wanted(*sides, benchmarks, settings.regression)
    runs = {side.run_id: store.manifest(side.run_id) for side in (wanted[0].a, wanted[0].b)}
    findings = find(store, runs, wanted, settings.regression, detail=True)
    rows = differences(findings, settings.regression.alpha)
    lost = _lost(store, *sides, settings.regression)
    notes = [f"Note: {note}." for note in (*lost, *_unpaired(*sides, wanted))]
    if form == "table":
        sections = [_section(finding, rows) for finding in findings]
        print("\n\n".join([*sections, wrapped([_LEGEND, *notes])]))
    else:
        print_rows(COLUMNS, (tuple(row.values()) for row in rows), form)
        if notes:
            print(wrapped(notes), file=sys.stderr)
    if gate:
        sys.stdout.flush()
        _check(findings, lost)


def _wanted(
    a: Side, b: Side, benchmarks: Sequence[str] | None, settings: RegressionSettings
) -> list["Wanted"]:
    from overread.comparison.findings import Wanted

    pairs = pairs_of(a, b)
    if not pairs:
        raise UsageError(
            "A and B have no model and decoding in common; name each, as MODEL:DECODING@RUN"
        )
    known = {name for pair in pairs for side in pair for name in side.versions}
    for name in set(benchmarks or ()) - known:
        raise UsageError(f"neither A nor B has a benchmark '{name}'; {suggest(name, known)}")
    is_named = a.model or b.model or len(pairs) == 1
    gated = watched([pair[1] for pair in pairs], () if is_named else settings.models)
    return [
        Wanted(x, y, names, y.model in gated)
        for x, y in pairs
        if (names := {*x.versions, *y.versions}.intersection(benchmarks or known))
    ]


def _lost(store: Store, a: Side, b: Side, settings: RegressionSettings) -> list[str]:
    """A model that B should have, and that failed, must not pass for want of a row."""
    if b.model:
        return []
    failed = failed_models(store, store.manifest(b.answerers[0].run_id))
    expected = watched(a.answerers, () if a.model else settings.models)
    return [f"model '{name}' failed in B's run" for name in sorted(expected.intersection(failed))]


def _unpaired(a: Side, b: Side, wanted: Collection["Wanted"]) -> list[str]:
    if a.model or b.model or a.decoding or b.decoding:
        return []
    paired = {side for each in wanted for side in (each.a, each.b)}
    return [
        f"{_name(each)} is in {letter} only, and is not compared"
        for letter, side in (("A", a), ("B", b))
        for each in side.answerers
        if each not in paired
    ]


def _check(findings: Sequence["Finding"], lost: Sequence[str]) -> None:
    gated = [each for each in findings if each.is_gated]
    faults = [
        f"{_name(each.b)} on {each.pooled.benchmark}: {each.verdict.verdict}: {each.verdict.reason}"
        for each in gated
        if each.verdict.verdict in (*verdicts.REGRESSED, verdicts.INCONCLUSIVE)
    ]
    if not gated:
        faults.append("none of the models under [regression] is in both; name one, as MODEL@RUN")
    if faults or lost:
        raise OverreadError(f"B does not pass the gate: {'; '.join([*faults, *lost])}")


def _name(side: Answerer) -> str:
    return answerer(vars(side))


def _section(finding: "Finding", rows: Sequence[Row]) -> str:
    from overread.comparison.causes import cause

    a, b, verdict = finding.a, finding.b, finding.verdict
    named = [_name(side) + f" in run {side.run_id}" * (a.run_id != b.run_id) for side in (a, b)]
    key = (a.model, a.decoding, b.model, b.decoding, finding.pooled.benchmark)
    names = ("model_a", "decoding_a", "model_b", "decoding_b", "benchmark")
    own = [row for row in rows if tuple(map(row.get, names)) == key and row["measure"]]
    lines = []
    for _, group in groupby(own, _place):
        lines += [_line(row, is_first=not at) for at, row in enumerate(group)]
    heads = (*_HEADS, "B - A [95% CI]", "p", "detectable")
    p = "" if verdict.p_worse is None else f" (one-sided p for worse: {_p(verdict.p_worse)})"
    aside = "" if finding.is_gated else " It is not gated."
    words = [f"Verdict: {verdict.verdict}{p}: {verdict.reason}.{aside}"]
    if why := cause(finding):
        words.append(f"{why[0].upper()}{why[1:]}.")
    title = f"{finding.pooled.benchmark}: A is {named[0]}, B is {named[1]}"
    # Row upon row of zeros would only hide the other findings.
    is_same = not any(cell.n_changed for cell in finding.cells)
    table = [] if is_same or not lines else [columns(heads, lines)]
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
