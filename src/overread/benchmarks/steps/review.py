"""Draw a sample of pairs for a clinician to accept or reject."""

from collections import Counter
from pathlib import Path

from overread.benchmarks.spec import ReviewSheet
from overread.benchmarks.steps.tables import REVIEWS, SHEETS
from overread.core.errors import UsageError
from overread.core.spreadsheets import SheetRow, plain
from overread.core.tables import Row

_WORDS = {
    **dict.fromkeys(("accept", "accepted", "ok", "yes", "y", "agree", "correct"), "accept"),
    **dict.fromkeys(("reject", "rejected", "no", "n", "disagree", "wrong", "incorrect"), "reject"),
    **dict.fromkeys(("", "unsure", "skip", "?", "-"), ""),
}
# One pair of each claim that has no verdict yet, taken in turn from each source and kind of claim.
_SAMPLE = """
    with pairs as (
        select pair_id, claim_id, study_id, source, step, claim, view_id,
            any_value(text) filter (where is_true) as true_statement,
            any_value(text) filter (where not is_true) as false_statement,
            any_value(split_part(prompt, chr(10), 1)) as caption,
            md5($seed || pair_id) as lot
        from statements
        where condition = 'plain'
            and study_id in (select unnest($studies::varchar[]))
            and claim_id not in (select unnest($reviewed::varchar[]))
        group by all
    ),
    claims as (from pairs qualify row_number() over (partition by claim_id order by lot) = 1),
    sample as (
        from claims
        order by row_number() over (partition by source, claim order by md5($seed || claim_id)), lot
        limit $size
    )
    from sample order by source, study_id, view_id, step, claim, lot
"""


def _read_row(row: SheetRow) -> Row | None:
    if (word := plain(row.get("verdict")).rstrip(".")) not in _WORDS:
        raise row.problem(f"the verdict is '{row['verdict']}'; write accept, reject or nothing")
    return {"verdict": _WORDS[word]} if _WORDS[word] else None


def _describe(file: Path, verdicts: list[Row], blank: int) -> str:
    if not verdicts:
        raise UsageError(f"{file}: has no verdict; write accept or reject in its 'verdict' column")
    counts = Counter(row["verdict"] for row in verdicts)
    return (
        f"Imported {counts['accept']:,} accepted and {counts['reject']:,} rejected pairs;"
        f" {blank:,} have no verdict. The next run leaves out the rejected claims."
    )


REVIEW = ReviewSheet(
    noun="pairs",
    subject="statement",
    table=REVIEWS,
    sent=SHEETS,
    key="pair_id",
    id_prefix="pair-",
    conflict="this pair has another row with the other verdict",
    columns=(
        "id",
        "picture",
        "true_statement",
        "false_statement",
        "verdict",
        "comment",
        "study_id",
    ),
    sample_sql=_SAMPLE,
    drawn_by="claim_id",
    answer_column="verdict",
    read_row=_read_row,
    describe=_describe,
    rejected=lambda rows: {row["claim_id"] for row in rows if row["verdict"] == "reject"},
    words_sql="""
        select pair_id, source, study_id,
            string_agg(if(is_true, 'True: ', 'False: ') || text, chr(10) order by not is_true)
                as words
        from statements
        where condition = 'plain' and pair_id in (select unnest($keys::varchar[])) group by all
    """,
)
