"""The benchmark `laterality`: does a model know which side of the patient it is looking at?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import NonNegativeFloat

from overread.benchmarks import (
    BenchmarkSpec,
    BuildContext,
    BuildResult,
    ChoiceRequest,
    Graded,
    Request,
    Response,
    RunContext,
    StudyItems,
    grade_choice,
)
from overread.benchmarks.display import (
    CARD,
    MODEL,
    PAGE,
    PATIENTS,
    TERMINAL,
    Display,
    Measure,
    PageSection,
    ResultTable,
    mart,
    rates,
    severity,
)
from overread.benchmarks.display.labels import Labels
from overread.config.section import Section
from overread.core.facts import Study
from overread.core.hashing import digest
from overread.core.tables import ITEM_COLUMNS, RESPONSE_KEY, TEXT, Row, Table, column
from overread.modalities import modality_of, view_row

_SIDES = ("left", "right")
_PROMPT = (
    "This is an axial CT slice. On which side of the patient is the lesion? Answer left or right."
)


class LateralitySettings(Section):
    """The `[laterality]` table of the config."""

    min_offset_mm: NonNegativeFloat = 20


QUESTIONS = Table(
    "side_questions",
    "One row per lesion that is asked about.",
    [*ITEM_COLUMNS, column("side", TEXT, "The patient's side that it lies on.")],
)
ANSWERS = Table(
    "side_answers",
    "One row per response.",
    [*RESPONSE_KEY, column("choice", TEXT, "The side that the model named.", null=True)],
    stage="grade",
)


def build(studies: Sequence[Study], context: BuildContext) -> BuildResult:
    def reason(study: Study) -> str:
        if "left_of_midline" not in study.facts:
            return "no_fact"
        is_clear = abs(study.facts["left_of_midline"]) >= context.settings.min_offset_mm
        return "asked" if is_clear else "near_midline"

    def items_of(study: Study) -> StudyItems:
        if reason(study) != "asked":
            return StudyItems()
        view = view_row(study, modality_of(study).key_view(study))
        side = _SIDES[study.facts["left_of_midline"] < 0]
        item = {
            "item_id": digest("laterality", view["view_id"], _PROMPT, side),
            "view_id": view["view_id"],
            "study_id": study.study_id,
            "patient_id": study.patient_id,
            "source": study.source,
            "benchmark": "laterality",
            "condition": "plain",
            "prompt": _PROMPT,
            "side": side,
        }
        return StudyItems([view], {QUESTIONS.name: [item]})

    return BuildResult(items_of, Counter(("side", reason(study)) for study in studies))


def requests(items: Sequence[Row]) -> Iterator[Request]:
    for item in items:
        sides = item["side"], _SIDES[item["side"] == "left"]
        yield Request.of(
            item, ChoiceRequest(_SIDES, 8), right_and_wrong=sides, category="wrong_side"
        )


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    choices = [{**each.key, "choice": each.choice} for each in responses]
    return Graded(list(map(grade_choice, responses)), {ANSWERS.name: choices})


SIDE_BIAS = ResultTable(
    "side_bias",
    "The habit of answering left",
    "A model that is far from the share of lesions on the left prefers one side.",
    rows=mart("side_bias"),
    by=("source",),
    columns=[
        MODEL,
        PATIENTS,
        Measure("Says left", "left_rate", count="n_left", total="n_answered"),
    ],
    shown=PAGE | TERMINAL | CARD,
)
RESULTS = [rates("laterality", PAGE | TERMINAL), SIDE_BIAS, severity("laterality")]

SPEC = BenchmarkSpec(
    name="laterality",
    folder=Path(__file__).parent,
    tables=(QUESTIONS, ANSWERS),
    build=build,
    requests=requests,
    grade=grade,
    settings=LateralitySettings,
    items_sql="select *, side as truth from side_questions",
    display=Display(sections=[PageSection("", RESULTS)]),
    labels=Labels(
        title="Laterality",
        item="side question",
        items="side questions",
        caption="Naming the wrong side is a hallucination. A guess is wrong half the time.",
        table_note="Hallucination: the wrong side is named.",
    ),
)
