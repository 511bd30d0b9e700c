"""The four settings: which sections of a trace a model is given, and which it writes."""

from overread.language.traces import KNOWLEDGE, REASONING, VISUAL
from overread.tables import Row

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
    """A setting's `item_id` in `responses`."""
    return str(gold["item_id"]) if setting == BASELINE else f"{gold['item_id']}:{setting}"
