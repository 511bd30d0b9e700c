"""Label the findings that a text asserts, doubts or denies, and say where it does so."""

from functools import partial
from operator import attrgetter
from pathlib import Path

from overread.language.mention import FINDINGS, Labeller, Mention, statuses
from overread.language.rules import all_mentions
from overread.language.sentences import sentences
from overread.language.terms import OwnFindings

__all__ = [
    "FINDINGS",
    "Labeller",
    "Mention",
    "all_mentions",
    "load_labeller",
    "mentions",
    "sentences",
    "statuses",
]


def mentions(text: str) -> list[Mention]:
    """Return the mentions of CheXpert's 13 findings, in the order of the text."""
    return [mention for mention in all_mentions(text) if mention.finding in FINDINGS]


def load_labeller(checkpoint: Path | None, user_findings: OwnFindings = ()) -> Labeller:
    """Return the rule labeller, with CheXpert's 13 findings read by a checkpoint if given one."""
    rules = partial(all_mentions, own=user_findings)
    if checkpoint is None:
        return rules
    from overread.language.chexbert import load_checkpoint

    network = load_checkpoint(checkpoint)

    def label(text: str) -> list[Mention]:
        further = (mention for mention in rules(text) if mention.finding not in FINDINGS)
        return sorted([*network(text), *further], key=attrgetter("start"))

    return label
