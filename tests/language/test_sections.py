import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from overread.language.sections import sections


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("", {}),
        (" The heart is\n enlarged.", {"body": "The heart is enlarged."}),
        (" INDICATION: ___ with pneumonia\n\n FINDINGS:\n\n IMPRESSION: ", {}),
        (
            " WET READ: Effusion.\n\n More.\n   FINAL REPORT\n CONCLUSION: No\n effusion.",
            {"impression": "No effusion."},
        ),
        (
            " HISTORY: Cough.\n\n Lungs are clear.\n\n IMPRESSON: Normal.",
            {"body": "Lungs are clear.", "impression": "Normal."},
        ),
        ("FINDINGS AND IMPRESSION: Edema.\n\nNOTIFICATION: Called ___.", {"findings": "Edema."}),
        (
            "Findings:\nLungs: clear.\nHeart: big. IMPRESSION: Big.",
            {"findings": "Lungs: clear. Heart: big.", "impression": "Big."},
        ),
    ],
)
def test_only_what_describes_the_image_is_kept(report, expected):
    assert sections(report) == expected


@given(
    st.lists(st.sampled_from(["No", "effusion.", "___", "heart", "3:1", "is"]), min_size=1),
    st.integers(12, 80),
)
def test_wrapping_changes_nothing(words, width):
    text = " ".join(words)
    lines = [
        *textwrap.wrap(f"FINDINGS: {text}", width),
        "",
        *textwrap.wrap(f"IMPRESSION: {text}", width),
    ]
    assert sections("\n ".join(lines)) == {"findings": text, "impression": text}
