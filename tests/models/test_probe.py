"""The probe, with the real DINOv2, on drawn films."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from overread.core.hashing import fold_of
from overread.demo.cohort import random_films
from overread.demo.film_phantom import write_nih
from overread.models.providers.probe import model as probe_model
from overread.models.providers.probe.heads import LabelledView, fit_head
from tests.support import run_until, source_text, statements_of

PROBE = '[models.probe]\nkind = "probe"\npath = "facebook/dinov2-small"\n'
STEPS = """[steps]
claims = ["finding"]
max_wordings = 1
conditions = ["marks_only", "swapped", "blind"]
"""


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    write_nih(films := tmp_path_factory.mktemp("films"), random_films(40))
    return STEPS + source_text("nih-cxr14", films) + PROBE


@pytest.fixture(scope="module")
def run(tmp_path_factory, text):
    return run_until("grade", tmp_path_factory.mktemp("probe"), text)


def answers(run):
    responses = run.read("grade", "responses").select(["item_id", "status", "p_true"])
    return pd.DataFrame(statements_of(run)).merge(responses.to_pandas())


@pytest.mark.slow
def test_it_reads_the_picture_and_nothing_else(run):
    found = answers(run)
    assert set(found[found.condition == "blind"].status) == {"unsupported"}
    found = found[found.status == "ok"]
    accuracy = ((found.p_true > 0.5) == found.is_true).groupby(found.condition).mean()
    assert accuracy["plain"] > 0.75 and accuracy["swapped"] < 0.25
    assert 0.4 < accuracy["marks_only"] < 0.6


@pytest.mark.slow
def test_no_head_learns_from_the_patient_whose_picture_it_answers(run, text, monkeypatch):
    """Each picture's features are its patient's number, so a head shows whom it learnt from."""
    views = {row["view_id"]: row for row in run.read("render", "views").to_pylist()}
    patients = {
        row["study_id"]: row["patient_id"] for row in run.read("ingest", "studies").to_pylist()
    }
    names = sorted(set(patients.values()))
    taught_by = {
        row["pixel_hash"]: names.index(patients[row["study_id"]]) for row in views.values()
    }
    seen = []

    class Spy:
        def __init__(self, examples):
            self.folds = {fold_of(names[int(each.features[0, 0])]) for each in examples}

        def p_true(self, features, slots, value):
            seen.append(fold_of(names[int(features[0, 0])]) in self.folds)
            return 0.9

    def vectors_of(store, encoder, wanted, *_):
        return {view["pixel_hash"]: np.full(384, taught_by[view["pixel_hash"]]) for view in wanted}

    monkeypatch.setattr(probe_model, "fit_head", Spy)
    monkeypatch.setattr(probe_model, "vectors_of", vectors_of)
    (folder := run.config.path.parent / "spied").mkdir()
    run_until("score", folder, text.replace('"marks_only", ', ""))
    assert len(seen) > 100 and not any(seen)


@pytest.mark.slow
def test_a_second_run_reuses_every_answer_and_a_new_cohort_none(run, text):
    folder = run.config.path.parent
    again = run_until("grade", folder, text)
    assert again.read("grade", "models")["items_scored"].to_pylist() == [0]
    fewer = run_until("grade", folder, text.replace("[models", "limit = 30\n[models"))
    assert fewer.read("grade", "models")["items_reused"].to_pylist() == [0]


def test_a_head_reads_a_number_and_a_choice_among_three():
    random = np.random.default_rng(0)
    directions = random.normal(size=(4, 3, 20))

    def picture(size, choice):
        return np.log(size) * directions[3] + directions[choice] + random.normal(0, 0.3, (3, 20))

    sizes, choices = random.choice([1, 2, 8, 16], 80), random.integers(3, size=80)
    twins = {1: 8, 8: 1, 2: 16, 16: 2}
    pictures = list(map(picture, sizes, choices))
    number = fit_head(
        [
            LabelledView(p, "", {str(s): True, str(twins[s]): False})
            for p, s in zip(pictures, sizes, strict=True)
        ]
    )
    choice = fit_head(
        [
            LabelledView(p, "", {"abc"[c]: True, "abc"[c - 1]: False})
            for p, c in zip(pictures, choices, strict=True)
        ]
    )
    new = picture(8, 1)
    assert [number.p_true(new, "", value) > 0.5 for value in ("1", "2", "8")] == [
        False,
        False,
        True,
    ]
    assert choice.p_true(new, "", "b") > 0.5 > choice.p_true(new, "", "a")
    assert fit_head([LabelledView(new, "", {"a": True, "b": False})] * 3) is None


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "google/siglip-base-patch16-224"])
@pytest.mark.slow
def test_the_grid_and_the_mark_say_where_a_change_lies(name, tmp_path):
    from overread.imaging.panel import draw_box
    from overread.imaging.view import View
    from overread.inference.embedding import load_patch_encoder

    encode = load_patch_encoder({"repository": name}, name, tmp_path)
    picture = Image.new("RGB", (512, 512), "grey")
    plain = encode(picture)
    draw_box(picture, np.array([[400, 10], [500, 110]]), View("film"))
    marked = encode(picture)
    assert len(plain) == 2 + 16 and not plain[1].any() and marked[1].any()
    assert np.linalg.norm(marked - plain, axis=1)[2:].argmax() == 3
