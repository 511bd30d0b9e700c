"""Time a night with nothing new against another commit, and the commands that only read.

Usage: python -m measure.quiet_night [--against COMMIT]. Both sides run `overread run` on the
demo's scans with SmolVLM and two controls, in this environment. Exits with 1 if we are less than 5
times as fast.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from overread.demo.project import write_project
from tests.support import ORACLE, ROOT, SMOL_MODEL, command

RELEASED, MIN_RATIO = "4b622b169d002aa534d81ec3426437387fd1fcc2", 5
CONFIG = f"""
[sources.petct]
kind = "petct-nifti"
path = "petct"
limit = 4
[sources.films]
kind = "nih-cxr14"
path = "films"
limit = 8
{ORACLE}{SMOL_MODEL}"""
ANOTHER = '[models.yes]\nkind = "control"\nbehaviour = "always-true"\n'


def seconds(code: Path, *arguments: object) -> float:
    environment = os.environ | {"PYTHONPATH": str(code / "src"), "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    done = subprocess.run(command(*arguments), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start


def main(folder: Path, against: str, trials: int) -> int:
    (earlier := folder / "earlier").mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", against])
    subprocess.run(["tar", "-xC", earlier], input=archive, check=True)
    if not (folder / "project").exists():
        write_project(folder / "project")
    quiet = {}
    for name, code in (("earlier", earlier), ("now", ROOT)):
        config = folder / f"project/{name}.toml"
        config.write_text(text := f"store = '{name}'{CONFIG}")
        first = seconds(code, "run", "-c", config)
        quiet[name] = median(seconds(code, "run", "-c", config) for _ in range(trials))
        config.write_text(text + ANOTHER)
        added = seconds(code, "run", "-c", config)
        print(f"{name}: first {first:.1f} s, quiet {quiet[name]:.1f} s, new control {added:.1f} s")
    print(f"A quiet night is {(ratio := quiet['earlier'] / quiet['now']):.1f} times as fast.")
    for words in (
        ["--help"],
        ["sql", "from pooled_rates"],
        ["table"],
        ["compare", "smol", "yes"],
    ):
        arguments = words if "--help" in words else [*words, "-c", config]
        print(f"{words[0]}: {median(seconds(ROOT, *arguments) for _ in range(3)):.2f} s")
    return int(ratio < MIN_RATIO)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("folder", type=Path, nargs="?", default=scratch)
        parser.add_argument("--against", default=RELEASED)
        parser.add_argument("--trials", type=int, default=3)
        options = parser.parse_args()
        raise SystemExit(main(options.folder.resolve(), options.against, options.trials))
