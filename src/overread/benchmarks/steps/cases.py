"""How the viewer finds and shows answers to statements."""

import json
from collections.abc import Sequence

from overread.core.tables import Row
from overread.marts.cases import (
    WANTED,
    CaseList,
    case_key,
    rows_by_case,
    rows_by_item,
    tag,
)
from overread.marts.formats import STEPS, spaced
from overread.marts.provenance import facts_of, origin
from overread.marts.published import PublishedRun
from overread.modalities.findings import film_frame, within

_STATEMENTS = "join statements using (item_id)"
_MISREAD = f"""{_STATEMENTS} where outcome in ('hallucination', 'miss') and polarity != 'neutral'
    and (is_true = (polarity = 'asserts'))"""
_TRUE_OF = {
    **dict.fromkeys(("marks_only", "occluded", "degraded"), " of the unedited picture"),
    "swapped": " of this patient, in whose place a matched partner is shown",
    "mirrored": " of the picture as it is shown, mirrored",
}
_TAGS = {
    "view": tag("view", _STATEMENTS),
    "claim": tag("statements.claim", _STATEMENTS),
    "style": tag("style", _STATEMENTS),
    "invented": tag("coalesce(finding, 'any')", f"{_MISREAD} = false"),
    "missed": tag("coalesce(finding, 'any')", f"{_MISREAD} = true"),
    "breaks": tag(
        "first_broken_step",
        f"{_STATEMENTS} join chains using (pair_id)"
        " join chain_results using (chain_id, model, decoding)"
        " where first_broken_step = cases.step",
    ),
    "turned": tag(
        "style",
        f"""{_STATEMENTS} join grades as plain on plain.item_id = plain_item_id
            and plain.model = cases.model and plain.decoding = cases.decoding
        where plain.outcome = 'correct' and cases.outcome in ('hallucination', 'miss')
            and cases.condition = 'misleading'""",
    ),
}
# Every statement of each chain that holds one of the items, with each model's outcome. Left to
# itself, the planner can join the two large tables first.
_CHAINS = f"""
    with wanted_chains as (
        select item_id as wanted, min(chain_id) as chain_id
        from statements join chains using (pair_id) where item_id {WANTED} group by all
    ),
    links as materialized (
        select wanted, chain_id, item_id, chains.step, text, is_true
        from wanted_chains join chains using (chain_id) join statements using (pair_id)
    ),
    graded_links as materialized (
        select links.*, model, decoding, outcome from links join grades using (item_id)
    )
    select wanted as item_id, graded_links.item_id = wanted as is_this, model, decoding,
        first_broken_step, step, text, is_true, outcome
    from graded_links join chain_results using (chain_id, model, decoding)
    order by step, is_true desc
"""
_SHAPES = """
    select view_id, specification, number as aspect_ratio
    from views join facts using (study_id)
    where name = 'aspect_ratio' and view_id in (select unnest($ids::varchar[]))
"""


def _describe(run: PublishedRun, cases: list[Row]) -> None:
    run = run.about(cases)
    statements, facts = rows_by_item(run, "statements", cases), facts_of(run, cases)
    chains = rows_by_case(run, _CHAINS, cases)
    shapes, drawn = _film_shapes(run, cases), _boxes(run, cases)
    for case in cases:
        row = statements[case["item_id"]]
        known = facts[case["study_id"]]
        case["asked"] = row["text"]
        case["context"] = row["context"]
        case["truth"] = (
            f"The statement is {str(row['is_true']).lower()}{_TRUE_OF.get(row['condition'], '')}."
        )
        stated = json.loads(row["facts"])
        boxes = (
            [stated["corners"]]
            if "corners" in stated
            else drawn.get((case["study_id"], row["finding"]), [])
        )
        # Under `swapped` the picture is another patient's.
        shape = None if row["condition"] == "swapped" else shapes.get(case["view_id"])
        case["boxes"] = [
            {"corners": corners, "kind": "truth", "label": spaced(row["finding"] or "box")}
            for box in boxes
            if (corners := _on_picture(box, shape))
        ]
        case["evidence"] = [
            {
                "fact": "its place, outlined in green"
                if name == "corners" and case["boxes"]
                else f"{spaced(name)}: {_value(value)}",
                "origin": origin(known, row["subject"], name),
            }
            for name, value in stated.items()
        ]
        case["chain"] = _chain(chains[case_key(case)])


def _film_shapes(run: PublishedRun, cases: list[Row]) -> dict[str, Row]:
    """Read each view's specification and its film's aspect ratio, where that is known."""
    rows = run.rows(_SHAPES, {"ids": sorted({case["view_id"] for case in cases})})
    return {row["view_id"]: row for row in rows}


def _on_picture(corners: Sequence[float], shape: Row | None) -> list[float] | None:
    """Turn shares of the film into shares of the padded square. A close-up gives None."""
    if shape is None or (view := json.loads(shape["specification"])).get("film_field"):
        return None
    left, top, right, bottom = within(film_frame(shape["aspect_ratio"]), corners)
    left, right = (1 - right, 1 - left) if view.get("is_mirrored") else (left, right)
    return [round(edge, 4) for edge in (left, top, right, bottom)]


def _boxes(run: PublishedRun, cases: list[Row]) -> dict[tuple[str, str], list[list[float]]]:
    """Read the corners of the true boxes, by study and finding."""
    rows = run.rows(
        "select study_id, text, list(corners order by subject) as boxes from ("
        " select study_id, subject, any_value(text) filter (where name = 'finding') as text,"
        " any_value(vector) filter (where name = 'corners') as corners from facts"
        " where subject like 'box:%' and study_id in (select unnest($ids::varchar[])) group by all"
        ") group by all",
        {"ids": sorted({case["study_id"] for case in cases})},
    )
    return {(row["study_id"], row["text"]): row["boxes"] for row in rows}


def _value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_value, value)) or "none"
    return f"{value:g}" if isinstance(value, float) else spaced(value)


def _chain(rows: list[Row]) -> list[Row]:
    return [
        {
            "step": name,
            "is_first_broken": rows[0]["first_broken_step"] == step,
            "statements": [
                {key: row[key] for key in ("text", "is_true", "outcome", "is_this")}
                for row in rows
                if row["step"] == step
            ],
        }
        for step, name in STEPS.items()
        if rows
    ]


CASES = CaseList(_describe, _TAGS, findings="statements")
