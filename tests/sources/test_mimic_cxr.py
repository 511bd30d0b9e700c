"""On a made-up tree in MIMIC-CXR-JPG's layout."""

import gzip

import pytest

from overread.demo.film_phantom import FilmPhantom, draw_film
from overread.errors import UsageError
from tests.support import ORACLE, ingested, run_until, source_text

LABELS = (
    "Atelectasis,Cardiomegaly,Consolidation,Edema,Enlarged Cardiomediastinum,Fracture,Lung Lesion,"
    "Lung Opacity,No Finding,Pleural Effusion,Pleural Other,Pneumonia,Pneumothorax,Support Devices"
)
# Patient, study, split, view positions, labels.
STUDIES = [
    (10000001, 50000001, "test", ["LATERAL", "AP", "PA"], {"No Finding": 1, "Support Devices": 1}),
    (10000001, 50000002, "test", ["AP"], {"Edema": 1, "Pneumonia": -1, "Pneumothorax": 0}),
    (11000002, 50000003, "test", ["LL"], {"Edema": 1}),
    (11000003, 50000004, "test", [""], {"Edema": 1}),
    (12000004, 50000005, "test", ["PA"], None),
    (12000005, 50000006, "train", ["PA"], {"Fracture": 1}),
    (12000006, 50000007, "test", ["PA"], {"Pneumonia": -1}),
]


def write_tree(root, zipped=True):
    tables = {
        "metadata": ["dicom_id,subject_id,study_id,PerformedProcedureStepDescription,ViewPosition"],
        "split": ["dicom_id,study_id,subject_id,split"],
        "chexpert": [f"subject_id,study_id,{LABELS}"],
    }
    for patient, study, split, positions, labels in STUDIES:
        folder = root / f"files/p{str(patient)[:2]}/p{patient}/s{study}"
        folder.mkdir(parents=True)
        (folder / "index.html").write_text("<html>")
        for number, position in enumerate(positions):
            image = f"{study}-0000000{number}-aaaaaaaa-bbbbbbbb-cccccccc"
            draw_film(FilmPhantom(position), seed=study + number).save(folder / f"{image}.jpg")
            tables["metadata"].append(f'{image},{patient},{study},"CHEST (PA, LAT)",{position}')
            tables["split"].append(f"{image},{study},{patient},{split}")
        if labels:
            cells = (f"{labels[name]:.1f}" if name in labels else "" for name in LABELS.split(","))
            tables["chexpert"].append(f"{patient},{study},{','.join(cells)}")
    for name, lines in tables.items():
        data = "\n".join(lines).encode()
        path = root / f"mimic-cxr-2.0.0-{name}.csv{'.gz' * zipped}"
        path.write_bytes(gzip.compress(data) if zipped else data)
    return root


def states(study):
    return {name: facts["state"] for name, facts in study.parts("finding").items()}


@pytest.mark.parametrize("zipped", [True, False])
def test_the_test_split_gives_one_film_a_study_with_its_labels(tmp_path, zipped):
    studies, rejects = ingested(tmp_path, "mimic-cxr", write_tree(tmp_path / "m", zipped))
    assert rejects == []
    assert {name[-1]: study.facts for name, study in studies.items()} == {
        "1": {"projection": "pa", "overall": "normal"},
        "2": {"projection": "ap", "overall": "abnormal"},
        "3": {"projection": "lateral", "overall": "abnormal"},
        "4": {"projection": "unknown", "overall": "abnormal"},
        "5": {"projection": "pa"},
        "7": {"projection": "pa"},
    }
    assert studies["50000001"].patient_id == studies["50000002"].patient_id == "s:10000001"
    normal = states(studies["50000001"])
    assert (normal.pop("support_devices"), set(normal.values()), len(normal)) == (
        "present",
        {"absent"},
        12,
    )
    assert states(studies["50000002"]) == {
        "edema": "present",
        "pneumonia": "uncertain",
        "pneumothorax": "absent",
    }


def test_only_sure_labels_on_frontal_films_become_statements(tmp_path):
    run = run_until(
        "build", tmp_path, source_text("mimic-cxr", write_tree(tmp_path / "m")) + ORACLE
    )
    rows = run.read("build", "statements").to_pylist()
    assert {
        (row["study_id"], row["text"])
        for row in rows
        if row["template"] == "finding.1" and row["is_true"]
    } == {
        ("s:50000001", "The radiograph does not show pulmonary edema."),
        ("s:50000002", "The radiograph shows pulmonary edema."),
    }
    assert all(run.read("ingest", "studies")["restricted"].to_pylist())


def test_a_partial_download_falls_back_to_the_films_that_are_there(tmp_path):
    root = write_tree(tmp_path / "m")
    for pattern in ("50000001-00000002-*", "50000002-*"):
        next(root.rglob(pattern)).unlink()
    studies, rejects = ingested(tmp_path, "mimic-cxr", root)
    assert studies["50000001"].facts["projection"] == "ap"
    assert "50000002" not in studies
    assert [row["kind"] for row in rejects] == ["missing", "missing"]


def test_without_the_split_table_all_must_be_asked_for(tmp_path):
    root = write_tree(tmp_path / "m")
    (root / "mimic-cxr-2.0.0-split.csv.gz").unlink()
    with pytest.raises(UsageError, match=r"has no mimic-cxr-2\.0\.0-split"):
        ingested(tmp_path, "mimic-cxr", root)
    assert len(ingested(tmp_path, "mimic-cxr", root, 'split = "all"')[0]) == 7
