"""Asking the judge about one section of a trace, and checking its reply."""

from collections.abc import Sequence
from typing import Literal

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import AskJudge, Graded
from overread.benchmarks.traces.gold import QUESTION
from overread.benchmarks.traces.grading import grade_rows, outcomes_of, read_traces
from overread.benchmarks.traces.knowledge import WORDS
from overread.core.answers import Response
from overread.core.outcomes import HALLUCINATION, UNJUDGED
from overread.core.tables import Row
from overread.language.judge_replies import ReplySchema, as_data, quoted, read_reply
from overread.language.trace_format import ANSWER, HEADERS, REASONING


class _SectionReply(ReplySchema):
    verdict: Literal["correct", "hallucination", "miss"]
    quote: str = ""


_PREFILL = '{"verdict":'


def judge(responses: Sequence[Response], context: RunContext, ask: AskJudge) -> Graded:
    """Put to the judge each section that the rules cannot grade."""
    golds, traces = read_traces(responses, context)
    graded = [
        (trace, row) for trace in traces for row in grade_rows(golds[trace["item_id"]], trace)
    ]
    due: list[tuple[Row, Row]] = []
    shown: list[tuple[Row, Row]] = []
    settled = []
    for trace, row in graded:
        lacks_gold = golds[row["item_id"]]["origin"] == QUESTION and row["stage"] != ANSWER
        if row["outcome"] != UNJUDGED or (lacks_gold and not context.settings.shows_judge_pictures):
            settled.append(row)
        else:
            (shown if lacks_gold else due).append((trace, row))
    prompts = [
        [judge_prompt(golds[row["item_id"]], row["stage"], trace) for trace, row in sections]
        for sections in (due, shown)
    ]
    replies = ask(prompts[0], _PREFILL, schema=_SectionReply)
    if shown:
        views = context.views(golds[row["item_id"]]["view_id"] for _, row in shown)
        replies += ask(prompts[1], _PREFILL, views, _SectionReply)
    judgements = [
        {**row, "reply": reply.text, "reason": reply.status}
        if reply.status != "ok"
        else {
            **row,
            "reply": reply.text,
            **read_verdict(reply.text or "", row["stage"], trace[row["stage"]]),
        }
        for (trace, row), reply in zip(due + shown, replies, strict=True)
    ]
    return Graded(outcomes_of(golds, [*settled, *judgements]), {"trace_judgements": judgements})


def judge_prompt(gold: Row, stage: str, trace: Row) -> str:
    before = list(HEADERS)[: list(HEADERS).index(stage)] if stage != ANSWER else []
    case = {
        "question": gold["question"],
        "premises": [gold[name] for name in before],
        "reference": WORDS["judge"]["picture"]
        if gold["origin"] == QUESTION and stage != ANSWER
        else gold[stage],
        "section": trace[stage],
        **(
            {"its_answer": trace[ANSWER], "right_answer": gold[ANSWER]}
            if stage == REASONING
            else {}
        ),
    }
    verdicts = WORDS["judge"]["verdicts"][stage].items()
    listed = "\n".join(f"- {name}: {meaning}" for name, meaning in verdicts)
    return str(WORDS["judge"]["task"].format(verdicts=listed, case=as_data(case))).strip()


def read_verdict(reply: str, stage: str, section: str) -> Row:
    """Read a reply as columns of `trace_judgements`. A hallucination needs a true quotation."""
    parsed = read_reply(reply, _SectionReply)
    if isinstance(parsed, str):
        return {"outcome": UNJUDGED, "reason": parsed}
    if stage == ANSWER or parsed.verdict != HALLUCINATION:
        return {
            "outcome": "unanswered"
            if (stage, parsed.verdict) == (ANSWER, "miss")
            else parsed.verdict
        }
    if place := quoted(parsed.quote, section):
        return {"outcome": HALLUCINATION, "span_start": place.start(), "span_end": place.end()}
    return {"outcome": UNJUDGED, "reason": "false_quote"}
