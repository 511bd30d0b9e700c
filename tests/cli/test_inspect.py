import json

import pytest
from PIL import Image

from overread.cli import main
from tests.support import small_study


@pytest.fixture
def inspect(capsys, tmp_path):
    def inspect(*arguments):
        assert (
            main(["inspect", *map(str, arguments), "--json", "--png", str(tmp_path / "p.png")]) == 0
        )
        assert (
            max(Image.open(tmp_path / "p.png").convert("L").crop((26, 44, 426, 444)).getextrema())
            > 50
        )
        return json.loads(capsys.readouterr().out)

    return inspect


def test_a_pet_with_a_mask_gives_its_lesions(inspect, tmp_path):
    study = small_study(tmp_path / "study")
    report = inspect(study / "PET.nii.gz", "--mask", study / "mask.nii.gz")
    assert (report["modality"], report["shape"]) == ("pet", [20, 20, 20])
    assert (report["suv_min"], report["suv_median"], report["suv_max"]) == (8, 8, 8)
    assert report["lesions"] == [
        {
            "volume_ml": pytest.approx(1.728),
            "suv_max": 8,
            "suv_mean": 8,
            "diameter_mm": pytest.approx(8 * 2**0.5),
            "centroid_lps_mm": [20, 36, 44],
        }
    ]
    assert inspect(study) == report | {"modality": "petct"}


def test_a_film_a_ct_and_a_bare_pet_are_told_apart(inspect, phantoms, tmp_path):
    study = small_study(tmp_path / "study")
    assert inspect(phantoms / "films/images/00000001_000.png") == {
        "modality": "cxr",
        "shape": [512, 512],
    }
    assert inspect(study / "CT.nii.gz")["modality"] == "ct"
    assert "lesions" not in inspect(study / "PET.nii.gz")


def test_a_missing_file_is_wrong_usage_and_a_broken_one_a_failure(tmp_path, capsys):
    assert main(["inspect", str(tmp_path / "a.png")]) == 2
    (tmp_path / "a.png").write_text("text")
    assert main(["inspect", str(tmp_path / "a.png")]) == 1
    assert capsys.readouterr().err.count("\n") == 2
