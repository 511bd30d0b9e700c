"""What must hold of each table. Schemas and required columns come from `overread.tables`."""

from collections.abc import Iterable

import great_expectations.expectations as gxe
import pyarrow as pa

from overread import tables
from overread.expectations import custom, reports, traces, vqa
from overread.expectations.checks import Tables
from overread.expectations.evidence import REFERENCES
from overread.language.labeller import FINDINGS


def _one_of(column: str, values: Iterable[object]) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=list(values))


def _plausible_suv(column: str) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToBeBetween(
        column=column,
        min_value=0,
        strict_min=True,
        max_value=tables.MAX_PLAUSIBLE_SUV,
        description=f"{column} is above 0 and at most {tables.MAX_PLAUSIBLE_SUV:g}, as an SUV is.",
    )


def suites() -> dict[str, list[gxe.Expectation]]:
    own: dict[str, list[gxe.Expectation]] = {
        "studies": [
            gxe.ExpectColumnValuesToBeUnique(column="study_id"),
            _one_of("modality", tables.MODALITIES),
        ],
        "facts": [
            gxe.ExpectCompoundColumnsToBeUnique(column_list=["study_id", "subject", "name"]),
            _one_of("provenance", tables.PROVENANCES),
        ],
        "lesions": [
            gxe.ExpectCompoundColumnsToBeUnique(column_list=["study_id", "lesion"]),
            _plausible_suv("suv_max"),
            _plausible_suv("suv_mean"),
            gxe.ExpectColumnValuesToBeBetween(column="volume_ml", min_value=0, strict_min=True),
        ],
        "rejects": [_one_of("kind", tables.REJECT_KINDS)],
        "views": [gxe.ExpectColumnValuesToBeUnique(column="view_id")],
        "statements": [
            gxe.ExpectColumnValuesToBeUnique(column="item_id"),
            _one_of("step", tables.ERROR_TYPES),
            _one_of("condition", tables.CONDITIONS),
            custom.ExpectErrorTypesToFitTheirStep(column_list=["step", "is_true", "error_type"]),
            custom.ExpectPairsToBeComplete(column_list=["pair_id", "is_true", "view_id"]),
            custom.ExpectTwinsToDiffer(column_list=["pair_id", "text", "prompt"]),
            custom.ExpectPromptsToBeBalanced(
                column_list=["source", "condition", "prompt", "is_true"]
            ),
            custom.ExpectNoClaimToBeBothTrueAndFalse(column_list=["view_id", "text", "is_true"]),
            custom.ExpectLabelsToFollowFromTheFacts(column_list=["is_true", "recomputed"]),
            custom.ExpectWordsToStateTheirValue(column="words_state_value", value_set=[True]),
            custom.ExpectContextsNotToGiveTheAnswerAway(column="context_is_fair", value_set=[True]),
        ],
        "chains": [custom.ExpectChainsToHaveEachStepOnce(column_list=["chain_id", "step"])],
        "splits": [custom.ExpectNoPatientInTwoSplits(column="patient_id")],
        "text_only": [
            custom.ExpectTextAloneToScoreAtChance(column_list=["n_statements", "accuracy"])
        ],
    }
    return {name: [*_from_schema(name), *expectations] for name, expectations in own.items()}


def report_suites() -> dict[str, list[gxe.Expectation]]:
    """Those of the free-text audit."""
    own: dict[str, list[gxe.Expectation]] = {
        "reference_reports": [
            gxe.ExpectColumnValuesToBeUnique(column="study_id"),
            reports.ExpectOneFilmAPatient(column="patient_id"),
            _one_of("stratum", tables.STRATA),
            _one_of("half", ("fit", "test")),
            *(
                gxe.ExpectColumnValuesToBeBetween(column=name, min_value=0, strict_min=True)
                for name in ("weight", "subsample_weight")
            ),
            reports.ExpectFilmsToBeFrontal(column="projection", value_set=["pa", "ap", "frontal"]),
            reports.ExpectStrataToFitTheFindings(column="stratum_fits", value_set=[True]),
        ],
        "reference_findings": [
            gxe.ExpectCompoundColumnsToBeUnique(column_list=["study_id", "finding"]),
            _one_of("finding", FINDINGS),
            _one_of("status", ("present", "absent", "uncertain", "unmentioned")),
            reports.ExpectReferencesToKeepTheLabels(column="keeps_label", value_set=[True]),
        ],
        "queries": [
            gxe.ExpectColumnValuesToBeUnique(column="item_id"),
            _one_of("part", tables.PARTS),
            gxe.ExpectCompoundColumnsToBeUnique(column_list=["study_id", "prompt"]),
            reports.ExpectTargetsToFollowFromTheReference(column="is_keyed", value_set=[True]),
            reports.ExpectPromptsToTellNothingOfTheFilm(column="is_stock", value_set=[True]),
            reports.ExpectQueriesToBeAskable(column="is_askable", value_set=[True]),
        ],
    }
    return {name: [*_from_schema(name), *expectations] for name, expectations in own.items()}


def vqa_suites() -> dict[str, list[gxe.Expectation]]:
    own = [
        gxe.ExpectColumnValuesToBeUnique(column="item_id"),
        _one_of("part", tables.VQA_PARTS),
        gxe.ExpectCompoundColumnsToBeUnique(column_list=["study_id", "question"]),
        gxe.ExpectColumnValuesToBeBetween(column="max_tokens", min_value=1),
        vqa.ExpectQuestionsToKeepTheirFacts(column="keeps_facts", value_set=[True]),
        vqa.ExpectPromptsToAddOnlyTheInstruction(column="is_stock", value_set=[True]),
        vqa.ExpectYesOrNoToFollowTheReference(column="is_keyed", value_set=[True]),
        vqa.ExpectTheGraderToKnowRightFromWrong(column="is_gradable", value_set=[True]),
    ]
    return {"questions": [*_from_schema("questions"), *own]}


def trace_suites() -> dict[str, list[gxe.Expectation]]:
    own = [
        gxe.ExpectColumnValuesToBeUnique(column="item_id"),
        _one_of("origin", ("facts", "published")),
        _one_of("condition", ("plain", "blind")),
        _one_of("judged_by", ("rule", "judge")),
        gxe.ExpectColumnValuesToBeBetween(column="max_tokens", min_value=1),
        traces.ExpectGoldTracesToBeWellFormed(column="is_well_formed", value_set=[True]),
        traces.ExpectPremisesNotToStateTheAnswer(column="keeps_answer_back", value_set=[True]),
        traces.ExpectAnswersToFollowFromTheFacts(column="is_keyed", value_set=[True]),
        traces.ExpectAnswersToBeBalanced(column="is_balanced", value_set=[True]),
        traces.ExpectTheRulesToKnowRightFromWrong(column="is_gradable", value_set=[True]),
    ]
    return {"gold_traces": [*_from_schema("gold_traces"), *own]}


def schema_suite(names: Iterable[str]) -> list[gxe.Expectation]:
    """Checked on `describe` of the tables, since pandas would blur Arrow's types."""
    return [
        gxe.ExpectColumnValuesToBeInSet(
            column=name,
            value_set=[_columns(tables.SCHEMAS[name])],
            description=f"{name} has exactly these columns: {_columns(tables.SCHEMAS[name])}.",
        )
        for name in names
    ]


def describe(all_tables: Tables) -> pa.Table:
    return pa.table({name: [_columns(table.schema)] for name, table in all_tables.items()})


def _columns(schema: pa.Schema) -> str:
    def name(kind: pa.DataType) -> str:
        return f"list of {kind.value_type}" if pa.types.is_list(kind) else str(kind)

    return ", ".join(f"{field.name} ({name(field.type)})" for field in schema)


def _from_schema(name: str) -> list[gxe.Expectation]:
    required = [field.name for field in tables.SCHEMAS[name] if not field.nullable]
    return [
        *(gxe.ExpectColumnValuesToNotBeNull(column=column) for column in required),
        *(
            gxe.ExpectColumnValuesToBeInSet(
                column=flag, value_set=[True], description=f"Every {column} is in {target}."
            )
            for flag, (column, target) in REFERENCES.get(name, {}).items()
        ),
    ]
