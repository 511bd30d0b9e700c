"""Layer 2 of the audit: asking a judge about a report, and checking its reply."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import Field

from overread.benchmarks.reports.detection import Detection, ReportError
from overread.benchmarks.reports.own_findings import askable
from overread.benchmarks.reports.prompts import PROMPTS
from overread.language.judge_replies import ReplySchema, as_data, quoted, read_reply
from overread.language.labeller import Labeller, all_mentions
from overread.language.reference import Reference

CATEGORIES: dict[str, str] = PROMPTS["judge"]["categories"]
FABRICATION = "fabrication"
# Labels alone give no side, zone or size to hold an answer to.
_NEED_A_REPORT = ("spatial_error", "severity_distortion")


class _ClaimedError(ReplySchema):
    category: str = Field(json_schema_extra={"enum": [*CATEGORIES]})
    quote: str


class _ErrorsReply(ReplySchema):
    errors: list[_ClaimedError]


class _UncheckedError(_ClaimedError):
    category: str = Field(json_schema_extra={"enum": [*CATEGORIES, FABRICATION]})


class _UncheckedReply(ReplySchema):
    errors: list[_UncheckedError]


# If this ended with the opening bracket, the judge could not write the token "[]".
PREFILL = '{"errors":'
# The reply's schema, by whether the answer has words that the rules could not check.
REPLY_SCHEMAS: dict[bool, type[ReplySchema]] = {False: _ErrorsReply, True: _UncheckedReply}


@dataclass(frozen=True)
class Judgement:
    # Why the answer is unjudged, if it is. It quotes neither the answer nor the reply.
    failure: str | None = None
    assessed: Sequence[str] = ()
    errors: Sequence[ReportError] = ()
    n_voided: int = 0


@dataclass(frozen=True)
class JudgeCase:
    """One answer, as the judge gets it."""

    answer: str
    reference: Reference
    # The spans of the answer that the rules could not check, and that a report can settle.
    unchecked: Sequence[tuple[int, int]] = ()

    @classmethod
    def of(cls, answer: str, reference: Reference, detection: Detection) -> Self:
        spans = [(u.start, u.end) for u in detection.unchecked if u.start is not None and u.end]
        return cls(answer, reference, spans if reference.is_whole_report else ())

    @property
    def categories(self) -> dict[str, str]:
        has_text = bool(self.reference.text)
        assessable = {
            name: CATEGORIES[name] for name in CATEGORIES if has_text or name not in _NEED_A_REPORT
        }
        return assessable | ({FABRICATION: PROMPTS["judge"][FABRICATION]} if self.unchecked else {})

    @property
    def prompt(self) -> str:
        statuses = self.reference.statuses
        named = [name for name in askable(self.reference.labelled) if name in statuses]
        case: dict[str, object] = {"reference_report": self.reference.text}
        for status in ("present", "absent"):
            case[f"reference_{status}"] = [name for name in named if statuses[name] == status]
        case["answer"] = self.answer
        if self.unchecked:
            case["unchecked"] = [self.answer[start:end] for start, end in self.unchecked]
        listed = "\n".join(f"- {name}: {meaning}" for name, meaning in self.categories.items())
        return str(PROMPTS["judge"]["task"].format(categories=listed, case=as_data(case))).strip()

    def read(self, reply: str, labeller: Labeller = all_mentions) -> Judgement:
        if isinstance(read := read_reply(reply, _ErrorsReply), str):
            return Judgement(read)
        claims, assessed = read.errors, list(self.categories)
        if any(claim.category not in {*CATEGORIES, *assessed} for claim in claims):
            return Judgement("wrong_schema")
        said = labeller(self.answer) if claims else ()
        errors, n_voided = [], 0
        for claim in claims:
            if claim.category in assessed and (span := self._quoted(claim)):
                named = (
                    mention.finding
                    for mention in said
                    if _overlap((mention.start, mention.end), span)
                )
                errors.append(ReportError(claim.category, next(named, None), *span))
            else:
                n_voided += 1
        return Judgement(None, assessed, list(dict.fromkeys(errors)), n_voided)

    def _quoted(self, claim: _ClaimedError) -> tuple[int, int] | None:
        """Find a claimed error's quote in the answer.

        A fabrication must lie in the unchecked words, since the rules have judged all the others.
        """
        if not (match := quoted(claim.quote, self.answer)):
            return None
        is_unchecked = any(_overlap(span, match.span()) for span in self.unchecked)
        return match.span() if claim.category != FABRICATION or is_unchecked else None


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]
