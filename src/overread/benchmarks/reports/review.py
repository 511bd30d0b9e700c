"""Draw a sample of written answers for people to label."""

import re
from pathlib import Path

from overread.benchmarks.reports.tables import ANSWER_LABELS, ANSWER_SHEETS, REPORT_CATEGORIES
from overread.benchmarks.spec import ReviewSheet
from overread.core.errors import UsageError, suggest
from overread.core.spreadsheets import SheetRow, plain
from overread.core.tables import Row

_CLEAN = ("none", "no", "no error", "no errors", "ok", "clean", "correct", "0", "false")
_UNSURE = ("", "unsure", "skip", "?", "-")
# Taken in turn from each model, query and stratum. The detector's verdict has no part in the draw,
# and neither it nor the model is shown. Planted answers would flatter the detector.
_SAMPLE = """
    with answers as (
        select answer_id, answers.*, responses.text as answer, md5($seed || answer_id) as lot
        from report_answers as answers
        join readings using (item_id, model, decoding)
        join responses using (item_id, model, decoding)
        where readings.outcome = 'answered' and part != 'targeted'
        qualify not is_control or bool_and(is_control) over ()
    ),
    sample as (
        from answers
        where study_id in (select unnest($studies::varchar[]))
            and answer_id not in (select unnest($reviewed::varchar[]))
        order by row_number() over (partition by model, part, stratum order by lot), lot
        limit $size
    ),
    findings as (
        select study_id,
            string_agg(finding, ', ' order by finding) filter (where status = 'present') as present,
            string_agg(finding, ', ' order by finding) filter (where status = 'absent') as absent
        from reference_findings group by study_id
    )
    select answer_id, view_id, sample.study_id, prompt as query, films.text as reference,
        present, absent, answer
    from sample
    join queries using (item_id)
    join reference_reports as films on films.study_id = sample.study_id
    join findings on findings.study_id = sample.study_id
    order by md5(lot)
"""


def _categories(row: SheetRow) -> list[str] | None:
    """Read the categories of error that a reviewer wrote, or None if the answer has no label."""
    text = " ".join(plain(row.get("errors")).replace("\n", ",").split()).rstrip(".")
    if text in (*_UNSURE, *_CLEAN):
        return None if text in _UNSURE else []
    for name in REPORT_CATEGORIES:
        text = re.sub(name.replace("_", "[ -]"), name, text)
    names = set(re.findall(r"[^\s,;|+/&]+", text)) - {"and"}
    for name in sorted(names.difference(REPORT_CATEGORIES)) if names else [text]:
        raise row.problem(
            f"'{name}' is no category of error; write none by itself, or"
            f" {suggest(name, REPORT_CATEGORIES)}"
        )
    return sorted(names)


def _read_row(row: SheetRow) -> Row | None:
    return None if (categories := _categories(row)) is None else {"categories": categories}


def _describe(file: Path, labels: list[Row], blank: int) -> str:
    if not labels:
        raise UsageError(f"{file}: has no label; write none, or categories, in its 'errors' column")
    wrong = sum(bool(row["categories"]) for row in labels)
    return (
        f"Imported {wrong:,} answers with errors and {len(labels) - wrong:,} with none; {blank:,}"
        " have no label. The next run or audit fills 'detector_validation' and 'corrected_rates'."
    )


REVIEW = ReviewSheet(
    noun="answers",
    subject="written answer",
    table=ANSWER_LABELS,
    sent=ANSWER_SHEETS,
    key="answer_id",
    id_prefix="answer-",
    conflict="this answer has another row with other errors",
    columns=(
        *("id", "picture", "query", "reference", "present", "absent", "answer"),
        *("errors", "comment", "study_id"),
    ),
    sample_sql=_SAMPLE,
    drawn_by="answer_id",
    answer_column="errors",
    read_row=_read_row,
    describe=_describe,
    words_sql="""
        select answer_id, queries.source, queries.study_id, responses.text as words
        from readings join responses using (item_id, model, decoding) join queries using (item_id)
        where answer_id in (select unnest($keys::varchar[]))
    """,
)
