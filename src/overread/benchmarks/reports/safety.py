"""Screen a new film: take several models' answers, and return one set of findings.

It votes as the mart `ensembles` does, with the weights and thresholds that a run fitted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from overread.benchmarks.reports.mention_checks import stated
from overread.benchmarks.reports.settings import ReportSettings
from overread.config.settings import load_settings, parse_section
from overread.core.errors import BadInputError, UsageError, suggest
from overread.core.spreadsheets import read_sheet
from overread.core.tables import Row
from overread.language.labeller import Labeller, load_labeller
from overread.language.relations import all_findings, incidental_findings
from overread.language.sentences import words
from overread.store import open_store
from overread.store.versions import LATEST, manifest_of

_SHOWN = (
    *("models", "method", "k", "n_patients"),
    *(
        f"{rate}_rate{end}"
        for rate in ("fabrication", "omission")
        for end in ("", "_ci_low", "_ci_high")
    ),
)


@dataclass(frozen=True)
class Screening:
    """What the safety layer makes of one report."""

    # Those that the ensemble holds to be present.
    findings: list[str]
    # For each finding that any answer asserts, the models that do, in the ensemble or not.
    votes: dict[str, list[str]]
    # Whether any answer is long enough to be risky. None if that is not known of every one.
    length_risk: bool | None
    # For each model: `n_words`, `threshold_words` and `is_flagged`.
    lengths: dict[str, Row]
    # The rule that was used, with its rates on the patients that it was not fitted on.
    ensemble: Row


@dataclass(frozen=True)
class SafetyLayer:
    """Checks a report's findings against an ensemble of models, as a run fitted it."""

    # Rows of `ensembles`, the best first.
    rules: Sequence[Row]
    # Rows of `ensemble_weights`, by model and finding.
    weights: Mapping[tuple[str, str], Row]
    thresholds: Mapping[str, int | None]
    labeller: Labeller

    def screen(
        self, answers: Mapping[str, str], method: str | None = None, k: int | None = None
    ) -> Screening:
        """Vote on the answers, which are keyed by model.

        The best rule that these models allow is used. If `method` or `k` names a rule, all the
        models vote by that one.
        """
        rule = self._rule(answers, method or ("k_of_m" if k is not None else None), k)
        said = {model: stated(self.labeller(text)) for model, text in sorted(answers.items())}
        votes = {
            finding: voters
            for finding in all_findings()
            if finding not in incidental_findings()
            if (voters := [model for model in said if said[model].get(finding) == "positive"])
        }
        lengths = {model: self._length(model, answers[model]) for model in said}
        flags = {length["is_flagged"] for length in lengths.values()}
        return Screening(
            [finding for finding, voters in votes.items() if self._carries(rule, finding, voters)],
            votes,
            True if True in flags else None if None in flags else False,
            lengths,
            {name: rule[name] for name in _SHOWN},
        )

    def _rule(self, answers: Mapping[str, str], method: str | None, k: int | None) -> Row:
        fitted = {model for rule in self.rules for model in rule["models"]}
        for model, text in answers.items():
            if model not in fitted:
                raise UsageError(f"the run fitted no model '{model}'; {suggest(model, fitted)}")
            if not words(text):
                raise UsageError(f"the answer of '{model}' is empty, and is no vote; leave it out")
        whole = [rule for rule in self.rules if set(rule["models"]) == set(answers)]
        if not whole:
            raise UsageError("give at least one answer, and either controls or real models alone")
        if method is None:
            return next(rule for rule in self.rules if set(rule["models"]) <= set(answers))
        for rule in whole:
            if rule["method"] == method and k in (None, rule["k"]):
                return rule
        methods = ", ".join(sorted({rule["method"] for rule in whole}))
        raise UsageError(
            f"the run fitted no such rule for these models; choose from {methods}, with k up to"
            f" {len(answers)} for k_of_m"
        )

    def _carries(self, rule: Row, finding: str, voters: Sequence[str]) -> bool:
        members = rule["models"]
        if rule["method"] == "k_of_m":
            return bool(len(set(voters).intersection(members)) >= rule["k"])
        column = rule["method"].removesuffix("ed")
        # In whole numbers, so that a tie is a tie.
        # A finding that the run never met has no weights of its own.
        fitted = {model: self.weights.get((model, finding), {column: 0}) for model in members}
        weights = {model: round(1e9 * row[column]) for model, row in fitted.items()}
        weights = weights if any(weights.values()) else dict.fromkeys(members, 1)
        return bool(2 * sum(weights.get(model, 0) for model in voters) > sum(weights.values()))

    def _length(self, model: str, text: str) -> Row:
        count, threshold = len(words(text)), self.thresholds.get(model)
        is_flagged = None if threshold is None else count >= threshold
        return {"n_words": count, "threshold_words": threshold, "is_flagged": is_flagged}


def load_safety_layer(
    config: str | Path = "overread.toml",
    *,
    part: str = "open",
    decoding: str = "greedy",
    run: str = LATEST,
) -> SafetyLayer:
    """Load the ensembles that a run or an audit fitted for one kind of query. Raises UsageError."""
    if part not in (written := ("open", "reasoning")):
        raise UsageError(f"'{part}' is no written query; {suggest(part, written)}")
    settings = load_settings(Path(config))
    store = open_store(settings.store)
    manifest = manifest_of(store, run)

    def fitted(name: str) -> list[Row]:
        rows = (
            store.read(name, manifest.tables[name]).to_pylist() if name in manifest.tables else []
        )
        return [row for row in rows if (row["part"], row["decoding"]) == (part, decoding)]

    rules = [rule for rule in fitted("ensembles") if rule["fit_rank"]]
    if not rules:
        raise UsageError(
            f"{config}: run {manifest.run_id} fitted no ensemble for '{part}' under '{decoding}';"
            " run the benchmark 'reports' with them, on films that every model answers"
        )
    return SafetyLayer(
        sorted(rules, key=lambda rule: rule["fit_rank"]),
        {(row["model"], row["finding"]): row for row in fitted("ensemble_weights")},
        {row["model"]: row["threshold_words"] for row in fitted("length_risk")},
        load_labeller(
            parse_section(settings, "reports", ReportSettings, Path(config).absolute()).labeller
        ),
    )


def screen(answers: Mapping[str, str], config: str | Path = "overread.toml") -> Screening:
    """Screen one film by the published run's best rule. For many films, load the layer once."""
    return load_safety_layer(config).screen(answers)


def screen_file(layer: SafetyLayer, file: Path, method: str | None, k: int | None) -> list[Row]:
    lines = []
    for name, answers in _answers(file).items():
        try:
            lines.append({"id": name, **asdict(layer.screen(answers, method, k))})
        except UsageError as error:
            raise UsageError(f"{file}: {f'id {name}: ' if name else ''}{error}") from None
    return lines


def _answers(path: Path) -> dict[str | None, dict[str, str]]:
    """Read each film's answers by model. A table with no `id` column is about one film."""
    films: dict[str | None, dict[str, str]] = {}
    for row in read_sheet(path, ["model", "text"], ["id"]):
        if "id" in row.cells and not row["id"]:
            raise row.problem("the id is blank; name the film")
        answers = films.setdefault(row.cells.get("id"), {})
        if answers.setdefault(row["model"], row.get("text")) != row.get("text"):
            raise row.problem("this model has another answer for the film; give each film an 'id'")
    if not films:
        raise BadInputError(path, "has no row under its header; add one for each model's answer")
    return films
