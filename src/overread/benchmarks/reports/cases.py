"""How the viewer finds and shows answers to the free-text audit's queries."""

from collections import defaultdict

from overread.benchmarks.reports.corpus import term_counts
from overread.core.tables import Row
from overread.language.sentences import words
from overread.marts.cases import (
    WANTED,
    CaseList,
    case_key,
    items_of,
    marked,
    rows_by_case,
    tag,
)
from overread.marts.formats import spaced
from overread.marts.provenance import Provenances, facts_of, origin
from overread.marts.published import PublishedRun

_FILMS = "join reference_reports as films using (study_id)"
_TAGS = {
    "stratum": tag("stratum", _FILMS),
    "half": tag("half", _FILMS),
    # The upper edge of its bin in `reliability`.
    "confidence": tag(
        "10 * greatest(ceil(round(confidence * 10, 9)), 1)::bigint",
        "join report_answers using (item_id, model, decoding) where confidence is not null",
    ),
    "also_wrong": tag(
        "other.model",
        "join report_answers as other using (item_id, decoding)"
        " where other.outcome in ('hallucination', 'miss') and other.model != cases.model",
    ),
    "drops": tag(
        "unnest(dropped_terms(responses.text, films.text))",
        f"{_FILMS} join responses using (item_id, model, decoding)"
        " where cases.part != 'targeted'"
        " and (outcome not in ('unanswered', 'excluded') or cases.n_words > 0)",
    ),
}
_LAYERS = {1: "the rules", 2: "the judge"}


def dropped_terms(answer: str, reference: str) -> list[str]:
    """List the clinical terms that only the reference uses."""
    rows = term_counts(*((" ".join(words(text)),) for text in (answer, reference)))
    return [row["term"] for row in rows if not row["n_in_answers"]]


def _describe(run: PublishedRun, cases: list[Row]) -> None:
    queries = {
        row["item_id"]: row
        for row in run.rows(
            f"""select item_id, prompt, queries.finding, is_true, films.text,
                list([known.finding, status] order by known.finding) as statuses
            from queries {_FILMS} join reference_findings as known using (study_id)
            where item_id {WANTED} group by all""",
            items_of(cases),
        )
    }
    errors = rows_by_case(run, f"from report_errors where item_id {WANTED} order by all", cases)
    claims = defaultdict[tuple[str, str, str], list[Row]](list)
    if run.has("unchecked_claims"):
        claims |= rows_by_case(run, f"from unchecked_claims where item_id {WANTED}", cases)
    facts = facts_of(run, cases)
    for case in cases:
        row = queries[case["item_id"]]
        made = [
            {
                **error,
                "words": ": ".join(
                    spaced(name) for name in (error["category"], error["finding"]) if name
                ),
            }
            for error in errors[case_key(case)]
        ]
        case["asked"] = (row["prompt"] or "A report of this film.").splitlines()[-1]
        case["reference"] = row["text"]
        unchecked = [claim | {"words": "unchecked"} for claim in claims[case_key(case)]]
        case["spans"] = marked(case["text"] or "", [*made, *unchecked])
        case["errors"] = [
            {"words": error["words"], "severity": error["severity"], "by": _LAYERS[error["layer"]]}
            for error in sorted(made, key=lambda error: -error["severity"])
        ]
        case |= _truth(row, {error["finding"] for error in made}, facts[case["study_id"]])


def _truth(query: Row, disputed: set[str], known: Provenances) -> Row:
    statuses = dict(query["statuses"])
    present = [name for name, status in statuses.items() if status == "present"]
    statuses |= dict.fromkeys(sorted(filter(None, disputed - statuses.keys())), "unmentioned")
    if asked := query["finding"]:
        truth = f"{spaced(asked).capitalize()} is {'present' if query['is_true'] else 'absent'}."
        named = {asked}
    else:
        truth = (
            f"Present: {', '.join(map(spaced, present))}."
            if present
            else "No finding is known to be present."
        )
        named = {*present, *disputed}
    inferred = (
        "read from the report and labels" if query["text"] else "implied by the source's labels"
    )
    evidence = [
        {
            "fact": f"{spaced(name)}: {status}",
            "origin": origin(known, "", name) if f"finding:{name}" in known else inferred,
        }
        for name, status in statuses.items()
        if name in named
    ]
    return {"truth": truth, "evidence": evidence}


CASES = CaseList(_describe, _TAGS, {"dropped_terms": dropped_terms}, "reference_findings")
