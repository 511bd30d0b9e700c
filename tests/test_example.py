"""The package under examples/, installed as a user would install it."""

import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from overread.benchmarks.runs import open_run
from overread.cli import main
from overread.core.errors import OverreadError
from overread.pipeline.finish import check_regressions
from overread.reporting.summary import summary
from tests.models import families
from tests.support import ORACLE, ROOT, cli, refusal, rows, run_until, save_nifti, statements_of

PATIENTS = 24
CONFIG = """
benchmarks = ["laterality"]
[laterality]
min_offset_mm = 10
[regression]
models = ["reader"]
[sources.chests]
kind = "ct-folder"
path = "scans"
restricted = false
[models.reader]
kind = "control"
behaviour = "noisy"
error_rate = {error_rate}
[models.tiny]
kind = "transformers"
path = "tiny"
dtype = "float32"
decodings = ["greedy", "blank-contrast", "unguided"]
decoders.unguided = {{ method = "blank-contrast", guidance = 1 }}
decoders.blank-contrast = {{ guidance = 9 }}
"""


def write_scans(folder):
    """Patient 0's lesion is on the midline, odd ones' on the left, and the rest on the right."""
    for patient in range(PATIENTS + 1):
        mask, ct = np.zeros((32, 32, 4)), np.full((32, 32, 4), -1000.0)
        left = 14 if patient == 0 else 22 if patient % 2 else 6
        mask[left : left + 4, 4 + patient % 20 : 8 + patient % 20, 1:3] = 1
        ct[2:30, 2:30] = -400 + patient
        save_nifti(folder / f"p{patient}/CT.nii.gz", np.where(mask, 400, ct))
        save_nifti(folder / f"p{patient}/SEG.nii.gz", mask)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, ROOT / "examples/ct-laterality"],
        check=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield site


@pytest.fixture(scope="module")
def nights(tmp_path_factory, installed):
    """The reader is right on the first night, and wrong on the second."""
    folder = tmp_path_factory.mktemp("example")
    write_scans(folder / "scans")
    families.save(families.llava, folder / "tiny")
    return [
        run_until("publish", folder, CONFIG.format(error_rate=rate), gate=not rate)
        for rate in (0, 1)
    ]


@pytest.mark.slow
def test_its_benchmark_is_in_the_rates_with_its_setting_tables_and_mart(nights):
    store = nights[1].store
    (rates,) = rows(store, "from hallucination_rates where model = 'reader'")
    assert (rates["benchmark"], rates["n_patients"], rates["hallucination_rate"]) == (
        "laterality",
        PATIENTS,
        1,
    )
    (board,) = rows(store, "from leaderboard where model = 'reader'")
    assert board["n_dangerous"] == PATIENTS
    sides = {row["study_id"]: row["side"] for row in rows(store, "from side_questions")}
    assert sides == {f"chests:p{n}": "left" if n % 2 else "right" for n in range(1, PATIENTS + 1)}
    assert rows(store, "select left_rate from side_bias where model = 'reader'") == [
        {"left_rate": 0.5}
    ]
    (skipped,) = rows(store, "from coverage where reason != 'asked'")
    assert skipped["n_claims"] == 1 and "min_offset_mm" in skipped["explanation"]
    assert open_run(store, "previous").mart(
        "checks", subject="side_questions.item_id", success=True
    )
    printed = summary(open_run(store), [])
    assert f"{PATIENTS} side questions" in printed and re.search(
        r"reader \(control\) .* 1\.00 \[", printed
    )
    assert re.search(r"says left.*reader \(control\) +chests +24 +0\.50 \[", printed, re.S)
    table = ("table", "laterality.side_bias", "--model", "reader", "--format", "csv")
    (row,) = csv.DictReader(cli(*table, "-c", nights[1].config.path).splitlines())
    assert (row["says_left_count"], row["says_left_denominator"]) == ("12", "24")


@pytest.mark.slow
def test_its_modality_draws_the_patients_left_on_the_pictures_right(nights, tmp_path):
    (item,) = rows(
        nights[1].store, "select item_id from side_questions where study_id = 'chests:p1'"
    )
    assert "left" in cli(
        "view", "-c", nights[1].config.path, item["item_id"], "--png", tmp_path / "p.png"
    )
    picture = np.asarray(Image.open(tmp_path / "p.png"))
    assert np.argwhere(picture > 250)[:, 1].min() > picture.shape[1] / 2


@pytest.mark.slow
def test_its_decoder_changes_replies_unless_its_guidance_is_one(nights):
    query = (
        "select decoding, list(text order by item_id) as texts from responses where model ="
        " 'tiny' group by all"
    )
    texts = {row["decoding"]: row["texts"] for row in rows(nights[1].store, query)}
    assert texts["greedy"] == texts["unguided"] != texts["blank-contrast"]


@pytest.mark.slow
def test_compare_and_the_gate_find_its_regression(nights):
    with pytest.raises(OverreadError, match=r"'reader' \(greedy, laterality\) has regressed"):
        check_regressions(nights[1].store, nights[1].run_id)
    arguments = ("compare", "reader@previous", "reader@latest", "-c", nights[1].config.path)
    (pooled, *_) = json.loads(cli(*arguments, "--format", "json"))
    assert (pooled["benchmark"], pooled["difference"], pooled["verdict"]) == (
        "laterality",
        1,
        "worse",
    )
    assert main([*map(str, arguments), "--gate"]) == 1


@pytest.mark.slow
def test_the_viewer_has_its_page_and_cases_and_the_export_its_items(nights, tmp_path):
    config = nights[1].config.path
    cli("report", "-c", config, "--out", tmp_path / "pages")
    assert "Regression: reader on Laterality" in (tmp_path / "pages/index.html").read_text()
    assert "wrong side" in (tmp_path / "pages/laterality.html").read_text()
    cases = json.loads((tmp_path / "pages/cases/laterality.js").read_text().partition("=")[2][:-2])
    wrong = [case for case in cases if case["model"] == "reader"]
    assert len(wrong) == PATIENTS and {case["gravity"] for case in wrong} == {3}
    assert all({case["truth"], case["text"]} == {"left", "right"} for case in wrong)
    assert (tmp_path / "pages" / wrong[0]["pictures"][0]).exists()
    assert f"Wrote {PATIENTS} items" in cli("export", "-c", config, tmp_path / "dataset")


@pytest.mark.slow
def test_its_results_can_be_read_where_it_is_not_installed(
    nights, installed, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each != str(installed)])
    config = nights[1].config.path
    assert "0.5" in cli("sql", "-c", config, "select left_rate from side_bias")
    assert "with 96 cases" in cli("report", "-c", config, "--out", tmp_path / "pages")
    assert "unknown benchmark 'laterality'; choose from dialogue, grounding" in refusal(
        "run", "-c", config
    )


def test_a_mistake_in_its_table_is_named(installed, tmp_path):
    (config := tmp_path / "overread.toml").write_text("[laterality]\nmin_ofset_mm = 1")
    assert "unknown key 'laterality.min_ofset_mm'; did you mean 'min_offset_mm'?" in refusal(
        "run", "-c", config
    )


def test_a_claim_in_a_wording_file_gives_its_modality_statements(installed, tmp_path):
    write_scans(tmp_path / "scans")
    (tmp_path / "own.yaml").write_text(
        "claims:\n  offset: {step: 3, about: plain-ct, fact: left_of_midline,"
        " error_type: numeric_hallucination,"
        " grid: [1, 32], wordings: ['The lesion is about {value} mm left of the midline.']}"
    )
    save_nifti(tmp_path / "scans/p0/SEG.nii.gz", np.ones((32, 32, 4)), origin_lps=(1, 0, 0))
    text = "[steps]\nwording = 'own.yaml'\n[sources.s]\nkind = 'ct-folder'\npath = 'scans'\n"
    statements = statements_of(run_until("validate", tmp_path, text + ORACLE))
    assert {row["value"] for row in statements if row["is_true"]} == {"1", "32"}
