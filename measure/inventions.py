"""Add one invention to each Open-i report, and count those that `overread audit` finds.

An invention is a sentence of another report, or one of the critical results below. It is added
only where the report has no word for it or for anything that looks like it. Exits with 1 if under
97% are found, or if over 1% of the reports are flagged when they are left as they are.
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from labeller import read_parts
from planted_errors import STEMS, donors, has, split

MIN_FOUND, MAX_FLAGGED = 0.97, 0.01
# Each sentence, with the words of a report to which it is not added.
CRITICAL = {
    "Large right tension pneumothorax.": "pneumothora",
    "Displaced rib fractures.": "fractur",
    "There is a lung mass.": "nodul|mass|cavit|malign|cancer|carcinom|metasta|neoplas",
    "Findings of active tuberculosis.": "tubercul",
    "There is free air under the diaphragm.": "free|pneumoperit",
    "Pneumomediastinum is present.": "pneumomediast",
    "Acute aortic dissection.": "dissect|hematoma",
    "The endotracheal tube ends in the right main bronchus.": "tube",
    "A swallowed coin lies in the esophagus.": "foreign|bullet",
    "There is a lytic lesion of the left clavicle.": "lytic|lesion|sclerotic",
    "Bulky hilar lymphadenopathy.": "adenopath|hil|node",
}
IN_THE_LUNG = (
    *("atelectasis", "consolidation", "edema", "lung_lesion", "lung_opacity", "pneumonia"),
    *("pleural_effusion", "pleural_other"),
)
# A reader could give any of these the name of another.
ALIKE = "|".join([*(STEMS[name][1] for name in IN_THE_LUNG), "scar|fibro|marking|blunt|infect"])


def drafts(reports: list[dict]) -> Iterator[tuple[str, str, str, str]]:
    """Yield rows of an id, what was planted, the reference and the draft."""
    rng = random.Random(0)
    for report in reports:
        report["sentences"] = [*split(report["findings"]), *split(report["impression"])]
    real = {
        name: sentences for (kind, name), sentences in donors(reports).items() if kind == "asserts"
    }
    for report in reports:
        key, text = report["id"], report["text"]
        said = " ".join(
            sentence for sentence in report["sentences"] if not has(r"^(\w+ \w+ )?no ", sentence)
        )
        yield key, "nothing", text, text
        fit = [finding for finding, words in CRITICAL.items() if not has(words, said)]
        yield key, "critical", text, f"{text} {rng.choice(fit)}"
        fit = [
            name
            for name in sorted(real)
            if name not in report["gold"]
            if name not in IN_THE_LUNG or not has(ALIKE, said)
            if name != "enlarged_cardiomediastinum" or "cardiomegaly" not in report["gold"]
            if name != "support_devices" or not has(STEMS[name][1], said)
        ]
        if fit:
            yield key, "real", text, f"{text} {rng.choice(real[rng.choice(fit)])}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="as for planted_errors.py")
    parser.add_argument("--part", choices=("studied", "held-out"), default="held-out")
    options = parser.parse_args()
    rows = list(
        drafts([report for report in read_parts(options.reports)[options.part] if report["text"]])
    )
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.monotonic()
        with (folder / "drafts.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "model", "reference", "generated"), *rows])
        command = ["-m", "overread", "audit", folder / "drafts.csv", "--out", folder / "out"]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        counts = defaultdict(Counter)
        with (folder / "out/report_answers.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                is_found = "fabrication" in row["categories"]
                counts[row["model"]].update(
                    all=1, found=is_found, flagged=row["outcome"] != "correct"
                )
    print(f"Audited {len(rows):,} drafts in {time.monotonic() - start:.0f} s.")
    for name, tally in sorted(counts.items()):
        print(
            f"{name:9} planted: {tally['all']} drafts, {tally['found'] / tally['all']:.1%} with a"
            f" fabrication, {tally['flagged'] / tally['all']:.1%} not graded correct"
        )
    planted, copies = counts["critical"] + counts["real"], counts["nothing"]
    is_short = planted["found"] < MIN_FOUND * planted["all"]
    return int(is_short or copies["flagged"] > MAX_FLAGGED * copies["all"])


if __name__ == "__main__":
    raise SystemExit(main())
