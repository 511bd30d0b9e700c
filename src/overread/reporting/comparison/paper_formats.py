"""A paper's table as Markdown or LaTeX."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from overread.core.tables import Row
from overread.core.text import printable
from overread.marts.formats import STEPS, spaced
from overread.marts.skill import has_skill, skill_warning
from overread.marts.text import model_label
from overread.reporting.comparison.paper import PaperTable

_RATES = {"hallucination_rate": "", "miss_rate": "miss_", "accuracy": "accuracy_"}
_LATEX: dict[str, str | int | None] = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}

Lines = Sequence[Sequence[str]]


def paper_text(paper: PaperTable, form: str) -> str:
    write = {"markdown": _markdown, "latex": _latex}[form]
    groups = (list(rows) for _, rows in groupby(paper.rows, itemgetter("benchmark")))
    return "\n\n".join(write(list(_lines(rows)), " ".join(_notes(paper, rows))) for rows in groups)


def _lines(rows: Sequence[Row]) -> Iterator[list[str]]:
    is_split = any(row["source"] for row in rows)
    by_finding = any(row.get("finding") for row in rows)
    place = ["Source", "Step" if any(row["step"] for row in rows) else "Part"] * is_split
    place += ["Finding"] * by_finding
    rates = _RATES | ({"skill": "skill_"} if has_skill(rows) else {})
    names = (name.removesuffix("_rate").capitalize() for name in rates)
    yield ["Model", *place, "Patients", "Items", "Unanswered", *names]
    for row in rows:
        yield [
            model_label(row),
            *[row["source"] or "all", str(row["step"] or row["part"] or "all")] * is_split,
            *([_finding(row, is_split)] if by_finding else []),
            *(f"{row[name]:,}" for name in ("n_patients", "n_items", "n_unanswered")),
            *(_rate(row, name, prefix) for name, prefix in rates.items()),
        ]


def _finding(row: Row, has_parts: bool) -> str:
    if not row.get("finding"):
        return "all"
    part = f" ({spaced(row['part'])})" if row["part"] and not has_parts else ""
    return spaced(row["finding"]) + part


def _rate(row: Row, name: str, prefix: str) -> str:
    if row[name] is None:
        return "n/a"
    rate, low, high = (100 * row[key] for key in (name, f"{prefix}ci_low", f"{prefix}ci_high"))
    return f"{rate:z.1f} ({low:z.1f}, {high:z.1f})"


def _notes(paper: PaperTable, rows: Sequence[Row]) -> Iterator[str]:
    first = rows[0]
    benchmark = first["benchmark"]
    yield f"Benchmark {benchmark}, version {first['benchmark_version']},"
    yield f"condition {first['condition']}, run {first['run_id']}."
    yield from paper.cautions
    yield paper.labels(benchmark).table_note
    if any(row["step"] for row in rows):
        yield f"Steps: {', '.join(STEPS.values()).lower()}."
    if findings := paper.findings.get(benchmark):
        yield f"Findings asked about: {', '.join(map(spaced, findings))}."
    if has_skill(rows):
        yield "Skill: 100 less both rates, which is 0 for a model that ignores the picture."
    for row in (
        row for row in rows if not (row["is_control"] or row["source"] or row.get("finding"))
    ):
        if warning := skill_warning(row):
            yield f"{model_label(row)} {warning}."
    yield "Percent (95% interval, with the patient as the unit). Unanswered items are in no rate."
    cohort = (
        f"{source}, {patients:,} patients and {studies:,} studies"
        for (name, source), (patients, studies) in paper.cohorts.items()
        if name == benchmark and source
    )
    yield f"Cohort: {'; '.join(cohort)}."
    if trained := sorted({row["model"] for row in rows if row["n_excluded"]}):
        yield f"Scored without their training patients: {', '.join(trained)}."
    for model in dict.fromkeys(row["model"] for row in rows):
        yield from (f"{model}: {each.partition(';')[0]}." for each in paper.caveats[model])
    hashes = {row["model"]: row["model_hash"] or "not on record" for row in rows}
    yield f"Model hashes: {'; '.join(map(' '.join, hashes.items()))}."


def _alignment(head: Sequence[str]) -> str:
    words = head.index("Patients")
    return "l" * words + "r" * (len(head) - words)


def _markdown(lines: Lines, note: str) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", printable(words))

    head, *rows = ([text(cell) for cell in line] for line in lines)
    rule = ["---" if side == "l" else "---:" for side in _alignment(head)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *rows)) + f"\n{text(note)}"


def _latex(lines: Lines, note: str) -> str:
    def text(words: str) -> str:
        return printable(words).translate(str.maketrans(_LATEX))

    head, *rows = (" & ".join(map(text, line)) + r" \\" for line in lines)
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{text(note)}}}",
            rf"\begin{{tabular}}{{{_alignment(lines[0])}}}",
            *(r"\toprule", head, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table*}",
        ]
    )
