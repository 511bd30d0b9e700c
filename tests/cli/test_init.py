import shutil

from overread.cli import main
from overread.pipeline.config import load_config, parse_config
from tests.dicom import write_rtstruct
from tests.sources.test_mimic_cxr import write_tree
from tests.sources.test_openi import write_report
from tests.sources.test_petct_dicom import study
from tests.support import small_study


def test_every_layout_under_a_folder_is_recognised_and_its_hints_are_valid(phantoms, tmp_path):
    root = tmp_path / 'a "quoted" folder'
    shutil.copytree(phantoms / "films", root / "nih")
    write_tree(root / "cxr/mimic")
    write_report(root / "cxr/openi", 1, ["normal"], [1])
    study(root / "pacs/x"), study(root / "pacs/y", "b")
    small_study(root / "pet/deep/a"), small_study(root / "pet/deep/b")
    small_study(root / "nn/imagesTr", names=("c_0001.nii.gz", "c_0000.nii.gz"))
    shutil.copytree(phantoms / "films/images", root / "other/nih/png")
    (root / "other/nih/list.csv").write_text("filename,edema\n00000001_000.png,1\n")
    write_rtstruct(root / "masks/a.dcm", {"GTV": []})
    (root / "masks/list.csv").write_text("file\na.dcm\n")

    config = tmp_path / "overread.toml"
    assert main(["init", str(root), "-c", str(config)]) == 0
    found = {
        str(source.path.relative_to(root)): source.kind
        for source in load_config(config).sources.values()
    }
    assert found == {
        "nih": "nih-cxr14",
        "cxr/mimic": "mimic-cxr",
        "cxr/openi": "openi",
        "other/nih": "cxr-table",
        "pacs": "petct-dicom",
        "pet/deep": "petct-nifti",
        "nn": "petct-nifti",
    }
    lines = [
        line.removeprefix("# ") if " = " in line else line
        for line in config.read_text().splitlines()
    ]
    assert {source.limit for source in parse_config("\n".join(lines), config).sources.values()} == {
        50
    }


def test_nothing_is_overwritten_and_an_unknown_folder_writes_nothing(phantoms, tmp_path, capsys):
    config = tmp_path / "overread.toml"
    assert main(["init", str(tmp_path), "-c", str(config)]) == 2
    assert "no layout" in capsys.readouterr().err and not config.exists()
    config.write_text("mine")
    assert main(["init", str(phantoms), "-c", str(config)]) == 2
    assert config.read_text() == "mine"
