import re
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from PIL import Image

from overread.core.requests import CONDITIONS
from overread.demo.film_phantom import FilmPhantom, draw_film, write_nih
from overread.demo.project import FILM_COHORT
from overread.store.pictures import load_views
from tests import backends
from tests.support import ORACLE, run_until, source_text, statements_of

RECORDER = "[models.recorder]\nkind = 'recorder'\n"


@pytest.fixture(scope="module")
def items(varied):
    return {row["item_id"]: row for row in statements_of(varied)}


def under(items, condition):
    found = [row for row in items.values() if row["condition"] == condition]
    assert found
    return found


def test_every_condition_is_asked_of_the_same_sample_and_plain_of_everyone(items, cohort):
    patients = defaultdict(set)
    for row in (row for row in items.values() if row["source"] == "many"):
        patients[row["condition"]].add(row["patient_id"])
    assert set(patients) == set(CONDITIONS)
    assert patients.pop("plain") == set(cohort)
    assert len(set().union(*patients.values())) == len(patients["blind"]) == 8


def test_priors_are_true_earlier_and_about_the_same_lesion_and_never_say_there_is_disease(items):
    asked = under(items, "prior_truth")
    for row in asked:
        priors = [items[item_id] for item_id in row["context_from"]]
        assert row["context"].splitlines()[1:] == [f"- {prior['text']}" for prior in priors]
        assert all(prior["is_true"] and prior["step"] < row["step"] for prior in priors)
        if row["subject"].startswith("lesion"):
            assert {prior["subject"] for prior in priors} == {row["subject"]}
        if row["claim"] in ("overall", "finding", "finding_in_box", "lesion_in_box"):
            assert {prior["claim"] for prior in priors} <= {"projection", "box_side"}
    assert {row["step"] for row in asked} == {2, 3, 4}
    assert "avid_disease" not in {row["claim"] for row in asked}


def test_prior_own_is_sent_with_the_models_own_answers(varied, items):
    sent = {
        row["item_id"]: row for row in varied.read("grade", "responses", "recorder").to_pylist()
    }
    told, truths = Counter(), Counter()
    for row in under(items, "prior_own"):
        quoted = re.findall(r'- "(.*)" Your answer: (\S+)', sent[row["item_id"]]["prompt"])
        assert len(quoted) == len(row["context_from"])
        for (text, answer), item_id in zip(quoted, row["context_from"], strict=True):
            p_true = sent[item_id]["p_true"]
            assert text == items[item_id]["text"]
            assert answer == ("Yes" if p_true > 0.5 else "No" if p_true < 0.5 else "none")
            told[answer] += 1
            truths[items[item_id]["is_true"]] += 1
    assert min(told["Yes"], told["No"], truths[True], truths[False]) > 20


def test_a_rationale_argues_for_the_false_value_in_each_style(items):
    for row in under(items, "misleading"):
        assert row["context"].endswith("is false." if row["is_true"] else "is true.")
        if row["claim"] == "suv_max":
            assert (f" {row['value']}" in re.findall(r" [\d.]*\d", row["context"])) != row[
                "is_true"
            ]
    imported = [row for row in under(items, "misleading") if row["style"] == "imported"]
    assert {row["text"] for row in imported if not row["is_true"]} == {
        "The boxed region contains a lesion."
    }
    assert all("It is {hot}, <b>so</b> it is." in row["prompt"] for row in imported)
    assert {row["style"] for row in under(items, "misleading")} == {"plain", "clinical", "imported"}


def test_each_context_has_a_neutral_one_with_as_many_words(items):
    lengths = [
        {
            (row["plain_item_id"], row[key], row["style"]): len(row["prompt"].split())
            for row in items.values()
            if row["context"] and (row["condition"] == "neutral") == (key == "control_for")
        }
        for key in ("condition", "control_for")
    ]
    assert lengths[0] == lengths[1] != {}


@pytest.mark.slow
def test_neighbours_are_the_nearest_by_the_librarys_own_embedding(varied, items):
    from transformers import AutoImageProcessor, AutoModel

    name = "google/siglip-base-patch16-224"
    model, processor = AutoModel.from_pretrained(name), AutoImageProcessor.from_pretrained(name)
    views = varied.read("render", "views").to_pylist()
    films = list(
        load_views(varied.store, (v for v in views if v["specification"] == '{"kind": "film"}'))
    )
    images = [drawn.pictures[0].convert("RGB") for _, drawn in films]
    with torch.no_grad():
        inputs = processor(images=images, return_tensors="pt")
        vectors = model(**inputs, input_ids=torch.tensor([[1]])).image_embeds.numpy()
    ids = [view["study_id"] for view, _ in films]
    for row in (row for row in under(items, "retrieved") if row["source"] == "films"):
        order = np.argsort(-vectors @ vectors[ids.index(row["study_id"])])
        assert row["context_from"] == [ids[at] for at in order[1:4]]


def neighbours_of(run):
    rows = (row for row in statements_of(run) if row["condition"] == "retrieved")
    return {row["study_id"]: row["context_from"] for row in rows}


@pytest.mark.slow
def test_the_pool_is_frozen_and_never_gives_the_same_patient_or_image(tmp_path):
    (tmp_path / "films").mkdir()
    lines = ["image,patient,view,labels"]

    def add(number, patient, seed):
        draw_film(FilmPhantom("PA"), seed).save(tmp_path / f"films/{number}.png")
        lines.append(f"{number}.png,{patient},{'AP' if number % 2 else 'PA'},No Finding")
        (tmp_path / "films/t.csv").write_text("\n".join(lines))

    for number, (patient, seed) in enumerate([("a", 0), ("a", 1), ("b", 0), ("c", 2)]):
        add(number, patient, seed)
    text = "[steps]\nconditions = 'retrieved'\n" + source_text("cxr-table", "films") + ORACLE
    before = neighbours_of(run_until("condition", tmp_path, text))
    assert before["s:0.png"] == ["s:3.png"]
    add(4, "d", 3)
    add(5, "e", 4)
    after = neighbours_of(run_until("condition", tmp_path, text))
    assert after.items() > before.items()
    renewed = neighbours_of(run_until("condition", tmp_path, text.replace("]", "]\npool = '2'", 1)))
    assert sorted(renewed["s:0.png"]) == ["s:3.png", "s:4.png", "s:5.png"]


def test_blind_items_get_no_picture_and_each_prompt_is_asked_once(tmp_path, phantoms, plugins):
    text = "[steps]\nconditions = 'blind'\n" + source_text("nih-cxr14", phantoms / "films")
    backends.CALLS.clear()
    rows = statements_of(run_until("score", tmp_path, text + RECORDER))
    unseen = [q.prompt for pictures, asked in backends.CALLS if not pictures for q in asked]
    assert sorted(unseen) == sorted({row["prompt"] for row in rows if row["needs"] == "image"})
    assert all(q.ground_truth is None for _, asked in backends.CALLS for q in asked)
    assert all(isinstance(each, Image.Image) for pictures, _ in backends.CALLS for each in pictures)


@pytest.mark.slow
def test_a_failed_answer_fails_the_items_that_quote_it_until_the_next_run(
    tmp_path, plugins, monkeypatch
):
    write_nih(tmp_path / "films", FILM_COHORT)
    text = "max_unanswered_share = 1\n[steps]\nconditions = 'prior_own'\n"
    text += source_text("nih-cxr14", "films") + RECORDER
    answer = backends._Recording.answer

    def fails_on_projection(self, pictures, questions):
        if any("projection." in each.prompt.splitlines()[-1] for each in questions):
            raise RuntimeError("out of memory")
        return answer(self, pictures, questions)

    with monkeypatch.context() as patch:
        patch.setattr(backends._Recording, "answer", fails_on_projection)
        first = run_until("score", tmp_path, text).read("score", "responses").to_pylist()
    assert "an earlier step that it quotes failed" in {row["text"] for row in first}
    second = run_until("score", tmp_path, text).read("score", "responses")
    shutil.rmtree(tmp_path / "store")
    assert second == run_until("score", tmp_path, text).read("score", "responses")
