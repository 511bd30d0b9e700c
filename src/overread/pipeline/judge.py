"""Put to the judge what a benchmark's rules cannot grade. Its replies are cached."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from overread.benchmarks.context import RunContext
from overread.benchmarks.spec import AskJudge, BenchmarkSpec
from overread.core.answers import Answer
from overread.core.decodings import GREEDY
from overread.core.errors import PassingError
from overread.core.hashing import digest
from overread.core.progress import ProgressBar, ProgressLog, count
from overread.core.questions import Identity
from overread.core.requests import Request, TextRequest
from overread.core.tables import Row
from overread.language.judge_replies import ReplySchema, json_schema, read_reply
from overread.models.backend import Backend
from overread.models.chat import ChatBackend
from overread.pipeline.config import Config
from overread.pipeline.grade import grade
from overread.pipeline.run import Run
from overread.pipeline.scoring.loop import AskLoop
from overread.pipeline.scoring.model_loader import ModelLoader
from overread.pipeline.scoring.questions import QuestionMaker
from overread.pipeline.scoring.replies import read_answer
from overread.pipeline.scoring.responses import GradeWriter, read_responses
from overread.pipeline.settling import has_unread, settle_by_judge
from overread.pipeline.task_log import log_cost
from overread.store import Shards, Store
from overread.store.answers import AnswerCache
from overread.store.migrate.judge_replies import inherited_replies

_PROMPTS_PER_BATCH = 16
# A case is a prompt and the id of the view shown with it, which is empty if there is none.
_Case = tuple[str, str]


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
        view_ids = [view["view_id"] for view in views] or [""] * len(prompts)
        cases = list(zip(prompts, view_ids, strict=True))
        by_case = {} if views else _usable_replies(loop.backend, cache, prompts, wanted, schema)
        by_case |= _replies(loop, set(cases) - by_case.keys(), wanted, views)
        replies = [by_case[case] for case in cases]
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
    log_cost(config.judge, loop.tokens)
    if statuses["error"] > settings.max_unanswered_share * statuses.total():
        # The cause is left out, since it can quote a restricted prompt.
        raise PassingError(
            f"the judge failed on {statuses['error']:,} of {statuses.total():,} answers,"
            " and max_unanswered_share is"
            f" {settings.max_unanswered_share:g}; check that its model loads or its server is up"
        )


def _replies(
    loop: AskLoop, cases: Iterable[_Case], wanted: TextRequest, views: Sequence[Row]
) -> dict[_Case, Answer]:
    requests = [
        (Request(digest(prompt), "", view_id, prompt, wanted, quotes_reports=True), GREEDY, None)
        for prompt, view_id in sorted(cases)
    ]
    make_question = QuestionMaker(loop.backend, views={view["view_id"]: view for view in views})
    replies, progress = {}, ProgressLog("judge", len(requests))
    for request, _, answer, origin in loop.ask(requests, make_question):
        replies[request.prompt, request.view_id] = answer
        count({"asked": int(origin == "scored"), "reused": int(origin == "reused")})
        progress.advance()
    return replies


def _usable_replies(
    backend: Backend,
    cache: AnswerCache,
    prompts: Sequence[str],
    wanted: TextRequest,
    schema: type[ReplySchema] | None,
) -> dict[_Case, Answer]:
    """Read the replies that the migration finds, unless the schema would now improve them."""
    usable = {}
    for prompt, stored in inherited_replies(cache, prompts, wanted):
        reply = read_answer(backend, Request("", "", "", prompt, wanted), stored)
        is_broken = schema and isinstance(read_reply(reply.text or "", schema), str)
        if not (is_broken and isinstance(backend, ChatBackend)):
            usable[prompt, ""] = reply
    return usable
