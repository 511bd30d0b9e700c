import json
import os
import pickle

import pytest

from overread.core.errors import UsageError
from tests.exams import ORGANS, exam_record, write_medxpertqa, write_path_vqa, write_probmed
from tests.support import cli, ingested

WRITERS = {"probmed": write_probmed, "path-vqa": write_path_vqa, "medxpertqa": write_medxpertqa}


@pytest.mark.parametrize("kind", WRITERS)
def test_init_knows_the_layout(tmp_path, kind, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("init", WRITERS[kind](tmp_path / "set"))
    text = (tmp_path / "overread.toml").read_text()
    assert f'kind = "{kind}"' in text and '"vqa"' in text


def test_probmed_keeps_each_questions_kind(tmp_path):
    folder = write_probmed(tmp_path / "set")
    records = json.loads((folder / "test.json").read_text())
    records[0]["answer"] = "maybe"
    (folder / "test.json").write_text(json.dumps(records))
    studies, rejects = ingested(tmp_path, "probmed", folder)
    assert [len(each.parts("question")) for each in studies.values()] == [6, 7, 7, 7]
    assert studies["chest_1"].parts("question")["2"]["topic"] == "modality_hallu"
    assert ["record 1: its answer is neither yes nor no" in row["reason"] for row in rejects] == [
        True
    ]


def test_path_vqa_asks_its_test_split(tmp_path):
    studies, rejects = ingested(tmp_path, "path-vqa", write_path_vqa(tmp_path / "set"))
    assert (sorted(studies), rejects) == ([f"test_{n:04}" for n in range(4)], [])
    kinds = [each["answer_type"] for each in studies["test_0000"].parts("question").values()]
    assert kinds == ["closed", "open"]


def test_a_pickle_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = write_path_vqa(tmp_path / "set")
    (folder / "qas/test/test_qa.pkl").write_bytes(pickle.dumps([Trap()]))
    with pytest.raises(UsageError, match=r"test_qa\.pkl: is no pickle of plain lists"):
        ingested(tmp_path, "path-vqa", folder)
    assert not (tmp_path / "ran").exists()


def test_medxpertqa_is_read_in_both_published_forms(tmp_path):
    folder = write_medxpertqa(tmp_path / "set", 3)
    other = exam_record(2, [{"image_path": "MM-2-a.jpeg"}], question="And this?") | {
        "options": [{"letter": x, "content": text} for x, text in zip("ABCD", ORGANS, strict=True)],
        "label": ["C"],
    }
    text_only = {key: value for key, value in other.items() if key != "images"}
    extra = (other, text_only, other | {"label": "F"}, other | {"images": ["gone.jpeg"]})
    with (folder / "MM/test.jsonl").open("a") as file:
        file.writelines(f"{json.dumps(each)}\n" for each in extra)
    studies, rejects = ingested(tmp_path, "medxpertqa", folder)
    asked = [
        (each["text"], each["answer"]) for each in studies["mm-2-a"].parts("question").values()
    ]
    assert asked == [("Which organ is in case 2?", "C. the spleen"), ("And this?", "C. the spleen")]
    assert sorted(each.facts.get("pictures", 1) for each in studies.values()) == [1, 1, 2]
    assert sorted(row["kind"] for row in rejects) == ["missing", "unusable"]
