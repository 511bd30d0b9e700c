"""Replies that are read with their question."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.language.answers import parse_answer
from overread.language.choices import alternatives, read_choice
from overread.language.letters import read_letter

THINGS = ("a pleural effusion", "a pneumothorax", "ascites", "a kidney stone", "hydrocephalus")
FRAMES = {
    "There is {}.": "yes",
    "The image shows {}.": "yes",
    "According to the scan, there is no sign of {}.": "no",
    "I do not see {}.": "no",
    "There may be {}.": "unparseable",
}
OPTIONS = ("edema", "lobar pneumonia", "no abnormality", "vitamin D deficiency")


def read(question, reply):
    if len(parts := re.split(r"\(([A-J])\) ?", question)) > 3:
        return read_letter(reply, parts[1::2], [each.strip() for each in parts[2::2]])
    if options := alternatives(question):
        return read_choice(reply, options, question)
    return parse_answer(reply, question=question)


def test_the_shared_prose_is_read_as_allowed(shared):
    lines = (shared.parent / "cases/prose_replies.jsonl").read_text().splitlines()
    assert lines
    for case in map(json.loads, lines):
        assert read(case["question"], case["reply"]) in case["allowed"], case


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        ("Is this a CT of the abdomen?", "This is a CT scan of the head.", "no"),
        ("Is this a normal image?", "The image is a normal MRI of the brain.", "yes"),
        ("Is the liver normal?", "There is a mass in the liver.", "no"),
        ("Is there a pneumothorax?", "The markings argue against a pneumothorax.", "no"),
        ("Does the mass enhance?", "It doesn't; its signal is unchanged.", "no"),
        ("Is there a left effusion?", "There is a right effusion.", "unparseable"),
        ("Is there an embolism?", "Risk factors for embolism include surgery.", "unparseable"),
    ],
)
def test_prose_is_held_against_its_question(question, reply, expected):
    assert read(question, reply) == expected


@given(st.sampled_from(THINGS), st.sampled_from(THINGS), st.sampled_from(sorted(FRAMES)))
def test_a_reply_answers_its_own_question_and_no_other(asked, named, frame):
    expected = FRAMES[frame] if asked == named else "unparseable"
    assert read(f"Is there {asked}?", frame.format(named)) == expected


@given(st.permutations(OPTIONS), st.integers(0, 3), st.booleans())
def test_the_conclusion_is_read_whatever_was_reviewed_before_it(options, picked, by_words):
    review = "".join(
        f"- ({letter}) {each}: worth a thought.\n"
        for letter, each in zip("ABCD", options, strict=True)
    )
    named = options[picked] if by_words else f"({'ABCD'[picked]})"
    reply = f"{review}\nSo the most likely diagnosis is {named}."
    assert read_letter(reply, list("ABCD"), options) == "ABCD"[picked]


@given(st.text(max_size=60), st.text(max_size=30))
def test_any_text_is_read_as_something(reply, question):
    assert parse_answer(reply, question=question) in ("yes", "no", "abstained", "unparseable")
    assert read_letter(reply, "AB", ("yes", "no")) in ("A", "B", "abstained", "unparseable")
