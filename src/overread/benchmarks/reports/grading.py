"""An answer's outcome, from what the rules and the judge found in it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from overread.benchmarks.context import RunContext
from overread.benchmarks.display.cases import case_key
from overread.benchmarks.reports.films import ReferenceFilm, films_from_rows
from overread.benchmarks.reports.judging import (
    CATEGORIES,
    PREFILL,
    Judgement,
    judge_prompt,
    read_judgement,
)
from overread.benchmarks.reports.readings import error_row, is_written, measure
from overread.benchmarks.reports.settings import ReportSettings
from overread.benchmarks.spec import AskJudge, Graded
from overread.core.answers import Response
from overread.core.errors import UsageError, require
from overread.core.outcomes import CORRECT, HALLUCINATION, UNJUDGED, Error, Outcome
from overread.core.tables import Row
from overread.language.labeller import load_labeller
from overread.language.mention import Labeller

_DETECTORS: dict[str, Literal["rules", "judge"]] = {
    "detected_errors": "rules",
    "judged_errors": "judge",
}
_Tables = Mapping[str, Sequence[Row]]


def grade(responses: Sequence[Response], context: RunContext) -> Graded:
    """All of a model's free text at once, since stock phrases show only across films."""
    films, labeller = _films(context)
    tables = measure(responses, films, labeller, context.settings.learned_metrics)
    return Graded(_outcomes(responses, films, tables, context.has_judge), tables)


def judge(responses: Sequence[Response], context: RunContext, ask: AskJudge) -> Graded:
    films, labeller = _films(context)
    written = [
        (each, each.answer.text or "", films[each.request.study_id].reference)
        for each in responses
        if is_written(each)
    ]
    replies = ask([judge_prompt(text, reference) for _, text, reference in written], PREFILL)
    judged: dict[str, list[Row]] = {"judgements": [], "judged_errors": []}
    for (response, text, reference), reply in zip(written, replies, strict=True):
        found = Judgement(reply.status)
        if reply.status == "ok":
            found = read_judgement(reply.text or "", text, reference, labeller)
        judged["judgements"].append(
            {
                **response.key,
                "status": "unjudged" if found.failure else "judged",
                "reason": "cut_off" if found.failure and reply.is_cut_off else found.failure,
                "assessed": list(found.assessed),
                "n_voided": found.n_voided,
                "reply": reply.text,
            }
        )
        judged["judged_errors"] += (error_row(response, error, layer=2) for error in found.errors)
    read = {name: context.rows(name) for name in ("readings", "detected_errors")}
    return Graded(_outcomes(responses, films, read | judged, has_judge=True), judged)


def _films(context: RunContext) -> tuple[dict[str, ReferenceFilm], Labeller]:
    labeller = load_labeller(context.settings.labeller)
    reports, findings = context.rows("reference_reports"), context.rows("reference_findings")
    return films_from_rows(reports, findings, labeller), labeller


def _outcomes(
    responses: Iterable[Response],
    films: Mapping[str, ReferenceFilm],
    tables: _Tables,
    has_judge: bool,
) -> list[Outcome]:
    found: dict[object, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for name in ("readings", "detected_errors", "judgements", "judged_errors"):
        for row in tables.get(name, ()):
            found[case_key(row)][name].append(row)
    return [
        _outcome(each, films[each.request.study_id], found[case_key(each.key)], has_judge)
        for each in responses
    ]


def _outcome(response: Response, film: ReferenceFilm, rows: _Tables, has_judge: bool) -> Outcome:
    request, (reading,) = response.request, rows["readings"]
    errors = [
        Error(row["category"], row["finding"], row.get("span_start"), row.get("span_end"), detector)
        for table, detector in _DETECTORS.items()
        for row in rows[table]
    ]
    judged = [row for row in rows["judgements"] if row["status"] == "judged"]
    assessed = {*reading["assessed"], *(name for row in judged for name in row["assessed"])}
    says_yes = None
    if reading["outcome"] != "answered":
        result = reading["outcome"]
    elif has_judge and not judged and request.part != "targeted":
        # Even if the rules found an error: to keep only those answers would raise the rate.
        result, assessed = UNJUDGED, assessed.difference(CATEGORIES)
    else:
        result = HALLUCINATION if errors else CORRECT
        says_yes = request.is_true == (not errors) if request.part == "targeted" else None
    return Outcome(
        *(request.item_id, response.decoding, result, errors, request.part),
        can_hallucinate=True,
        can_miss=bool(film.having("present") if request.is_true is None else request.is_true),
        finding=request.finding,
        assessed=sorted(assessed),
        omits=any(error.category == "omission" for error in errors),
        says_yes=says_yes,
        n_words=reading.get("n_words"),
    )


def pin(settings: ReportSettings, *_: object) -> dict[str, Any]:
    require("reports", "pycocoevalcap")
    require("radeval", *["radeval"] * bool(settings.learned_metrics))
    if settings.labeller and not settings.labeller.exists():
        raise UsageError(
            f"there is no labeller at {settings.labeller}; correct the path, or remove"
            " the key to use the rules"
        )
    return {}
