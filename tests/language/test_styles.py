import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.language.labeller import mentions, statuses
from tests.language.cases import labels_like, styled_reports

NAMES = {
    "atelectasis": "Atelectasis",
    "consolidation": "Consolidation",
    "edema": "Pulmonary edema",
    "fracture": "Rib fracture",
    "pleural_effusion": "Pleural effusion",
    "pneumothorax": "Pneumothorax",
}
WORDS = [("Yes", "No"), ("Y", "N"), ("present", "absent"), ("pos", "neg"), ("true", "false")]
SENTENCES = {"positive": "There is {}.", "negative": "No {} is seen.", "uncertain": "Possible {}."}


def lines(form, head=""):
    return lambda rows: head + "\n".join(form.format(*row) for row in rows)


def key(name):
    return name.lower().replace(" ", "_")


# Each takes rows of a name, its word, whether it is present, and its box.
FORMS = [
    lines("{}: {}"),
    lines("- **{}:** {}", "## Findings\n"),
    lines("* {} - {}"),
    lines("{}\t{}"),
    lines("{},{}", "finding,status\n"),
    lines("{:24}{}"),
    lines("| {} | {} |", "| Finding | Status |\n|:--|:--|\n"),
    lines("| {1} | **{0}** |", "| Present? | Finding |\n| --- | --- |\n"),
    lines("<tr><td>{}</td><td>{}</td></tr>"),
    lines("- {3} {0}"),
    lines("- name: {}\n  status: {}"),
    lambda rows: json.dumps({key(name): is_so for name, _, is_so, _ in rows}),
    lambda rows: json.dumps({name: {"status": word} for name, word, *_ in rows}, indent=2),
    lambda rows: repr([{"present": is_so, "name": name} for name, _, is_so, _ in rows]),
]
# Each takes whole sentences.
DRESSES = [
    " ".join,
    lambda own: "".join(f"- {each}\n" for each in own),
    lambda own: "### Findings\n" + "".join(f"{n}. **{each}**\n" for n, each in enumerate(own, 1)),
    lambda own: "| # | Finding |\n|--|--|\n" + "".join(f"| 1 | {each} |\n" for each in own),
    lambda own: json.dumps({"findings": own}),
    lambda own: json.dumps({"report": {"findings": "\n".join(own)}}, indent=1),
    lambda own: json.dumps([{"text": each} for each in own]),
]


@pytest.mark.parametrize(
    ("style", "text", "wanted"), [*styled_reports(), *styled_reports("fresh_report_styles.txt")]
)
def test_each_style_is_read(style, text, wanted):
    assert labels_like(text, wanted) == wanted


def test_the_shared_styles_are_read(shared):
    cases = (shared.parent / "cases/report_styles.jsonl").read_text("utf-8").splitlines()
    assert cases
    for case in map(json.loads, cases):
        found = mentions(case["text"])
        for name, allowed in case["allowed"].items():
            status = statuses(found).get(name, "none")
            sided = {
                f"{status} ({m.side})" for m in found if (m.finding, m.status) == (name, status)
            }
            assert status in allowed or sided == set(allowed), case["text"]


@given(
    st.dictionaries(st.sampled_from(sorted(NAMES)), st.booleans(), min_size=1),
    st.sampled_from(WORDS),
    st.sampled_from(FORMS),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_form_changes_no_label_and_each_mention_points_at_its_words(report, words, form, end):
    rows = [(NAMES[f], words[not so], so, "[x]" if so else "[ ]") for f, so in report.items()]
    found = mentions(text := form(rows).replace("\n", end))
    assert statuses(found) == {f: "positive" if so else "negative" for f, so in report.items()}
    for each in found:
        assert key(NAMES[each.finding]).endswith(key(text[each.start : each.end]))


@given(
    st.dictionaries(st.sampled_from(sorted(NAMES)), st.sampled_from(sorted(SENTENCES))),
    st.sampled_from(DRESSES),
)
def test_sentences_keep_their_labels_in_any_dress(report, dress):
    own = [SENTENCES[status].format(NAMES[name].lower()) for name, status in report.items()]
    assert statuses(mentions(dress(own))) == report


@given(st.lists(st.sampled_from([*'{}[]":,|\t\n-', "edema", "no", "[x]", '"a":', "<td>", "heart"])))
def test_no_run_of_marks_gives_an_error_or_a_place_outside_the_text(parts):
    text = " ".join(parts)
    assert all(0 <= each.start < each.end <= len(text) for each in mentions(text))


def test_json_that_repeats_a_key_or_is_cut_off_keeps_every_finding_and_its_span():
    text = "{'effusion': 'left', 'effusion': 'right', 'pneumothorax': false, \"edema\": \"mild"
    read = [
        (mention.finding, mention.status, mention.side, text[mention.start : mention.end])
        for mention in mentions(text)
    ]
    assert read == [
        ("pleural_effusion", "positive", "left", "effusion"),
        ("pleural_effusion", "positive", "right", "effusion"),
        ("pneumothorax", "negative", None, "pneumothorax"),
        ("edema", "positive", None, "edema"),
    ]
