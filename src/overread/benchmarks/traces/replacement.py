"""Define the four settings, which say what sections of a trace a model is given."""

from overread.core.tables import Row
from overread.language.trace_format import KNOWLEDGE, REASONING, VISUAL

BASELINE, REPLACE_VISUAL = "baseline", "replace_visual"
REPLACE_KNOWLEDGE, REPLACE_BOTH = "replace_knowledge", "replace_both"
# The gold sections in each. Where it is given knowledge alone, the model keeps its own description.
GOLD = {
    BASELINE: (),
    REPLACE_VISUAL: (VISUAL,),
    REPLACE_KNOWLEDGE: (KNOWLEDGE,),
    REPLACE_BOTH: (VISUAL, KNOWLEDGE),
}
# Each stage is judged where those before it are right.
JUDGED = {BASELINE: VISUAL, REPLACE_VISUAL: KNOWLEDGE, REPLACE_BOTH: REASONING}


def response_id(gold: Row, setting: str) -> str:
    """Return a setting's `item_id` in `responses`."""
    return str(gold["item_id"]) if setting == BASELINE else f"{gold['item_id']}:{setting}"


# As the viewer names them.
SETTINGS = {
    "baseline": "On its own",
    "replace_visual": "Given what is seen",
    "replace_knowledge": "Given the knowledge",
    "replace_both": "Given both",
}
