"""Does fine-tuning on traces cure visual hallucination, and does the cure need the picture?

Draws phantom films, trains SmolVLM-256M on gold traces and on answers alone, and scores all three
models on other patients, with and without the picture. It uses the commands that a user would.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from overread.demo.cohort import random_films
from overread.demo.film_phantom import write_nih

MODEL = 'kind = "transformers"\npath = "HuggingFaceTB/SmolVLM-256M-Instruct"\ndtype = "float32"\n'
CONFIG = """\
benchmarks = ["traces"]

[traces]
conditions = ["plain", "blind"]
questions = {questions}
questions_per_study = {per_study}
max_tokens = 48

[finetune]
steps = {steps}
batch_size = {batch_size}
learning_rate = {learning_rate}

[sources.films]
kind = "nih-cxr14"
path = "films"

[models.base]
{model}"""
ADAPTERS = {"traced": "trace", "answered": "answer"}


def write_project(options: argparse.Namespace) -> Path:
    films = options.folder / "films"
    if not films.exists():
        write_nih(films, random_films(options.train + options.test, options.seed))
        names = sorted(path.name for path in (films / "images").iterdir())
        (films / "train_val_list.txt").write_text("\n".join(names[: options.train]))
        (films / "test_list.txt").write_text("\n".join(names[options.train :]))
    config = options.folder / "overread.toml"
    config.write_text(CONFIG.format(**vars(options), model=MODEL))
    return config


def overread(config: Path, *arguments: str) -> None:
    print(f"\n$ overread {' '.join(arguments)}", flush=True)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "overread", *arguments, "-c", config], check=True)
    print(f"({time.perf_counter() - start:.0f} s)", flush=True)


def parser() -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path, help="kept, so that a second start resumes")
    defaults = {"train": 120, "test": 40, "questions": 100, "per-study": 4, "seed": 0}
    defaults |= {"steps": 200, "batch-size": 2, "learning-rate": 1e-3}
    for name, value in defaults.items():
        arguments.add_argument(
            f"--{name}", type=type(value), default=value, help=f"default: {value}"
        )
    return arguments


def main() -> None:
    config = write_project(parser().parse_args())
    for name, supervision in ADAPTERS.items():
        if not (config.parent / f"store/adapters/names/{name}.json").exists():
            overread(config, "finetune", name, "--supervision", supervision)
    with config.open("a") as file:
        file.writelines(
            f'\n[models.{name}]\n{MODEL}adapter = "store:{name}"\n' for name in ADAPTERS
        )
    overread(config, "run")
    for pair in (("base", "traced"), ("base", "answered"), ("answered", "traced")):
        overread(config, "compare", *pair)


if __name__ == "__main__":
    main()
