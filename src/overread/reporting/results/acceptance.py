"""Whether each model passes, and the way from that to a criterion and to its cases."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from urllib.parse import urlencode

from overread.config.decision import GAP
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.marts.columns import WRONG, Filters
from overread.marts.formats import model_name
from overread.marts.published import PublishedRun
from overread.marts.results import Note
from overread.marts.rows import main_models

_PAGE = "decision.html"


def criteria(run: PublishedRun) -> list[Row]:
    """Read `acceptance`. Each row gets an `anchor` on its page, and the filters of its `cases`."""
    rows = sorted(run.mart("acceptance"), key=itemgetter("model", "decoding", "number"))
    # The mart does not say which items a criterion counts.
    configured = tomllib.loads(run.plan.get("config_text", "")).get("criteria", [])
    written = {row["benchmark"] for row in run.mart("rates_by_finding", is_free_text=True)}
    for index, row in enumerate(rows, start=1):
        row |= {"anchor": f"criterion-{index}", "cases": None}
        if row["n_patients"] and row["number"] <= len(configured):
            row["cases"] = _cases(run, row, configured[row["number"] - 1], written)
    return rows


def _cases(run: PublishedRun, row: Row, criterion: Row, written: set[str]) -> Filters | str:
    """Select the answers that count against a model, or for a gap, the table of gaps."""
    if row["measure"] == GAP:
        panel = {name: row[name] for name in ("model", "decoding", "benchmark")}
        return f"{_PAGE}?{urlencode(panel | {'show': _panel(row)})}#for-whom"
    scope = {name: criterion.get(name) for name in ("step", "part", "source")}
    # A written report names no one finding, so its cases are found by their errors.
    scope["finding" if row["benchmark"] in written else "names"] = criterion.get("finding")
    errors: dict[str, Filters] = {
        "hallucination_rate": {"outcome": "hallucination"},
        "miss_rate": run.labels_of(row["benchmark"]).miss_cases,
        "dangerous_rate": {"outcome": WRONG, "severity": 3},
    }
    # A rate that does not fail by itself fails for unanswered items, or for the other error.
    is_indirect = row["verdict"] == "not_met" and (row["ci_low"] or 0) <= row["bound"]
    if is_indirect or row["measure"] not in errors:
        return scope | {"condition": PLAIN, "outcome": f"{WRONG},unanswered,unjudged"}
    return {**scope, "condition": PLAIN, **errors[row["measure"]]}


def _panel(row: Row) -> str:
    return "controls" if row["is_control"] else "models"


def passes(run: PublishedRun) -> Iterator[Note]:
    """Give each model a line, which leads to the first criterion that keeps it from passing."""
    by_model = defaultdict(list)
    for row in main_models(criteria(run)):
        by_model[model_name(row)].append(row)
    if not by_model:
        yield Note("No criteria are set.", href=_PAGE * run.has("subgroup_rates"))
    for name, rows in by_model.items():
        # A criterion has a row for each benchmark, and is counted once, as on the card.
        numbers = {row["number"] for row in rows}
        unmet = {row["number"] for row in rows if row["verdict"] != "met"}
        if failed := {row["number"] for row in rows if row["verdict"] == "not_met"}:
            words, tone = f"Not met (fails {len(failed)}", "danger"
        elif unmet:
            words, tone = f"Not shown (meets {len(numbers - unmet)}", "warning"
        else:
            words, tone = f"Met (meets {len(numbers)}", "good"
        first = min(rows, key=lambda row: (row["verdict"] != "not_met", row["verdict"] == "met"))
        panel = urlencode({"model": first["model"], "decoding": first["decoding"]})
        anchor = "acceptance-criteria" if tone == "good" else first["anchor"]
        yield Note(f"{name}:", f"{words} of {len(numbers)}).", f"{_PAGE}?{panel}#{anchor}", tone)
