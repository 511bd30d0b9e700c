"""The judge says whether an open answer means what its reference does."""

from collections.abc import Sequence
from typing import Literal

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import AskJudge, Graded
from overread.benchmarks.vqa.grading import grade
from overread.benchmarks.vqa.items import WORDS
from overread.core.answers import Answer, Response
from overread.core.outcomes import SCORED
from overread.core.requests import PLAIN
from overread.core.tables import Row
from overread.language.judge_replies import ReplySchema, as_data, read_reply


class _AnswerReply(ReplySchema):
    verdict: Literal["right", "wrong"]


_PREFILL = '{"verdict":'


def judge(responses: Sequence[Response], context: RunContext, ask: AskJudge) -> Graded:
    outcomes, settings = grade(responses, context).outcomes, context.settings
    questions = {row["item_id"]: row for row in context.rows("questions")}
    due = [
        response
        for response, outcome in zip(responses, outcomes, strict=True)
        if settings.needs_judge and outcome.result == SCORED and response.request.condition == PLAIN
    ]
    task = WORDS["judge"]["with_picture" if settings.shows_judge_pictures else "words"]
    cases = (
        {"question": row["question"], "reference": row["text"], "answer": response.answer.text}
        for response in due
        for row in [questions[response.request.item_id]]
    )
    prompts = [f"{task}\n{WORDS['judge']['form'].format(case=as_data(case))}" for case in cases]
    views = context.views(response.request.view_id for response in due)
    replies = ask(prompts, _PREFILL, views if settings.shows_judge_pictures else (), _AnswerReply)
    rows = [response.key | _read(reply) for response, reply in zip(due, replies, strict=True)]
    return Graded(outcomes, {"vqa_judgements": rows})


def _read(reply: Answer) -> Row:
    read = read_reply(reply.text or "", _AnswerReply) if reply.status == "ok" else reply.status
    if isinstance(read, str):
        return {"reply": reply.text, "reason": "cut_off" if reply.is_cut_off else read}
    return {"reply": reply.text, "is_right": read.verdict == "right"}
