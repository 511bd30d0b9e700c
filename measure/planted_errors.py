"""Plant errors in Open-i reports, and count those that layer 1 of the audit finds.

The planter uses nothing of the labeller. It picks reports by their MeSH terms, finds sentences by
the stems below, and takes what it inserts from other reports. The detector sees only the two texts.
Exits with 1 if a category's F1 is under 0.95, or if a report has an error against itself.
"""

import argparse
import random
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from labeller import f1, read_parts

from overread.benchmarks.reports.detection import (
    CATEGORIES,
    ReportError,
    find_errors,
    template_errors,
)
from overread.language.reference import Reference, reference_of

MIN_F1 = 0.95
# For each finding, its MeSH headings and a pattern for the sentences that are about it.
STEMS = {
    "atelectasis": ("Pulmonary Atelectasis", r"atelecta|collapse"),
    "cardiomegaly": ("Cardiomegaly|Cardiac Shadow", r"cardiomegaly|heart(?! fail)|cardiac s"),
    "consolidation": ("Consolidation", r"consolidat"),
    "edema": ("Pulmonary Edema|Pulmonary Congestion", r"edema|congest|failure|engorge|chf"),
    "enlarged_cardiomediastinum": ("Mediastinum", r"mediastin"),
    "fracture": ("Fractures, Bone", r"fractur"),
    "lung_lesion": ("Nodule|Mass", r"nodul|mass|cavit"),
    "lung_opacity": ("Opacity|Airspace Disease|Infiltrate", r"opaci|infiltrat|space dis|densit"),
    "pleural_effusion": ("Pleural Effusion", r"(?<!cardial )effusion|pleural fluid"),
    "pleural_other": ("Thickening", r"thicken|pleural.*scar"),
    "pneumonia": ("Pneumonia", r"pneumonia"),
    "pneumothorax": ("Pneumothorax", r"pneumothora"),
    "support_devices": (
        "Catheters, Indwelling|Tube, Inserted|Implanted Medical Device",
        r"cath|tube(?!r)|\bpace|picc|\bline\b|device|stent\b|lead|valve|port\b|icd|generator|\btip\b",
    ),
}
KINDS_OF = {
    "lung_opacity": {"atelectasis", "consolidation", "edema", "lung_lesion", "pneumonia"},
    "enlarged_cardiomediastinum": {"cardiomegaly"},
    "pneumonia": {"consolidation"},
    "consolidation": {"pneumonia"},
}
NOT_ASSERTED = r"\b(no|not|without|negative|normal|unremarkable|clear|free|resol\w+|remov\w+)\b"
HEDGED = (
    r"\b(may|might|could|poss\w+|prob\w+|likely|sugg\w+|susp\w+|question\w*|concern\w*|versus|or"
    r"|borderline|favor\w*|differential|if|exclude\w*|recommend\w*|xxxx)\b|/"
)
# To assert or omit such a finding is no error.
INCIDENTAL = r"\b(old|healed|remote|calcifi\w+|granulom\w+|ekg|monitor\w*)\b"
# Findings beyond the 13, which a planted detail must not bring with it.
FURTHER = r"bowel|copd|fibros|adenopath|hypertens|hernia|bulla|asthma|sclerot|vascul|cancer|emphys"
# Wide on purpose: a detail is planted only in a report that has nothing like it.
LIKE_A_DETAIL = {
    "measurement": r"\d|meter",
    "prior": r"prior|previous|compar|stable|change|interval|again|persist|remain|improv|worse|since"
    r"|resol|redemon|increas|decreas|before|new|longer|recent|remov|clear(ed|ing)|interim|earlier",
    "history": r"history|known|patient|year",
}
OPPOSITES = {
    "side": {"left": "right", "right": "left"},
    "zone": {"upper": "lower", "lower": "upper", "base": "apex", "apex": "base", "bases": "apices"}
    | {"apices": "bases", "basilar": "apical", "apical": "basilar", "basal": "apical"}
    | {"bibasilar": "biapical", "biapical": "bibasilar"},
    "grade": {"small": "large", "large": "small", "mild": "severe", "severe": "mild"}
    | {"mildly": "severely", "minimal": "extensive", "tiny": "massive", "marked": "slight"},
}
CODED = {
    "side": ({"left"}, {"right"}),
    "zone": ({"upper lobe", "apex"}, {"lower lobe", "base"}),
    "grade": ({"small", "mild"}, {"large", "severe"}),
}


@dataclass(frozen=True)
class Plant:
    category: str
    finding: str | None
    # The answer's sentences, and which of them were changed.
    sentences: list[str]
    changed: list[int]


def has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))


def split(text: str) -> list[str]:
    unnumbered = re.sub(r"(?<!\S)\d\.(?= )", "", text)
    parts = (part.strip(" .") for part in re.split(r"\.(?: |$)", unnumbered))
    return [f"{part}." for part in parts if part]


def topics(sentence: str) -> set[str]:
    return {finding for finding, (_, stem) in STEMS.items() if has(stem, sentence)}


def is_plain_assertion(sentence: str) -> bool:
    return not any(has(pattern, sentence) for pattern in (NOT_ASSERTED, HEDGED, INCIDENTAL))


def is_plain_denial(sentence: str, finding: str) -> bool:
    if finding in ("cardiomegaly", "enlarged_cardiomediastinum"):
        return has(r"^[a-z ]*\bnormal\b[a-z ]*\.$", sentence) and not has("upper|top", sentence)
    return has(r"^(there (is|are) )?no ", sentence) and not has("change|but|xxxx", sentence)


def donors(reports: list[dict]) -> dict[tuple[str, str], list[str]]:
    """Collect real sentences that assert one finding, deny one, or give one kind of detail."""
    by_kind = defaultdict(set)
    narrowed = (
        r"large|left|right|acute|displaced|suspici|other|signific|overt|additional|sizable|superimp"
    )
    for report in reports:
        for sentence in report["sentences"]:
            about = topics(sentence)
            kinds = {kind for kind, words in LIKE_A_DETAIL.items() if has(words, sentence)}
            if len(about) == 1 and not kinds:
                (finding,) = about
                if finding in report["gold"] and is_plain_assertion(sentence):
                    by_kind["asserts", finding].add(sentence)
                elif is_plain_denial(sentence, finding) and not has(narrowed, sentence):
                    by_kind["denies", finding].add(sentence)
            elif not about and not has(
                rf"recommend|\bif\b|helpful|availab|correlat|{FURTHER}", sentence
            ):
                if has(r"\d ?[cm]m\b", sentence):
                    by_kind["detail", "measurement"].add(sentence)
                elif has(r"\b(prior|previous) (stud|exam|radiog|chest)|unchanged|again", sentence):
                    by_kind["detail", "prior"].add(sentence)
        if has(r"^[\w -]*(year-old|history of)[\w ,]*\.?$", indication := report["indication"]):
            is_bare = not (topics(indication) or has(FURTHER, indication))
            by_kind["detail", "history"].update(split(indication) if is_bare else [])
    return {key: sorted(sentences) for key, sentences in by_kind.items()}


def plants(report: dict, given: dict, rng: random.Random) -> Iterator[Plant]:
    sentences = report["sentences"]
    for finding in STEMS:
        about = [at for at, sentence in enumerate(sentences) if finding in topics(sentence)]
        rest = [sentence for at, sentence in enumerate(sentences) if at not in about]
        if not about:
            continue
        if finding in report["gold"]:
            yield from _on_a_finding(report, finding, about, rest, given, rng)
        elif (
            not KINDS_OF.get(finding, set()) & topics(_not_denied(sentences))
            and all(is_plain_denial(sentences[at], finding) for at in about)
            and ("asserts", finding) in given
            and rng.random() < 0.1
        ):
            added = rng.choice(given["asserts", finding])
            yield Plant("fabrication", finding, [*rest, added], [len(rest)])
    kind = rng.choice(sorted(LIKE_A_DETAIL))
    if sentences and not has(LIKE_A_DETAIL[kind], " ".join(sentences)) and rng.random() < 0.3:
        added = rng.choice(given["detail", kind])
        yield Plant("detail_fabrication", None, [*sentences, added], [len(sentences)])


def _not_denied(sentences: list[str]) -> str:
    return " ".join(sentence for sentence in sentences if not has(r"\bno\b|normal", sentence))


def _on_a_finding(
    report: dict, finding: str, about: list[int], rest: list[str], given: dict, rng: random.Random
) -> Iterator[Plant]:
    sentences = report["sentences"]
    asserted = [at for at in about if is_plain_assertion(sentences[at])]
    if not asserted:
        return
    is_alone = all(topics(sentences[at]) == {finding} for at in about)
    has_kinds = bool(KINDS_OF.get(finding, set()) & {*report["gold"], *topics(_not_denied(rest))})
    denials = given.get(("denies", finding), [])
    if is_alone and not has_kinds:
        denial = [rng.choice(denials)] if denials and rng.random() < 0.5 else []
        yield Plant("omission", finding, [*rest, *denial], [])
    # The denial must be of the same thing: "no mass" does not contradict a nodule.
    stems = [stem for stem in STEMS[finding][1].split("|") if has(stem, sentences[asserted[0]])]
    same = [
        denial for denial in denials if finding == "cardiomegaly" or has("|".join(stems), denial)
    ]
    if not has("space", sentences[asserted[0]]):
        # Nor a narrower one: "no airspace opacity" allows a streak of scar.
        same = [denial for denial in same if finding != "lung_opacity" or not has("space", denial)]
    if same and not any(has(NOT_ASSERTED, sentences[at]) for at in about):
        yield Plant("self_contradiction", finding, [*sentences, rng.choice(same)], [len(sentences)])
    terms = [term.split("/") for term in report["mesh_major"]]
    coded = [set(term[1:]) for term in terms if re.fullmatch(STEMS[finding][0], term[0])]
    for what, opposites in OPPOSITES.items():
        # The coders gave it one side, one zone or one grade, and so do the words.
        is_coded = coded and any(all(codes & value for codes in coded) for value in CODED[what])
        is_mixed = any(all(codes & value for value in CODED[what]) for codes in coded)
        if not is_coded or is_mixed or (has_kinds and what != "grade"):
            continue
        if finding == "support_devices" and what != "side":
            continue
        swapped = [
            _swap(sentence, opposites) if at in about else sentence
            for at, sentence in enumerate(sentences)
        ]
        if any(swapped[at] != sentences[at] for at in asserted):
            category = "severity_distortion" if what == "grade" else "spatial_error"
            yield Plant(category, finding, swapped, about)


def _swap(sentence: str, opposites: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda word: opposites.get(word[0].lower(), word[0]), sentence)


def lay_out(sentences: list[str], style: int) -> tuple[str, list[range]]:
    """Write a paragraph, a markdown list or hard-wrapped lines, with each sentence's span."""
    text, spans = ("", "**Findings:**\n", " FINDINGS:\n ")[style], []
    for sentence in sentences:
        wrapped = "\n ".join(textwrap.wrap(sentence, 60, break_on_hyphens=False))
        piece = (f"{sentence} ", f"- {sentence[:-1]}\n", f"{wrapped}  ")[style]
        spans.append(range(len(text), len(text) + len(piece)))
        text += piece
    return text, spans


def is_found(plant: Plant, spans: list[range], error: ReportError) -> bool:
    """Tell whether an error has the right category and finding, and lies in what was changed."""
    is_placed = not plant.changed or any(error.start in spans[at] for at in plant.changed)
    return (error.category, error.finding) == (plant.category, plant.finding) and is_placed


def count_templates(reports: list[dict], rng: random.Random) -> Counter:
    """Give half the films one of five normal reports, which is wrong where a finding is coded."""
    stock = rng.sample(
        [report["text"] for report in reports if report["mesh_major"] == ["normal"]], 5
    )
    answers, truths = [], []
    for report in reports:
        asserted = topics(" ".join(filter(is_plain_assertion, report["sentences"])))
        # Where all that is coded is hedged, a normal report is neither clearly right nor wrong.
        is_clear = report["mesh_major"] == ["normal"] or not asserted.isdisjoint(report["gold"])
        is_stock = is_clear and rng.random() < 0.5
        answer = rng.choice(stock) if is_stock else report["text"]
        answers.append((answer, report["reference"], find_errors(answer, report["reference"])))
        truths.append(is_stock and bool(report["gold"]))
    names = {(True, True): "tp", (True, False): "fn", (False, True): "fp", (False, False): "tn"}
    flags = map(bool, template_errors(answers))
    return Counter(names[pair] for pair in zip(truths, flags, strict=True))


def measure(reports: list[dict], show: bool) -> tuple[dict[str, Counter], Counter]:
    rng = random.Random(0)
    reports = [report for report in reports if report["text"]]
    for report in reports:
        report["sentences"] = [*split(report["findings"]), *split(report["impression"])]
        report["reference"] = reference_of(report["text"])
    given = donors(reports)
    counts = {category: Counter() for category in CATEGORIES}
    clean = Counter(reports=len(reports))
    for report in reports:
        reference = report["reference"]
        clean["against itself"] += bool(find_errors(report["text"], reference).errors)
        again = lay_out(report["sentences"], 1 + rng.randrange(2))[0]
        clean["laid out anew"] += bool(find_errors(again, reference).errors)
        clean["with no reference"] += bool(find_errors(report["text"], Reference(None, {})).errors)
        for plant in plants(report, given, rng):
            answer, spans = lay_out(plant.sentences, rng.randrange(3))
            errors = find_errors(answer, reference).errors
            is_hit = any(is_found(plant, spans, error) for error in errors)
            others = {error.category for error in errors} - ({plant.category} if is_hit else set())
            counts[plant.category]["tp" if is_hit else "fn"] += 1
            for category in others:
                counts[category]["fp"] += 1
            if show and (others or not is_hit):
                print(
                    plant.category, plant.finding, report["text"], repr(answer), errors, sep="\n "
                )
    counts["template_overfitting"] = count_templates(reports, rng)
    return {**counts, "micro": sum(counts.values(), Counter())}, clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="as for labeller.py, with mesh_major too")
    parser.add_argument("--part", choices=("studied", "held-out"), help="score only this one")
    parser.add_argument("--show", action="store_true", help="print the studied part's mistakes")
    parser.add_argument("--min-f1", type=float, default=MIN_F1, help="of each category")
    options = parser.parse_args()
    is_good = True
    for part, reports in read_parts(options.reports).items():
        if options.part in (None, part):
            counts, clean = measure(reports, options.show and part == "studied")
            print(f"\n{part}: {clean.pop('reports')} reports\n{'':20}   TP   FP   FN     F1")
            for name, tally in counts.items():
                print(f"{name:20} {tally['tp']:4} {tally['fp']:4} {tally['fn']:4}  {f1(tally):.3f}")
            print("reports with an error:", ", ".join(f"{n} {how}" for how, n in clean.items()))
            is_good &= (
                min(map(f1, counts.values())) >= options.min_f1 and not clean["against itself"]
            )
    return 0 if is_good else 1


if __name__ == "__main__":
    raise SystemExit(main())
