"""A night reuses a stage only if nothing that the stage depends on has changed."""

import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from overread.benchmarks.runs import open_run
from overread.demo.cohort import random_cohort
from overread.demo.petct_phantom import write_autopet
from overread.pipeline import reuse
from tests.models import families
from tests.support import ORACLE, run_until, source_text, without_dbt

NOISY = "[models.noisy]\nkind = 'control'\nbehaviour = 'noisy'\nerror_rate = 0.3\n"


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Gives the run, and the stages that it really made."""

    def run(text, gate=False):
        made, original = set(), reuse.made_or_reused

        def watched(run, stage, part, make):
            name = f"{stage} {part.partition('/')[0]}" if stage in ("score", "grade") else stage
            return original(run, stage, part, lambda: made.add(name) or make())

        with monkeypatch.context() as patch:
            patch.setattr("overread.pipeline.attempt.made_or_reused", watched)
            done = run_until("publish", tmp_path, text, gate=gate)
        return done, {name for name in made if name.split()[0] in reuse.INPUTS}

    return run


@pytest.fixture
def films(tmp_path, phantoms):
    return Path(shutil.copytree(phantoms / "films", tmp_path / "films"))


@pytest.mark.slow
def test_a_quiet_night_starts_no_gate_and_no_dbt_and_publishes_what_they_would(night, films):
    text = "[steps]\nmax_wordings = 1\n" + source_text("nih-cxr14", films) + NOISY
    first, _ = night(text, gate=True)
    quiet, made = night(text, gate=True)
    assert not made
    assert quiet.store.blobs.get(quiet.data_docs) == first.store.blobs.get(first.data_docs)
    whole, made = night(f"reuse_stages = false\n{text}")
    assert made == {"build", "score noisy", "grade noisy", "dbt"}
    found, expected = (open_run(run.store, run.run_id) for run in (quiet, whole))
    for name in ("rate_trends", "version_changes"):
        rows, others = found.mart(name), expected.mart(name)
        assert {row["baseline_run_id"] for row in rows} == {first.run_id}
        assert [row | {"baseline_run_id": quiet.run_id} for row in rows] == others
    assert found.mart("hallucination_rates") == expected.mart("hallucination_rates")
    (model,), (before,) = found.models, open_run(first.store, first.run_id).models
    assert (model["items_scored"], model["items_reused"]) == (0, before["items_scored"])
    assert {row["run_id"] for row in found.mart("pooled_rates_history")} == {
        first.run_id,
        quiet.run_id,
    }
    assert [row["verdict"] for row in found.mart("regressions")] == ["unchanged"]


def test_each_changed_input_remakes_what_depends_on_it(night, films, tmp_path, monkeypatch):
    without_dbt(monkeypatch)
    folder = families.save(families.idefics3, tmp_path / "model")
    (wording := tmp_path / "wording.yaml").write_text("{}")
    text = "[steps]\nmax_wordings = 1\nwording = 'wording.yaml'\n"
    text += source_text("nih-cxr14", films, "limit = 8")
    text += f"[models.m]\nkind = 'transformers'\npath = '{folder}'\ndtype = 'float32'\n"
    own, everything = {"score m", "grade m", "dbt"}, {"score oracle", "grade oracle", "build"}
    night(text)
    text += ORACLE
    assert night(text)[1] == {"score oracle", "grade oracle", "dbt"}
    families.save(families.idefics3, tmp_path / "model", seed=1)
    run, made = night(text)
    assert made == own
    shutil.rmtree(tmp_path / "store/answers")
    assert {"score m", "score oracle"} <= night(text)[1] - {"build"}
    (tmp_path / "store" / run.output("build")["statements"][0]).write_text("damaged")
    assert night(text)[1] == {"build"}
    wording.write_text("{}\n")
    assert night(text)[1] == own | everything
    (table,) = films.glob("Data_Entry*.csv")
    table.write_text(table.read_text().replace("Effusion", "Edema"))
    assert night(text)[1] == own | everything
    assert night(text)[1] == set()


@pytest.mark.slow
def test_a_changed_mask_is_noticed(night, tmp_path, monkeypatch):
    without_dbt(monkeypatch)
    write_autopet(tmp_path / "scans", random_cohort(4), ct_mm=4)
    text = "[steps]\nmax_wordings = 1\n" + source_text("petct-nifti", "scans") + ORACLE
    before, _ = night(text)
    for path in tmp_path.glob("scans/*/*/SEG.nii.gz"):
        mask = nib.load(path)
        voxels = np.asarray(mask.dataobj).copy()
        voxels[..., ::2] = 0
        nib.save(nib.Nifti1Image(voxels, mask.affine, mask.header), path)
    after, made = night(text)
    assert {"build", "dbt"} <= made
    assert before.output("build") != after.output("build")
