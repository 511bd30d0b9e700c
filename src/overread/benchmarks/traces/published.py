"""Gold traces that a source brings with it."""

import json
from collections.abc import Iterator
from string import ascii_uppercase

from overread.benchmarks.traces.gold import GoldTrace
from overread.benchmarks.traces.knowledge import NO, WORDS, YES, prompt_of
from overread.core.facts import Study
from overread.core.requests import TRACE_STAGES
from overread.core.tables import Row
from overread.imaging.view import View
from overread.language.trace_format import ANSWER, HEADERS


def published(study: Study) -> Iterator[GoldTrace]:
    count = int(study.facts.get("pictures", 1))
    picture = WORDS["published_pictures" if count > 1 else "published_picture"].format(count=count)
    for number, facts in study.parts("trace").items():
        question, closing, options, answer = _posed(facts)
        rivals = (option for option in options or () if option != answer)
        yield GoldTrace(
            "published",
            facts["topic"],
            f"trace:{number}",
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


def _posed(facts: Row) -> tuple[str, str, tuple[str, ...] | None, str]:
    """The question with any options, the kind of answer that it takes, its choices and its key."""
    question, answer = facts["question"], facts[ANSWER]
    if options := json.loads(facts.get("options", "[]")):
        letters = tuple(ascii_uppercase[: len(options)])
        lines = (f"{letter}. {text}" for letter, text in zip(letters, options, strict=True))
        return "\n".join((question, *lines)), "choice", letters, answer
    if (said := answer.strip(" .!").title()) in (YES, NO):
        return question, "yes_no", (YES, NO), said
    return question, "open", None, answer
