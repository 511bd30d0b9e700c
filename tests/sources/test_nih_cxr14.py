import shutil

import pytest

from overread.core.errors import UsageError
from tests.support import ingested

ENTRIES = "Data_Entry_2017_v2020.csv"


@pytest.fixture
def root(phantoms, tmp_path):
    return shutil.copytree(phantoms / "films", tmp_path / "nih")


def read(root, extra=""):
    return ingested(root.parent, "nih-cxr14", root, extra)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_labels_and_boxes_become_facts_whatever_the_copys_size(root):
    (root / "BBox_List_2017.csv").write_text(
        "Image Index,Finding Label,Bbox [x,y,w,h],,,\n00000006_000.png,Infiltrate,256,512,128,256\n"
    )
    studies, rejects = read(root)
    study = studies["00000006_000"]
    present = {
        name for name, facts in study.parts("finding").items() if facts["state"] == "present"
    }
    assert present == {"cardiomegaly", "pleural_effusion", "lung_opacity"}
    assert "fracture" not in study.parts("finding")
    assert study.parts("box") == {
        "1": {"finding": "lung_opacity", "corners": [0.25, 0.5, 0.375, 0.75]}
    }
    assert (study.patient_id, study.facts) == (
        "s:6",
        {"projection": "ap", "overall": "abnormal", "sex": "female", "age": 46},
    )
    assert studies["00000001_000"].facts["overall"] == "normal"
    assert (len(studies), rejects) == (12, [])


def test_each_bad_film_or_row_is_a_reject_and_the_rest_go_on(root):
    (root / "images/00000001_000.png").write_bytes(b"not a picture")
    (root / "images/00000002_000.png").rename(root / "images/stray.png")
    (root / "images/._00000003_000.png").write_bytes(b"left by macOS")
    edit(root / ENTRIES, "00000005_000.png,Cardiomegaly", "00000005_000.png,Cardiomegally")
    with (root / ENTRIES).open("a") as table:
        table.write("00000004_000.png,Mass,0,4,44,F,AP\n00000003_000.png,No Finding,0,3,43,M,PA\n")
    studies, rejects = read(root)
    assert len(studies) == 8
    assert sorted((row["kind"], row["reason"].split(";")[0]) for row in rejects) == [
        ("missing", f"is listed in {ENTRIES} but not on disk"),
        ("unlisted", f"has no usable row in {ENTRIES}"),
        ("unusable", "line 14: 00000004_000.png has another row that differs"),
        ("unusable", "line 6: unknown finding 'Cardiomegally'"),
        ("unusable", "not a PNG, JPEG or DICOM image"),
    ]


def test_the_test_split_is_the_default_where_the_lists_are(root):
    (root / "test_list.txt").write_text("00000001_000.png\r\n00000002_000.png\r\n")
    (root / "train_val_list.txt").write_text("00000003_000.png\n")
    assert set(read(root)[0]) == {"00000001_000", "00000002_000"}
    assert set(read(root, 'split = "train"')[0]) == {"00000003_000"}
    assert len(read(root, 'split = "all"')[0]) == 12
    with pytest.raises(UsageError, match="did you mean 'test'"):
        read(root, 'split = "tests"')


def test_a_larger_limit_keeps_the_smaller_sample(root):
    few, more = (set(read(root, f"limit = {limit}")[0]) for limit in (3, 6))
    assert (len(few), len(more)) == (3, 6)
    assert few < more


def test_the_real_sample_is_read_whole(shared, tmp_path):
    studies, rejects = ingested(tmp_path, "nih-cxr14", shared / "cxr/nih")
    assert (len(studies), rejects) == (200, [])
    assert sum(len(study.parts("box")) for study in studies.values()) == 12
    assert sum(study.facts["overall"] == "normal" for study in studies.values()) == 50
