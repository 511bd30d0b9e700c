import json

import numpy as np
import pytest
from PIL import Image

from overread.core.errors import OverreadError, UsageError
from overread.pipeline.config import load_config
from tests.quiz import MARKER, slake_record, write_picture
from tests.support import ORACLE, cli, ingested, run_until, source_text

VQA = "benchmarks = ['vqa']\n"


def rad(name, question, answer, phrasing="test_freeform", kind="CLOSED"):
    named = {"image_name": f"{name}.jpg", "image_organ": "HEAD", "phrase_type": phrasing}
    return {**named, "question": question, "answer": answer, "answer_type": kind}


def write_rad(folder, records):
    for seed, name in enumerate("abc"):
        write_picture(folder / f"VQA_RAD Image Folder/{name}.jpg", seed=seed)
    (folder / "VQA_RAD Dataset Public.json").write_text(json.dumps(records))
    return folder


def write_mimic(folder, **changes):
    def record(film, patient, kind, question, answer, **more):
        named = {"image_id": film, "subject_id": patient, "semantic_type": kind}
        return {**named, "question": question, "answer": answer, **more}

    two = {"attribute": {"0": "lung opacity", "1": "pleural thickening"}, "object": {"0": "lung"}}
    either = "Is lung opacity or pleural thickening seen?"
    test = [
        record("f1", "10000001", "verify", f"Is there {MARKER}?", ["no"], bbox=[16, 8, 32, 24]),
        record("f1", 10000001, "choose", either, ["pleural thickening"], template_arguments=two),
        record("f1", 10000001, "query", "List the devices.", []),
        record("f1", 10000001, "query", "List the findings.", ["edema", "rib fracture"]),
        record("f1", 10000001, "choose", "Male or female?", "f", content_type="gender"),
    ]
    test[0] |= changes
    train = [record("f2", 10000001, "verify", "Is it PA?", ["yes"])]
    for seed, film in enumerate(("f1", "f2")):
        write_picture(folder / f"files/p10/p10000001/s5/{film}.jpg", (64, 32), seed)
    for name, records in (("test", test), ("train", train)):
        (folder / f"{name}.json").write_text(json.dumps(records))
    return folder


def built(folder, kind, path, extra="", top=VQA):
    run = run_until("build", folder, top + source_text(kind, path, extra) + ORACLE)
    return run, {row["question"]: row for row in run.read("build", "questions").to_pylist()}


def reasons(run):
    rows = run.read("build", "claim_counts").to_pylist()
    return {(row["benchmark"], row["claim"], row["reason"]): row["n_claims"] for row in rows}


def test_vqa_rad_is_split_by_question_and_its_patients_stay_in_one_split(tmp_path):
    records = [
        rad("a", "Is it  a CT? ", " YES", kind="CLOSED "),
        rad("a", "How many?", 2, "test_para", "OPEN"),
        rad("a", "Is it axial?", "No", "freeform"),
        rad("b", "Is it an MRI?", "no", "para"),
        rad("gone", "Is it big?", "no"),
    ]
    path = write_rad(tmp_path / "rad", records)
    for split, expected, splits in (
        ("", {"Is it a CT?": "yes", "How many?": "2"}, ["test"]),
        ("split = 'train'", {"Is it axial?": "no", "Is it an MRI?": "no"}, ["train"] * 2),
    ):
        run, asked = built(tmp_path, "vqa-rad", path, split)
        assert {text: row["answer"] for text, row in asked.items()} == expected
        assert run.store.read("splits", run.plan.tables["splits"])["split"].to_pylist() == splits
    run, asked = built(tmp_path, "vqa-rad", path, "split = 'all'")
    assert len(asked) == 4
    # So `trained_on = ["train"]` leaves out a picture that was trained on.
    assert run.read("ingest", "studies")["split"].to_pylist() == ["train"] * 2
    assert [(r["path"], r["kind"]) for r in ingested(tmp_path, "vqa-rad", path)[1]] == [
        ("gone", "missing")
    ]


def test_a_bad_question_is_a_reject_and_a_doubtful_one_is_counted(tmp_path):
    records = [
        *(rad(name, "Is it a CT?", "yes") for name in "aabc"),
        rad("b", "is it a CT", "no"),
        rad("c", "Is it left or right?", "Both"),
        rad("c", "Is it big?", "NULL"),
        rad("c", "Is it small?", "no", kind="shut"),
        None,
    ]
    path = write_rad(tmp_path / "rad", records)
    rejects = ingested(tmp_path, "vqa-rad", path)[1]
    assert [each["reason"][:22] for each in rejects] == [
        "record 7: 'answer' is ",
        "record 8: 'answer_type",
        "record 9: 'image_name'",
    ]
    assert reasons(built(tmp_path, "vqa-rad", path)[0]) == {
        ("vqa", "yes_no", "asked"): 2,
        ("vqa", "yes_no", "repeated"): 1,
        ("vqa", "yes_no", "two_answers"): 2,
        ("vqa", "open", "asked"): 1,
    }


def test_the_settings_choose_questions_and_a_larger_cap_keeps_the_smaller_sample(tmp_path):
    records = [rad("a", f"Is it {n}?", "yes") for n in range(6)] + [rad("a", "What?", "A head")]
    path = write_rad(tmp_path / "rad", records)
    few, more = (
        set(built(tmp_path, "vqa-rad", path, top=f"{VQA}[vqa]\n{keys}\n")[1])
        for keys in (f"parts = 'yes_no'\nquestions_per_picture = {cap}" for cap in (2, 5))
    )
    assert (len(few), len(more)) == (2, 5) and few < more and "What?" not in more


@pytest.mark.parametrize(
    ("content", "cause"),
    [('[{"image_name": ', "not valid JSON"), ("{}", "not a JSON list"), ("[{}]", "'image_name'")],
)
def test_a_file_that_cannot_be_right_is_refused_by_name(tmp_path, content, cause):
    (write_rad(tmp_path / "rad", []) / "VQA_RAD Dataset Public.json").write_text(content)
    with pytest.raises(UsageError, match=f"Public.json: .*{cause}"):
        ingested(tmp_path, "vqa-rad", tmp_path / "rad")


def test_a_head_is_not_asked_about_as_a_chest_film(tmp_path):
    path = write_rad(tmp_path / "rad", [rad(name, "Is it a CT?", "yes") for name in "ab"])
    run, _ = built(tmp_path, "vqa-rad", path, top="benchmarks = ['steps', 'reports', 'vqa']\n")
    assert reasons(run) == {
        ("steps", "finding", "not_a_film"): 2,
        ("reports", "film", "not_a_film"): 2,
        ("vqa", "yes_no", "asked"): 2,
    }
    with pytest.raises(OverreadError, match=r'set benchmarks = \["vqa"\]'):
        run_until("validate", tmp_path, source_text("vqa-rad", path) + ORACLE)


def test_slake_gives_english_questions_and_boxes_from_detections_or_else_masks(tmp_path):
    root = tmp_path / "slake"
    folders = [
        write_picture(root / f"imgs/xmlab{n}/source.jpg", (80, 40), n).parent for n in range(3)
    ]
    (folders[0] / "detection.json").write_text('[{"Lung Cancer": [20.0, 10.0, 40.0, 10.0]}]')
    (folders[1] / "detection.json").write_text("[]")
    mask = np.zeros((40, 80), np.uint8)
    mask[10:30, 60:80] = 51
    Image.fromarray(mask).save(folders[1] / "mask.png")
    (folders[2] / "detection.json").write_text('[{"Liver": [60, 10, 40, 10]}]')
    records = [slake_record(n, "Is it a CT?", "Yes") for n in range(3)]
    records.append(slake_record(0, "这是CT吗?", "是的", q_lang="zh"))
    (root / "test.json").write_text(json.dumps(records))
    studies, (reject,) = ingested(tmp_path, "slake", root)
    assert [len(study.parts("question")) for study in studies.values()] == [1, 1, 1]
    assert [study.parts("box") for study in studies.values()] == [
        {"1": {"finding": "lung_cancer", "corners": [0.25, 0.25, 0.75, 0.5]}},
        {"1": {"finding": "mask_51", "corners": [0.75, 0.25, 1, 0.75]}},
        {},
    ]
    assert reject["path"].endswith("xmlab2/detection.json") and "80 x 40" in reject["reason"]


def test_mimic_has_lists_for_answers_and_corners_for_boxes_and_is_restricted(tmp_path):
    run, asked = built(tmp_path, "mimic-cxr-vqa", write_mimic(tmp_path / "m"))
    assert sorted((row["part"], row["answer"]) for row in asked.values()) == [
        ("either_or", "female"),
        ("either_or", "pleural thickening"),
        ("open", "edema, rib fracture"),
        ("open", "none"),
        ("yes_no", "no"),
    ]
    (study,) = run.studies(run.parts("ingest")[0])
    assert study.parts("box")["1"]["corners"] == [0.25, 0.25, 0.5, 0.75]
    assert run.read("ingest", "studies")["restricted"].to_pylist() == [True]
    assert run.store.read("splits", run.plan.tables["splits"]).num_rows == 1


def test_a_reject_quotes_no_restricted_text(tmp_path):
    path = write_mimic(tmp_path / "m", answer=[MARKER])
    (reject,) = ingested(tmp_path, "mimic-cxr-vqa", path)[1]
    assert "record 1" in reject["reason"] and MARKER not in reject["reason"]


def test_init_recognises_the_three_and_turns_the_benchmark_on(tmp_path):
    write_rad(tmp_path / "all/a", [rad("a", "Is it?", "no")])
    write_mimic(tmp_path / "all/b")
    write_picture(tmp_path / "all/c/imgs/xmlab1/source.jpg")
    (tmp_path / "all/c/test.json").write_text(json.dumps([slake_record(1, "Is it?", "No")]))
    cli("init", tmp_path / "all", "-c", tmp_path / "overread.toml")
    config = load_config(tmp_path / "overread.toml")
    assert [each.kind for each in config.sources.values()] == ["vqa-rad", "mimic-cxr-vqa", "slake"]
    assert config.settings.benchmarks == ("vqa",)


def test_the_real_vqa_rad_has_the_counts_that_its_readme_gives(shared, tmp_path):
    run, _ = built(tmp_path, "vqa-rad", shared / "cxr/vqa/vqa_rad", "split = 'all'")
    assert run.read("ingest", "studies").num_rows == 107
    assert sum(reasons(run).values()) == 794
    rejects = run.store.read("rejects", [run.plan.sources["s"]])
    assert set(rejects["kind"].to_pylist()) == {"missing"}
