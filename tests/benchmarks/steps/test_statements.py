"""Labels are judged from the words, against what was drawn into the phantoms."""

import json
import math
import re
from collections import Counter, defaultdict

import pytest

from overread.benchmarks.steps import cxr, petct
from overread.benchmarks.steps.wording import FINDINGS, TEMPLATES, TOGETHER
from overread.demo.project import FILM_COHORT, PETCT_COHORT
from overread.facts import Study
from overread.hashing import digest
from overread.tables import ERROR_TYPES
from tests.support import ORACLE, run_until


@pytest.fixture(scope="module")
def statements(tmp_path_factory, phantom_sources):
    run = run_until("build", tmp_path_factory.mktemp("steps"), phantom_sources + ORACLE)
    views = {
        row["view_id"]: json.loads(row["specification"])
        for row in run.read("build", "view_requests").to_pylist()
    }
    return [
        row | {"view": views[row["view_id"]]} for row in run.read("build", "statements").to_pylist()
    ]


def about(text, true_value):
    ratio = float(re.search(r"about ([\d.]*\d)", text)[1]) / true_value
    assert 0.7 < ratio < 1.3 or not 0.55 < ratio < 1.8, f"neither clearly true nor false: {text}"
    return 0.7 < ratio < 1.3


def is_denial(text):
    return bool(re.search(r"\b(no|not|without|normal|physiological)\b", text))


def petct_verdict(row, lesions):
    text, view = row["text"], row["view"]
    at = view.get("through_lps_mm")
    marked = [lesion for lesion in lesions if at and math.dist(at, lesion.centre_lps_mm) < 15]
    match row["claim"]:
        case "plane":
            return view["plane"] in text
        case "density":
            in_spine = math.dist(at[:2], (0, 62)) < 20
            in_fat = math.hypot(at[0] / 150, (at[1] - 4) / 96) > 1
            in_lung = math.hypot((abs(at[0]) - 80) / 56, (at[1] - 4) / 72, (at[2] - 175) / 110) < 1
            return (
                "bone" if in_spine else "fat" if in_fat else "lung" if in_lung else "soft"
            ) in text
        case "box_side":
            return ("left" if at[0] > 0 else "right") in text
        case "lesion_in_box":
            return bool(marked) != is_denial(text)
        case "suv_max":
            return about(text, marked[0].suv_max)
        case "diameter":
            return about(text, marked[0].diameter_mm / 10)
        case "avid_disease":
            return bool(lesions) != is_denial(text)
        case "multiplicity":
            return (len(lesions) == 1) == bool(re.search("single|solitary", text))
        case "spread":
            sides = {lesion.centre_lps_mm[0] > 0 for lesion in lesions}
            return (len(sides) == 2) == bool(re.search("both|bilateral", text))


def film_verdict(row, film):
    text = row["text"]
    words = {
        "Cardiomegaly": "cardiomegaly",
        "Effusion": "effusion",
        "Nodule": "nodule",
        "Mass": "mass",
        "Pneumonia": "pneumonia",
    }
    drawn = [words[label] for label in film.labels if label in words]
    match row["claim"]:
        case "projection":
            return film.view_position in text
        case "box_side":
            return ("left" if film.spot.centre[0] > 0.5 else "right") in text
        case "finding":
            return any(word in text for word in drawn) != is_denial(text)
        case "zone":
            return (film.spot.centre[1] < 0.45) == bool(re.search("upper|apex", text))
        case "extent":
            return about(text, 100 * film.spot.width)
        case "overall":
            return bool(drawn) != is_denial(text)
        case "findings_together":
            first, second = re.split("with|accompanied", text)
            assert any(word in first for word in drawn)
            return any(word in second for word in drawn) != is_denial(text)


def test_every_label_is_true_of_what_was_drawn(statements):
    lesions = {
        f"petct:PETCT_{digest('phantom', n)[:10]}": each for n, each in enumerate(PETCT_COHORT)
    }
    for row in statements:
        if row["source"] == "petct":
            verdict = petct_verdict(row, lesions[row["patient_id"]])
        else:
            verdict = film_verdict(row, FILM_COHORT[int(row["patient_id"].split(":")[1]) - 1])
        assert verdict == row["is_true"], row


def test_the_phantoms_fill_every_step_of_both_modalities_and_every_claim(statements):
    assert len({(row["modality"], row["step"]) for row in statements}) == 8
    assert {row["claim"] for row in statements} == set(TEMPLATES)
    assert "phantom_lesion" in {row["error_type"] for row in statements}


def test_each_prompt_is_true_as_often_as_it_is_false(statements):
    true, false = (
        Counter(row["prompt"] for row in statements if row["is_true"] == side)
        for side in (True, False)
    )
    assert true == false


def test_a_boxs_size_does_not_say_whether_it_holds_a_lesion(statements):
    sizes = defaultdict(list)
    for row in statements:
        if row["text"] == "The boxed region contains a lesion.":
            sizes[row["is_true"]].append(row["view"]["box_mm"])
    assert sorted(sizes[True]) == sorted(sizes[False]) != []


def test_accepting_a_denial_is_an_omission_and_an_assertion_an_invention(statements):
    seen = {
        (row["polarity"], is_denial(row["text"]), row["error_type"])
        for row in statements
        if row["step"] == 2 and not row["is_true"]
    }
    assert seen == {
        ("denies", True, "lesion_omission"),
        ("asserts", False, "lesion_fabrication"),
        ("asserts", False, "phantom_lesion"),
    }


def test_a_finding_is_not_denied_when_another_could_be_it():
    states = {"consolidation": "uncertain", "lung_opacity": "absent", "pneumothorax": "absent"}
    subjects = {f"finding:{name}": {"state": state} for name, state in states.items()}
    study = Study("s", "p", "x", "cxr", "", {"study": {"projection": "pa"}, **subjects})
    assert [claim.finding for claim in cxr.claims(study, 0) if claim.template == "finding"] == [
        "pneumothorax"
    ]


@pytest.mark.parametrize(
    ("foci", "expected"), [(0, set()), (1, {"avid_disease"}), (2, {"avid_disease", "multiplicity"})]
)
def test_two_lesions_are_counted_only_if_the_projection_shows_them_apart(foci, expected):
    facts = {
        "tilt": 0,
        "centre": [0, 0, 0],
        "pixel_diagonal": 6,
        "lesion_count": 2,
        "foci_on_mip": foci,
    }
    lesion = {"suv_max": 5, "diameter": 4, "hottest_slice": [0, 0, 0]}
    study = Study(
        "s", "p", "x", "petct", "", {"study": facts, "lesion:1": lesion, "lesion:2": lesion}
    )
    assert {
        claim.template for claim in petct.claims(study, 0) if claim.view.kind == "mip"
    } == expected


def test_the_data_files_agree_with_themselves():
    for template in TEMPLATES.values():
        for value in template.values or template.grid:
            assert template.error_of_stating(value) in ERROR_TYPES[template.step]
        for wording in template.wordings:
            (slot,) = re.findall(r"\{(value|[^}]*\|[^}]*)\}", wording)
            assert len(set(slot.split("|"))) == (len(template.values) or 1)
    named = {
        name
        for names in (*TOGETHER, *(each.overlaps for each in FINDINGS.values()))
        for name in names
    }
    assert named <= set(FINDINGS)
