"""Models side by side, with what a reader must know before trusting each row."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from overread.core.outcomes import HALLUCINATION
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.marts.figures import (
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
from overread.marts.formats import (
    NOTHING,
    counted,
    model_name,
    percent,
    signed,
    spaced,
)
from overread.marts.published import PublishedRun
from overread.marts.skill import has_auroc, has_skill, skill_warning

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
    strict: dict[object, float | None] = {
        (row["model"], row["decoding"], row["part"]): row.get("strict_skill")
        for row in run.mart("leaderboard", benchmark=benchmark)
    }

    def key(row: Row) -> tuple[str, ...]:
        source = ALL_SOURCES if rows[0].get("source") == ALL_SOURCES else row.get("source", "")
        part = () if labels.is_pooled else (source, spaced(row["part"]))
        return row["model"], row["decoding"], *part

    def order(row: Row) -> tuple[object, ...]:
        return (
            row["is_control"],
            row.get("part") != "visual",
            key(row)[2:],
            -_ranked(row, strict),
            model_name(row),
        )

    errors = WRONG.split(",") if run.has_grading else [HALLUCINATION]
    dangerous: Counter[tuple[str, ...]] = Counter()
    for row in run.counts:
        if (row["benchmark"], row["condition"]) == (benchmark, PLAIN) and row["outcome"] in errors:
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
        asked = (
            {"outcome": f"correct,unchecked,{WRONG},unanswered,unjudged"}
            if row["n_excluded"]
            else {}
        )
        cases = link(row, **labels.rated_cases, **asked)
        cells = [
            Cell(model_name(row), _size(row), cases, row["n_items"]),
            *[skill_cell(skill(row))] * has_skill(rows),
            rate_cell(hallucination(row), "hallucination"),
            rate_cell(miss(row, cases=labels.miss_cases), "miss"),
            _share(row, dangerous[key(row)], ",".join(errors)),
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


def _ranked(row: Row, strict: Mapping[object, float | None]) -> float:
    """Its `strict_skill` in `leaderboard`, where it has a row of its own there."""
    return float(
        strict.get((row["model"], row["decoding"], row.get("part")), row.get("skill")) or 0
    )


def skill_cell(point: Point) -> Cell:
    if point.value is None or point.low is None or point.high is None:
        return Cell(NOTHING)
    bar = (max(0, point.value), max(0, point.low), max(0, point.high))
    auroc = f" · AUROC {point.row['auroc']:.2f}" if has_auroc([point.row]) else ""
    return point.cell(signed(point.value), point.interval(signed) + auroc, bar=bar, tone="skill")


def _size(row: Row) -> str:
    return f"{counted(row['n_patients'], 'patient')}, {counted(row['n_items'], 'item')}"


def rate_cell(point: Point, tone: str) -> Cell:
    if point.value is None or point.low is None or point.high is None:
        return Cell(NOTHING, "none at risk" if point.row["n_answered"] else "no answers")
    detail = f"{point.interval(percent)} · {point.fraction}"
    bar = (point.value, point.low, point.high)
    return point.cell(percent(point.value), detail, bar=bar, tone=tone)


def _share(row: Row, count: int, errors: str) -> Cell:
    if not has_severity(row):
        return Cell(NOTHING)
    if not (total := n_wrong(row)):
        return Cell(NOTHING, "no error" * bool(row["n_answered"]))
    href = link(row, outcome=errors, severity=3)
    tone = "danger" if count else ""
    return Cell(
        percent(count / total), f"{count:,} of {counted(total, 'error')}", href, count, tone=tone
    )


def has_severity(row: Row) -> bool:
    """A trace's final answer has none, since its errors are those of its stages."""
    return bool(row["n_false_answered"] or row["n_true_answered"])


def n_wrong(row: Row) -> int:
    """The answers of which the dangerous ones are a share."""
    return int(row["n_wrong"] or row["n_hallucinations"])


def _flags(row: Row, chance: float | None, is_pooled: bool) -> Iterator[str]:
    if row["is_control"] and not row["n_unanswered"]:
        return
    if warning := skill_warning(row):
        yield _sentence(warning)
    elif row.get("skill") is None and chance is not None and row["accuracy_ci_low"] <= chance:
        verdict = "Worse than" if row["accuracy_ci_high"] < chance else "Not shown to beat"
        scores = f"{percent(row['accuracy'])} right, against {percent(chance)} without looking"
        yield f"{verdict} chance: {scores}"
    if is_pooled and None not in (row["hallucination_rate"], row["miss_rate"]):
        lean = row["hallucination_rate"] - row["miss_rate"]
        if abs(lean) >= _ONE_SIDED:
            yield f"{'Accepts' if lean > 0 else 'Rejects'} nearly everything"
    if 0 < row["n_patients"] < FEW_PATIENTS:
        yield f"Small sample: {counted(row['n_patients'], 'patient')}"
    if lost := row["n_unanswered"] - (row["n_untested"] or 0):
        yield f"{lost:,} of {row['n_items']:,} unanswered, and in no rate"
    if row.get("n_untested"):
        yield f"{row['n_untested']:,} of {row['n_items']:,} not tested, as it cannot take them"
    if row.get("n_unchecked"):
        yield f"{row['n_unchecked']:,} with no error found say something that is unchecked"
    if row["n_excluded"]:
        yield f"{row['n_excluded']:,} left out, as it trained on those patients"
