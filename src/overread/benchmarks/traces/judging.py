"""What the judge is asked of one section, and what is believed of its reply."""

from typing import Literal

from overread.benchmarks.reports.judge_replies import Strict, as_data, quoted, read_reply
from overread.benchmarks.traces.grading import UNJUDGED
from overread.benchmarks.traces.knowledge import WORDS
from overread.benchmarks.traces.rules import HALLUCINATION
from overread.language.traces import ANSWER, HEADERS, REASONING
from overread.tables import Row

PREFILL = '{"verdict":'


class _Reply(Strict):
    verdict: Literal["correct", "hallucination", "miss"]
    quote: str = ""


def judge_prompt(gold: Row, stage: str, trace: Row) -> str:
    before = list(HEADERS)[: list(HEADERS).index(stage)] if stage != ANSWER else []
    case = {
        "question": gold["question"],
        "premises": [gold[name] for name in before],
        "reference": gold[stage],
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
    """Columns of `trace_judgements`. A stage's hallucination counts only with a true quotation."""
    found = read_reply(reply, _Reply)
    if isinstance(found, str):
        return {"outcome": UNJUDGED, "reason": found}
    if stage == ANSWER or found.verdict != HALLUCINATION:
        return {
            "outcome": "unanswered" if (stage, found.verdict) == (ANSWER, "miss") else found.verdict
        }
    if place := quoted(found.quote, section):
        return {"outcome": HALLUCINATION, "span_start": place.start(), "span_end": place.end()}
    return {"outcome": UNJUDGED, "reason": "false_quote"}
