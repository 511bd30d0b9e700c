"""On a made-up tree in MIMIC-CXR-JPG's layout."""

import gzip
import shutil

import pytest

from overread.core.errors import UsageError
from overread.demo.film_phantom import FilmPhantom, draw_film
from overread.sources.memo import Memo
from overread.sources.mimic.companions import year_of
from overread.sources.mimic.source import MimicCxr
from tests.imaging.test_film import save_dicom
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
        "metadata": [
            "dicom_id,subject_id,study_id,PerformedProcedureStepDescription,ViewPosition,StudyDate"
        ],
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
            tables["metadata"].append(
                f'{image},{patient},{study},"CHEST (PA, LAT)",{position},21800506'
            )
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


def test_without_the_split_table_every_study_is_used_and_the_user_is_told(tmp_path):
    root = write_tree(tmp_path / "m")
    (root / "mimic-cxr-2.0.0-split.csv.gz").rename(tmp_path / "split.csv.gz")
    assert (
        "no split table" in MimicCxr(kind="mimic-cxr", path=root).list_studies(Memo()).notices[-1]
    )
    assert len(ingested(tmp_path, "mimic-cxr", root)[0]) == 7


@pytest.mark.parametrize(
    ("policy", "pneumonia", "fracture"),
    [
        ('uncertain = "present"', "present", None),
        ('uncertain = "absent"\nblank = "absent"', "absent", "absent"),
    ],
)
def test_the_config_says_what_uncertain_and_blank_mean(tmp_path, policy, pneumonia, fracture):
    root = write_tree(tmp_path / "m")
    next(root.glob("*chexpert*")).rename(root / "mimic-cxr-2.0.0-negbio.csv.gz")
    with pytest.raises(UsageError, match="chexpert"):
        ingested(tmp_path, "mimic-cxr", root)
    studies, _ = ingested(tmp_path, "mimic-cxr", root, f'labels = "negbio"\n{policy}')
    assert (
        states(studies["50000007"])["pneumonia"],
        states(studies["50000007"]).get("fracture"),
    ) == (pneumonia, fracture)
    assert states(studies["50000005"]) == {}


def test_blank_view_positions_are_counted(tmp_path):
    notices = MimicCxr(kind="mimic-cxr", path=write_tree(tmp_path)).list_studies(Memo()).notices
    assert "1 films have a blank view position" in notices


@pytest.mark.parametrize("zipped", [True, False])
def test_the_dicom_release_has_its_positions_in_headers_and_its_reports_beside_them(
    tmp_path, zipped
):
    root, texts = tmp_path / "m", tmp_path / "texts"
    films = [
        (1, "a", "LL", "CHEST"),
        (1, "b", "PA", "CHEST"),
        (2, "c", "", "PORT CHEST"),
        (3, "d", "AP", "EXTREMITY"),
    ]
    for study, image, position, part in films:
        (root / f"files/p10/p10000001/s{study}").mkdir(parents=True, exist_ok=True)
        save_dicom(
            root / f"files/p10/p10000001/s{study}/{image}.dcm",
            [0, 9],
            "MONOCHROME2",
            ViewPosition=position,
            BodyPartExamined=part,
        )
    (root / "cxr-record-list.csv").write_text(
        "subject_id,study_id,dicom_id\n" + "".join(f"10000001,{s},{i}\n" for s, i, *_ in films)
    )
    folder = (texts if zipped else root) / "files/p10/p10000001"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "s1.txt").write_text(
        " FINAL REPORT\n INDICATION: Pneumonia?\n\n FINDINGS: No\n effusion."
    )
    (folder / "s2.txt").write_text(" The heart is large.")
    if zipped:
        shutil.make_archive(root / "mimic-cxr-reports", "zip", texts)
    studies, (reject,) = ingested(tmp_path, "mimic-cxr", root)
    assert studies["1"].subjects == {
        "study": {"projection": "pa"},
        "report": {"findings": "No effusion."},
        "acquisition": {"aspect_ratio": 2},
    }
    assert studies["2"].subjects == {
        "acquisition": {"aspect_ratio": 2},
        "study": {"projection": "unknown"},
        "report": {"body": "The heart is large."},
    }
    assert "EXTREMITY" in reject["reason"]


def test_three_admissions_make_one_study_with_sex_age_and_race(tmp_path):
    (tmp_path / "iv/hosp").mkdir(parents=True)
    (tmp_path / "iv/hosp/patients.csv").write_text(
        "subject_id,gender,anchor_age,anchor_year\n11000002,F,50,2176\n11000003,M,91,2180\n"
    )
    (tmp_path / "iv/hosp/admissions.csv").write_text(
        "subject_id,race\n11000002,UNKNOWN\n11000002,BLACK/AFRICAN AMERICAN\n11000002,"
        "UNKNOWN\n11000003,WHITE - RUSSIAN\n11000003,ASIAN\n"
    )
    run = run_until(
        "ingest",
        tmp_path,
        source_text("mimic-cxr", write_tree(tmp_path / "m"), 'mimic_iv = "iv"') + ORACLE,
    )
    people = [
        (row["sex"], row["age_years"], row["race"])
        for row in run.read("ingest", "studies").to_pylist()
    ]
    assert (
        people
        == [(None,) * 3] * 2 + [("female", 54, "black"), ("male", 91, None)] + [(None,) * 3] * 2
    )


def test_ms_cxr_boxes_choose_their_film_and_fit_a_resized_copy(tmp_path):
    (tmp_path / "boxes.csv").write_text(
        "dicom_id,category_name,label_text,x,y,w,h,image_width,image_height\n"
        '50000001-00000001-aaaaaaaa-bbbbbbbb-cccccccc,Lung Opacity,"left, low",1500,'
        "1800,600,300,3000,3000\n"
        "50000002-00000000-aaaaaaaa-bbbbbbbb-cccccccc,Edema,all,1,1,600,300,2500,3000\n"
    )
    studies, (reject,) = ingested(
        tmp_path, "mimic-cxr", write_tree(tmp_path / "m"), 'ms_cxr = "boxes.csv"'
    )
    assert studies["50000001"].facts == {"projection": "ap", "overall": "abnormal"}
    assert studies["50000001"].parts("box") == {
        "1": {"finding": "lung_opacity", "corners": [0.5, 0.6, 0.7, 0.7]}
    }
    assert "is not the shape" in reject["reason"]


@pytest.mark.parametrize(
    "date",
    ["21800506", "21800506.0", "21,800,506", "21.800.506", "2.18005E+07", "2180-05-06", "5/6/2180"],
)
def test_a_study_date_keeps_its_year_through_a_spreadsheet(date):
    assert (year_of(date), year_of(""), year_of("2.2E+07")) == (2180, None, None)
