import json

import pytest

from overread.core.errors import OverreadError
from overread.demo.project import FILM_COHORT
from overread.models.promptless import Cohort
from overread.models.providers.classifier import Classifier
from tests.support import run_until, source_text, statements_of

HEADER = "Image,Cardiomegaly,Effusion,Nodule,Mass,No Finding"


def write_outputs(folder, present=0.9, absent=0.1, name="images/{:08}_000.png", skipped=()):
    lines = [HEADER]
    for number, film in enumerate(FILM_COHORT, start=1):
        cells = (present if label in film.labels else absent for label in HEADER.split(",")[1:])
        lines += [",".join([name.format(number), *map(str, cells)])] * (number not in skipped)
    (folder / "outputs.csv").write_text("\n".join(lines))


def scored(folder, phantoms, extra=""):
    text = "[steps]\nconditions = 'marks_only'\n" + source_text("nih-cxr14", phantoms / "films")
    model = f"[models.c]\nkind = 'classifier'\npath = 'outputs.csv'\n{extra}"
    run = run_until("grade", folder, text + model)
    (row,) = run.read("grade", "models").to_pylist()
    if row["error"]:
        raise OverreadError(row["error"])
    outcomes = {row["item_id"]: row["outcome"] for row in run.read("grade", "grades").to_pylist()}
    return [row | {"outcome": outcomes[row["item_id"]]} for row in statements_of(run)]


def test_it_answers_what_its_table_says_and_nothing_else(tmp_path, phantoms):
    write_outputs(tmp_path, name=r"C:\data\{:08}_000.JPG", skipped=[5])
    for row in (rows := scored(tmp_path, phantoms)):
        is_known = row["claim"] == "overall" or (
            row["claim"] in ("finding", "findings_together") and row["finding"] != "pneumonia"
        )
        is_asked = is_known and row["condition"] == "plain" and row["patient_id"] != "s:5"
        assert row["outcome"] == ("correct" if is_asked else "unanswered")
    assert {row["finding"] for row in rows if row["outcome"] == "correct"} >= {"lung_lesion", None}


def test_a_threshold_moves_its_verdicts(tmp_path, phantoms):
    write_outputs(tmp_path, present=0.2, absent=0.01)
    rows = scored(tmp_path, phantoms, "threshold = { effusion = 0.2, cardiomegaly = 0.3 }")
    wrong = {
        row["finding"] for row in rows if row["outcome"] == "miss" and row["claim"] == "finding"
    }
    # The threshold that is not given is fitted.
    assert wrong == {"cardiomegaly"}


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"present": 3.2}, r"line 2: no_finding is 3.2; write a probability"),
        ({"name": "other_{}.png"}, "no 'image' names a film of this run"),
        ({"name": "siteB/{:08}_000.png"}, "no 'image' names a film of this run"),
        ({"name": "view1.png"}, "another row that differs; give each its path"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused(tmp_path, phantoms, changes, cure):
    write_outputs(tmp_path, **changes)
    with pytest.raises(OverreadError, match=cure):
        scored(tmp_path, phantoms)


def test_a_name_that_two_sources_have_answers_for_neither(tmp_path):
    (tmp_path / "outputs.csv").write_text("image,edema\n1.png,0.9")
    backend = Classifier(kind="classifier", path=tmp_path / "outputs.csv")
    model = backend.load(backend.identify("c", 0, tmp_path, None), tmp_path)
    studies = {
        site: {"source": site, "files": json.dumps({"film": f"/{site}/1.png"})} for site in "ab"
    }
    with pytest.raises(OverreadError, match="its path where names repeat"):
        model.prepare(Cohort(None, "run", studies, {}))
