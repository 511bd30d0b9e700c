import os
import shutil
import sys

import pytest

from overread.core import parallel
from overread.core.errors import OverreadError, UsageError
from overread.store import Manifest
from tests.dicom import pet_elements, write_series
from tests.sources.test_petct_dicom import PET
from tests.support import ORACLE, cut_shards, ingested, run_until, small_study, source_text

OPENED = []
sys.addaudithook(
    lambda event, arguments: OPENED.append(str(arguments[0])) if event == "open" else None
)


@pytest.fixture
def root(phantoms, tmp_path, monkeypatch):
    # What a forked worker opens cannot be seen from here.
    monkeypatch.setattr(parallel, "worker_count", lambda: 1)
    root = tmp_path / "scans"
    shutil.copytree(phantoms / "films", root / "films")
    for name in "ab":
        small_study(root / "nifti" / name)
        write_series(root / "dicom" / name, PET, pet_elements(study=name))
    return root


def night(root):
    """The run, and the scans that it opened."""
    kinds = {"films": "nih-cxr14", "nifti": "petct-nifti", "dicom": "petct-dicom"}
    text = "".join(
        f"[sources.{name}]\nkind = '{kind}'\npath = 'scans/{name}'\n"
        for name, kind in kinds.items()
    )
    OPENED.clear()
    run = run_until("render", root.parent, text + ORACLE)
    return run, {
        os.path.relpath(path, root)
        for path in OPENED
        if path.startswith(str(root)) and not path.endswith(".csv")
    }


def test_an_unchanged_scan_is_not_opened_again(root):
    first, opened = night(root)
    assert len(opened) == 12 + 6 + 20
    second, opened = night(root)
    assert opened == set()
    assert second.output("ingest") == first.output("ingest")


def test_changed_and_removed_studies_are_noticed(root):
    night(root)
    pet = root / "nifti/a/PET.nii.gz"
    before = pet.stat()
    shutil.copy(small_study(root.parent / "hotter", suv=16) / "PET.nii.gz", pet)
    os.utime(pet, ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(root / "dicom/b")
    table = root / "films/Data_Entry_2017_v2020.csv"
    table.write_text(
        table.read_text().replace("00000001_000.png,No Finding", "00000001_000.png,Hernia")
    )
    run, opened = night(root)
    assert {path for path in opened if path.startswith("nifti")} == {
        f"nifti/a/{name}.nii.gz" for name in ("PET", "CT", "mask")
    }
    assert {
        row["study_id"]: row["suv_max"] for row in run.read("ingest", "lesions").to_pylist()
    } == {"nifti:a": 16, "nifti:b": 8}
    assert run.read("ingest", "studies").num_rows == 12 + 2 + 1
    hernias = [
        row
        for row in run.read("ingest", "facts").to_pylist()
        if (row["subject"], row["text"]) == ("finding:hernia", "present")
    ]
    assert [row["study_id"] for row in hernias] == ["films:00000001_000"]


def test_cutting_a_source_into_more_shards_reads_no_study_again(root, monkeypatch):
    text = source_text("nih-cxr14", root / "films") + ORACLE
    first = run_until("ingest", root.parent, text)
    cut_shards(monkeypatch, cxr=4)
    OPENED.clear()
    second = run_until("ingest", root.parent, text)
    assert [path for path in OPENED if path.endswith(".png")] == []
    assert second.read("ingest", "facts").sort_by("study_id") == first.read(
        "ingest", "facts"
    ).sort_by("study_id")


def test_a_source_that_has_shrunk_sharply_fails_the_run_unless_that_is_allowed(root):
    text = source_text("nih-cxr14", root / "films")
    run = run_until("ingest", root.parent, text + ORACLE)
    run.store.publish(Manifest(run.run_id, None, {}, ""))
    assert (
        run_until("ingest", root.parent, text + "limit = 2\n" + ORACLE)
        .read("ingest", "studies")
        .num_rows
        == 2
    )
    for path in sorted((root / "films/images").iterdir())[:5]:
        path.unlink()
    with pytest.raises(OverreadError, match="shrunk from 12 studies to 7"):
        run_until("ingest", root.parent, text + ORACLE)
    assert (
        run_until("ingest", root.parent, "max_shrink_share = 1\n" + text + ORACLE)
        .read("ingest", "studies")
        .num_rows
        == 7
    )


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        ('[3, "s:5"]', ""),
        ('"ids.txt"', "\ufeff00000003\r\n\r\n5\r\n"),
        ('"ids.txt"', "Cohort of March\nAge;Patient ID\n1;3\n2;5.0\n"),
    ],
)
def test_a_source_is_narrowed_to_a_list_of_patients(root, setting, text):
    (root.parent / "ids.txt").write_text(text)
    studies, _ = ingested(root.parent, "nih-cxr14", root / "films", f"patients = {setting}")
    assert set(studies) == {"00000003_000", "00000005_000"}


def test_a_list_that_matches_nobody_is_refused(root):
    with pytest.raises(UsageError, match="none of 'patients'"):
        ingested(root.parent, "nih-cxr14", root / "films", 'patients = ["ann"]')


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_a_reject_and_not_a_crash(root):
    small_study(root / "nifti" / os.fsdecode(b"caf\xe9"))
    studies, (reject,) = ingested(root.parent, "petct-nifti", root / "nifti")
    assert set(studies) == {"a", "b"} and "rename it" in reject["reason"]
