"""Put each written answer and trace to the judge, unless it has been asked the same before."""

from collections.abc import Iterable, Mapping

from overread.benchmarks.reports.cases import Case
from overread.benchmarks.reports.grading import error_row, is_written, key_of
from overread.benchmarks.reports.judging import PREFILL, Judgement, judge_prompt, read_judgement
from overread.config import Config
from overread.language.labeller import Labeller, load_labeller
from overread.models import Identity
from overread.progress import Bar
from overread.stages.completing import ask_judge
from overread.stages.free_text import answers_in, cases_of
from overread.stages.run import Run
from overread.stages.trace_grading import judge_traces
from overread.store import Shards, Store
from overread.tables import Row, make_table


def judge(run: Run) -> Shards:
    if not run.plan.judge:
        return {}
    bar = Bar(run.run_id, "judge", 1)
    shards = judge_traces(run) if run.has_traces else {}
    if run.has_reports:
        labeller = load_labeller(run.config.settings.reports.labeller)
        answers = answers_in(run, run.output("grade").get("responses", ()))
        cases = cases_of(run, labeller)
        shards |= judge_answers(run.store, run.config, run.plan.judge, answers, cases, labeller)
    bar.advance()
    return shards


def judge_answers(
    store: Store,
    config: Config,
    identity: Identity,
    answers: Iterable[Row],
    cases: Mapping[str, Case],
    labeller: Labeller,
) -> Shards:
    written = sorted(filter(is_written, answers), key=lambda row: tuple(key_of(row).values()))
    references = [cases[answer["study_id"]].reference for answer in written]
    prompts = list(map(judge_prompt, (answer["text"] for answer in written), references))
    replies = ask_judge(store, config, identity, prompts, PREFILL)
    judgements, errors = [], []
    for answer, reference, reply in zip(written, references, replies, strict=True):
        if reply["status"] == "ok":
            found = read_judgement(reply["text"] or "", answer["text"], reference, labeller)
        else:
            found = Judgement(reply["status"])
        judgements.append(
            {
                **key_of(answer),
                "status": "unjudged" if found.failure else "judged",
                "reason": found.failure,
                "assessed": list(found.assessed),
                "n_voided": found.n_voided,
                "reply": reply["text"],
            }
        )
        errors += [error_row(answer, error, layer=2) for error in found.errors]
    return store.write_tables(
        judgements=make_table("judgements", judgements),
        judged_errors=make_table("judged_errors", errors),
    )


def judged(run: Run) -> Shards:
    """What the judge wrote. Without it, dbt takes every answer for unjudged, if it was due."""
    if shards := run.output("judge") if run.is_done("judge", "all") else {}:
        return shards
    if run.has_traces:
        shards = run.store.write_tables(trace_judgements=make_table("trace_judgements", []))
    return shards | (no_judgements(run.store) if run.has_reports else {})


def no_judgements(store: Store) -> Shards:
    names = ("judgements", "judged_errors")
    return store.write_tables(**{name: make_table(name, []) for name in names})
