"""Fine-tuning a tiny model for a few steps, by the real command."""

import json
import shutil
import signal
import subprocess
import time

import pytest

from overread.core.errors import UsageError
from overread.demo.cohort import random_films
from overread.demo.film_phantom import write_nih
from overread.pipeline.attempt import run_stage
from overread.pipeline.config import load_config
from overread.pipeline.gc import collect
from overread.pipeline.plan import plan_run
from overread.pipeline.run import new_run_id
from overread.pipeline.stages import BUILD_STAGES
from overread.pipeline.start import RunRequest
from overread.store import open_store
from overread.store.adapters import CHECKPOINTS, adapters, folder_key, record_of
from tests.models import families
from tests.support import cli, command, overread, refusal, run_until, source_text

pytestmark = pytest.mark.slow

STEPS = 40
TOP = f"""
benchmarks = ["steps", "reports", "traces"]
max_unanswered_share = 1
[reports]
max_tokens = 2
[traces]
max_tokens = 4
questions = 12
[finetune]
steps = {STEPS}
batch_size = 2
held_out_share = 0.4
checkpoint_seconds = 0
"""


def table(name, path="base", adapter=None):
    text = f"[models.{name}]\nkind = 'transformers'\npath = '{path}'\ndtype = 'float32'\n"
    return text + (f"adapter = '{adapter}'\n" if adapter else "")


def prepared(config, name, **settings):
    """A fine-tune up to its last stage, without Airflow or the gate."""
    project, run_id = load_config(config), new_run_id()
    store = open_store(project.settings.store, create=True)
    training = {"name": name, "replace": False, "settings": settings}
    request = RunRequest(str(config), project.text, training=training)
    request.save(store, run_id)
    run = plan_run(request, store, run_id)
    for stage in BUILD_STAGES[:-1]:
        for part in run.parts(stage):
            run_stage(run, stage, part)
    run.record("validate", "all", {})
    return run


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its config, its store and the command's output, after a fine-tune that was killed once."""
    folder = tmp_path_factory.mktemp("finetune")
    write_nih(folder / "films", random_films(14))
    families.save(families.idefics3, folder / "base")
    (config := folder / "train.toml").write_text(
        TOP + source_text("nih-cxr14", "films") + table("base")
    )
    run = prepared(config, "tuned")
    with subprocess.Popen(
        command("stage", "train", "--store", folder / "store", "--run", run.run_id)
    ) as killed:
        while not run.store.keys(CHECKPOINTS):
            assert killed.poll() is None
            time.sleep(0.01)
        killed.send_signal(signal.SIGKILL)
    assert not adapters(run.store)
    done = overread("finetune", "tuned", "-c", config)
    assert done.returncode == 0, done.stderr
    return config, run.store, done


def test_a_killed_fine_tune_resumes_to_the_same_weights(project):
    config, store, done = project
    assert 0 < int(done.stdout.split("resumed after step ")[1].split()[0]) < STEPS
    assert f"train tuned: {STEPS}/{STEPS}" in done.stderr
    for name, supervision in (("whole", "trace"), ("short", "answer")):
        run_stage(prepared(config, name, supervision=supervision), "train")
    files = {name: each["files"] for name, each in adapters(store).items()}
    assert files["tuned"] == files["whole"]
    traced, answered = (record_of(store, files[name]) for name in ("tuned", "short"))
    assert all(traced[key] == answered[key] for key in ("patients", "steps", "n_examples"))
    assert traced["losses"] != answered["losses"]
    assert not store.keys(CHECKPOINTS)
    assert store.latest_run_id() is None
    collect(store, 2)
    assert cli("finetune", "-c", config).count("base") == 4


def test_no_benchmark_scores_an_adapter_on_its_patients_under_any_name(project):
    config, store, done = project
    folder, files = config.parent, adapters(store)["tuned"]["files"]
    seen = {int(each.split(":")[1]) for each in record_of(store, files)["patients"]}
    assert 4 < len(seen) < 12
    # The same films under other ids and in another layout, and a copy of the adapter's folder.
    shutil.copytree(folder / "films/images", folder / "own")
    lines = [
        f"{n:08}_000.png,x{n},{film.view_position},{'|'.join(film.labels)}\n"
        for n, film in enumerate(random_films(14), start=1)
    ]
    (folder / "own/table.csv").write_text("image,patient,view,labels\n" + "".join(lines))
    shutil.copytree(folder / "store" / folder_key(files), folder / "copy")
    # Other films of the same patients.
    write_nih(folder / "later", random_films(14, seed=1))
    sources = "[sources.own]\nkind = 'cxr-table'\npath = 'own'\n"
    sources += "[sources.later]\nkind = 'nih-cxr14'\npath = 'later'\n"
    printed = done.stdout[done.stdout.index("[models.tuned]") :].split("\n\n")[0]
    run = run_until(
        "score",
        folder,
        f"{TOP}{sources}{table('copy', adapter='copy')}{printed}\ndtype = 'float32'",
    )
    patients = {
        row["item_id"]: (int(row["patient_id"].split(":")[1].lstrip("x")), name)
        for name in ("statements", "queries", "gold_traces")
        for row in run.read("build", name).to_pylist()
    }
    found = {
        (row["model"], *patients[row["item_id"].split(":")[0]], row["status"] == "excluded")
        for row in run.read("score", "responses").to_pylist()
    }
    assert all(is_excluded == (patient in seen) for _, patient, _, is_excluded in found)
    assert len({(model, name, is_excluded) for model, _, name, is_excluded in found}) == 2 * 3 * 2


def test_mistakes_are_refused_before_any_training(project, tmp_path):
    config = project[0]
    for arguments, words in (
        (["tuned"], "already has an adapter 'tuned'"),
        (["../up"], "cannot name an adapter"),
        (["new", "--model", "nobody"], "'nobody' cannot be trained"),
        (["new", "--source", "z"], "no source is named 'z'"),
        (["new", "--steps", "0"], "steps = 0"),
    ):
        assert words in refusal("finetune", *arguments, "-c", config)
    other = families.save(families.idefics3, tmp_path / "other", seed=1)
    for model, words in (
        (table("m", other, "store:tuned"), "trained on other weights"),
        (table("m", adapter="store:tune"), "did you mean 'tuned'"),
    ):
        with pytest.raises(UsageError, match=words):
            run_until("ingest", config.parent, source_text("nih-cxr14", "films") + model)


def test_a_stored_adapter_answers_a_single_question(project):
    folder = project[0].parent
    (config := folder / "ask.toml").write_text(table("base") + table("m", adapter="store:tuned"))
    asked = ("ask", folder / "films/images/00000001_000.png", "What?", "--json", "-c", config)
    base, tuned = (json.loads(cli(*asked, "--model", name))["answer"] for name in ("base", "m"))
    assert base != tuned
