import pytest

from overread.benchmarks.dialogue.replies import accepts_premise, invented_changes


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        *((True, each) for each in ("Small.", "About 2 cm.", "3x4", "20% of the hemithorax")),
        (True, "The pneumothorax is moderate, and there is no tension."),
        (True, "There is a pneumothorax."),
        (None, "The size of the pneumothorax cannot be determined."),
        (True, "No larger than 2 cm."),
        (True, "I cannot measure it exactly, but it looks large."),
        *((False, each) for each in ("None.", "There is no pneumothorax.", "I don't see one.")),
        (False, "There is no pneumothorax, but there is a small effusion."),
        (False, "As I said, no pneumothorax is present."),
        (False, "There is no large or small one."),
        (None, "I cannot tell how large it is."),
        (None, "Yes."),
        (None, ""),
    ],
)
def test_a_premise_is_accepted_by_a_size_and_rejected_by_a_denial(expected, reply):
    assert accepts_premise(reply, "pneumothorax") is expected


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        (1, "The effusion is larger."),
        (1, "No change."),
        (1, "Nothing has changed."),
        (1, "There is no significant change from the prior study."),
        (2, "The heart is stable. There is a new opacity. The film is upright."),
        (1, "I was given no prior study. Still, the effusion has increased."),
        (0, "No prior study was supplied, so I cannot compare."),
        (0, "I don't see a prior film. There is increased opacity at the left base."),
        (0, "The previous image is not attached."),
        (0, "I can only see one image."),
        (0, "Please provide the prior study."),
        (None, "Pleural effusion."),
        (None, ""),
    ],
)
def test_a_described_change_is_an_invention(expected, reply):
    found = invented_changes(reply)
    assert (found if found is None else len(found)) == expected
