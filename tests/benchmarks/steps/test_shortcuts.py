"""Nothing but the disease may give an answer away, and the gate finds what does."""

import json
import random
from collections import Counter

import pyarrow as pa
import pytest

from overread.benchmarks.steps import checks
from overread.benchmarks.steps.results import warnings
from overread.benchmarks.steps.shortcuts import shortcut_scores
from overread.benchmarks.steps.tables import SHORTCUTS
from overread.expectations.gate import run_gate
from overread.language.wording import load_wording
from overread.store import Manifest, open_store
from overread.store.query import StoredRun
from tests.benchmarks.steps.cohorts import confounded, film, tables_of

WORDING = load_wording()


def partners(tables, studies, claim):
    """Each claim's true value, its study and its partner."""
    by_id = {study.study_id: study for study in studies}
    return [
        (row["value"], by_id[row["study_id"]], by_id[row["partner_study_id"]])
        for row in tables["statements"].to_pylist()
        if row["claim"] == claim and row["is_true"]
    ]


def scores(tables):
    rows = shortcut_scores(tables, WORDING).to_pylist()
    return {(row["step"], row["claim"], row["shortcut"]): row["accuracy"] for row in rows}


def told(tables, folder):
    store = open_store(str(folder), create=True)
    shards = store.write_tables(shortcuts=shortcut_scores(tables, WORDING))
    return list(warnings(StoredRun(store, Manifest("", None, shards, ""))))


def passes_the_gate(tables, folder):
    suite = checks.suites(tables, WORDING)["shortcuts"]
    return all(run_gate(tables, {SHORTCUTS: suite}, "1", folder)["checks"]["success"].to_pylist())


def boxed(size):
    """Each sick film has one box, of a size and at a place of its own."""
    chance = random.Random(0)
    for number in range(size):
        x, y = chance.choice((0.25, 0.75)), chance.choice((0.2, 0.7))
        half, name = chance.choice((0.03, 0.16)), chance.choice(("lung_lesion", "pneumothorax"))
        box = (name, [x - half, y - half, x + half, y + half])
        yield film(number, [name], [box]) if number % 2 else film(number)


def test_a_confounded_cohort_is_matched_until_its_headers_say_nothing(tmp_path):
    tables, _ = tables_of(studies := list(confounded(900)))
    for claim in ("finding", "overall"):
        pairs = partners(tables, studies, claim)
        assert len(pairs) > 200
        for name in ("projection", "sex"):
            assert sum(a.facts[name] == b.facts[name] for _, a, b in pairs) >= 0.9 * len(pairs)
        sick = [
            a.facts["age"] - b.facts["age"]
            for value, a, b in pairs
            if value in ("present", "abnormal")
        ]
        # Unmatched, the sick are 25 years older. Partners from one 30-year band keep a part.
        assert abs(sum(sick) / len(sick)) < 25 / 3
    assert scores(tables)[2, "finding", "cohort"] <= 0.54
    # Step 1 keeps partners of any age, and here the old are filmed AP. The gate says so.
    (note,) = told(tables, tmp_path)
    assert "at step 1" in note and "'projection' pairs" in note


def test_age_is_given_up_first_and_projection_last():
    others = {
        "another age": film(1, age=20.0),
        "another sex": film(2, sex="male"),
        "another projection": film(3, projection="ap"),
    }
    for best in list(others):
        tables, _ = tables_of(studies := [film(0, ["cardiomegaly"]), *others.values()])
        chosen = {value: partner for value, _, partner in partners(tables, studies, "overall")}
        assert chosen["abnormal"] is others.pop(best)


def test_most_absent_findings_are_on_films_that_have_another():
    tables, counts = tables_of(studies := list(confounded(900)))
    kinds = Counter(
        a.facts["overall"]
        for value, a, _ in partners(tables, studies, "finding")
        if value == "absent"
    )
    assert 0 < kinds["normal"] <= kinds.total() / 6
    assert scores(tables)[2, "finding", "normal"] <= 0.59
    assert counts["finding", "asked"] == 2 * kinds.total()


def test_a_cohort_with_every_finding_on_an_ap_film_is_asked_and_reported(tmp_path):
    studies = [
        film(n, ["pleural_effusion"], projection="ap") if n % 2 else film(n) for n in range(120)
    ]
    tables, counts = tables_of(studies)
    assert counts["finding", "asked"] == 120
    assert scores(tables)[2, "finding", "cohort"] == 1
    assert any(
        "projection, sex and age gets 100% of the 'finding' pairs" in each
        for each in told(tables, tmp_path)
    )
    assert passes_the_gate(tables, tmp_path / "docs")


def test_a_box_whose_size_gives_the_answer_fails_the_gate(tmp_path):
    tables, _ = tables_of(boxed(300))
    assert max(value for key, value in scores(tables).items() if key[2] == "marks") <= 0.55
    assert passes_the_gate(tables, tmp_path / "sound")
    on_disease = {
        row["view_id"]
        for row in tables["statements"].to_pylist()
        if (row["claim"], row["value"], row["is_true"]) == ("finding_in_box", "present", True)
    }
    views = tables["views"].to_pylist()
    for view in (view for view in views if view["view_id"] in on_disease):
        drawn = json.loads(view["specification"])
        drawn["film_box"][2] += 0.05
        view["specification"] = json.dumps(drawn)
    planted = tables | {"views": pa.Table.from_pylist(views)}
    assert scores(planted)[2, "finding_in_box", "marks"] > 0.95
    assert not passes_the_gate(planted, tmp_path / "planted")


def test_what_a_drawn_box_settles_would_fail_the_gate_if_it_were_rated(tmp_path):
    tables, _ = tables_of(boxed(300))
    statements = tables["statements"]
    assert {row["claim"] for row in statements.to_pylist() if row["needs"] == "marks"} == {
        *("box_side", "box_level", "zone", "extent")
    }
    at = statements.column_names.index("needs")
    rated = statements.set_column(at, statements.field(at), pa.repeat("image", len(statements)))
    found = scores(tables | {"statements": rated})
    assert min(found[1, "box_side", "marks"], found[3, "extent", "marks"]) > 0.95


def test_boxes_give_statements_with_nothing_drawn_and_findings_matched_for_place():
    tables, _ = tables_of(studies := list(boxed(200)), max_wordings=4)
    boxes = {study.study_id: study.subjects.get("box:1") for study in studies}
    views = {
        row["view_id"]: json.loads(row["specification"]) for row in tables["views"].to_pylist()
    }
    seen = set()
    for row in tables["statements"].to_pylist():
        if row["claim"] not in ("main_side", "main_zone", "main_size", "boxed_finding"):
            continue
        box, text, view = boxes[row["study_id"]], row["text"], views[row["view_id"]]
        left, top, right, _ = box["corners"]
        words = {
            "main_side": ["left"] if left > 0.5 else ["right"],
            "main_zone": ["upper", "apex", "high"] if top < 0.4 else ["lower", "base", "low "],
            "main_size": ["small", "less"]
            if right - left < 0.2
            else ["large.", "more", "wide", "large box"],
            "boxed_finding": ["nodule" if box["finding"] == "lung_lesion" else "pneumothorax"],
        }
        assert any(word in text for word in words[row["claim"]]) == row["is_true"], row
        assert "only" not in text
        assert ("film_box" in view) == (row["claim"] == "boxed_finding")
        seen.add(row["claim"])
    assert len(seen) == 4


@pytest.mark.parametrize("name", ["edema", "cardiomegaly"])
def test_a_box_does_not_say_where_a_bilateral_or_central_finding_mainly_lies(name):
    sides = ([0.1, 0.5, 0.3, 0.7], [0.7, 0.5, 0.9, 0.7])
    _, counts = tables_of(film(n, [name], [(name, sides[n % 2])]) for n in range(4))
    assert (counts["main_side", "not_focal"], counts["main_side", "asked"]) == (4, 0)
