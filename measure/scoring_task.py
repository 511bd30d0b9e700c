"""Measure a whole scoring task with SmolVLM: its time, its memory and its verdicts' stability.

`share` is the time inside forward passes, on the shared data, with the dry run's estimate.
`memory` is the peak for a shard and for one ten times as large, with a tiny model.
`flips` counts the verdicts that order and batch size change.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from measure.data import add_data_argument
from measure.real_mix import real_mix, shared_run
from overread.demo.film_phantom import write_nih
from overread.demo.project import FILM_COHORT
from overread.inference.self_check import load_scorer
from overread.launcher.dry_run import dry_run
from overread.models import Batch
from overread.pipeline.attempt import run_stage
from overread.pipeline.run import Run
from overread.pipeline.start import RunRequest
from tests.models import families
from tests.support import SMOL, SMOL_MODEL, run_until, source_text


def share(folder: Path, data: Path) -> None:
    text = source_text("nih-cxr14", data / "cxr/nih", "limit = 16\nsplit = 'all'")
    text += f'{SMOL_MODEL}dtype = "float32"'
    (expected,) = dry_run(RunRequest(str(folder / "overread.toml"), text))
    (tally,) = run_until("score", folder, text).read("score", "tallies").to_pylist()
    seconds, inside = tally["scoring_seconds"], tally["forward_seconds"]
    print(f"{tally['items_scored']} statements on {expected.n_views} views in {seconds:.1f} s")
    print(f"inside forward passes: {inside / seconds:.1%}")
    print(f"the dry run expected {expected.estimate.seconds:.1f} s")


def memory(folder: Path, _: Path) -> None:
    families.save(families.llava, folder / "model")
    for copies in (16, 160):
        write_nih(folder / f"films{copies}", FILM_COHORT * copies)
        text = f'store = "store{copies}"\n{source_text("nih-cxr14", f"films{copies}")}'
        run = run_until(
            "dispatch", folder, f'{text}[models.m]\nkind = "transformers"\npath = "model"'
        )
        (job,) = run.parts("score")
        print(f"{len(FILM_COHORT) * copies} studies in {len(run.parts('render'))} shard", end=", ")
        sys.stdout.flush()
        task = ("--task", run.config.settings.store, run.run_id, job)
        subprocess.run([sys.executable, "-m", "measure.scoring_task", *task], check=True)


def task(store: str, run_id: str, job: str) -> None:
    run = Run.open(store, run_id)
    (tally,) = run.store.read("tallies", run_stage(run, "score", job)["tallies"]).to_pylist()
    # Its own peak, where getrusage would give that of the process that started it.
    status = Path("/proc/self/status")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if status.exists():
        peak = int(status.read_text().split("VmHWM:")[1].split()[0])
    print(f"{tally['items_scored']:,} statements: {peak / 2**20:.2f} GiB")


def flips(folder: Path, data: Path) -> None:
    mix = real_mix(shared_run(folder, data), 8)
    scorer = load_scorer(SMOL, None, "float32")

    def scores(scorer: object, batches: list[Batch]) -> dict[str, float]:
        return {
            question.item_id: answer.p_true
            for batch, answers in zip(batches, scorer.answer_all(batches), strict=True)
            for question, answer in zip(batch.questions, answers, strict=True)
        }

    expected = scores(scorer, mix)
    halves = [
        Batch(batch.pictures, batch.questions[at::-2]) for batch in mix[::-1] for at in (-1, -2)
    ]
    rescored = scores(replace(scorer, batch_size=4, max_nodes=64), halves)
    pairs = [(value, expected[key]) for key, value in rescored.items()]
    changed = sum((a > 0.5) != (b > 0.5) or a == 0.5 for a, b in pairs)
    furthest = max(abs(a - b) for a, b in pairs)
    print(f"reversed, halved and batched: {changed} of {len(pairs)} verdicts change")
    print(f"p_true moves by {furthest:.1e} at most")


def main() -> None:
    parts = {part.__name__: part for part in (share, memory, flips)}
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser, required=False)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--task", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.task:
        return task(*options.task)
    if not options.data:
        parser.error("--data is needed")
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options.data)
    return None


if __name__ == "__main__":
    main()
