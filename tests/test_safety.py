import json
from collections import defaultdict
from dataclasses import replace

import pytest

from overread.core.errors import UsageError
from overread.safety import load_safety_layer, screen
from tests.clinic import FINDINGS, asserted
from tests.support import cli, refusal

ANSWERS = {
    "keen": "Large left pneumothorax. Possible pneumonia.",
    "fair": "There is a pneumothorax and cardiomegaly.",
    "poor": "No pneumothorax.",
}


def test_each_rule_gives_on_the_held_out_films_the_rates_that_its_run_published(
    audited, audited_rows
):
    layer, films, truths = load_safety_layer(audited[0]), defaultdict(dict), {}
    for row in audited_rows(
        "select study_id, model, responses.text, films.text as reference from responses"
        " join report_answers using (item_id, model, decoding)"
        " join reference_reports films using (study_id)"
        " where half = 'test' and part = 'open' and decoding = 'greedy'"
    ):
        films[row["study_id"]][row["model"]] = row["text"]
        truths[row["study_id"]] = asserted(row["reference"])
    rules = [rule for rule in layer.rules if rule["n_models"] > 1]
    assert len(rules) == 21
    for rule in rules:
        invented = missed = 0
        for study, answers in films.items():
            given = {model: answers[model] for model in rule["models"]}
            found = set(layer.screen(given, rule["method"], rule["k"]).findings) & set(FINDINGS)
            invented, missed = (
                invented + len(found - truths[study]),
                missed + len(truths[study] - found),
            )
        assert (invented, missed) == (rule["n_fabricated"], rule["n_omitted"]), rule


def test_the_best_rule_that_the_given_models_allow_is_used(audited, audited_rows):
    (best,) = audited_rows(
        "from ensembles where fit_rank = 1 and part = 'open' and decoding = 'greedy'"
        " and not is_control"
    )
    found = screen(ANSWERS, audited[0])
    assert found.ensemble == {name: best[name] for name in found.ensemble}
    assert found.votes == {
        "cardiomegaly": ["fair"],
        "enlarged_cardiomediastinum": ["fair"],
        "pneumothorax": ["fair", "keen"],
    }
    assert screen({"poor": "Consolidation."}, audited[0]).findings == [
        "consolidation",
        "lung_opacity",
    ]


def test_an_answer_is_flagged_from_its_models_threshold_and_unknown_without_one(audited):
    layer = load_safety_layer(audited[0])
    cut = layer.thresholds["fair"]
    assert [layer.screen({"fair": "word " * n}).length_risk for n in (cut - 1, cut)] == [
        False,
        True,
    ]
    assert replace(layer, thresholds={"fair": cut}).screen(ANSWERS).length_risk is None


@pytest.mark.parametrize(
    ("answers", "k", "message"),
    [
        ({"kean": "Clear."}, None, "did you mean 'keen'"),
        ({"keen": " "}, None, "is empty, and is no vote"),
        ({"keen": "Clear.", "oracle": "Clear."}, None, "controls or real models alone"),
        ({}, None, "at least one answer"),
        (ANSWERS, 4, "k up to 3"),
        (ANSWERS, 0, "k up to 3"),
    ],
)
def test_what_the_run_did_not_fit_is_refused(audited, answers, k, message):
    with pytest.raises(UsageError, match=message):
        load_safety_layer(audited[0]).screen(answers, k=k)


def test_the_command_screens_each_film_of_a_table(audited, tmp_path):
    lines = [f"{film};{model};{text}" for film in "ab" for model, text in ANSWERS.items()]
    (path := tmp_path / "new.csv").write_text(
        "\n".join(["ID;Model;Text", *lines[:-3], *lines[-2:]])
    )
    printed = map(json.loads, cli("screen", path, "--k", 2, "-c", audited[0]).splitlines())
    assert [(row["id"], row["findings"]) for row in printed] == [("a", ["pneumothorax"]), ("b", [])]
    path.write_text("model,text\nkeen,Clear.\nkeen,Edema.\n")
    assert "line 3: this model has another answer" in refusal("screen", path, "-c", audited[0])
