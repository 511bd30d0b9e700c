"""The step benchmark's sections of the safety card."""

from collections import Counter, defaultdict

from overread.benchmarks.steps.validity_figures import edit_label
from overread.core.requests import EDITED
from overread.core.tables import Row
from overread.marts.figures import Cell, FigureTable, Lines, PageSection, listing
from overread.marts.formats import NOTHING, percent, signed
from overread.marts.published import PublishedRun


def card(run: PublishedRun, who: Row) -> list[PageSection]:
    return [_edits(run.mart("picture_effects", step=None, **who)), _calibration(run, who)]


def _edits(rows: list[Row]) -> PageSection:
    def skill(row: Row, name: str) -> Cell:
        if row[name] is None:
            return Cell(NOTHING)
        return Cell(
            signed(row[name]),
            f"[{signed(row[f'{name}_ci_low'])}, {signed(row[f'{name}_ci_high'])}]",
        )

    lines: Lines = [
        [
            Cell(edit_label(row), row["source"]),
            *(row["n_patients"], skill(row, "plain_skill"), skill(row, "skill")),
            percent(row["changed_rate"]),
        ]
        for row in sorted(
            rows, key=lambda row: (EDITED.index(row["condition"]), row["style"] or "")
        )
        if row["n_paired"]
    ]
    caption = (
        "A model that reads the patient falls to 0 on the marks alone, and below 0 on another"
        " patient's picture. It keeps its skill in a mirror, and loses it as the picture is"
        " degraded."
    )
    table = FigureTable(
        ("Edit", "Patients", "Skill before", "Skill after", "Verdicts changed"), lines
    )
    untested = Cell("Not tested: it answered on no edited picture, so what it looks at is unknown.")
    return PageSection(
        "Edited pictures", [listing("", caption, table)], [] if lines else [untested]
    )


def _calibration(run: PublishedRun, who: Row) -> PageSection:
    bins: dict[float, Counter[str]] = defaultdict(Counter)
    for row in run.mart("calibration", condition="plain", **who):
        count = row["n_answered"]
        bins[row["bin_low"]].update(
            n=count, said=count * row["mean_p_true"], true=count * row["true_share"]
        )
    lines: Lines = [
        [
            f"{low:.0%} to {low + 0.1:.0%}",
            own["n"],
            *(percent(own[name] / own["n"]) for name in ("said", "true")),
        ]
        for low, own in sorted(bins.items())
    ]
    table = FigureTable(("Its probability of true", "Statements", "Its mean", "Really true"), lines)
    caption = "If its probabilities can be believed, the last two columns agree."
    untested = Cell("Not tested: it gives no probabilities.")
    return PageSection("Calibration", [listing("", caption, table)], [] if lines else [untested])
