"""Whether the results that are shown are tonight's, and whole."""

from collections.abc import Iterator
from datetime import datetime

from overread.marts.formats import sentence
from overread.marts.published import PublishedRun
from overread.marts.results import Note
from overread.pipeline.failures import unpublished_night


def banners(run: PublishedRun, airflow_root: str | None = None) -> Iterator[Note]:
    """Yield the notes that head every page. `airflow_root` is the path of the UI that serves it."""
    if run.is_latest and (night := unpublished_night(run.store)):
        start = f"{datetime.fromisoformat(night.started_at):%Y-%m-%d at %H:%M} UTC"
        earlier = "These are the results of an earlier run."
        if night.error:
            # A cause can name a patient's file, unless it is the one that `finish` gives.
            cause = (
                f"The cause is in the log of its task '{night.task}'"
                if run.withheld and night.task != "finish"
                else night.error
            )
            words = f"The last run, of {start}, failed and was not published. {earlier}"
            if airflow_root is None or not night.page:
                yield Note(words, sentence(cause), tone="danger")
            else:
                link = "Open the run" if night.task == "finish" else f"Open the task '{night.task}'"
                href = airflow_root + night.page
                yield Note(f"{words} {sentence(cause)}", f"{link} in Airflow.", href, "danger")
        else:
            yield Note(
                f"The run that started on {start} has not finished. {earlier}", tone="warning"
            )
    for row in (row for row in run.models if row["status"] != "ok"):
        words = f"{row['model']} failed in this run, so it has no rates."
        yield Note(
            words, "" if run.withheld else sentence(row["error"]), "health.html", tone="danger"
        )
    yield from (Note(caution, tone="warning") for caution in run.cautions)
    if "banner" in run.remarks:
        headline, detail = run.remarks["banner"]
        yield Note(headline, detail, tone="warning")
