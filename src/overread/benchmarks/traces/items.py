"""Choose the gold traces that are asked, and make their rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from overread.benchmarks.context import BuildContext
from overread.benchmarks.spec import BuildResult, StudyItems
from overread.benchmarks.traces.from_facts import CLAIMS, candidates
from overread.benchmarks.traces.gold import GoldTrace
from overread.benchmarks.traces.knowledge import NO, YES
from overread.benchmarks.traces.published import published
from overread.benchmarks.traces.settings import TraceSettings
from overread.core.facts import Study
from overread.core.hashing import digest, draw
from overread.core.tables import Row
from overread.language.trace_format import ANSWER
from overread.language.wording import load_wording
from overread.modalities import view_row

BENCHMARK = "traces"

# A gold trace, after its study's id.
_StudyTrace = tuple[str, GoldTrace]


@dataclass
class _Sample:
    settings: TraceSettings
    by_study: dict[str, list[GoldTrace]] = field(default_factory=lambda: defaultdict(list))
    size: int = 0
    # By topic, and by `asked` or the reason why not.
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def has_room(self, study_id: str) -> bool:
        return len(self.by_study[study_id]) < self.settings.questions_per_study

    def add(self, *entries: _StudyTrace) -> bool:
        if self.size + len(entries) > self.settings.questions:
            return False
        for study_id, gold in entries:
            self.by_study[study_id].append(gold)
            self.counts[gold.topic, "asked"] += 1
        self.size += len(entries)
        return True


def build(studies: Sequence[Study], context: BuildContext) -> BuildResult:
    sample, wording = _Sample(context.settings or TraceSettings()), load_wording(context.wording)
    pools: dict[str, dict[str, list[_StudyTrace]]] = defaultdict(lambda: {YES: [], NO: []})
    given: list[_StudyTrace] = []
    for study in studies:
        supplied = list(published(study, with_questions=sample.settings.source_questions))
        given += ((study.study_id, gold) for gold in supplied)
        if study.modality not in CLAIMS:
            sample.counts["picture", "no_trace"] += not supplied
            continue
        for topic, gold in candidates(study, wording, context.seed):
            if isinstance(gold, str):
                sample.counts[topic, gold] += 1
            else:
                pools[topic][gold.right[ANSWER]].append((study.study_id, gold))
    for pool in (given, *(entries for answers in pools.values() for entries in answers.values())):
        pool.sort(key=lambda entry: draw(context.seed, entry[0], entry[1].question))
    _draw_pairs(sample, pools)
    for entry in given:
        if not (sample.has_room(entry[0]) and sample.add(entry)):
            sample.counts[entry[1].topic, "not_drawn"] += 1

    def items_of(study: Study) -> StudyItems:
        golds = sample.by_study[study.study_id]
        views = [view_row(study, gold.view) for gold in golds]
        rows = [
            row
            for gold, view in zip(golds, views, strict=True)
            for row in _rows(study, gold, view["view_id"], sample.settings)
        ]
        return StudyItems(views, {"gold_traces": rows})

    return BuildResult(items_of, +sample.counts)


def _draw_pairs(sample: _Sample, pools: dict[str, dict[str, list[_StudyTrace]]]) -> None:
    """Draw a yes with a no from each topic in turn, so that a blind model gets half right."""
    streams = {
        topic: zip(
            *(
                filter(lambda entry: sample.has_room(entry[0]), entries)
                for entries in answers.values()
            ),
            strict=False,
        )
        for topic, answers in sorted(pools.items())
    }
    while streams:
        for topic in list(streams):
            if not (pair := next(streams[topic], None)) or not sample.add(*pair):
                del streams[topic]
    for topic, answers in pools.items():
        fewer, more = sorted(map(len, answers.values()))
        sample.counts[topic, "no_opposite"] += more - fewer
        sample.counts[topic, "not_drawn"] += 2 * fewer - sample.counts[topic, "asked"]


def _rows(study: Study, gold: GoldTrace, view_id: str, settings: TraceSettings) -> Iterator[Row]:
    judged_by = settings.judged_by if gold.origin == "facts" else "judge"
    texts = (gold.prompt, gold.right, gold.wrong, gold.facts)
    plain_id = digest(BENCHMARK, view_id, texts, judged_by, settings.max_tokens)
    for condition in settings.conditions:
        yield {
            "item_id": plain_id if condition == "plain" else digest(plain_id, condition),
            "plain_item_id": plain_id,
            "view_id": view_id,
            "view": gold.view.name,
            "study_id": study.study_id,
            "patient_id": study.patient_id,
            "source": study.source,
            "benchmark": BENCHMARK,
            "condition": condition,
            **{name: getattr(gold, name) for name in ("origin", "topic", "subject", "finding")},
            **{name: getattr(gold, name) for name in ("question", "prompt", "options")},
            **gold.right,
            **{f"wrong_{name}": text for name, text in gold.wrong.items()},
            "facts": json.dumps(gold.facts, sort_keys=True),
            "judged_by": judged_by,
            "max_tokens": settings.max_tokens,
        }
