import json

import pytest

from overread.demo.film_phantom import FilmPhantom, draw_film
from overread.sources.openi import OpenI
from tests.support import ingested


def write_report(root, number, terms, images):
    majors = "".join(f"<major>{term}</major>" for term in terms)
    parents = "".join(f'<parentImage id="CXR{number}_IM-{image}"/>' for image in images)
    (root / "ecgen-radiology").mkdir(parents=True, exist_ok=True)
    (root / f"ecgen-radiology/{number}.xml").write_text(
        f'<?xml version="1.0" encoding="utf-8"?><eCitation><uId id="CXR{number}"/>'
        '<AbstractText Label="FINDINGS">Big  heart.</AbstractText><AbstractText'
        ' Label="IMPRESSION"/>'
        f"<MeSH>{majors}<automatic>Pneumonia</automatic></MeSH>{parents}</eCitation>"
    )
    for image in images:
        draw_film(FilmPhantom("PA"), number).save(root / f"CXR{number}_IM-{image}.png")


def test_major_terms_become_findings_of_the_frontal_film(tmp_path):
    root = tmp_path / "openi"
    write_report(root, 1, ["Cardiac  Shadow/ Enlarged /mild", "Mass/mediastinum"], [1, 2])
    write_report(root, 2, ["normal"], [1])
    write_report(root, 3, ["No Indexing"], [1])
    (root / "ecgen-radiology/4.xml").write_text("<eCitation><uId")
    (root / "ecgen-radiology/5.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><eCitation/>')
    (root / "indiana_projections.csv").write_text(
        "uid,filename,projection\n1,1_IM-1.dcm.png,Lateral\n1,1_IM-2.dcm.png,Frontal\n"
    )
    studies, rejects = ingested(tmp_path, "openi", root)
    assert studies["CXR1"].subjects == {
        "study": {"projection": "frontal", "overall": "abnormal"},
        "finding:cardiomegaly": {"state": "present", "size": "small"},
        "report": {"findings": "Big heart."},
        "acquisition": {"aspect_ratio": 1},
    }
    assert studies["CXR2"].facts == {"projection": "unknown", "overall": "normal"}
    assert studies["CXR3"].parts("finding") == {}
    assert [row["path"][-5:] for row in rejects] == ["4.xml", "5.xml"]


def test_real_terms_and_reports_give_the_reference_findings_and_text(shared, tmp_path):
    root = shared / "cxr/openi"
    reference = {
        f"CXR{row['id']}": row
        for row in map(json.loads, (root / "reports_dev.jsonl").read_text().splitlines())
    }
    source = OpenI(kind="openi", path=root)
    for row in reference.values():
        states = source.labels_of(row["mesh_major"])["findings"]
        assert sorted(name for name in states if states[name] == "present") == row["gold"]
    studies, rejects = ingested(tmp_path, "openi", root)
    assert len(studies) > 20 and all(row["kind"] != "unusable" for row in rejects)
    for name in studies.keys() & reference.keys():
        assert studies[name].subjects["report"].get("findings", "") == " ".join(
            reference[name]["findings"].split()
        )


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["Opacity/lung/base/left/mild"], {"side": "left", "zone": "lower", "size": "small"}),
        (["Opacity/lung/apex/right", "Infiltrate/lung/lingula"], {"side": "bilateral"}),
        (["Opacity/lung/upper lobe/right", "Opacity/lung/patchy"], {}),
        (["Opacity/lung/lower lobe/middle lobe/right/mild/moderate"], {"side": "right"}),
    ],
)
def test_a_qualifier_is_a_fact_only_if_it_holds_of_the_whole_finding(tmp_path, terms, expected):
    labels = OpenI(kind="openi", path=tmp_path).labels_of(terms)
    assert labels["qualifiers"] == {"lung_opacity": expected}
