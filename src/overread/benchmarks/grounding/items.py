"""Choose the findings that a model is asked to locate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from overread.benchmarks.context import BuildContext
from overread.benchmarks.findings import Reasons, StudyFinding, findings_of, with_partners
from overread.benchmarks.grounding.baseline import Baseline
from overread.benchmarks.grounding.conventions import CONVENTIONS
from overread.benchmarks.grounding.geometry import half_of
from overread.benchmarks.grounding.requests import prompt_for
from overread.benchmarks.grounding.settings import GroundingSettings
from overread.benchmarks.spec import BuildResult, StudyItems
from overread.core.facts import Study
from overread.core.hashing import digest
from overread.core.requests import BLIND, PLAIN
from overread.core.tables import Row
from overread.imaging.view import SIZE

BENCHMARK = "grounding"


def build(studies: Sequence[Study], context: BuildContext) -> BuildResult:
    settings: GroundingSettings = context.settings or GroundingSettings()
    reasons: Reasons = Counter()
    findings = list(findings_of(studies, context, reasons))
    usable = [asked for asked in findings if asked.known.boxes or not asked.known.is_present]
    pairs = with_partners(usable, context.seed)
    baseline = Baseline([present for present, _ in pairs], context.seed)
    reasons["present", "no_box"] += len(findings) - len(usable)
    reasons["present", "max_findings"] += len(pairs[settings.max_findings :])
    chosen = defaultdict(list)
    for present, absent in pairs[: settings.max_findings]:
        reasons["present", "asked"] += 1
        reasons["absent", "asked" if absent else "no_absent_partner"] += 1
        for asked in filter(None, (present, absent)):
            chosen[asked.study.study_id].append(asked)

    def items_of(study: Study) -> StudyItems:
        of_study = chosen.get(study.study_id, ())
        rows = [row for asked in of_study for row in _rows(asked, baseline, settings)]
        return StudyItems([asked.view for asked in of_study], {"grounding_items": rows})

    return BuildResult(items_of, reasons)


def _rows(asked: StudyFinding, baseline: Baseline, settings: GroundingSettings) -> Iterator[Row]:
    known, usual = asked.known, baseline.place(asked)
    row = asked.columns | {
        "benchmark": BENCHMARK,
        "part": "present" if known.is_present else "absent",
        "introduction": asked.introduction,
        "frame": known.frame,
        "boxes": [edge for box in known.boxes for edge in box],
        "half": half_of(known.boxes, known.frame, is_truth=True) if known.has_side else None,
        "usual_box": usual.box,
        "usual_region": usual.region,
        "max_tokens": settings.max_tokens,
        "side": asked.study.view_size or SIZE,
    }
    row["prompt"] = prompt_for(row, CONVENTIONS["unit"])
    for condition in (PLAIN, *[BLIND] * settings.blind):
        # Not the usual place, which moves as the cohort grows.
        item_id = digest(BENCHMARK, row["view_id"], row["prompt"], row["boxes"], condition)
        yield row | {"item_id": item_id, "condition": condition}
