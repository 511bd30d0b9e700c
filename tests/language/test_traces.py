import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.language.trace_format import (
    HEADERS,
    is_well_formed,
    read_trace,
    states_answer,
    write_trace,
)

SECTIONS = {
    "visual": "A big heart.",
    "knowledge": "Size is width.",
    "reasoning": "So it is.",
    "answer": "Yes",
}


@pytest.mark.parametrize(
    "form",
    [
        "[Visual Recognition] {} [Knowledge Recall] {} [Reasoning] {} [Answer] {}",
        "Sure!\r\n**[Visual Recognition]**\r\n{}\r\n\r\n"
        "**[Knowledge Recall]**: {}\r\n### [Reasoning]\n{}\n[ANSWER]: {}",
        "## Visual Recognition\n{}\n## Knowledge Recall\n{}\n## Reasoning\n{}\n## Final Answer\n{}",
        "1. **Visual recognition:** {}\n2. Knowledge recall: {}\n3. Reasoning: {}\n4. Answer: {}",
    ],
)
def test_headers_are_read_as_models_write_them(form):
    assert read_trace(form.format(*SECTIONS.values())) == SECTIONS


@pytest.mark.parametrize(
    "reply",
    [
        "Yes, the heart is big.",
        write_trace({**SECTIONS, "knowledge": "Two words ..."}),
        write_trace({**SECTIONS, "answer": ""}),
        write_trace(SECTIONS) + "\n[Answer] No",
        "\n".join(reversed(write_trace(SECTIONS).splitlines())),
    ],
)
def test_a_short_missing_repeated_or_misplaced_section_is_malformed(reply):
    assert not is_well_formed(read_trace(reply))


@given(st.lists(st.text(st.characters(exclude_characters="[#>*_:-")), min_size=4, max_size=4))
def test_what_is_written_is_read_back(texts):
    sections = {name: f"Answer: a {text} z" for name, text in zip(HEADERS, texts, strict=True)}
    assert read_trace(write_trace(sections)) == sections


@pytest.mark.parametrize(
    ("section", "answer", "is_outright"),
    [
        ("The heart is large, so the answer is yes.", "Yes", True),
        ("Yes, the heart is large.", "Yes", True),
        ("The lungs are clear. Therefore, no.", "No", True),
        ("A mass is seen; option B is correct.", "B", True),
        ("The correct option: the liver", "liver", True),
        ("the left lower lobe.", "The left lower lobe", True),
        ("A mass is seen. [Answer] B", "B", True),
        ("No effusion is seen. There is no mass.", "No", False),
        ("No. 2 of the pictures shows the liver.", "liver", False),
        ("To answer such a question, one measures the heart.", "Yes", False),
    ],
)
def test_an_answer_is_stated_outright_or_only_described(section, answer, is_outright):
    assert states_answer(section, answer) == is_outright
