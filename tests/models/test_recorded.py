import json
import logging
from collections import Counter

import pytest

from overread.core.errors import UsageError
from tests.support import ORACLE, run_until, source_text, statements_of


@pytest.fixture(scope="module")
def project(phantoms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    source = source_text("nih-cxr14", phantoms / "films", "limit = 6")
    items = statements_of(run_until("condition", folder, source + ORACLE))

    def score(name, text):
        (folder / name).write_text(text)
        return run_until("grade", folder, f'{source}[models.m]\nkind = "recorded"\npath = "{name}"')

    return items, score


def outcomes(run):
    return Counter(run.read("grade", "grades")["outcome"].to_pylist())


def test_answers_are_matched_by_id_and_missing_and_unknown_ones_are_told(project, caplog):
    items, score = project
    words = {True: ["Yes.", "TRUE", "1"], False: ["no", "**No**, it is not", "0"]}
    lines = [
        f'{row["item_id"]};"{row["text"]}";"{words[row["is_true"]][at % 3]}"'
        for at, row in enumerate(items[2:])
    ]
    with caplog.at_level(logging.WARNING):
        run = score("a.csv", "\n".join(["Item ID;text;answer", *lines, lines[0], "abc;x;Yes"]))
    assert outcomes(run) == {"correct": len(items) - 2, "unanswered": 2}
    assert run.read("score", "responses")["status"].to_pylist().count("missing") == 2
    assert "m: 2 items have no recorded answer" in caplog.text
    assert "m: 1 ids in a.csv are of no item in this run, such as abc" in caplog.text


def test_an_edited_file_is_read_again_and_its_probabilities_are_kept(project):
    items, score = project
    for p_true, wrong in ((0.75, "hallucination"), (0.25, "miss")):
        lines = (json.dumps({"item_id": row["item_id"], "p_true": p_true}) for row in items)
        run = score("a.jsonl", "\n".join(lines))
        assert outcomes(run) == {"correct": len(items) / 2, wrong: len(items) / 2}
        assert set(run.read("score", "responses")["p_true"].to_pylist()) == {p_true}


def test_answers_to_another_version_fail_the_model(project):
    (model,) = project[1]("a.csv", "item_id,answer\nabc,Yes").read("grade", "models").to_pylist()
    assert "none of its recorded answers" in model["error"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item_id,answer\na,Yes\na,No", "line 3: this item has another answer"),
        ("item_id,p_true\na,75", "line 2: p_true is 75"),
        ("item_id,reply\na,Yes", "no column 'answer' or 'p_true'"),
        ("id,answer\na,Yes", "no column 'item_id'"),
        ("item_id,answer\n,Yes", "line 2: item_id is empty"),
        ("item_id,answer\na,", "holds no answer"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(project, text, message):
    with pytest.raises(UsageError, match=rf"a\.csv: .*{message}"):
        project[1]("a.csv", text)
