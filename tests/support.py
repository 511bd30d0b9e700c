"""What the tests share: running the product, and making small inputs."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import nibabel as nib
import numpy as np

from overread.benchmarks.runs import open_run
from overread.cli import main
from overread.core.facts import join_facts
from overread.pipeline.attempt import run_stage
from overread.pipeline.config import load_config
from overread.pipeline.plan import plan
from overread.pipeline.run import new_run_id
from overread.pipeline.stages import STAGES

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SMOL_MODEL = f'[models.smol]\nkind = "transformers"\npath = "{SMOL}"\n'
ORACLE = '[models.oracle]\nkind = "control"\nbehaviour = "oracle"\n'
CONTROLS = f"""{ORACLE}
[models.yes]
kind = "control"
behaviour = "always-true"
[models.no]
kind = "control"
behaviour = "always-false"
[models.noisy]
kind = "control"
behaviour = "noisy"
error_rate = 0.2
"""
PLANTED = """
[models.third]
kind = "control"
behaviour = "noisy"
error_rate = 1
steps = [3]
[models.follower]
kind = "control"
behaviour = "follows-rationale"
[models.sighted]
kind = "control"
behaviour = "noisy"
error_rate = 0.5
conditions = ["blind"]
[models.recorder]
kind = "recorder"
"""


def command(*arguments):
    return [sys.executable, "-m", "overread", *map(str, arguments)]


def overread(*arguments, **environment):
    return subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=3000,
    )


def sql(config, query):
    done = overread("sql", "-c", config, "--format", "json", query)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def cli(*arguments):
    """A command in this process, and what it printed."""
    with redirect_stdout(io.StringIO()) as output:
        assert main(list(map(str, arguments))) == 0
    return output.getvalue()


def refusal(*arguments):
    with redirect_stderr(io.StringIO()) as output:
        assert main(list(map(str, arguments))) == 2
    return output.getvalue()


def inspect(*arguments):
    return json.loads(cli("inspect", *arguments, "--json"))


def run_until(last, folder, text, frozen=None, gate=False):
    """The stages up to one, without Airflow. The gate has its own tests, and is slow."""
    (folder / "overread.toml").write_text(text)
    run = plan(load_config(folder / "overread.toml"), new_run_id(), frozen)
    for stage in list(STAGES)[: list(STAGES).index(last) + 1]:
        if stage == "validate" != last and not gate:
            run.record(stage, "all", {})
            continue
        for part in run.parts(stage):
            run_stage(run, stage, part)
    return run


def rows(store, sql, **parameters):
    return open_run(store).rows(sql, parameters)


def statements_of(run):
    return run.store.read("statements", run.benchmark_shards()["statements"]).to_pylist()


def source_text(kind, path, extra=""):
    return f"[sources.s]\nkind = '{kind}'\npath = '{path}'\n{extra}\n"


def ingested(folder, kind, path, extra=""):
    """A source's studies by their own id, and its rejects."""
    run = run_until("ingest", folder, source_text(kind, path, extra) + ORACLE)
    studies = join_facts(*(run.read("ingest", name).to_pylist() for name in ("studies", "facts")))
    rejects = run.store.read("rejects", [*run.output("ingest")["rejects"], run.plan.sources["s"]])
    return {study.study_id.removeprefix("s:"): study for study in studies}, rejects.to_pylist()


def save_nifti(path, voxels, spacing=(4, 4, 4), origin_lps=(0, 0, 0)):
    """Voxels whose axes run left, back and up."""
    affine = np.diag([-spacing[0], -spacing[1], spacing[2], 1.0])
    affine[:3, 3] = np.multiply(origin_lps, (-1, -1, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(np.asarray(voxels, np.float32), affine), path)
    return path


def small_study(folder, suv=8.0, names=("PET.nii.gz", "CT.nii.gz", "mask.nii.gz")):
    """20 voxels of 4 mm each way, with a cube of 3 voxels as the lesion."""
    mask = np.zeros((20, 20, 20))
    mask[4:7, 8:11, 10:13] = 1
    ct = np.full(mask.shape, 40.0)
    ct[:, :4] = -1000
    for name, voxels in zip(names, (suv * (0.1 + 0.9 * mask), ct, mask), strict=False):
        save_nifti(folder / name, voxels)
    return folder
