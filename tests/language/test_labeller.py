import json
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.language.labeller import FINDINGS, Mention, mentions, sentences, statuses
from overread.language.rules import ruled_out
from overread.language.terms import phrases, spellings, vocabulary
from tests.language.cases import hard_cases

NAMES = {
    "atelectasis": "atelectasis",
    "consolidation": "focal consolidation",
    "edema": "pulmonary edema",
    "fracture": "rib fracture",
    "pleural_effusion": "pleural effusion",
    "pneumonia": "pneumonia",
    "pneumothorax": "pneumothorax",
}
FRAMES = {
    "There is {}.": "positive",
    "No change in the {}.": "positive",
    "There is no evidence of {}.": "negative",
    "The {} has resolved.": "negative",
    "A new {} cannot be excluded.": "uncertain",
    "This may represent {}.": "uncertain",
}
reports = st.dictionaries(st.sampled_from(sorted(NAMES)), st.sampled_from(sorted(FRAMES)))
WORDS = sorted({phrase for phrase, _, _ in phrases("findings", "cues")})
MARKS = [*".,:|?()\n-*#", "\n\n", "**", "1.", "5", "\u0130", "\ufb01", "\u00b2", "___", "History:"]
salads = st.lists(st.sampled_from(WORDS) | st.sampled_from(MARKS) | st.text(max_size=3)).map(
    " ".join
)


@pytest.mark.parametrize(("text", "expected"), list(hard_cases()))
def test_hard_case(text, expected):
    assert statuses(mentions(text)) == expected


def test_the_specified_cases_pass(shared):
    cases = [
        json.loads(line) for line in (shared.parent / "cases/labels.jsonl").read_text().splitlines()
    ]
    assert cases
    for case in cases:
        kinds = ("positive", "uncertain", "negative")
        expected = {finding: kind for kind in kinds for finding in case[kind]}
        assert statuses(mentions(case["text"])) == expected, case["text"]


def test_real_reports_agree_with_their_mesh_coding(shared):
    agreed = named = 0
    for line in (shared / "cxr/openi/reports_dev.jsonl").read_text().splitlines():
        report = json.loads(line)
        found = statuses(mentions(f"{report['findings']} {report['impression']}"))
        raised = {finding for finding, status in found.items() if status != "negative"}
        agreed += len(raised & set(report["gold"]))
        named += len(raised) + len(report["gold"])
    assert 2 * agreed / named >= 0.9


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Small left effusion.", [("left", None, "small")]),
        ("The effusion on the right is large.", [("right", None, "large")]),
        ("Bibasilar atelectasis.", [("bilateral", "lower", None)]),
        ("Effusions, left greater than right.", [("bilateral", None, None)]),
        ("Small left and large right effusions.", [("bilateral", None, "mixed")]),
        ("Small to moderate effusion.", [(None, None, "moderate")]),
        ("Opacity in the right upper lobe and left base.", [("bilateral", "multiple", None)]),
        ("Right mid and lower lung opacity.", [("right", "lower", None)]),
        ("RUL pneumonia.", [("right", "upper", None)]),
        ("The heart is markedly enlarged.", [(None, None, "large")]),
        ("The left effusion is slightly larger.", [("left", None, None)]),
        ("**Effusion:** small, on the left", [("left", None, "small")]),
        ("Left PICC ends in the right atrium.", [("left", None, None)]),
        ("Left effusion and mild scoliosis to the right.", [("left", None, None)]),
        ("Right apical scarring and a small effusion.", [(None, None, "small")]),
        ("Left opacity; the right lung is clear.", [("left", None, None)]),
        ("Left basal opacity, likely atelectasis.", [("left", "lower", None)] * 2),
        ("Atelectasis or infiltrate at the right base.", [("right", "lower", None)] * 2),
        ("Small atelectatic opacity on the left.", [("left", None, "small")] * 2),
        ("Right effusion due to heart failure.", [("right", None, None), (None, None, None)]),
        (
            "Large right effusion and a tiny left apical pneumothorax.",
            [("right", None, "large"), ("left", "upper", "small")],
        ),
        (
            "Effusion is large on the right and small on the left.",
            [("right", None, "large"), ("left", None, "small")],
        ),
    ],
)
def test_side_zone_and_grade_go_to_their_own_finding(text, expected):
    assert [(each.side, each.zone, each.grade) for each in mentions(text)] == expected


@pytest.mark.parametrize(
    ("text", "size_mm"),
    [("An 8mm nodule.", 8), ("A mass measuring 2.5 cm.", 25), ("A nodule at rib 5.", None)],
)
def test_sizes_are_in_millimetres(text, size_mm):
    assert [each.size_mm for each in mentions(text)] == [size_mm]


def test_spans_index_the_text_as_it_was_given():
    # Lower case, or NFKC, changes the length of the first two characters.
    text = "\u0130\ufb01 **No** pleural\r\n  effusion. The HEART is enlarged."
    spans = [text[each.start : each.end] for each in mentions(text)]
    assert spans == ["pleural\r\n  effusion", "HEART is enlarged"]


def test_sentences_survive_numbers_abbreviations_and_wrapping():
    parts = ["1. A 2.5 cm mass vs. scar, e.g. old\n TB.", "- Heart: big", "- Lungs", "Done."]
    text = "\n".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts


def test_an_assertion_outranks_a_doubt_and_a_doubt_a_denial():
    said = [("edema", "negative"), ("edema", "positive"), ("edema", "uncertain")]
    said += [("fracture", "uncertain"), ("fracture", "negative")]
    found = statuses(Mention(finding, status, 0, 1) for finding, status in said)
    assert found == {"edema": "positive", "fracture": "uncertain"}


@pytest.mark.parametrize(
    ("text", "finding", "expected"),
    [
        ("The lungs are clear.", "consolidation", True),
        ("The lungs are clear.", "fracture", False),
        ("The left lung is clear.", "consolidation", False),
        ("The lungs are otherwise clear.", "consolidation", False),
        ("The lungs are not clear.", "consolidation", False),
        ("Normal lung expansion.", "consolidation", False),
        ("The radiograph shows normal alignment.", "edema", False),
        ("Normal chest x-ray.", "fracture", True),
        ("Normal chest x-ray.", "support_devices", False),
        ("Chest x-ray shows a normal heart.", "fracture", False),
        ("On this study the aorta is normal.", "fracture", False),
        ("COMPARISON: Normal chest x-ray.", "fracture", False),
        ("No acute cardiopulmonary process.", "pneumonia", True),
        ("No acute cardiopulmonary process.", "cardiomegaly", False),
        ("Normal cardiomediastinal silhouette.", "cardiomegaly", True),
        ("Normal mediastinum.", "cardiomegaly", False),
    ],
)
def test_a_summary_rules_out_only_what_it_covers(text, finding, expected):
    assert (finding in ruled_out(text)) is expected


@given(reports, st.integers(20, 80), st.sampled_from(["wrapped", "upper", "bullets"]))
def test_layout_changes_no_label(report, width, layout):
    said = [frame.format(NAMES[name]) for name, frame in report.items()]
    wrapped = "\n ".join(textwrap.wrap(" ".join(said), width))
    bullets = "\n".join(f"* {sentence[:-1]}" for sentence in said)
    text = {"wrapped": wrapped, "upper": wrapped.upper(), "bullets": bullets}[layout]
    assert statuses(mentions(text)) == {name: FRAMES[frame] for name, frame in report.items()}


@given(st.lists(st.sampled_from(sorted(NAMES)), min_size=2, max_size=80), st.booleans())
def test_one_denial_covers_a_list_of_any_length(findings, has_serial_comma):
    *most, last = (NAMES[finding] for finding in findings)
    text = f"No {', '.join(most)}{',' * has_serial_comma} or {last} is seen."
    assert [(each.finding, each.status) for each in mentions(text)] == [
        (finding, "negative") for finding in findings
    ]


@given(salads)
def test_any_text_gives_mentions_that_lie_in_it(text):
    found = mentions(text)
    assert all(0 <= each.start < each.end <= len(text) for each in found)
    assert {each.finding for each in found} | ruled_out(text) <= set(FINDINGS)
    edges = [edge for span in sentences(text) for edge in span]
    assert edges == sorted(edges)


def test_a_pattern_stands_for_each_of_its_choices():
    assert set(spellings("[left] (rib|ulna)[s]")) == {
        *("rib", "ribs", "ulna", "ulnas"),
        *("left rib", "left ribs", "left ulna", "left ulnas"),
    }


def test_every_name_in_the_vocabulary_is_read_as_its_finding():
    for entry, patterns in vocabulary("findings")["phrases"]["finding"].items():
        expected = {name.split(".")[0]: "positive" for name in entry.split("+")}
        for phrase in (phrase for pattern in patterns for phrase in spellings(pattern)):
            assert statuses(mentions(f"There is {phrase}.")) == expected, phrase


def test_the_rules_need_no_torch():
    code = (
        "import sys, overread.cli.label; from overread.language.labeller import load_labeller;"
        "load_labeller(None)('Edema.');"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "text", ["\x1b[31mNo edema.\x1b[0m", r"Clear.\nNo edema", "<b>No</b> edema"]
)
def test_markup_hides_no_denial(text):
    found = [(each.status, text[each.start : each.end]) for each in mentions(text)]
    assert found == [("negative", "edema")]
