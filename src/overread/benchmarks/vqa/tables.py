"""Declare the tables that the VQA benchmark stores."""

from overread.core.tables import (
    BENCHMARK_NAME,
    BOOL,
    FLOAT,
    INT,
    PATIENT_ID,
    RESPONSE_KEY,
    SOURCE,
    STUDY_ID,
    TEXT,
    VIEW_ID,
    WORDS,
    Table,
    column,
)

QUESTIONS = Table(
    "questions",
    "One row per question that is asked.",
    [
        column("item_id", TEXT, "Hash of the view, prompt, length and reference."),
        VIEW_ID,
        column("view", TEXT, "`film`."),
        STUDY_ID,
        PATIENT_ID,
        SOURCE,
        BENCHMARK_NAME,
        column("part", TEXT, "`yes_no`, `either_or`, `multiple_choice` or `open`."),
        column("condition", TEXT, "`plain`, `blind`, or `rotated` if its options have moved."),
        column("question", TEXT, "In the source's words."),
        column("prompt", TEXT, "The words that go to the model with the picture."),
        column("max_tokens", INT, "The longest answer."),
        column("text", TEXT, "The reference answer, in the source's words."),
        column("rival", TEXT, "A control's wrong answer."),
        column("options", WORDS, "The verdicts that a closed question allows.", null=True),
        column("answer", TEXT, "The right one of `options`, or else the reference."),
        column("is_true", BOOL, "Whether a `yes_no` question's answer is yes.", null=True),
        column("finding", TEXT, "The one finding that it names, if any.", null=True),
        column("subject", TEXT, "Its subject in `facts`."),
        column("answer_type", TEXT, "`closed` or `open`, as the source lists it."),
        column("question_id", TEXT, "The source's id for the question.", null=True),
        column("topic", TEXT, "The source's category for it.", null=True),
        column("choices", WORDS, "The words of each lettered option, as listed.", null=True),
        column(
            "question_set", TEXT, "Whose published rules score it, if not VQA-RAD's.", null=True
        ),
    ],
    references={"study_exists": ("study_id", "studies"), "view_exists": ("view_id", "views")},
)
VQA_GRADES = Table(
    "vqa_grades",
    "One row per response to a question.",
    [
        *RESPONSE_KEY,
        column("outcome", TEXT, "As in `grades`, or `scored` for an open question."),
        column("verdict", TEXT, "An option, `abstained` or `unparseable`.", null=True),
        column("recall", FLOAT, "The share of the reference's words that it has.", null=True),
        column("synonym_recall", FLOAT, "The recall when synonyms count too.", null=True),
        column("n_words", INT, "The reply's length.", null=True),
    ],
    stage="grade",
    order=("item_id", "decoding"),
)
VQA_MARKS = Table(
    "vqa_marks",
    "One row per response under `plain`, and a metric of its set's publishers.",
    [
        *RESPONSE_KEY,
        column("metric", TEXT, "As in `published_scores`."),
        column("value", FLOAT, "From 0 to 1."),
        column(
            "question_group", TEXT, "Within a study, a group scores its least value.", null=True
        ),
    ],
    stage="grade",
    order=("item_id", "decoding", "metric"),
)
VQA_JUDGEMENTS = Table(
    "vqa_judgements",
    "One row per open answer that the judge was asked about.",
    [
        *RESPONSE_KEY,
        column("is_right", BOOL, "Whether it means what the reference does.", null=True),
        column("reason", TEXT, "Why there is no verdict.", null=True),
        column("reply", TEXT, "As the judge wrote it.", null=True),
    ],
    stage="judge",
)
