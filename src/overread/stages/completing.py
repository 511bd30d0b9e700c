"""The judge's replies, which are cached like responses."""

from collections.abc import Iterator, Sequence

from overread.config import Config
from overread.errors import PassingError
from overread.hashing import digest
from overread.language.answers import without_thoughts
from overread.models import Batch, Identity, Question, Writing
from overread.models.stream import answer_all
from overread.stages.hosting import Host
from overread.stages.replies import as_row, failure
from overread.store import Store
from overread.store.answers import AnswerCache
from overread.tables import Row

_PROMPTS_PER_BATCH = 16


def ask_judge(
    store: Store, config: Config, identity: Identity, prompts: Sequence[str], prefill: str
) -> list[Row]:
    """A row of `answers` for each prompt. Its text holds the prefill, if the model takes one."""
    assert config.judge, "only a config with a judge has one pinned"
    settings = config.settings
    writing = Writing(settings.reports.judge_max_tokens, prefill=prefill)
    ids = [digest(None, prompt, writing) for prompt in prompts]
    with (
        AnswerCache(store, identity, settings.save_seconds) as cache,
        Host(store, config.judge, identity, config.path.parent) as host,
    ):
        known = cache.find(ids)
        new = sorted({pair for pair in zip(prompts, ids, strict=True) if pair[1] not in known})
        questions = [Question(key, prompt, writing=writing) for prompt, key in new]
        for rows in _rows(host, questions) if questions else ():
            cache.add(rows)
            known |= {row["request_id"]: row for row in rows}
    failed = sum(known[key]["status"] == "error" for key in ids)
    if failed > settings.max_unanswered_share * len(ids):
        # Not the cause itself, which can quote a restricted prompt.
        raise PassingError(
            f"the judge failed on {failed:,} of {len(ids):,} answers, and max_unanswered_share is"
            f" {settings.max_unanswered_share:g}; check that its model loads or its server is up"
        )
    return [{**known[key], "text": without_thoughts(known[key]["text"] or "")} for key in ids]


def _rows(host: Host, questions: list[Question]) -> Iterator[list[Row]]:
    starts = range(0, len(questions), _PROMPTS_PER_BATCH)
    batches = [Batch([], questions[at : at + _PROMPTS_PER_BATCH]) for at in starts]
    for batch, answers in zip(batches, answer_all(host.model, batches), strict=True):
        # The error's words could quote a restricted report.
        rows = (
            [failure(type(answers).__name__)] * len(batch.questions)
            if isinstance(answers, Exception)
            else [as_row(answer, host.model.scoring_path) for answer in answers]
        )
        yield [
            {**row, "request_id": question.item_id}
            for question, row in zip(batch.questions, rows, strict=True)
        ]
