import pytest

from overread.sources.extras import report_facts
from tests.sources import test_mimic_cxr as mimic
from tests.support import ORACLE, run_until, source_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Small left pleural effusion.", {"side": "left", "size": "small"}),
        ("Large right effusion. No left effusion.", {"side": "right", "size": "large"}),
        ("Bilateral pleural effusions, left greater than right.", {"side": "bilateral"}),
        ("Small left effusion. Large right effusion.", {"side": "bilateral"}),
        ("Moderate right effusion.", {"side": "right"}),
        ("Left effusion. There may be a small right effusion.", {}),
        ("Right effusion. Effusion is also seen.", {}),
        ("No pleural effusion. Left basal atelectasis.", {}),
    ],
)
def test_a_report_gives_only_what_it_is_sure_of(text, expected):
    facts = list(report_facts({"findings": text}, ["pleural_effusion"]))
    assert {fact.name: fact.value for fact in facts} == expected
    assert all(fact.provenance == "report" for fact in facts)


def test_a_mimic_tree_without_boxes_fills_all_four_steps(tmp_path, monkeypatch):
    reports = [
        "Small left pleural effusion.",
        "Large right pleural effusion.",
        "The lungs are clear.",
    ] * 4
    labels = [
        {"Pleural Effusion": 1} if "effusion" in text else {"No Finding": 1} for text in reports
    ]
    studies = [
        (10000000 + n, 50000000 + n, "test", [("PA", "AP")[n % 2]], own)
        for n, own in enumerate(labels)
    ]
    monkeypatch.setattr(mimic, "STUDIES", studies)
    root = mimic.write_tree(tmp_path / "m")
    for (patient, study, *_), text in zip(studies, reports, strict=True):
        (root / f"files/p10/p{patient}/s{study}.txt").write_text(f"FINDINGS: {text}")
    run = run_until("build", tmp_path, source_text("mimic-cxr", root) + ORACLE)
    rows = [row for row in run.read("build", "statements").to_pylist() if row["needs"] == "image"]
    assert {row["step"] for row in rows} == {1, 2, 3, 4}
    for row in (row for row in rows if row["step"] == 3):
        assert (row["value"] in reports[int(row["study_id"][-2:])].lower()) == row["is_true"]
    assert run.read("build", "chains").num_rows
