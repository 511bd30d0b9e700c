"""Time ten million responses against one million, and the thirtieth night against the first.

Run it from the clone's top: python -m measure.growth [FOLDER]. It needs `chromium`. Statements
are built as in `million`, and ten models' answers are drawn at random. Exits with 1 if the marts
take 4 GiB, if a first page of cases takes 2 s, or if the overview's size or load time, or a night's
dbt build, grows by over half.
"""

import argparse
import json
import multiprocessing
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
from playwright.sync_api import sync_playwright

from measure.cohorts import NOISY, ingested_phantoms, multiplied, skip_rendering
from measure.million import MAX_GIB, PHANTOMS, SETTINGS, STUDIES, measured
from overread.core.outcomes import Error
from overread.core.schemas import make_table
from overread.pipeline.attempt import run_stage
from overread.pipeline.run import Run, new_run_id
from overread.reporting.viewer.server import Viewer
from overread.reporting.viewer.site import OVERVIEW, assets
from overread.store import open_store
from tests.support import declared_tables

MODELS, NIGHTS, LOADS, MAX_RATIO = 10, 30, 7, 1.5
MAX_CASES_S = 2
CASE_FILTERS = (
    {"model": "m1", "outcome": "hallucination"},
    {"outcome": "hallucination", "severity": "3"},
    {},
)
OTHERS = "".join(NOISY.replace("models.noisy", f"models.m{n}") for n in range(1, MODELS))


def apart(function: Any, *arguments: Any) -> Any:
    """Call a function in a new process, whose memory holds nothing from before."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def built(folder: Path, count: int) -> str:
    """Build a run's statements, and return its id."""
    if not (note := folder / f"{count}.run").exists():
        (folder / f"{count}.toml").write_text(top := f"store = '{count}'\n")
        run = multiplied(ingested_phantoms(folder, PHANTOMS, f"{top}{SETTINGS}\n{OTHERS}"), count)
        run_stage(run, "build", "phantoms")
        skip_rendering(run)
        run_stage(run, "condition", "phantoms")
        run.record("validate", "all", {})
        note.write_text(run.run_id)
    (folder / f"{count}/latest").unlink(missing_ok=True)
    return note.read_text()


def next_night(run: Run) -> Run:
    plan = replace(run.plan, origin=run.plan.origin or run.run_id, parent=run.store.latest_run_id())
    (night := Run(run.store, new_run_id(), plan)).save()
    return night


def answer(run: Run, seed: int) -> None:
    """Leave what the stage `grade` would."""
    random = np.random.default_rng(seed)
    for number, model in enumerate(run.plan.models):
        row = {"model": model, "kind": "recorded", "is_control": False, "status": "ok"}
        row |= {"identity": json.dumps([model, seed]), "items_scored": 0, "items_reused": 0}
        shards = run.store.write_tables(models=make_table("models", [row]))
        for shard in run.plan.shards:
            items = run.store.read("statements", run.built(shard)["statements"])
            is_true, n = items["is_true"].to_numpy(), len(items)
            says_yes = is_true != (random.random(n) < 0.1 + 0.03 * number)
            same = {"model": model, "decoding": "greedy", "status": "ok", "scoring_path": "tree"}
            columns = {name: pa.repeat(value, n) for name, value in same.items()} | {
                "item_id": items["item_id"],
                "prompt": items["prompt"],
                "p_true": (says_yes + random.uniform(0.01, 0.99, n)) / 2,
                "outcome": np.where(
                    says_yes == is_true, "correct", np.where(is_true, "miss", "hallucination")
                ),
            }
            is_error = columns["outcome"] == "hallucination"
            about = [
                items[name].filter(is_error).combine_chunks() for name in ("error_type", "finding")
            ]
            spans = [pa.nulls(is_error.sum(), pa.int64())] * 2
            how = (pa.repeat(value, is_error.sum()) for value in ("rules", False))
            errors = pa.StructArray.from_arrays([*about, *spans, *how], Error._fields)
            columns |= {
                "result": columns["outcome"],
                "errors": pa.ListArray.from_arrays(np.r_[0, is_error.cumsum()], errors),
                "category": items["error_type"],
                "finding": items["finding"],
                "can_hallucinate": ~is_true,
                "can_miss": is_true,
                "says_yes": says_yes,
            }
            for name in ("responses", "grades", "graded"):
                schema = declared_tables()[name].schema
                table = pa.table({f.name: columns.get(f.name, pa.nulls(n)) for f in schema})
                table = table.cast(pa.schema((f.name, f.type) for f in schema))
                key = run.store.write(f"tables/{name}", table)
                shards.setdefault("graded/steps" if name == "graded" else name, []).append(key)
        run.record("grade", model, shards)


def timed(location: str, run_id: str, stage: str) -> tuple[float, float]:
    return measured(Run.open(location, run_id), stage)


def night(location: str, origin: str, number: int) -> dict[str, tuple[float, float]]:
    run = next_night(Run.open(location, origin))
    answer(run, number)
    figures = {stage: apart(timed, location, run.run_id, stage) for stage in ("dbt", "publish")}
    count = run.read("build", "statements", None, "is_true").num_rows * MODELS
    words = (f"{stage} {s:.1f} s, {gib:.2f} GiB" for stage, (s, gib) in figures.items())
    print(f"{count:,} responses, night {number}: {'; '.join(words)}", flush=True)
    return figures


def repeat_night(location: str) -> None:
    """Publish the last night's answers and marts again, which lengthens each history."""
    last = Run.open(location, open_store(location).published().run_id)
    run, shards = next_night(last), last.output("dbt")
    for model in run.plan.models:
        run.record("grade", model, last.output("grade", model))
    run.record("dbt", "all", shards)
    run_stage(run, "publish")


def overviews(folder: Path, counts: tuple[int, int]) -> list[tuple[int, float]]:
    """Measure each overview's bytes, and its seconds from a cold server to drawn charts."""
    (folder / "assets").mkdir(exist_ok=True)
    for name, path in assets().items():
        shutil.copyfile(path, folder / name)
    sizes, times = {}, {count: [] for count in counts}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in counts * LOADS:
            with browser.new_page() as page:
                start = time.perf_counter()
                reply = Viewer(folder / f"{count}.toml").reply(OVERVIEW, {}, True)
                sizes[count] = (folder / OVERVIEW).write_bytes(reply.body)
                page.goto((folder / OVERVIEW).as_uri())
                page.wait_for_selector("main[data-ready] .plot svg")
                times[count].append(time.perf_counter() - start)
    for count in counts:
        print(
            f"{count:,} studies: the overview has {sizes[count]:,} bytes and loads in"
            f" {median(times[count]):.2f} s"
        )
    return [(sizes[count], median(times[count])) for count in counts]


def case_pages(config: Path) -> float:
    """Time the slowest first page of cases, each from a server that has nothing cached."""
    seconds = []
    for filters in CASE_FILTERS:
        start = time.perf_counter()
        reply = Viewer(config).reply("cases.json", {"benchmark": "steps", **filters}, True)
        seconds.append(time.perf_counter() - start)
        total = json.loads(reply.body)["total"]
        print(f"The first of {total:,} cases, by {list(filters)}: {seconds[-1]:.1f} s")
    return max(seconds)


def cases_only(folder: Path, studies: int) -> int:
    if not (folder / f"{studies}/latest").exists():
        night(str(folder / str(studies)), apart(built, folder, studies), 1)
    return int(case_pages(folder / f"{studies}.toml") > MAX_CASES_S)


def main(folder: Path, studies: int, nights: int) -> int:
    counts = (studies // 10, studies)
    runs = [(str(folder / str(count)), apart(built, folder, count)) for count in counts]
    small, large = ([night(*run, number) for number in (1, 2)] for run in runs)
    few, many = overviews(folder, counts)
    is_quick = case_pages(folder / f"{studies}.toml") <= MAX_CASES_S
    for _ in range(nights - 2):
        repeat_night(runs[0][0])
    last = night(*runs[0], nights + 1)
    ratios = {
        "overview's size": many[0] / few[0],
        "overview's load time": many[1] / few[1],
        f"dbt after {nights} nights": last["dbt"][0] / small[0]["dbt"][0],
    }
    print("; ".join(f"{name}: {ratio:.2f} times" for name, ratio in ratios.items()))
    peak = max(gib for stages in large for _, gib in stages.values())
    return 0 if is_quick and peak < MAX_GIB and max(ratios.values()) <= MAX_RATIO else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("folder", type=Path, nargs="?", default=scratch)
        parser.add_argument("--studies", type=int, default=STUDIES, help="in the larger store")
        parser.add_argument("--nights", type=int, default=NIGHTS)
        parser.add_argument("--cases", action="store_true", help="time only the pages of cases")
        options = parser.parse_args()
        if options.cases:
            raise SystemExit(cases_only(options.folder.resolve(), options.studies))
        raise SystemExit(main(options.folder.resolve(), options.studies, options.nights))
