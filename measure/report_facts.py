"""Measure the precision of the sides, zones and sizes that are drawn from reports.

The truth is the qualifiers that Open-i's authors coded, where they coded one. Exits with 1 if a
precision on the held-out reports is under 0.9.
Usage: python -m measure.report_facts REPORTS.jsonl
"""

import sys
from collections import Counter
from pathlib import Path

from measure.labeller import read_parts
from overread.sources.extras import report_facts
from overread.sources.openi import OpenI

MIN_PRECISION = 0.9


def main(path: Path) -> int:
    source, missed = OpenI(kind="openi", path=path.parent), False
    for part, reports in read_parts(path).items():
        counts: Counter[tuple[str, object]] = Counter()
        for report in reports:
            coded = source.labels_of(report["mesh_major"]).get("qualifiers", {})
            for fact in report_facts(report, coded):
                truth = coded[fact.subject.removeprefix("finding:")].get(fact.name)
                counts[fact.name, truth and truth == fact.value] += 1
        for name in ("side", "zone", "size"):
            right, total = counts[name, True], counts[name, True] + counts[name, False]
            print(f"{part} {name}: {right} of {total} agree; {counts[name, None]} have no code")
            missed |= part == "held-out" and right < MIN_PRECISION * total
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main(Path(sys.argv[1])))
