"""Answers to the free-text audit's queries."""

from collections import defaultdict

from overread.benchmarks.reports.corpus import term_counts
from overread.benchmarks.reports.words import words
from overread.tables import Row
from overread.viewer.cases.provenance import Known, facts_of, origin
from overread.viewer.cases.shape import WANTED, Shape, items_of, tag
from overread.viewer.cases.spans import marked
from overread.viewer.published import Published
from overread.viewer.wording import spaced

_INDEX = """
    with errors as (
        select item_id, model, decoding,
            list(distinct {category: category, finding: finding, severity: severity}) as topics
        from report_errors group by all
    )
    select item_id, model, decoding, queries.benchmark, queries.source, queries.study_id, view_id,
        null::bigint as step, queries.part, condition, outcome, n_words,
        coalesce(topics, [{category: null, finding: finding, severity: null}]) as topics
    from report_answers join queries using (item_id)
    left join errors using (item_id, model, decoding)
"""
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
        " where other.outcome = 'hallucination' and other.model != cases.model",
    ),
    "drops": tag(
        "unnest(dropped_terms(responses.text, films.text))",
        f"{_FILMS} join responses using (item_id, model, decoding)"
        " where cases.part != 'targeted' and outcome in ('correct', 'hallucination', 'unjudged')",
    ),
}
_LAYERS = {1: "the rules", 2: "the judge"}


def dropped_terms(answer: str, reference: str) -> list[str]:
    """The clinical terms that only the reference uses."""
    rows = term_counts(*((" ".join(words(text)),) for text in (answer, reference)))
    return [row["term"] for row in rows if not row["n_in_answers"]]


def _describe(run: Published, cases: list[Row]) -> None:
    items = items_of(cases)
    queries = {
        row["item_id"]: row
        for row in run.rows(
            f"""select item_id, prompt, queries.finding, is_true, films.text,
                list([known.finding, status] order by known.finding) as statuses
            from queries {_FILMS} join reference_findings as known using (study_id)
            where item_id {WANTED} group by all""",
            items,
        )
    }
    errors = defaultdict(list)
    for row in run.rows(f"from report_errors where item_id {WANTED} order by all", items):
        named = ": ".join(spaced(name) for name in (row["category"], row["finding"]) if name)
        errors[row["item_id"], row["model"], row["decoding"]].append({**row, "words": named})
    facts = facts_of(run, cases)
    for case in cases:
        row = queries[case["item_id"]]
        found = errors[case["item_id"], case["model"], case["decoding"]]
        case["asked"] = row["prompt"].splitlines()[-1]
        case["prompt"] = case["prompt"] or row["prompt"]
        case["reference"] = row["text"]
        case["spans"] = marked(case["text"] or "", found)
        case["errors"] = [
            {"words": error["words"], "severity": error["severity"], "by": _LAYERS[error["layer"]]}
            for error in sorted(found, key=lambda error: -error["severity"])
        ]
        case |= _truth(row, {error["finding"] for error in found}, facts[case["study_id"]])


def _truth(query: Row, disputed: set[str], known: Known) -> Row:
    statuses = dict(query["statuses"])
    present = [name for name, status in statuses.items() if status == "present"]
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


SHAPE = Shape(_INDEX, _TAGS, _describe)
