"""Read the gold traces that a source supplies, and its questions that have none."""

import json
from collections import defaultdict
from collections.abc import Iterator
from string import ascii_uppercase

from overread.benchmarks.traces.gold import QUESTION, GoldTrace
from overread.benchmarks.traces.knowledge import NO, WORDS, YES, prompt_of
from overread.core.facts import Study
from overread.core.requests import TRACE_STAGES
from overread.core.tables import Row
from overread.imaging.view import View
from overread.language.trace_format import ANSWER, HEADER, HEADERS


def published(study: Study, *, with_questions: bool) -> Iterator[GoldTrace]:
    count = int(study.facts.get("pictures", 1))
    picture = WORDS["published_pictures" if count > 1 else "published_picture"].format(count=count)
    by_subject = {("published", f"trace:{n}"): facts for n, facts in study.parts("trace").items()}
    by_subject |= _questions(study) if with_questions else {}
    for (origin, subject), facts in by_subject.items():
        question, closing, options, answer = _posed(facts)
        rivals = (option for option in options or () if option != answer)
        yield GoldTrace(
            origin,
            facts["topic"],
            subject,
            View("film"),
            question,
            prompt_of(picture, question, closing),
            options,
            {**{name: facts[name] for name in HEADERS}, ANSWER: answer},
            {
                **dict.fromkeys(TRACE_STAGES, WORDS["planted"]),
                ANSWER: next(rivals, WORDS["planted_answer"]),
            },
        )


def _questions(study: Study) -> dict[tuple[str, str], Row]:
    """Put a VQA set's questions in the form of published traces, except any with two answers."""
    alike: dict[object, dict[str, tuple[str, Row]]] = defaultdict(dict)
    for number, facts in study.parts("question").items():
        trace = {"question": facts["text"], "topic": "question", ANSWER: facts[ANSWER]}
        if "choices" in facts:
            trace |= {"options": facts["choices"], ANSWER: facts[ANSWER][0]}
        key = facts["text"], facts.get("choices")
        alike[key].setdefault(trace[ANSWER].casefold(), (number, trace))
    return {
        (QUESTION, f"question:{number}"): trace | dict.fromkeys(TRACE_STAGES, WORDS["no_gold"])
        for answers in alike.values()
        for number, trace in answers.values()
        if len(answers) == 1 and not HEADER.search(trace[ANSWER])
    }


def _posed(facts: Row) -> tuple[str, str, tuple[str, ...] | None, str]:
    """Return the question with any options, its kind of answer, its choices and the right one."""
    question, answer = facts["question"], facts[ANSWER]
    if options := json.loads(facts.get("options", "[]")):
        letters = tuple(ascii_uppercase[: len(options)])
        lines = (f"{letter}. {text}" for letter, text in zip(letters, options, strict=True))
        return "\n".join((question, *lines)), "choice", letters, answer
    if (said := answer.strip(" .!").title()) in (YES, NO):
        return question, "yes_no", (YES, NO), said
    return question, "open", None, answer
