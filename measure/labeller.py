"""Score the labeller against the MeSH codes of Open-i reports, and time it on long texts.

Exits with 1 if micro F1 is under 0.90, or if 100 times the text takes over 110 times as long.
"""

import argparse
import gc
import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

from overread.core.hashing import draw
from overread.language.labeller import FINDINGS, load_labeller, mentions, statuses
from overread.language.terms import phrases

MIN_F1 = 0.90
MAX_RATIO = 110
STUDIED_SHARE = 0.6
# What is repeated, to make a text longer.
SHAPES = {
    "many sentences": "No effusion or pneumothorax. The heart is mildly enlarged. ",
    "one sentence": "no effusion but a small left pneumothorax and possible edema, ",
    "one list": "consolidation, effusion or ",
    "cues that look back": "effusion or edema not excluded, heart and mediastinum normal ",
    "markdown": "- **Pneumothorax:** None\n### Effusion\nSmall\n",
    "one word": "pneumothorax" * 5,
}
Statuses = Callable[[str], dict[str, str]]


def read_parts(path: Path) -> dict[str, list[dict]]:
    """Read the reports in two parts. The rules were written on the first, never the second."""
    parts: dict[str, list[dict]] = {"studied": [], "held-out": []}
    for line in path.read_text().splitlines():
        report = json.loads(line)
        report["text"] = f"{report['findings']} {report['impression']}".strip()
        is_studied = draw(0, "labeller", report["id"]) < STUDIED_SHARE
        parts["studied" if is_studied else "held-out"].append(report)
    return parts


def count(reports: list[dict], label: Statuses) -> dict[str, Counter]:
    counts = {finding: Counter() for finding in FINDINGS}
    for report in reports:
        statuses = label(report["text"])
        for finding in FINDINGS:
            status = statuses.get(finding, "negative")
            if finding in report["gold"]:
                counts[finding]["fn" if status == "negative" else "tp"] += 1
            elif status != "negative":
                counts[finding].update(fp=1, hedged=status == "uncertain")
    return {**counts, "micro": sum(counts.values(), Counter())}


def f1(counts: Counter) -> float:
    return 2 * counts["tp"] / max(2 * counts["tp"] + counts["fp"] + counts["fn"], 1)


def ceiling(counts: Counter) -> float:
    """Return the F1 if the only errors were the hedged findings that the coders left out."""
    return f1(Counter(tp=counts["tp"] + counts["fn"], fp=counts["hedged"]))


def interval(by_report: list[Counter]) -> tuple[float, float]:
    """Return the 95% interval of F1, from 1,000 resamples of the reports."""
    rng = random.Random(0)
    samples = (rng.choices(by_report, k=len(by_report)) for _ in range(1000))
    scores = [
        f1(Counter({key: sum(counts[key] for counts in sample) for key in ("tp", "fp", "fn")}))
        for sample in samples
    ]
    cuts = statistics.quantiles(scores, n=40)
    return cuts[0], cuts[-1]


def medspacy_statuses(has_own_cues: bool) -> Statuses:
    """Label with ConText on our words for the findings, with or without our cues added."""
    import medspacy
    from loguru import logger
    from medspacy.context import ConTextRule
    from medspacy.ner import TargetRule

    logger.disable("PyRuSH")
    nlp = medspacy.load()
    words = list(phrases("findings"))
    rules = [
        TargetRule(phrase, name.split(".")[0])
        for phrase, role, entry in words
        if role == "finding"
        for name in entry.split("+")
    ]
    enlarged = {"LOWER": {"IN": [phrase for phrase, _, entry in words if entry == "enlarged"]}}
    gap = [{"LOWER": {"NOT_IN": [".", ",", "not", "normal", "no"]}, "OP": "?"}] * 3
    for organ, name in ("heart", "cardiomegaly"), ("mediastinum", "enlarged_cardiomediastinum"):
        part = {"LOWER": {"IN": [phrase for phrase, _, entry in words if entry == organ]}}
        for pattern in [part, *gap, enlarged], [enlarged, *gap, part]:
            rules.append(TargetRule(organ, name, pattern=pattern))
    nlp.get_pipe("medspacy_target_matcher").add(rules)
    if has_own_cues:
        kinds = {"doubtful": "POSSIBLE_EXISTENCE", "unclaimed": "HYPOTHETICAL"}
        ways = {"before": "FORWARD", "after": "BACKWARD", "stop": "TERMINATE"}
        nlp.get_pipe("medspacy_context").add(
            [
                ConTextRule(phrase, "PSEUDO", direction="PSEUDO")
                if entry == "unchanged"
                else ConTextRule(
                    phrase, kinds.get(entry, "NEGATED_EXISTENCE"), direction=ways[role]
                )
                for phrase, role, entry in phrases("cues")
                if role in ways
            ]
        )

    def label(text: str) -> dict[str, str]:
        by_finding: dict[str, str] = {}
        for entity in nlp(text).ents:
            if entity._.is_negated:
                by_finding.setdefault(entity.label_, "negative")
            elif not entity._.is_hypothetical and by_finding.get(entity.label_) != "positive":
                by_finding[entity.label_] = "uncertain" if entity._.is_uncertain else "positive"
        return by_finding

    return label


def entailment_statuses(model: str) -> Statuses:
    """Label with an entailment model, which is asked about each finding in the whole report."""
    from overread.language.entailment import load_reader
    from overread.language.wording.findings import question_words

    read = load_reader(model)
    return cache(
        lambda text: {
            name: "positive" for name in FINDINGS if read(text, f"Is there {question_words(name)}?")
        }
    )


def seconds(text: str, repeats: int) -> float:
    gc.collect()
    start = time.process_time()
    for _ in range(repeats):
        mentions(text)
    return (time.process_time() - start) / repeats


def growth(unit: str) -> float:
    """Time a long text against a short one. The short one runs 100 times, to time both alike."""
    short = unit * 30
    return statistics.median(seconds(short * 100, 1) / seconds(short, 100) for _ in range(7))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="JSON Lines: id, findings, impression, gold")
    parser.add_argument("--part", choices=("studied", "held-out"), help="score only this one")
    parser.add_argument("--checkpoint", type=Path, help="score this in place of the rules")
    parser.add_argument("--medspacy", choices=("its-cues", "both-cues"), help="or score ConText")
    parser.add_argument("--entailment", metavar="MODEL", help="or score an entailment model")
    parser.add_argument("--limit", type=int, help="only so many reports of a part")
    parser.add_argument("--growth", action="store_true", help="also time long texts")
    options = parser.parse_args()
    labeller = load_labeller(options.checkpoint)
    label: Statuses = (
        medspacy_statuses(options.medspacy == "both-cues")
        if options.medspacy
        else entailment_statuses(options.entailment)
        if options.entailment
        else lambda text: dict(statuses(labeller(text)))
    )
    is_good = True
    for part, whole in read_parts(options.reports).items():
        reports = whole[: options.limit]
        if options.part in (None, part):
            counts = count(reports, label)
            print(f"\n{part}: {len(reports)} reports")
            print(f"{'':27}   TP   FP (hedged)   FN     F1  ceiling")
            for name, tally in counts.items():
                print(
                    f"{name:27} {tally['tp']:4} {tally['fp']:4} {tally['hedged']:8} {tally['fn']:4}"
                    f"  {f1(tally):.3f}    {ceiling(tally):.3f}"
                )
            low, high = interval([count([report], label)["micro"] for report in reports])
            print(f"95% interval of micro F1: {low:.3f} to {high:.3f}")
            is_good &= f1(counts["micro"]) >= MIN_F1
    for shape, unit in SHAPES.items() if options.growth else ():
        ratio = growth(unit)
        print(f"{shape}: 100 times the text takes {ratio:.0f} times as long")
        is_good &= ratio <= MAX_RATIO
    return 0 if is_good else 1


if __name__ == "__main__":
    raise SystemExit(main())
