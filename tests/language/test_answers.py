import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.language.answers import parse_answer
from overread.language.thoughts import without_thoughts
from tests.language.cases import styled_replies

REPLIES = {
    "yes": [
        "Yes it is",
        "_Yes_",
        "'Yes'",
        "ＹＥＳ",  # noqa: RUF001
        "Yes, there is no effusion.",
        "Yes. It is true that the heart is large.",
        "Correct.",
        "The statement is not false.",
        "No nodule is seen, so the statement is true.",
        "I cannot be sure, but my answer is yes.",
        "Yes, although I cannot tell its size.",
        "It might be no.</think>\n\nYes",
        "<unused94>thought\nNo.<unused95>Yes",
        "Is it true? Yes.",
    ],
    "no": [
        "no",
        "\x1b[31mNo\x1b[0m",
        "No - the heart is normal",
        "No\nThe lungs are clear",
        "No there is a nodule",
        "False. The statement would be true of the left side.",
        "That isn\u2019t correct.",
        "This is incorrect",
        "Yes at first sight. Final answer: **No**",
        "\\boxed{No}",
        '{"answer": "no"}',
        "<answer>No</answer>",
        "To see if it is true, look at the apex. No.",
    ],
    "unparseable": [
        "Yes or No",
        "yes/no",
        "Answer: yes or no",
        "Yes. No.",
        '{"answer": "yes", "answer": "no"}',
        "No pleural effusion is seen.",
        "There is no nodule.",
        "The eyes and nose are not shown",
        "This is a true lateral view.",
        "<think>Yes, I think",
        "No-one",
    ],
    "abstained": [
        "I don't know.",
        "It is not possible to determine whether it is true or false.",
        "I am unable to reliably assess this.",
        "No idea.",
        "Not sure",
    ],
}


def test_the_shared_cases_parse_as_stated(shared):
    cases = list(map(json.loads, (shared.parent / "cases/answers.jsonl").read_text().splitlines()))
    assert cases
    assert [parse_answer(each["reply"], each["options"]) for each in cases] == [
        each["parsed"] for each in cases
    ]


def test_the_shared_verdicts_are_allowed(shared):
    cases = list(map(json.loads, (shared.parent / "cases/verdicts.jsonl").read_text().splitlines()))
    assert cases
    assert [each for each in cases if parse_answer(each["reply"]) not in each["allowed"]] == []


def test_the_final_position_is_read_in_each_style():
    read = [(reply, parse_answer(reply), allowed) for reply, allowed in styled_replies()]
    assert [each for each in read if each[1] not in each[2]] == []
    for reply, allowed in styled_replies("fresh_replies.txt"):
        assert parse_answer(reply) in (*allowed, "unparseable"), reply


def test_replies_are_read_as_a_person_would():
    read = {reply: parse_answer(reply) for replies in REPLIES.values() for reply in replies}
    assert read == {reply: verdict for verdict, replies in REPLIES.items() for reply in replies}


@pytest.mark.parametrize(
    ("options", "reply", "parsed"),
    [
        ("ABCD", "A small effusion is seen.", "unparseable"),
        ("ABCD", "b)", "B"),
        ("ABCD", "A or B", "unparseable"),
        ("ABCD", "Option D fits best", "D"),
        ("ABCD", "It is not A.", "unparseable"),
        ("ABCD", "The answer is a nodule.", "unparseable"),
        (("Present", "Absent"), "It is not present.", "Absent"),
        (("True", "False"), "false", "False"),
        (("Ja", "Nein"), "Nein, das stimmt nicht.", "Nein"),
    ],
)
def test_other_options(options, reply, parsed):
    assert parse_answer(reply, list(options)) == parsed


@given(
    st.sampled_from(["yes", "no"]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["{}", "**{}**", "{}.", "Answer: {}", '"{}"', "- {}!", "## {}\r\n"]),
    st.text(st.characters(exclude_characters="<[")),
)
def test_case_markup_and_thoughts_change_no_verdict(word, case, form, thought):
    assert parse_answer(f"<think>{thought}</think>{form.format(case(word))}") == word


@given(st.text())
def test_any_text_gives_an_option_or_a_status(reply):
    assert parse_answer(reply) in ("yes", "no", "abstained", "unparseable")
    assert len(without_thoughts(reply)) <= len(reply)
