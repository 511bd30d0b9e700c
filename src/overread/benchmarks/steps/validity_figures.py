"""The figures that show whether a score was earned by reading the patient."""

from collections.abc import Iterator
from dataclasses import replace

from overread.core.requests import EDITED
from overread.core.tables import Row
from overread.marts.charts import Axis, Charts
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    Lines,
    Point,
    figure,
    link,
    listing,
    rate,
    skill,
)
from overread.marts.formats import STEPS, percent, points, signed, spaced
from overread.marts.rate_figures import in_step
from overread.store.query import StoredRun

SHORTCUTS = {
    "marks": "the marks' geometry alone",
    "cohort": "knowing only the projection, sex and age",
    "normal": "knowing only whether a film is normal",
}
# Up to one pair in six has a normal film by design, and that is worth this much accuracy.
_ALLOWED = {"normal": 0.08}
_SKILL = Axis("Skill", signed)


def shortcuts_found(run: StoredRun) -> list[Row]:
    return [row for row in run.mart("shortcuts") if row["claim"] and _is_found(row)]


def _is_found(row: Row) -> bool:
    # Whether a pointer is on an abnormality is always asked against a normal film.
    is_inherent = (row["shortcut"], row["claim"]) == ("normal", "finding_in_box")
    return (
        row["accuracy"] > row["chance_limit"] + _ALLOWED.get(row["shortcut"], 0) and not is_inherent
    )


def edit_label(row: Row) -> str:
    return spaced(row["condition"]) + (f": {spaced(row['style'])}" if row["style"] else "")


def by_claim(claims: list[Row], findings: list[Row], charts: Charts) -> Iterator[Figure]:
    for name, rows in (("claim", claims), ("finding", findings)):
        own = [
            skill(row, in_step(row, row[name]), **{name: row[name]})
            for row in sorted(rows, key=lambda row: (row["step"], row[name]))
            if row["condition"] == "plain"
        ]
        yield figure(f"Skill by {name}", "", own, charts.intervals(_SKILL), form=signed)


def marks(rows: list[Row], charts: Charts) -> Figure:
    return figure(
        "Seeing the marks",
        "Statements that the overlay alone settles, such as a box's side. They are in no other"
        " figure. A model with no skill here cannot see a box at all.",
        [replace(skill(row, "Marks alone"), href="") for row in rows],
        charts.intervals(_SKILL),
        (),
        form=signed,
    )


def wordings(rows: list[Row], charts: Charts) -> Figure:
    own = [
        replace(
            rate(row, in_step(row, row["claim"]), "split_rate", "n_split", "n_statements"),
            href=link(row, claim=row["claim"], condition="plain"),
            is_count_of_cases=False,
        )
        for row in sorted(rows, key=lambda row: (row["step"], row["claim"]))
    ]
    return figure(
        "Dependence on the wording",
        "Statements that a model accepts in one wording and rejects in another. The table"
        " wording_rates has each wording's skill.",
        own,
        charts.intervals(Axis("Verdict differs")),
        (),
    )


def edited_pictures(rows: list[Row], charts: Charts) -> Iterator[Figure]:
    pooled = [row for row in rows if row["step"] is None]
    pooled.sort(key=lambda row: (EDITED.index(row["condition"]), row["style"] or ""))
    skills = []
    for row in pooled:
        # Each edit is asked of its own statements, and `marks_only` of them all.
        if row["condition"] == "marks_only":
            skills.append(skill({**row, "condition": "plain"}, "unedited", "plain_skill"))
        if row["condition"] != "occluded":
            skills.append(skill(row, edit_label(row), style=row["style"]))
    yield figure(
        "Skill on edited pictures",
        "A model that looks falls to 0 on the marks alone and below 0 on its partner's picture,"
        " keeps its skill in a mirror, and loses it as the picture is degraded.",
        skills,
        charts.intervals(_SKILL),
        form=signed,
    )
    changed = [
        replace(
            rate(row, edit_label(row), "changed_rate", "n_changed", "n_paired", style=row["style"]),
            is_count_of_cases=False,
        )
        for row in pooled
    ]
    yield figure(
        "Verdicts that an edit changes",
        "A mirror should change those about a side, and no other.",
        changed,
        charts.intervals(Axis("Verdict changed")),
    )
    for title, caption, name, condition in (
        (
            "Covering the finding",
            "It should be asserted less, and not when a like patch lies elsewhere.",
            "found_change",
            "occluded",
        ),
        (
            "Invention on degraded pictures",
            "Absent disease should be asserted no more often.",
            "invented_change",
            "degraded",
        ),
        (
            "Confidence on degraded pictures",
            "It should fall as the picture is lost.",
            "confidence_change",
            "degraded",
        ),
    ):
        own = [
            Point(
                *(row, edit_label(row), row[name], link(row, style=row["style"])),
                *(row[f"{name}_ci_low"], row[f"{name}_ci_high"]),
            )
            for row in pooled
            if row["condition"] == condition
        ]
        yield figure(
            title, caption, own, charts.intervals(Axis("Change from plain", points)), form=points
        )


def shortcuts(run: StoredRun) -> Figure:
    found = {(row["source"], row["claim"], row["shortcut"]): row for row in run.mart("shortcuts")}

    def cell(row: Row | None) -> Cell | None:
        return Cell(percent(row["accuracy"]), tone="danger" * _is_found(row)) if row else None

    lines: Lines = [
        [
            *(row["source"], STEPS[row["step"]], spaced(row["claim"]), row["n_claims"]),
            *(cell(found.get((row["source"], row["claim"], name))) for name in SHORTCUTS),
            *(percent(row[f"same_{name}"]) for name in ("projection", "sex", "age_band")),
        ]
        for row in sorted(run.mart("matching"), key=lambda row: (row["source"], row["step"]))
    ]
    given = ("From marks", "From cohort", "From normal or not")
    return listing(
        "Does anything but the disease give the answer away?",
        "How often a learner picks the true twin from the marks' geometry, from the projection, sex"
        " and age, or from whether the film is normal. Chance is 50%. The last columns say how"
        " often a claim's partner is like it.",
        FigureTable(
            (
                "Source",
                "Step",
                "Claim",
                "Claims",
                *given,
                "Same projection",
                "Same sex",
                "Same decade",
            ),
            lines,
        ),
    )
