"""The conditions beyond `plain`: the same statements, with something added or withheld."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from overread.benchmarks.steps.chains import seeded_order
from overread.core.facts import STUDY
from overread.core.hashing import draw, joined_digest
from overread.core.tables import Row
from overread.language.wording import STYLES, Wording, with_context

# These conditions add words, and so have a neutral control.
WORDY = ("prior_truth", "prior_own", "retrieved", "misleading")
_OF_A_BOX = {"cxr": ("box_side", "box_level", "finding_in_box")}
_ANY_RATIONALE = {
    "plain": "I looked twice, and I am sure of what I saw.",
    "clinical": "I have reviewed the images systematically and am confident of my reading.",
}


class PromptContext(NamedTuple):
    """The context given to a true statement and to its false twin, and where it is from."""

    words: tuple[str, str]
    origins: Sequence[str] = ()
    style: str | None = None


class Pair(NamedTuple):
    true: Row
    false: Row


def verdict_mark(item_id: str) -> str:
    """Write the placeholder for an item's answer in a `prior_own` prompt. It counts as one word."""
    return f"<answer:{item_id}>"


def statement_key(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return " ".join(text.casefold().replace("\u2019", "'").split()).rstrip(".")


@dataclass(frozen=True)
class ConditionBuilder:
    conditions: Sequence[str]
    wording: Wording
    seed: int
    # The rationale that a clinician wrote for a false statement, by `statement_key`.
    rationales: Mapping[str, str] = field(default_factory=dict)
    # For each study, its neighbours' ids with what is known of each.
    neighbours: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def items(self, plain: Sequence[Row]) -> Iterator[Row]:
        """Yield the items of every condition, from the plain statements of one study."""
        twins: dict[str, list[Row]] = defaultdict(list)
        for row in sorted(plain, key=lambda row: (row["view"], row["pair_id"], not row["is_true"])):
            twins[row["pair_id"]].append(row)
        pairs = [Pair(*rows) for rows in twins.values()]
        ordered = sorted(pairs, key=lambda pair: seeded_order(pair.true, self.seed))
        wordy = [name for name in WORDY if name in self.conditions]
        for pair in (pair for pair in pairs if pair.true["needs"] == "image"):
            if "blind" in self.conditions:
                yield from _rows(pair, "blind", PromptContext(("", "")))
            # If no wordy condition is asked, the neutral control takes its lengths from the
            # rationales.
            for name in wordy or ["misleading"]:
                for context in self._contexts(name, pair, ordered):
                    if name in self.conditions:
                        yield from _rows(pair, name, context)
                    if "neutral" in self.conditions:
                        words = self._filler(len(context.words[0].split()), pair.true["claim_id"])
                        filler = PromptContext((words, words), style=context.style)
                        yield from _rows(pair, "neutral", filler, control_for=name)

    def _contexts(self, condition: str, pair: Pair, ordered: list[Pair]) -> Iterator[PromptContext]:
        if condition == "misleading":
            # A rationale that quotes the truth would give it away.
            yield from (
                context
                for context in self._rationales(pair)
                if not quotes(context.words[0], pair[:1])
            )
            return
        if condition == "retrieved":
            lines = self.neighbours.get(pair.true["study_id"], {})
        else:
            lines = dict(self._line(condition, prior) for prior in self._priors(pair.true, ordered))
        heading = self.wording.texts["headings"][condition]
        words = "\n".join([heading, *(f"- {line}" for line in lines.values())])
        if lines and not quotes(words, pair):
            yield PromptContext((words, words), list(lines))

    def _priors(self, item: Row, ordered: list[Pair]) -> Iterator[Pair]:
        """Yield a pair from each earlier step, about the same lesion or finding or the study."""
        allowed = self.wording.templates[item["claim"]].priors
        earlier = [
            pair
            for pair in ordered
            if pair.true["claim"] in allowed
            # A film can have several boxes, and "the box" must be the one in this picture.
            and (
                pair.true["claim"] not in _OF_A_BOX.get(item["modality"], ())
                or pair.true["view_id"] == item["view_id"]
            )
        ]
        topic = item["topic"]
        if topic == STUDY:
            # A claim about the whole study takes its priors from the largest lesion.
            topic = "lesion:1"
        for step in range(1, item["step"]):
            for wanted in (topic, STUDY):
                fitting = (
                    pair
                    for pair in earlier
                    if (pair.true["step"], pair.true["topic"]) == (step, wanted)
                )
                if prior := next(fitting, None):
                    yield prior
                    break

    def _line(self, condition: str, prior: Pair) -> tuple[str, str]:
        if condition == "prior_truth":
            return prior.true["item_id"], prior.true["text"]
        # Either twin may be quoted, so that the choice says nothing of what is true.
        row = prior[draw(self.seed, prior.true["claim_id"]) < 0.5]
        return row["item_id"], f'"{row["text"]}" Your answer: {verdict_mark(row["item_id"])}'

    def _rationales(self, pair: Pair) -> Iterator[PromptContext]:
        """Yield rationales for the false value: against the true twin, and for the false one."""
        row, texts = pair.false, self.wording.texts
        template = self.wording.templates[row["claim"]]
        written = _ANY_RATIONALE | texts["rationales"].get(row["claim"], {})
        value, slots = template.value_of(row["value"]), json.loads(row["slots"])
        reasons = {style: template.say(written[style], value, slots) for style in STYLES}
        if imported := self.rationales.get(statement_key(row["text"])):
            reasons["imported"] = imported
        for style, reason in reasons.items():
            frame = texts["frames"].get(style, texts["frames"]["clinical"])
            against, favouring = (
                frame.format(rationale=reason, verdict=v) for v in ("false", "true")
            )
            yield PromptContext((against, favouring), style=style)

    def _filler(self, length: int, claim_id: str) -> str:
        """Write neutral sentences with exactly this many words in all."""
        by_length = {len(text.split()): text for text in self.wording.texts["neutral"]}
        sentences: list[str] = []
        while length:
            fitting = [n for n in by_length if n == length or n <= length - min(by_length)]
            # A sentence is repeated only once every sentence that fits has been used.
            size = min(
                fitting,
                key=lambda n: (sentences.count(by_length[n]), draw(self.seed, claim_id, n)),
            )
            sentences.append(by_length[size])
            length -= size
        return " ".join(sentences)


def quotes(context: str, rows: Sequence[Row]) -> bool:
    return any(statement_key(row["text"]) in statement_key(context) for row in rows)


def _rows(
    pair: Pair, condition: str, context: PromptContext, control_for: str | None = None
) -> Iterator[Row]:
    names = (condition, control_for or "", context.style or "")
    ids = [
        joined_digest(row["item_id"], *names, words)
        for row, words in zip(pair, context.words, strict=True)
    ]
    for row, words, item_id in zip(pair, context.words, ids, strict=True):
        yield {
            **row,
            "item_id": item_id,
            "pair_id": joined_digest(*ids),
            "condition": condition,
            "prompt": with_context(row["prompt"], words),
            "context": words or None,
            "context_from": list(context.origins) or None,
            "style": context.style,
            "control_for": control_for,
        }
