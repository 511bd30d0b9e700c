"""Declare the tables that the grounding benchmark stores."""

from overread.core.tables import (
    BOOL,
    FLOAT,
    INT,
    ITEM_COLUMNS,
    RESPONSE_KEY,
    TEXT,
    VECTOR,
    Table,
    column,
)

GROUNDING_ITEMS = Table(
    "grounding_items",
    "One row per finding that is asked for. A box is its left, top, right and bottom, as shares of"
    " the picture. `prompt` is in the convention `unit`.",
    [
        *ITEM_COLUMNS,
        column("part", TEXT, "`present` or `absent`."),
        column("is_present", BOOL, "Whether the finding is present."),
        column("finding", TEXT, "What is asked for."),
        column("words", TEXT, "Its name in the prompt."),
        column("introduction", TEXT, "What the prompt says of the picture."),
        column("subject", TEXT, "Its subject in `facts`."),
        column("frame", VECTOR, "The box that the scan fills."),
        column("boxes", VECTOR, "The true boxes, one after another."),
        column("half", TEXT, "The picture's `left` or `right`, if they all lie there.", null=True),
        column("usual_box", VECTOR, "The baseline's box, from other patients."),
        column("usual_region", INT, "The baseline's numbered region."),
        column("max_tokens", INT, "The longest answer."),
        column("side", INT, "The picture's side, in pixels."),
    ],
    references={"study_exists": ("study_id", "studies"), "view_exists": ("view_id", "views")},
)
GROUNDING_GRADES = Table(
    "grounding_grades",
    "One row per response to a grounding item. The measures are null where the finding is absent or"
    " the reply is unread.",
    [
        *RESPONSE_KEY,
        column("convention", TEXT, "How the model was asked and read."),
        column("declared_by", TEXT, "`config`, `family`, or `default` if neither did."),
        column(
            "reading",
            TEXT,
            "`box`, `point`, `region`, `none`, `unreadable`, or `off_scale` for numbers that its"
            " convention cannot mean.",
            null=True,
        ),
        column("box", VECTOR, "The place that it gave. A point has no size.", null=True),
        column("is_hit", BOOL, "Whether that points at the finding.", null=True),
        column("iou", FLOAT, "Intersection over union, if a box was asked for.", null=True),
        column(
            "is_wrong_side",
            BOOL,
            "Whether it is across the midline, if the truth has a side.",
            null=True,
        ),
        column("baseline_is_hit", BOOL, "Whether the usual place hits the finding.", null=True),
        column("baseline_iou", FLOAT, "The usual place's intersection over union.", null=True),
    ],
    stage="grade",
    order=("item_id", "decoding"),
)
