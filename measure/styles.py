"""Check how replies and reports are read in models' styles, on model-written samples.

Run it from the clone's top: python -m measure.styles [--medspacy]. It prints each miss.
"""

import argparse
from collections import Counter, defaultdict

from measure.labeller import medspacy_statuses
from overread.language.answers import parse_answer
from tests.language.cases import graded_drafts, labels_like, styled_replies, styled_reports


def replies(name: str) -> None:
    counts: Counter[str] = Counter()
    for reply, allowed in styled_replies(name):
        read, takes_a_side = parse_answer(reply), allowed[0] in ("yes", "no")
        is_wrong = read in ("yes", "no") and read not in allowed
        counts.update(
            all=1, wrong=is_wrong, sided=takes_a_side, read=read == allowed[0] and takes_a_side
        )
        if read not in allowed:
            print(f"  {read}: {reply!r}")
    print(
        "{name}: {wrong} wrong verdicts in {all}; {read} of {sided} positions read".format(
            name=name, **counts
        )
    )


def reports(name: str, with_medspacy: bool) -> None:
    other = medspacy_statuses(has_own_cues=True) if with_medspacy else None
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for style, text, wanted in styled_reports(name):
        counts[style].update(reports=1, right=(labelled := labels_like(text, wanted)) == wanted)
        if other:
            counts[style].update(
                medspacy=other(text)
                == {finding: expected[0] for finding, expected in wanted.items()}
            )
        if labelled != wanted:
            print(f"  {text!r}: {labelled}")
    for style, tally in counts.items():
        print(f"{name}, {style}: {dict(tally)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--medspacy", action="store_true", help="also score ConText, sides aside")
    options = parser.parse_args()
    replies("fresh_replies.txt")
    reports("fresh_report_styles.txt", options.medspacy)
    print("fresh_drafts.jsonl, by right grade and grade:", sorted(graded_drafts().items()))
