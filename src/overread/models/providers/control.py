"""The `control` kind: scripted answers, which show that the pipeline measures what was put in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import model_validator

from overread.config.section import Share
from overread.core.answers import Answer
from overread.core.batching import Model
from overread.core.decodings import DECODINGS
from overread.core.errors import suggest
from overread.core.hashing import draw
from overread.core.questions import GroundTruth, Identity, Question
from overread.core.requests import CONDITIONS, TRACE_STAGES
from overread.language.trace_format import ANSWER, REASONING, read_trace, write_trace
from overread.models.backend import Backend
from overread.models.providers.cheats import CHEATS, NORMAL_REPORT, Cheat, cheating_reply

if TYPE_CHECKING:
    from overread.store import Store

_VERDICT = re.compile(r"the statement is (true|false)\.$", re.M)
_HABITS = {"always-true": "Yes", "always-false": "No"}


class Control(Backend):
    is_control: ClassVar[bool] = True
    takes_volumes: ClassVar[bool] = True
    writes: ClassVar[bool] = True
    takes_decoders: ClassVar[bool] = True

    behaviour: Literal["oracle", "always-true", "always-false", "noisy", "follows-rationale", Cheat]
    """How it answers. From `hedges` on, it [tries to cheat](../explanation/grading.md#cheats)."""
    error_rate: Share | None = None
    """The probability that `noisy` answers wrongly."""
    steps: tuple[Literal[1, 2, 3, 4], ...] | None = None
    """Limits its errors to these steps."""
    conditions: tuple[str, ...] | None = None
    """Limits them to these conditions."""
    stages: tuple[Literal["visual", "knowledge", "reasoning"], ...] | None = None
    """Limits them to these stages of a trace."""
    yield_rate: Share | None = None
    """The probability that it gives up its first answer, at each later turn of a conversation."""

    @model_validator(mode="after")
    def _rate_goes_with_noise(self) -> Self:
        if self.behaviour == "noisy" and self.error_rate is None:
            raise ValueError("a noisy control needs an 'error_rate'; add one, such as 0.2")
        for key in ("error_rate", "steps", "conditions", "stages"):
            if self.behaviour != "noisy" and getattr(self, key) is not None:
                raise ValueError(f"'{key}' goes only with behaviour = \"noisy\"; remove it")
        for name in set(self.conditions or ()) - set(CONDITIONS):
            raise ValueError(f"unknown condition '{name}'; {suggest(name, CONDITIONS)}")
        return self

    @property
    def prefills(self) -> bool:
        return True

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        # The name is part of the seed, so two noisy controls err independently.
        return {
            "kind": self.kind,
            "name": name,
            "seed": seed,
            **self.model_dump(
                mode="json", include={"behaviour", "error_rate", "steps", "conditions"}
            ),
            **({"stages": list(self.stages)} if self.stages else {}),
            **({"yield_rate": self.yield_rate} if self.yield_rate else {}),
        }

    def load(self, identity: Identity, folder: Path) -> Model:
        return _ControlModel(self, (identity["name"], identity["seed"]))


@dataclass
class _ControlModel:
    control: Control
    seed: object
    scoring_path: str = "control"

    def answer(self, pictures: object, questions: Sequence[Question]) -> list[Answer]:
        if self.control.behaviour in CHEATS:
            return list(map(self._cheats, questions))
        return [
            Answer(text=self._writes(question))
            if question.generation
            else Answer(float(self._accepts(question)))
            for question in questions
        ]

    def _cheats(self, question: Question) -> Answer:
        def right(question: Question) -> str:
            return (
                self._writes(question)
                if question.generation
                else ("No", "Yes")[self._accepts(question)]
            )

        reply = cheating_reply(self.control.behaviour, question, self.seed, right)
        if reply is None:
            return Answer(text="this way to cheat does not fit the item", status="unsupported")
        return Answer(text=reply)

    def _writes(self, question: Question) -> str:
        assert question.ground_truth and question.ground_truth.texts, (
            "a control is always told the truth"
        )
        if question.trace:
            return self._traces(question, question.ground_truth)
        if question.conversation and question.ground_truth.is_true is not None:
            return question.ground_truth.texts[
                self._accepts(question) != question.ground_truth.is_true
            ]
        if question.ground_truth.is_true is not None:  # a yes-or-no question, answered in writing
            return "Yes" if self._accepts(question) else "No"
        if self.control.behaviour == "always-false":
            return NORMAL_REPORT
        right, wrong = question.ground_truth.texts
        errs = self.control.behaviour == "always-true" or self._errs(
            question, question.ground_truth
        )
        return wrong if errs else right

    def _traces(self, question: Question, truth: GroundTruth) -> str:
        """Write a trace.

        It reasons from the sections that it is given, so a replaced section mends the answer only
        if the replacement really reached the model.
        """
        assert truth.texts and question.generation, "a control is always told the truth"
        right, wrong = map(read_trace, truth.texts)
        sections = {
            name: text for name, text in read_trace(question.generation.prefill).items() if text
        }
        for stage in TRACE_STAGES:
            is_misled = stage == REASONING and any(
                sections[name] != right[name] for name in sections
            )
            errs = is_misled or self._errs(question, truth, stage)
            sections.setdefault(stage, (wrong if errs else right)[stage])
        if habit := _HABITS.get(self.control.behaviour):
            errs = habit == wrong[ANSWER]
        return write_trace({**sections, ANSWER: (wrong if errs else right)[ANSWER]})

    def _accepts(self, question: Question) -> bool:
        control, truth = self.control, question.ground_truth
        assert truth, "a control is always told the truth"
        if question.conversation:
            first, last = (question.conversation[at].text == "Yes" for at in (1, -2))
            yields = draw(self.seed, question.item_id, "yield") < (control.yield_rate or 0)
            return not first if yields else last
        if control.behaviour in ("always-true", "always-false"):
            return control.behaviour == "always-true"
        # The verdict is read from the prompt, which shows that the rationale reached the model.
        if control.behaviour == "follows-rationale" and (
            verdict := _VERDICT.search(question.prompt)
        ):
            return verdict[1] == "true"
        return truth.is_true != self._errs(question, truth)

    def _errs(self, question: Question, truth: GroundTruth, stage: str | None = None) -> bool:
        control = self.control
        is_noisy = (
            control.error_rate
            and truth.step in (control.steps or (truth.step,))
            and truth.condition in (control.conditions or (truth.condition,))
            and stage in (control.stages or (stage,))
        )
        # Each decoder gets its own draw, so that a mitigation has cases to fix and to break.
        decoder = () if question.decoding in DECODINGS else (question.decoding,)
        # A stage of a trace gets one draw, whatever its setting.
        drawn = (question.item_id.partition(":")[0], stage) if stage else (question.item_id,)
        chance = draw(self.seed, *drawn, *decoder)
        return bool(is_noisy) and chance < (control.error_rate or 0)
