"""Reading a table of generated reports, and their references from it or from a second one."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from overread.core.errors import BadInputError
from overread.core.facts import STUDY, Study
from overread.core.spreadsheets import SheetRow, column_key, plain, read_sheet
from overread.core.tables import Row
from overread.language.relations import all_findings
from overread.language.sentences import words
from overread.sources import Reject, films
from overread.sources.labels import LabelPolicy, state

SOURCE = "audit"
_GENERATED = (
    *("generated", "generated_report", "generated_text", "generation", "prediction", "predicted"),
    *("predicted_report", "pred", "hypothesis", "candidate", "answer", "output", "response"),
)
_REFERENCE = (
    "reference",
    "reference_report",
    "reference_text",
    "ref",
    "ground_truth",
    "gt",
    "target",
)
# Such a column holds whichever of the two texts has no other.
_EITHER = ("report", "text")
_LABEL, _ID = "label:", "id:"
_SECTIONS = ("findings", "impression")
_ROLES = {
    "id": ("id", "study_id", "study", "uid", "report_id", "image_id"),
    "patient": ("patient", "patient_id", "subject_id"),
    "sex": ("sex", "gender", "patient_sex"),
    "normal": ("normal", "no_finding"),
    **{name: (name,) for name in ("model", "decoding", "age", "race", "group")},
}


@dataclass(frozen=True)
class ColumnNames:
    """Those that the user names. The others are found by their usual names."""

    generated: str | None = None
    reference: str | None = None
    id: str | None = None
    groups: Sequence[str] = ()
    # The findings whose columns hold labels.
    findings: Sequence[str] = all_findings()


@dataclass
class ReportTable:
    # Each film with its groups, by study id.
    films: dict[str, tuple[Study, dict[str, str]]] = field(default_factory=dict)
    # `study_id`, `model`, `decoding` and `text`.
    answers: list[Row] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_reports(path: Path, references: Path | None, columns: ColumnNames) -> ReportTable:
    """Raises BadInputError for anything ambiguous. A row with no reference becomes a reject."""
    rows = _generated_rows(path, columns, has_references=references is None)
    known = _joined(rows, _reference_rows(references, columns)) if references else {}
    others = next(iter(known.values()))[0].cells if known else {}
    for name in columns.groups:
        if f"group:{name}" not in {**rows[0].cells, **others}:
            raise BadInputError(path, f"has no column '{name}' to group by; check its name")
    by_id: dict[str, list[SheetRow]] = {}
    for row in rows:
        by_id.setdefault(_id(row, "id") if "id" in row.cells else f"line-{row.line}", []).append(
            row
        )
    reports = ReportTable()
    for key, own in by_id.items():
        study, groups = _film(key, [*own, *known.get(key, ())])
        if study.subjects["report"] or study.parts("finding"):
            reports.films[study.study_id] = study, groups
            reports.answers += ({"study_id": study.study_id, **each} for each in _answers(key, own))
        else:
            reason = f"id {key} has no reference; add one, or remove the row"
            reports.rejects += (
                Reject(str(path), f"line {r.line}: {reason}", "unlisted") for r in own
            )
    if not reports.answers:
        raise BadInputError(path, f"no row has a reference; {reports.rejects[0].reason}")
    reports.notices += _notices(reports, rows, "patient" in {**rows[0].cells, **others})
    return reports


def _answers(key: str, rows: Sequence[SheetRow]) -> Iterator[Row]:
    """One film's, each once."""
    seen: dict[tuple[str, str], SheetRow] = {}
    for row in rows:
        named = row.cells.get("model", row.path.name.partition(".")[0] or "model")
        if not (model := unicodedata.normalize("NFKC", named)):
            raise row.problem("the model is blank; name it")
        decoding = plain(row.get("decoding")) or "greedy"
        if (first := seen.setdefault((model, decoding), row)) is row:
            yield {"model": model, "decoding": decoding, "text": row.get("generated")}
        elif first["generated"] != row["generated"]:
            raise row.problem(
                f"id {key} has another report by this model on line {first.line}; keep one, or"
                " tell them apart in a 'model' or 'decoding' column"
            )


def _notices(reports: ReportTable, rows: list[SheetRow], has_patients: bool) -> list[str]:
    notices = []
    if count := len(reports.rejects):
        notices.append(f"{count:,} rows are left out, such as {reports.rejects[0].reason}")
    if count := len(rows) - len(reports.answers) - count:
        notices.append(f"{count:,} rows repeat another, and count once")
    if "id" not in rows[0].cells and len({row["model"] for row in reports.answers}) > 1:
        notices.append("there is no id column, so no two models share a film to be compared on")
    if not has_patients:
        notices.append(
            "there is no patient column, so each film counts as a patient; if one patient has"
            " several, the intervals are too narrow"
        )
    return notices


def _generated_rows(path: Path, columns: ColumnNames, has_references: bool) -> list[SheetRow]:
    names = [columns.generated] if columns.generated else [*_GENERATED, *_EITHER]
    rows = _read(path, names, columns, "the generated reports", "--generated-column")
    usual = (_GENERATED, _EITHER) if not columns.generated else ([columns.generated],)
    texts = {"generated": _find(rows[0], usual, "--generated-column", columns.reference)}
    if has_references:
        texts |= _reference_columns(rows[0], columns, texts["generated"])
    return _by_role(rows, columns, texts)


def _reference_rows(path: Path, columns: ColumnNames) -> list[SheetRow]:
    names = [columns.reference] if columns.reference else [*_REFERENCE, *_EITHER, *_SECTIONS]
    rows = _read(path, names, columns, "the references", "--reference-column")
    return _by_role(rows, columns, _reference_columns(rows[0], columns, None))


def _joined(rows: list[SheetRow], references: list[SheetRow]) -> dict[str, list[SheetRow]]:
    """Make the first id column that both files have their `id`, and give the references by it.

    A column `id` often only numbers a file's rows, so any other id that both have must agree.
    """
    ids = [[name for name in own[0].cells if name.startswith(_ID)] for own in (rows, references)]
    shared = [name for name in ids[0] if name in ids[1]]
    for own, names in zip((rows, references), ids, strict=True):
        if not names:
            raise BadInputError(own[0].path, "has no id column; name it with --id-column")
        if not shared and len(names) > 1:
            both = " and ".join(repr(name.removeprefix(_ID)) for name in names[:2])
            raise BadInputError(
                own[0].path,
                f"has both {both}, and the other file has neither; give the id one name in both,"
                " and choose it with --id-column",
            )
        for row in own:
            row.cells["id"] = row[(shared or names)[0]]
    known: dict[str, list[SheetRow]] = {}
    for row in references:
        known.setdefault(_id(row, "id"), []).append(row)
    for row, name in product(rows, shared[1:]):
        stated = {_id(each, name) for each in known.get(_id(row, "id"), ()) if each.get(name)}
        if stated and row.get(name) and _id(row, name) not in stated:
            raise row.problem(
                f"its reference has another {name.removeprefix(_ID)} than it has; choose the"
                " column that joins the files with --id-column"
            )
    return known


def _reference_columns(
    row: SheetRow, columns: ColumnNames, taken: str | None
) -> dict[str, str | None]:
    usual = ([columns.reference],) if columns.reference else (_REFERENCE, _EITHER)
    if whole := _find(row, usual, "--reference-column", taken):
        return {"reference": whole}
    parts = [name for name in _SECTIONS if name in row.cells and name != column_key(taken or "")]
    if columns.reference or not parts:
        raise BadInputError(
            row.path,
            f"has no column '{columns.reference or 'reference'}'; name the references' column with"
            " --reference-column, or their file with --references",
        )
    return {name: name for name in parts}


def _read(
    path: Path, names: Sequence[str], columns: ColumnNames, what: str, flag: str
) -> list[SheetRow]:
    """The header is found by the first of `names` that it has."""
    usual = (
        *_GENERATED,
        *_REFERENCE,
        *_EITHER,
        *_SECTIONS,
        *(n for r in _ROLES.values() for n in r),
    )
    named = (columns.generated, columns.reference, columns.id, *columns.groups, *columns.findings)
    for name in names:
        try:
            rows = list(read_sheet(path, [name], [*usual, *filter(None, named)]))
        except BadInputError as error:
            if "has no column" in error.reason:
                continue
            raise
        if not rows:
            raise BadInputError(path, "has no row under its header; check that it is whole")
        return rows
    raise BadInputError(path, f"has no column '{names[0]}'; name that of {what} with {flag}")


def _find(
    row: SheetRow, choices: Sequence[Sequence[str]], flag: str, taken: str | None
) -> str | None:
    for names in choices:
        found = [n for n in names if n in row.cells and column_key(n) != column_key(taken or "")]
        if len(found) > 1:
            raise BadInputError(
                row.path, f"has both '{found[0]}' and '{found[1]}'; choose one with {flag}"
            )
        if found:
            return found[0]
    return None


def _by_role(
    rows: list[SheetRow], columns: ColumnNames, texts: Mapping[str, str | None]
) -> list[SheetRow]:
    first = rows[0]
    if None in texts.values():
        raise BadInputError(first.path, "has one column for both texts; name each its own")
    if columns.id and columns.id not in first.cells:
        raise BadInputError(first.path, f"has no column '{columns.id}'; check --id-column")
    ids = (columns.id,) if columns.id else _ROLES["id"]
    roles = {
        **_ROLES,
        "id": ids,
        **{f"{_ID}{name}": (name,) for name in ids},
        **{f"group:{name}": (name,) for name in columns.groups},
        **{f"{_LABEL}{name}": (name,) for name in columns.findings},
        **{role: (name or "",) for role, name in texts.items()},
    }
    found = {role: n for role, names in roles.items() for n in names[::-1] if n in first.cells}
    return [
        SheetRow(row.path, row.line, {role: row[name] for role, name in found.items()})
        for row in rows
    ]


def _id(row: SheetRow, role: str) -> str:
    """A spreadsheet or pandas may have turned 123 into 123.0."""
    if not row.get(role) or re.fullmatch(r"\d[.,]\d+E\+\d+", row[role], re.I):
        raise row.problem(f"the {role} is '{row[role]}'; write it in full")
    return re.sub(r"^'?(\d+)(?:[.,]0{1,2})?$", r"\1", plain(row[role]))


def _film(key: str, rows: Sequence[SheetRow]) -> tuple[Study, dict[str, str]]:
    """What the rows of both files say of one film. A cell may be blank, but not differ."""
    known: dict[str, Any] = {}
    for row in rows:
        for name, value in _values(row).items():
            if value is not None and known.setdefault(name, value) != value:
                what = "reference" if name == "body" else name.removeprefix(_LABEL)
                raise row.problem(
                    f"id {key} has another {what} elsewhere; give each film its own id"
                )
    labels = {name.removeprefix(_LABEL): known[name] for name in known if name.startswith(_LABEL)}
    settled = LabelPolicy().settle(labels, is_normal=known.get("normal") == "present")
    facts = {name: known[name] for name in ("sex", "age", "race") if name in known}
    if settled["normal"] is not None or known.get("normal") == "absent":
        facts["overall"] = "normal" if settled["normal"] else "abnormal"
    subjects = {
        STUDY: facts,
        "report": {name: known[name] for name in ("body", *_SECTIONS) if name in known},
        **{f"finding:{name}": {"state": each} for name, each in settled["findings"].items()},
    }
    groups = {name.removeprefix("group:"): known[name] for name in known if name[:5] == "group"}
    study = Study(
        f"{SOURCE}:{key}", f"{SOURCE}:{known.get('patient', key)}", SOURCE, "cxr", "", subjects
    )
    return study, groups


def _label(row: SheetRow, role: str) -> str | None:
    name = role.removeprefix(_LABEL)
    return state(SheetRow(row.path, row.line, {name: row[role]}), name)


def _values(row: SheetRow) -> dict[str, Any]:
    texts = {"body": row.get("reference"), **{name: row.get(name) for name in _SECTIONS}}
    named = (name for name in row.cells if name == "race" or name.startswith("group"))
    return {
        **{name: text for name, text in texts.items() if words(text)},
        "normal": state(row, "normal"),
        **{name: _label(row, name) for name in row.cells if name.startswith(_LABEL)},
        **{name: " ".join(plain(row.get(name)).split()) or None for name in named},
        "patient": _id(row, "patient") if "patient" in row.cells else None,
        # A code such as 0 or 1 is still a group, though it does not say which.
        "sex": films.sex(row.get("sex")) or plain(row.get("sex")) or None,
        "age": films.age(row, "age"),
    }
