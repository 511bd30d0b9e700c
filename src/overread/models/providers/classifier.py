"""The `classifier` kind: a table of any classifier's outputs, with a row for each film."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from overread.config.section import ConfigPath
from overread.core.answers import Answer
from overread.core.batching import Model
from overread.core.errors import BadInputError, OverreadError, UsageError, as_usage_error, suggest
from overread.core.hashing import digest, draw
from overread.core.questions import Identity, Question
from overread.core.requests import StatedClaim
from overread.core.spreadsheets import SheetRow, column_key, read_sheet
from overread.imaging.film_names import path_parts, rows_of_films
from overread.language.mention import OTHER_NAMES
from overread.language.wording.findings import VOCABULARY
from overread.models.promptless import ClaimBackend, Cohort

if TYPE_CHECKING:
    from overread.store import Store

_NORMAL = "no_finding"
_FOLDS = 10
Threshold = Annotated[float, Field(gt=0, lt=1)]
# Each film's probability of each finding, rescaled so that the threshold lies at one half.
Outputs = dict[tuple[str, ...], dict[str, float]]


class Classifier(ClaimBackend):
    is_recorded: ClassVar[bool] = True

    path: ConfigPath
    """A table with `image`, and a column of probabilities for each finding."""
    threshold: Threshold | dict[str, Threshold] = Field(default_factory=dict)
    """From which it calls a finding present: one for all, or by finding. The rest are fitted."""
    own_findings: tuple[str, ...] = ()
    """Further columns, for findings of your own wording."""

    @property
    def learns(self) -> bool:
        return isinstance(self.threshold, dict)

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        return {"kind": self.kind, "outputs": digest(sorted(self._outputs().items()))}

    def load(self, identity: Identity, folder: Path) -> Model:
        outputs = self._outputs()
        if digest(sorted(outputs.items())) != identity["outputs"]:
            raise UsageError(f"{self.path} changed during the run; run again")
        return _Outputs(self.path, outputs, self._thresholds().keys())

    def remarks(self, identity: Identity, folder: Path, item_ids: Iterable[str]) -> list[str]:
        read = sorted({name for row in self._outputs().values() for name in row})
        return [f"it is asked only about these: {', '.join(read)}"]

    @property
    def _columns(self) -> dict[str, str]:
        """Map each accepted column name to its finding."""
        names = (*VOCABULARY, *self.own_findings, _NORMAL)
        return {column: name for name in names for column in (name, *OTHER_NAMES.get(name, ()))}

    def _thresholds(self) -> dict[str, float]:
        """Return the thresholds that the config gives, by finding."""
        by_key = {column_key(column): name for column, name in self._columns.items()}
        if not isinstance(self.threshold, dict):
            return dict.fromkeys(by_key.values(), self.threshold)
        for name in (name for name in self.threshold if column_key(name) not in by_key):
            cure = suggest(name, set(by_key.values()))
            raise UsageError(f"threshold: unknown finding '{name}'; {cure}")
        return {by_key[column_key(name)]: at for name, at in self.threshold.items()}

    def _outputs(self) -> Outputs:
        columns, thresholds = self._columns, self._thresholds()
        outputs: Outputs = {}
        with as_usage_error():
            for row in read_sheet(self.path, ["image"], list(columns)):
                if len(row.cells) == 1:
                    raise BadInputError(
                        self.path, "has no finding's column; name one, such as cardiomegaly"
                    )
                probabilities = _probabilities(row, columns, thresholds)
                if outputs.setdefault(path_parts(row["image"]), probabilities) != probabilities:
                    raise row.problem("this image has another row that differs; give each its path")
        if not any(outputs.values()):
            raise UsageError(f"{self.path}: holds no probability; add a row for each film")
        return outputs


def _probabilities(
    row: SheetRow, columns: Mapping[str, str], thresholds: Mapping[str, float]
) -> dict[str, float]:
    """Read a row's probabilities.

    A finding with two columns, as nodule and mass, takes the higher.
    """
    by_finding: dict[str, float] = {}
    for column, name in ((column, name) for column, name in columns.items() if row.get(column)):
        if not 0 <= (value := row.number(column)) <= 1:
            raise row.problem(
                f"{column} is {value:g}; write a probability from 0 to 1, not a logit"
            )
        by_finding[name] = max(_moved(value, thresholds.get(name, 0.5)), by_finding.get(name, 0))
    return dict(sorted(by_finding.items()))


def _moved(value: float, threshold: float) -> float:
    """Rescale a probability so that the threshold lies at one half."""
    if value < threshold:
        return value / threshold / 2
    return max(0.5 + (value - threshold) / (1 - threshold) / 2, 0.5 + 1e-9)


def _youden(labelled: Sequence[tuple[float, bool]]) -> float:
    """Find the threshold with the best sensitivity + specificity, or 0.5 if none beats chance."""
    counts, gain = Counter(is_present for _, is_present in labelled), 0.0
    steps: dict[float, float] = defaultdict(float)
    for value, is_present in labelled:
        steps[value] += (1 if is_present else -1) / counts[is_present]
    best, threshold = 1e-9, 0.5
    for above, below in pairwise(sorted(steps, reverse=True) if len(counts) == 2 else ()):
        if (gain := gain + steps[above]) > best:
            best, threshold = gain, (above + below) / 2
    return threshold


@dataclass
class _Outputs:
    path: Path
    outputs: Outputs
    # The findings whose threshold is given.
    given: Collection[str]
    scoring_path: str = "classifier"
    _by_study: dict[str, dict[str, float]] = field(default_factory=dict)
    _columns: Collection[str] = ()

    def prepare(self, cohort: Cohort) -> None:
        films = {
            study_id: film
            for study_id, study in cohort.studies.items()
            if (film := json.loads(study["files"]).get("film"))
        }
        # An absolute path may come from another machine, but every folder of a relative one must
        # match.
        is_whole = PureWindowsPath(next(read_sheet(self.path, ["image"]))["image"]).anchor
        rows = rows_of_films(films.values(), self.outputs, None if is_whole else Path("/"))
        self._by_study = {study: rows[film] for study, film in films.items() if film in rows}
        if not self._by_study:
            raise OverreadError(
                f"{self.path}: no 'image' names a film of this run; write each film's file name,"
                " or its path where names repeat"
            )
        self._columns = {name for row in self.outputs.values() for name in row}
        self._fit(cohort)

    def _fit(self, cohort: Cohort) -> None:
        """Rescale each film's outputs by thresholds fitted on other patients of its source."""
        # By source and finding, each study's output and whether the finding is there.
        known: dict[tuple[str, str], dict[str, tuple[float, bool]]] = defaultdict(dict)
        for statement in cohort.labelled:
            row, name = self._by_study.get(statement.study_id, {}), _output_for(statement.claim)
            if name in row and name not in self.given:
                source = cohort.studies[statement.study_id]["source"]
                known[source, name][statement.study_id] = (
                    row[name],
                    statement.is_true == _affirms(statement.claim),
                )

        def fold(study_id: str) -> int:
            return int(draw(cohort.studies[study_id]["patient_id"], "threshold") * _FOLDS)

        for (_, name), by_study in known.items():
            folds = {study_id: fold(study_id) for study_id in by_study}
            for left_out in set(folds.values()):
                at = _youden([pair for key, pair in by_study.items() if folds[key] != left_out])
                for study_id in (key for key in by_study if folds[key] == left_out):
                    moved = {name: _moved(by_study[study_id][0], at)}
                    self._by_study[study_id] = self._by_study[study_id] | moved

    def answer(self, pictures: object, questions: Sequence[Question]) -> list[Answer]:
        return list(map(self._answer, questions))

    def _answer(self, question: Question) -> Answer:
        assert question.asked, "a model that takes claims is asked nothing else"
        claim, row = question.asked.claim, self._by_study.get(question.asked.study_id)
        if (name := _output_for(claim)) not in self._columns:
            return Answer(text="its table does not say", status="unsupported")
        if row is None or name not in row:
            # A film that it skips is one that it did not answer, and is held against it.
            cause = "no row" if row is None else "a blank"
            return Answer(text=f"its table has {cause} for this film", status="missing")
        return Answer(row[name] if _affirms(claim) else 1 - row[name])


def _output_for(claim: StatedClaim) -> str:
    """Name the column that decides a claim. The name is empty if no column does."""
    # A `findings_together` statement and its opposite differ only in the second finding.
    if claim.name in ("finding", "findings_together"):
        return claim.finding or ""
    return _NORMAL if claim.name == "overall" else ""


def _affirms(claim: StatedClaim) -> bool:
    """Whether the claim holds where its column is high."""
    return claim.value in ("present", "normal")
