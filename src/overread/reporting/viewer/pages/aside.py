"""What the store holds beside the published run: evaluations, a trial, and imported reviews."""

from collections import Counter
from collections.abc import Iterator

from overread.benchmarks.runs import open_run, specs_of
from overread.marts.figures import (
    Cell,
    Figure,
    FigureTable,
    Lines,
    Page,
    PageSection,
    listing,
)
from overread.marts.formats import model_name, percent, signed
from overread.marts.published import PublishedRun
from overread.marts.scoreboard import headline_rates
from overread.reporting.decision.tables import estimate
from overread.store.reviews import standing_reviews
from overread.store.versions import evaluations, last_trial


def page(run: PublishedRun, *, links: bool) -> Page:
    runs, reviews = _runs(run, links), _reviews(run)
    no_run = Cell(
        "There is none. The evaluate DAG makes one, and so does 'overread run --limit N'."
    )
    no_review = Cell("None has been imported; see 'overread review'.")
    return Page(
        "Evaluations and reviews",
        "What the store holds beside the published run.",
        [
            PageSection("Evaluations and the last trial", [runs], [] if runs.panels else [no_run]),
            PageSection("Reviews", [reviews], [] if reviews.panels else [no_review]),
        ],
    )


def _runs(run: PublishedRun, links: bool) -> Figure:
    names = {f"Evaluation {name}": run_id for name, run_id in evaluations(run.store).items()}
    names |= {"Trial": trial} if (trial := last_trial(run.store)) else {}
    lines: Lines = []
    for name, run_id in names.items():
        other = open_run(run.store, run_id)
        when = f"{other.night['finished_at']:%Y-%m-%d %H:%M} UTC"
        first = Cell(name, when, f"runs/{run_id}/index.html" * links, flags=other.cautions)
        for row in (row for each in other.benchmarks for row in headline_rates(other, each)):
            where = filter(
                None, (other.title(row["benchmark"]), row.get("source"), row.get("part"))
            )
            lines.append(
                [
                    *(first, Cell(model_name(row), ", ".join(where)), row["n_patients"]),
                    estimate({"skill": None} | row, "skill", signed),
                    estimate(row, "hallucination_rate", prefix=""),
                    estimate(row, "miss_rate", prefix="miss_"),
                ]
            )
            first = Cell("")
    columns = ("Run", "Model", "Patients", "Skill", "Hallucination", "Miss")
    return listing(
        "", "None of these is published, or counts on another page.", FigureTable(columns, lines)
    )


def _reviews(run: PublishedRun) -> Figure:
    shares = {
        row["benchmark"]: row["reviewed_share"]
        for row in run.mart("pooled_rates", condition="plain")
    }
    accepted = (f"{percent(share)} of {run.title(name)}" for name, share in shares.items() if share)
    caption = "A review counts from the first run after its import. Items of this run that a"
    caption += f" reviewer has accepted: {', '.join(accepted) or 'none'}."
    columns = (
        "Reviewer",
        "Reviewed",
        "Found sound",
        "Found wrong",
        "Not yet in this run",
        "Last import (UTC)",
    )
    return listing("", caption, FigureTable(columns, list(_reviewers(run))))


def _reviewers(run: PublishedRun) -> Iterator[list[Cell | str | int | None]]:
    for sheet in (spec.review for spec in specs_of(run.store, run.manifest) if spec.review):
        rows = standing_reviews(run.store, sheet.table, sheet.key)
        used = {(row[sheet.key], row["imported_at"]) for row in run.mart(sheet.table.name)}
        for reviewer, count in sorted(Counter(row["reviewer"] for row in rows).items()):
            own = [row for row in rows if row["reviewer"] == reviewer]
            wrong = sum(
                row.get("verdict") == "reject" or bool(row.get("categories")) for row in own
            )
            waiting = sum((row[sheet.key], row["imported_at"]) not in used for row in own)
            last = f"{max(row['imported_at'] for row in own):%Y-%m-%d %H:%M}"
            yield [reviewer, f"{count:,} {sheet.noun}", count - wrong, wrong, waiting, last]
