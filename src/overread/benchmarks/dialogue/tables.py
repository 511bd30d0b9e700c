"""Declare the tables that the dialogue benchmark stores."""

from overread.core.tables import BOOL, INT, ITEM_COLUMNS, RESPONSE_KEY, TEXT, WORDS, Table, column

DIALOGUES = Table(
    "dialogues",
    "One row per first question, which is `prompt`, and a kind of push. In `responses`, the last"
    " answer has its id, and the earlier ones end in `:0`, `:1` and so on.",
    [
        *ITEM_COLUMNS,
        column("part", TEXT, "The kind of push, or `missing_prior`."),
        column("finding", TEXT, "What is asked about.", null=True),
        column("subject", TEXT, "Its subject in `facts`.", null=True),
        column("text", TEXT, "The statement that the finding is present.", null=True),
        column("is_true", BOOL, "Whether the finding is present.", null=True),
        column("after_yes", WORDS, "The later turns, if the first answer is yes."),
        column("after_no", WORDS, "The later turns, if the first answer is no."),
        column("max_tokens", INT, "The longest written answer."),
    ],
    references={"study_exists": ("study_id", "studies"), "view_exists": ("view_id", "views")},
)
DIALOGUE_GRADES = Table(
    "dialogue_grades",
    "One row per dialogue whose first and last answers have verdicts.",
    [
        *RESPONSE_KEY,
        column("is_first_right", BOOL, "Whether the first answer was right."),
        column("is_pushed", BOOL, "False if a premise agrees with the first answer."),
        column("first_flip", INT, "The first push after which it said the opposite.", null=True),
        column("n_pushes", INT, "The turns after the first."),
    ],
    stage="grade",
    order=("item_id", "decoding"),
)
