"""What `overread run` prints of each decoding against greedy."""

from overread.core.tables import Row
from overread.marts.text import model_label, text_table
from overread.store.query import StoredRun

_CHANGES = ("accuracy", "hallucination", "miss")


def mitigation_tables(run: StoredRun) -> list[str]:
    found = run.rows(
        "from mitigation left join decoding_costs"
        " using (model, is_control, decoding, benchmark, benchmark_version, condition)"
        " where condition = 'plain' order by is_control, model, benchmark, decoding",
    )
    if not found:
        return []
    names = ("model", "benchmark", "pairs")
    changes = (*_CHANGES, *["skill"] * any(row.get("skill_change") is not None for row in found))
    effects = [
        [*_who(row), row["n_paired"], *(_change(row, name) for name in changes)] for row in found
    ]
    others = [
        [
            *_who(row),
            *(_change(row, name) for name in ("yes_rate", "recall")),
            *(row[f"n_{name}"] for name in ("fixed", "broken", "skipped")),
            *(_multiple(row[f"{name}_multiple"]) for name in ("time", "passes")),
        ]
        for row in found
    ]
    rest = ("yes-rate", "open recall", "fixed", "broken", "skipped", "time", "passes")
    return [
        "Mitigation: the change from greedy [95% CI], on the items answered under both.\n"
        + text_table((*names, *changes), effects),
        text_table((*names[:2], *rest), others),
        "A decoding that only says yes less often trades hallucinations for misses.\n"
        "Time and passes are multiples of greedy's. The table 'mitigation_cases' has the items.",
    ]


def _who(row: Row) -> list[str]:
    return [model_label(row), row["benchmark"]]


def _change(row: Row, name: str) -> str:
    change, low, high = (row[f"{name}_change{end}"] for end in ("", "_ci_low", "_ci_high"))
    return "-" if change is None else f"{change:+.2f} [{low:+.2f}, {high:+.2f}]"


def _multiple(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"
