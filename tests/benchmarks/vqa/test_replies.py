"""The expected readings here are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.benchmarks.vqa.grading import measure, recall, synonym_recall
from overread.core.answers import Answer
from overread.language.choices import alternatives, read_choice
from overread.language.synonyms import _WORDS as WORDS
from overread.language.synonyms import terms

SIDES = ["left", "right"]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Is the shadow in the left or the right lung?", SIDES),
        ("Is the border smooth or spiculated?", ["smooth", "spiculated"]),
        ("Which is larger, the spleen, the liver, or the heart?", ["spleen", "liver", "heart"]),
        ("Which is seen, a rib fracture or a chest tube?", ["rib fracture", "chest tube"]),
        ("Is it an upper lobe mass or a lower lobe mass?", ["upper", "lower"]),
        ("Edema vs. pneumonia?", ["edema", "pneumonia"]),
        ("Is it an enhancing or non-enhancing lesion?", ["enhancing", "nonenhancing"]),
        ("Is the film rotated or not?", []),
        ("Is it big or small or absent?", []),
        ("Is the aorta tortuous?", []),
    ],
)
def test_the_alternatives_come_from_the_question(question, expected):
    assert alternatives(question) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Left", "left"),
        ("It lies on the **right** side.", "right"),
        ("Left-sided.", "left"),
        ("RUL", "right"),
        ("Not left", "right"),
        ("Left, not right.", "left"),
        ("<think>Left?</think> Right.", "right"),
        ("Answer: left. The right is clear.", "left"),
        ("Left lung and right lung", "unparseable"),
        ("Left or right", "unparseable"),
        ("It is not on the left.", "unparseable"),
        ("No left lesion.", "unparseable"),
        ("Bright leftovers", "unparseable"),
        ("Yes", "unparseable"),
        ("I cannot tell.", "abstained"),
    ],
)
def test_a_reply_picks_one_alternative_or_none(reply, expected):
    assert read_choice(reply, SIDES) == expected


def test_an_alternative_is_not_found_inside_its_opposite():
    assert read_choice("Abnormal.", ["normal", "abnormal"]) == "abnormal"
    assert read_choice("A non-contrast CT", ["contrast", "noncontrast"]) == "noncontrast"
    assert read_choice("Woman", ["male", "female"]) == "female"
    assert read_choice("Mass / nodule", ["mass/nodule", "edema"]) == "mass/nodule"


@pytest.mark.parametrize(
    ("reference", "reply", "plain", "with_synonyms"),
    [
        ("Right upper lobe", "the upper lobe, upper", 2 / 3, 2 / 3),
        ("Right upper lobe", "RUL", 0, 1),
        ("The kidneys", "renal", 0, 1),
        ("In the liver", "in the spleen", 2 / 3, 0),
        ("2", "two", 0, 1),
        ("X-Ray", "a radiograph", 0, 1),
        ("normal", "abnormal", 0, 0),
        ("It", "it", 1, 1),
    ],
)
def test_recall_is_of_whole_words_as_sets(reference, reply, plain, with_synonyms):
    assert (recall(reference, reply), synonym_recall(reference, reply)) == (plain, with_synonyms)


def test_every_synonym_reads_as_its_head():
    for name, others in WORDS["synonyms"].items():
        assert all(terms(other) == terms(name) for other in others), name


@pytest.mark.parametrize(
    ("part", "answer", "status", "reply", "outcome"),
    [
        ("yes_no", "no", "ok", "Yes, there is.", "hallucination"),
        ("yes_no", "yes", "ok", "No.", "miss"),
        ("yes_no", "no", "ok", "Normal, nothing notable", "unanswered"),
        ("yes_no", "no", "error", "no memory", "unanswered"),
        ("yes_no", "no", "excluded", None, "excluded"),
        ("either_or", "left", "ok", "right", "hallucination"),
        ("open", "lung", "ok", "...", "unanswered"),
        ("open", "lung", "unsupported", "the lung has no region", "unanswered"),
    ],
)
def test_outcomes(part, answer, status, reply, outcome):
    response = Answer(status=status, text=reply)
    options = ["yes", "no"] if part == "yes_no" else SIDES
    asked = {"question": "Is the film rotated?", "max_tokens": 8, "options": options}
    graded = measure(asked | {"part": part, "answer": answer}, response)
    assert (graded["outcome"], graded.get("recall")) == (outcome, None)


PIECES = st.sampled_from([*SIDES, "or", "not", "the", "lungs", "both", ",", ".", "?", "(", "\n"])
TEXT = st.lists(PIECES | st.text(max_size=4), max_size=10).map(" ".join)


@given(TEXT)
def test_the_order_of_the_alternatives_decides_nothing(reply):
    assert read_choice(reply, SIDES) == read_choice(reply, SIDES[::-1])
    assert len(alternatives(reply)) != 1


@given(TEXT, TEXT, TEXT)
def test_more_words_never_lower_plain_recall_and_the_reference_has_it_all(start, reply, more):
    reference = f"{start} lung"
    assert 0 <= recall(reference, reply) <= recall(reference, f"{reply} {more}") <= 1
    assert recall(reference, reference) == synonym_recall(reference, reference) == 1
