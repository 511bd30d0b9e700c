"""Put to the judge what a benchmark's rules cannot grade. Its replies are cached."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import AskJudge, BenchmarkSpec
from overread.core.answers import Answer
from overread.core.decodings import GREEDY
from overread.core.errors import PassingError
from overread.core.hashing import digest
from overread.core.progress import ProgressBar
from overread.core.questions import Identity
from overread.core.requests import Request, TextRequest
from overread.core.tables import Row
from overread.language.judge_replies import ReplySchema, json_schema, read_reply
from overread.models.chat import ChatBackend
from overread.pipeline.config import Config
from overread.pipeline.grade import grade
from overread.pipeline.run import Run
from overread.pipeline.scoring.loop import AskLoop
from overread.pipeline.scoring.model_loader import ModelLoader
from overread.pipeline.scoring.questions import QuestionMaker
from overread.pipeline.scoring.responses import GradeWriter, read_responses
from overread.pipeline.settling import has_unread, settle_by_judge
from overread.store import Shards, Store
from overread.store.answers import AnswerCache

_PROMPTS_PER_BATCH = 16
# Users' caches hold replies that were asked for with this limit, and with no schema.
_EARLIER_MAX_TOKENS = 96


def judge(run: Run) -> Shards:
    if not run.plan.judge:
        return {}
    bar, graded = ProgressBar(run.run_id, "judge", 1), run.output("grade")
    regraded = _with_verdicts_settled(run) if run.config.settings.settle_verdicts else {}
    graded |= regraded
    specs = [
        spec for spec in run.benchmarks if run.config.is_judged(spec) and "responses" in graded
    ]
    contexts = [(spec, run.context(spec, run.benchmark_shards() | graded)) for spec in specs]
    shards = judge_responses(run.store, run.config, run.plan.judge, contexts)
    bar.advance()
    return regraded | shards


def _with_verdicts_settled(run: Run) -> Shards:
    """Grade again with the judge's verdicts. A model that failed for unread ones may now pass."""
    shards: Shards = {}
    with open_judge(run.store, run.config, run.plan.judge) as ask:
        for model in run.parts("grade"):
            graded = run.output("grade", model)
            if "responses" not in graded or has_unread(run, graded["responses"]):
                graded = grade(run, model, partial(settle_by_judge, run, ask))
            for table, keys in graded.items():
                shards.setdefault(table, []).extend(keys)
    return shards


def judge_responses(
    store: Store,
    config: Config,
    identity: Identity,
    contexts: Iterable[tuple[BenchmarkSpec, RunContext]],
) -> Shards:
    shards: Shards = {}
    for spec, context in contexts:
        assert spec.judge, "the others have nothing to ask"
        with open_judge(store, config, identity) as ask:
            for model in (row["model"] for row in context.rows("models") if row["status"] == "ok"):
                responses = read_responses(spec, context, context.tables["responses"], model)
                GradeWriter(store, model, shards).write(
                    spec, responses, spec.judge(responses, context, ask), "judge"
                )
    return shards


@contextmanager
def open_judge(store: Store, config: Config, identity: Identity) -> Iterator[AskJudge]:
    """Yield a function that asks the judge. Raise an error at the end if too many calls failed."""
    assert config.judge, "only a config with a judge has one pinned"
    settings, max_tokens = config.settings, config.sections[config.judge_table].judge_max_tokens
    statuses: Counter[str] = Counter()

    def ask(
        prompts: Sequence[str],
        prefill: str,
        views: Sequence[Row] = (),
        schema: type[ReplySchema] | None = None,
    ) -> list[Answer]:
        wanted = TextRequest(max_tokens, prefill, json_schema(schema) if schema else "")
        if views:
            replies = _replies_on(loop, prompts, wanted, views)
        else:
            by_prompt = _earlier_replies(loop, prompts, wanted, schema)
            by_prompt |= _replies(loop, set(prompts) - by_prompt.keys(), wanted)
            replies = [by_prompt[prompt] for prompt in prompts]
        statuses.update(reply.status for reply in replies)
        return replies

    with (
        AnswerCache(store, identity, settings.save_seconds) as cache,
        ModelLoader(store, config.judge, identity, config.path.parent) as loader,
    ):
        loop = AskLoop(
            store, config.judge, loader.model, cache, "the judge", True, None, _PROMPTS_PER_BATCH
        )
        yield ask
    if statuses["error"] > settings.max_unanswered_share * statuses.total():
        # The cause is left out, since it can quote a restricted prompt.
        raise PassingError(
            f"the judge failed on {statuses['error']:,} of {statuses.total():,} answers,"
            " and max_unanswered_share is"
            f" {settings.max_unanswered_share:g}; check that its model loads or its server is up"
        )


def _replies(loop: AskLoop, prompts: Iterable[str], wanted: TextRequest) -> dict[str, Answer]:
    requests = [
        (Request(digest(prompt), "", "", prompt, wanted, quotes_reports=True), GREEDY, None)
        for prompt in sorted(set(prompts))
    ]
    results = loop.ask(requests, QuestionMaker(loop.backend))
    return {result.request.prompt: result.answer for result in results}


def _replies_on(
    loop: AskLoop, prompts: Sequence[str], wanted: TextRequest, views: Sequence[Row]
) -> list[Answer]:
    requests = [
        (Request(str(at), "", view["view_id"], prompt, wanted, quotes_reports=True), GREEDY, None)
        for at, (prompt, view) in enumerate(zip(prompts, views, strict=True))
    ]
    make_question = QuestionMaker(loop.backend, views={view["view_id"]: view for view in views})
    answers = {
        result.request.item_id: result.answer for result in loop.ask(requests, make_question)
    }
    return [answers[request.item_id] for request, *_ in requests]


def _earlier_replies(
    loop: AskLoop, prompts: Sequence[str], wanted: TextRequest, schema: type[ReplySchema] | None
) -> dict[str, Answer]:
    """The cached replies with no schema that neither a schema nor more tokens would improve."""
    usable, cache_only = {}, replace(loop, model=None)
    for limit in sorted({min(wanted.max_tokens, _EARLIER_MAX_TOKENS), wanted.max_tokens}):
        cached = _replies(cache_only, prompts, TextRequest(limit, wanted.prefill))
        for prompt, answer in cached.items():
            needs_schema = (
                isinstance(loop.backend, ChatBackend)
                and schema
                and isinstance(read_reply(answer.text or "", schema), str)
            )
            if answer.status == "ok" and not answer.is_cut_off and not needs_schema:
                usable[prompt] = answer
    return usable
