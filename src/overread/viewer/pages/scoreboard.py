"""Models side by side, with what a reader must know before trusting each row."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from overread.tables import UNPOOLED, Row
from overread.viewer.figures import Cell, Point, Table, hallucination, link, miss
from overread.viewer.published import Published
from overread.viewer.wording import NOTHING, answerer, counted, percent, spaced

# Below this, simulated intervals cover the true rate less often than they say.
FEW_PATIENTS = 30
_ONE_SIDED = 0.9
_HEADINGS = {
    "reports": ("Answers with any error", "Answers with an omission"),
    "traces": ("States something false", "Lacks what is needed"),
}
CAPTIONS = {
    "steps": "Hallucination is the share of false statements accepted, and miss that of true ones"
    " rejected. Half are false by construction, so these are no clinic's rates.",
    "reports": "Each answer is held against the film's reference. An omission counts as an error.",
    "vqa": "Closed questions only. A wrong yes or a wrong choice is a hallucination, and a wrong"
    " no is a miss.",
    "traces": "Each stage is judged with the stages before it made right. A section makes at most"
    " one of the two errors, so they add up.",
}


def headline_rates(run: Published, benchmark: str) -> list[Row]:
    mart = "hallucination_rates" if benchmark in UNPOOLED else "pooled_rates"
    return run.mart(mart, benchmark=benchmark, condition="plain")


def first_decodings(rows: Sequence[Row]) -> list[Row]:
    """Each model's rows under greedy, or else under the first decoding that it has."""
    ordered = sorted(rows, key=lambda row: (row["decoding"] == "greedy", row["decoding"]))
    chosen = {row["model"]: row["decoding"] for row in ordered}
    return [row for row in rows if row["decoding"] == chosen[row["model"]]]


def scoreboard(run: Published, benchmark: str, rows: Sequence[Row]) -> Table:
    wrong, missed = _HEADINGS.get(benchmark, ("Hallucination", "Miss"))
    dangerous = _dangerous(run, benchmark)
    columns = ("Model", wrong, missed, "Dangerous share", "Read with care")
    chance = _chance(run, benchmark)
    has_parts = len({row.get("part") for row in rows}) > 1
    closed = {"part": "yes_no,either_or"} if benchmark == "vqa" else {}
    groups = defaultdict(list)
    for row in sorted(rows, key=_order):
        heading = ["Controls, whose answers are planted"] * row["is_control"]
        heading += _slice(row)[1:] * has_parts
        cells = [
            Cell(
                answerer(row), _size(row), link(row, **closed), row["n_items"] + row["n_excluded"]
            ),
            _rate(hallucination(row), "hallucination"),
            _rate(miss(row), "miss"),
            _share(row, dangerous.get(_key(row))),
            Cell("", flags=list(_flags(row, chance.get(_key(row))))),
        ]
        groups[" · ".join(heading), row["is_control"]].append(cells)
    lines: list[list[Cell]] = []
    for (title, is_control), own in groups.items():
        lines += [[Cell(title, tone="control" * is_control)]] * bool(title) + own
    return Table(columns, lines)


def _order(row: Row) -> tuple[object, ...]:
    return row["is_control"], row.get("part") != "visual", _slice(row), answerer(row)


def _slice(row: Row) -> list[str]:
    return [row["source"], spaced(row["part"])] if row["benchmark"] in UNPOOLED else []


def _key(row: Row) -> tuple[str, ...]:
    return row["model"], row["decoding"], *_slice(row)


def _size(row: Row) -> str:
    return f"{counted(row['n_patients'], 'patient')}, {counted(row['n_items'], 'item')}"


def _rate(point: Point, tone: str) -> Cell:
    if point.value is None or point.low is None or point.high is None:
        return Cell(NOTHING, "none at risk" if point.row["n_answered"] else "no answers")
    detail = f"{point.interval(percent)} · {point.fraction}"
    bar = (point.value, point.low, point.high)
    return point.cell(percent(point.value), detail, bar=bar, tone=tone)


def _dangerous(run: Published, benchmark: str) -> dict[tuple[str, ...], int]:
    """How many of each row's hallucinations have severity 3."""
    if benchmark == "reports":
        # One answer can hold several errors, so the severity mart's counts do not add up here.
        return {_key(row): row["n_dangerous"] for row in run.mart("report_rates", stratum="all")}
    counts: dict[tuple[str, ...], int] = defaultdict(int)
    rows = run.mart("hallucination_severity", benchmark=benchmark, condition="plain", severity=3)
    for row in rows:
        counts[_key(row)] += row["n_errors"]
    return counts


def _share(row: Row, count: int | None) -> Cell:
    total = row["n_hallucinations"]
    if count is None or not total:
        return Cell(NOTHING, "no hallucination" * bool(row["n_answered"] and not total))
    href = link(row, outcome="hallucination", severity=3)
    tone = "danger" if count else ""
    return Cell(
        percent(count / total), f"{count:,} of {counted(total, 'error')}", href, count, tone=tone
    )


def _chance(run: Published, benchmark: str) -> dict[tuple[str, ...], float]:
    """Each row's accuracy had it ignored the picture: one stock answer, or a guess among two."""
    right: Counter[tuple[str, ...]] = Counter()
    answered = right.copy()
    rows = run.mart("hallucination_rates", benchmark=benchmark, condition="plain")
    for row in rows if benchmark != "traces" else ():
        total, true = row["n_answered"], row["n_true_answered"]
        answered[_key(row)] += 2 * total
        if benchmark == "reports" and row["part"] != "targeted":
            right[_key(row)] += 2 * (total - true)
        elif row["part"] in ("targeted", "yes_no"):
            right[_key(row)] += 2 * max(true, total - true)
        else:
            right[_key(row)] += total
    return {key: right[key] / total for key, total in answered.items() if total}


def _flags(row: Row, chance: float | None) -> Iterator[str]:
    if row["is_control"] and not row["n_unanswered"]:
        return
    if chance is not None and row["accuracy_ci_low"] <= chance:
        verdict = "Worse than" if row["accuracy_ci_high"] < chance else "Not shown to beat"
        scores = f"{percent(row['accuracy'])} right, against {percent(chance)} without looking"
        yield f"{verdict} chance: {scores}"
    if row["benchmark"] not in UNPOOLED and None not in (
        row["hallucination_rate"],
        row["miss_rate"],
    ):
        lean = row["hallucination_rate"] - row["miss_rate"]
        if abs(lean) >= _ONE_SIDED:
            yield f"{'Accepts' if lean > 0 else 'Rejects'} nearly everything"
    if 0 < row["n_patients"] < FEW_PATIENTS:
        yield f"Small sample: {counted(row['n_patients'], 'patient')}"
    if row["n_unanswered"]:
        yield f"{row['n_unanswered']:,} of {row['n_items']:,} unanswered, and in no rate"
    if row["n_excluded"]:
        yield f"{row['n_excluded']:,} left out, as it trained on those patients"
