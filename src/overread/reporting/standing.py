"""Whether the results that are shown are tonight's, and whole."""

from collections.abc import Collection, Iterator
from datetime import datetime

from overread.marts.figures import Cell
from overread.marts.published import PublishedRun
from overread.store.nights import unpublished_night


def banners(run: PublishedRun) -> Iterator[Cell]:
    if run.store.latest_run_id() == run.manifest.run_id and (night := unpublished_night(run.store)):
        start = f"{datetime.fromisoformat(night.started_at):%Y-%m-%d at %H:%M} UTC"
        earlier = "These are the results of an earlier run."
        if night.error:
            # A cause can name a patient's file.
            cause = (
                f"The cause is in the log of its task '{night.task}'"
                if run.withheld
                else night.error
            )
            words = f"The last run, of {start}, failed and was not published. {earlier}"
            yield Cell(words, sentence(cause), tone="danger")
        else:
            yield Cell(
                f"The run that started on {start} has not finished. {earlier}", tone="warning"
            )
    for row in (row for row in run.models if row["status"] != "ok"):
        words = f"{row['model']} failed in this run, so it has no rates."
        yield Cell(
            words, "" if run.withheld else sentence(row["error"]), "health.html", tone="danger"
        )
    yield from (Cell(each, tone="warning") for each in run.cautions)
    if not run.has_grading:
        yield Cell(
            "An earlier release graded this run, by rules that could flatter a model.",
            "Run again to correct it; its answers are reused. In its reports, the hallucination"
            " rate counts any error.",
            tone="warning",
        )


def sentence(words: str, names: Collection[str] = ()) -> str:
    """A name of the user's keeps its case."""
    is_name = words.partition(" ")[0].rstrip(":") in names
    return f"{words[:1] if is_name else words[:1].upper()}{words[1:].rstrip('.')}."
