import csv
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from overread.core.errors import UsageError
from tests.support import ingested

ROWS = [
    {
        "File": "p1/a.png",
        "MRN": "007",
        "View": "PA",
        "Big heart": 1,
        "Pleural Effusion": None,
        "Report": "FINDINGS: Large,\nround heart.",
    },
    {
        "File": "p2\\a.png",
        "MRN": "7",
        "View": "LL",
        "Big heart": 0,
        "Pleural Effusion": -1,
        "Report": None,
    },
]
MAPPING = 'columns = { image = "File", patient = "MRN", cardiomegaly = "Big heart" }\n'


@pytest.fixture
def root(phantoms, tmp_path):
    for number, name in enumerate(("p1/a.png", "p2/a.png", "p2/b.png"), start=1):
        (tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(phantoms / f"films/images/{number:08}_000.png", tmp_path / "own" / name)
    return tmp_path / "own"


def read(root, extra="", text=None):
    if text:
        (root / "t.csv").write_text(text)
    return ingested(root.parent, "cxr-table", root, extra)


def states(study):
    return {name: facts["state"] for name, facts in study.parts("finding").items()}


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl"])
def test_every_form_of_table_gives_the_same_studies(root, form):
    path = root / f"t.{form}"
    if form == "parquet":
        pq.write_table(pa.Table.from_pylist(ROWS), path)
    elif form == "jsonl":
        path.write_text(
            "".join(
                json.dumps({k: v for k, v in row.items() if v is not None}) + "\n" for row in ROWS
            )
        )
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([ROWS[0], *(row.values() for row in ROWS)])
    studies, rejects = read(root, MAPPING)
    first, second = studies["p1/a.png"], studies["p2/a.png"]
    assert (first.patient_id, second.patient_id, rejects) == ("s:007", "s:7", [])
    assert (first.facts, first.subjects["report"]) == (
        {"projection": "pa", "overall": "abnormal"},
        {"findings": "Large, round heart."},
    )
    assert (states(first), states(second)) == (
        {"cardiomegaly": "present"},
        {"cardiomegaly": "absent", "pleural_effusion": "uncertain"},
    )


def test_a_list_of_labels_names_what_is_present_and_an_empty_one_is_not_normal(root):
    studies, _ = read(
        root,
        'view = "frontal"',
        "image,labels\np1/a.png,Edema|Pleural effusion\np2/a.png,\nb,No Finding\n",
    )
    assert states(studies["p1/a.png"]) == {"edema": "present", "pleural_effusion": "present"}
    assert (studies["p2/a.png"].facts, states(studies["p2/a.png"])) == (
        {"projection": "frontal"},
        {},
    )
    assert studies["p2/b.png"].facts["overall"] == "normal"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,1,1,1", "several files are named a.png"),
        ("p1/a.png,1,1,maybe", "edema is 'maybe'"),
        ("p1/a.png,1.2E+11,1,1", "write its id in full"),
        ("p1/a.png,1,1,1\np2/a.png,1,1,0", "disagree"),
        ("c.png,1,1,1", "not on disk"),
    ],
)
def test_a_doubtful_row_is_a_reject(root, rows, cause):
    studies, (reject,) = read(root, text=f"image,patient,study,edema\nb.png,2,1,0\n{rows}\n")
    assert list(studies) == ["2/1"] and cause in reject["reason"]


def test_a_mapping_to_a_column_that_is_not_there_is_refused(root):
    with pytest.raises(UsageError, match="has no column 'MRN'"):
        read(root, 'columns = { patient = "MRN" }', "image\nb.png\n")
    with pytest.raises(UsageError, match="did you mean 'patient'"):
        read(root, 'columns = { patinet = "MRN" }')
