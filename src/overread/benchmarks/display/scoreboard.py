"""Models side by side, with what a reader must know before trusting each row."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from overread.benchmarks.display.figures import (
    ALL_SOURCES,
    WRONG,
    Cell,
    FigureTable,
    Point,
    hallucination,
    link,
    miss,
    skill,
)
from overread.benchmarks.display.formats import (
    NOTHING,
    counted,
    model_name,
    percent,
    signed,
    spaced,
)
from overread.benchmarks.display.published import PublishedRun
from overread.benchmarks.display.skill import has_skill, skill_warning
from overread.core.outcomes import HALLUCINATION
from overread.core.requests import PLAIN
from overread.core.tables import Row

# Below this, simulated intervals cover the true rate less often than they say.
FEW_PATIENTS = 30
_ONE_SIDED = 0.9


def headline_rates(run: PublishedRun, benchmark: str) -> list[Row]:
    mart = "pooled_rates" if run.labels_of(benchmark).is_pooled else "hallucination_rates"
    return run.mart(mart, benchmark=benchmark, condition="plain")


def with_all_sources(run: PublishedRun, benchmark: str) -> list[Row]:
    """Those rows and, if they are by source, each part's over all of them."""
    rows = headline_rates(run, benchmark)
    if len({row.get("source") for row in rows}) > 1:
        pooled = {"source": ALL_SOURCES, "condition": PLAIN}
        rows += (row | pooled for row in run.mart("leaderboard", benchmark=benchmark))
    return rows


def first_decodings(rows: Sequence[Row]) -> list[Row]:
    """Each model's rows under greedy, or else under the first decoding that it has."""
    ordered = sorted(rows, key=lambda row: (row["decoding"] == "greedy", row["decoding"]))
    chosen = {row["model"]: row["decoding"] for row in ordered}
    return [row for row in rows if row["decoding"] == chosen[row["model"]]]


def scoreboard(run: PublishedRun, benchmark: str, rows: Sequence[Row]) -> FigureTable:
    labels = run.labels_of(benchmark)

    def key(row: Row) -> tuple[str, ...]:
        source = ALL_SOURCES if rows[0].get("source") == ALL_SOURCES else row.get("source", "")
        part = () if labels.is_pooled else (source, spaced(row["part"]))
        return row["model"], row["decoding"], *part

    def order(row: Row) -> tuple[object, ...]:
        return (
            row["is_control"],
            row.get("part") != "visual",
            key(row)[2:],
            -_ranked(row),
            model_name(row),
        )

    dangerous: Counter[tuple[str, ...]] = Counter()
    for row in run.counts:
        if (row["benchmark"], row["condition"], row["outcome"]) == (
            benchmark,
            PLAIN,
            HALLUCINATION,
        ):
            dangerous[key(row)] += row["n_dangerous"]
    # How many each row would get right had it ignored the picture.
    lucky: dict[tuple[str, ...], float] = defaultdict(float)
    for row in run.mart("hallucination_rates", benchmark=benchmark, condition=PLAIN):
        if row["n_answered"] and (right := labels.chance(row)) is not None:
            lucky[key(row)] += right
    has_parts = len({row.get("part") for row in rows}) > 1
    groups = defaultdict(list)
    for row in sorted(rows, key=order):
        heading = ["Controls, whose answers are planted"] * row["is_control"]
        heading += key(row)[3:] * has_parts
        chance = lucky[key(row)] / row["n_answered"] if key(row) in lucky else None
        asked = {"outcome": f"correct,{WRONG},unanswered,unjudged"} if row["n_excluded"] else {}
        cases = link(row, **labels.rated_cases, **asked)
        cells = [
            Cell(model_name(row), _size(row), cases, row["n_items"]),
            *[skill_cell(skill(row))] * has_skill(rows),
            rate_cell(hallucination(row), "hallucination"),
            rate_cell(miss(row, cases=labels.miss_cases), "miss"),
            _share(row, dangerous[key(row)]),
            Cell(
                "",
                flags=[
                    *_flags(row, chance, labels.is_pooled),
                    *map(_sentence, run.caveats[row["model"]]),
                ],
            ),
        ]
        groups[" · ".join(heading), row["is_control"]].append(cells)
    lines: list[list[Cell]] = []
    for (title, is_control), own in groups.items():
        lines += [[Cell(title, tone="control" * is_control)]] * bool(title) + own
    rates = (*["Skill"] * has_skill(rows), *labels.headings)
    return FigureTable(("Model", *rates, "Dangerous share", "Read with care"), lines)


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:]


def _ranked(row: Row) -> float:
    """As in `leaderboard`."""
    return (
        0 if row.get("skill") is None else float(row["skill"] * row["n_answered"] / row["n_items"])
    )


def skill_cell(point: Point) -> Cell:
    if point.value is None or point.low is None or point.high is None:
        return Cell(NOTHING)
    bar = (max(0, point.value), max(0, point.low), max(0, point.high))
    return point.cell(signed(point.value), point.interval(signed), bar=bar, tone="skill")


def _size(row: Row) -> str:
    return f"{counted(row['n_patients'], 'patient')}, {counted(row['n_items'], 'item')}"


def rate_cell(point: Point, tone: str) -> Cell:
    if point.value is None or point.low is None or point.high is None:
        return Cell(NOTHING, "none at risk" if point.row["n_answered"] else "no answers")
    detail = f"{point.interval(percent)} · {point.fraction}"
    bar = (point.value, point.low, point.high)
    return point.cell(percent(point.value), detail, bar=bar, tone=tone)


def _share(row: Row, count: int) -> Cell:
    total = row["n_hallucinations"]
    if not total:
        return Cell(NOTHING, "no hallucination" * bool(row["n_answered"]))
    href = link(row, outcome="hallucination", severity=3)
    tone = "danger" if count else ""
    return Cell(
        percent(count / total), f"{count:,} of {counted(total, 'error')}", href, count, tone=tone
    )


def _flags(row: Row, chance: float | None, is_pooled: bool) -> Iterator[str]:
    if row["is_control"] and not row["n_unanswered"]:
        return
    if warning := skill_warning(row):
        yield warning.capitalize()
    elif chance is not None and row["accuracy_ci_low"] <= chance:
        verdict = "Worse than" if row["accuracy_ci_high"] < chance else "Not shown to beat"
        scores = f"{percent(row['accuracy'])} right, against {percent(chance)} without looking"
        yield f"{verdict} chance: {scores}"
    if is_pooled and None not in (row["hallucination_rate"], row["miss_rate"]):
        lean = row["hallucination_rate"] - row["miss_rate"]
        if abs(lean) >= _ONE_SIDED:
            yield f"{'Accepts' if lean > 0 else 'Rejects'} nearly everything"
    if 0 < row["n_patients"] < FEW_PATIENTS:
        yield f"Small sample: {counted(row['n_patients'], 'patient')}"
    if row["n_unanswered"]:
        yield f"{row['n_unanswered']:,} of {row['n_items']:,} unanswered, and in no rate"
    if row["n_excluded"]:
        yield f"{row['n_excluded']:,} left out, as it trained on those patients"
