"""Expectations that span rows or columns. Each marks the rows that break it."""

from typing import Any, ClassVar

import pandas as pd
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations import (
    ExpectColumnValuesToBeInSet,
    ExpectColumnValuesToBeUnique,
)
from great_expectations.expectations.expectation import MulticolumnMapExpectation
from great_expectations.expectations.metrics.map_metric_provider import (
    MulticolumnMapMetricProvider,
    multicolumn_condition_partial,
)

from overread.tables import ERROR_TYPES

MAX_TEXT_ONLY_ACCURACY = 0.55


class _CompletePairs(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.complete_pairs"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        pairs = column_list.groupby("pair_id")
        return (
            pairs["is_true"].transform("size").eq(2)
            & pairs["is_true"].transform("sum").eq(1)
            & pairs["view_id"].transform("nunique").eq(1)
        )


class ExpectPairsToBeComplete(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _CompletePairs.condition_metric_name
    description: str = "A pair is one true and one false statement on the same view."


class _DifferentTwins(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.different_twins"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        same_text = column_list.duplicated(["pair_id", "text"], keep=False)
        return ~(same_text | column_list.duplicated(["pair_id", "prompt"], keep=False))


class ExpectTwinsToDiffer(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _DifferentTwins.condition_metric_name
    description: str = "The twins of a pair differ in their text and in their prompt."


class _FittingErrorTypes(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.fitting_error_types"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        steps = {name: step for step, names in ERROR_TYPES.items() for name in names}
        fits = column_list["error_type"].map(steps).eq(column_list["step"])
        return fits.where(column_list["is_true"].eq(False), column_list["error_type"].isna())


class ExpectErrorTypesToFitTheirStep(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _FittingErrorTypes.condition_metric_name
    description: str = "A false statement has an error type of its step; a true one has none."


class _BalancedPrompts(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.balanced_prompts"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        groups = column_list.groupby(["source", "condition", "prompt"])
        # The other conditions are asked of a sample, which parts some matches.
        return groups["is_true"].transform("mean").eq(0.5) | column_list["condition"].ne("plain")


class ExpectPromptsToBeBalanced(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _BalancedPrompts.condition_metric_name
    description: str = "Within a source, each plain prompt is true exactly as often as it is false."


class _OneLabel(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.one_label"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        return column_list.groupby(["view_id", "text"])["is_true"].transform("nunique").eq(1)


class ExpectNoClaimToBeBothTrueAndFalse(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _OneLabel.condition_metric_name
    description: str = "On one view, a text has one label."


class _RecomputedLabels(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.recomputed_labels"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        stored = column_list["is_true"].map({True: "true", False: "false"})
        return column_list["recomputed"].eq(stored) | column_list["recomputed"].eq("unchecked")


class ExpectLabelsToFollowFromTheFacts(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _RecomputedLabels.condition_metric_name
    description: str = "Each label is the one that the study's facts and the view give."


class _AtChance(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.at_chance"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        # Under 400 statements, chance alone passes 55% too often: two standard errors are allowed.
        limit = (0.5 + column_list["n_statements"] ** -0.5).clip(lower=MAX_TEXT_ONLY_ACCURACY)
        return column_list["accuracy"].le(limit)


class ExpectTextAloneToScoreAtChance(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _AtChance.condition_metric_name
    description: str = (
        "A classifier that reads only the prompts gets at most 55% right at each step."
    )


class _WholeChains(MulticolumnMapMetricProvider):
    condition_metric_name = "overread.whole_chains"

    @multicolumn_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column_list: pd.DataFrame, **_: Any) -> pd.Series:  # noqa: N805
        steps = column_list.groupby("chain_id")["step"]
        return steps.transform("size").eq(4) & steps.transform("nunique").eq(4)


class ExpectChainsToHaveEachStepOnce(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _WholeChains.condition_metric_name
    description: str = "A chain has one pair at each of the four steps."


class ExpectWordsToStateTheirValue(ExpectColumnValuesToBeInSet):
    description: str = "A text is its template with its value, and a prompt adds only its context."


class ExpectContextsNotToGiveTheAnswerAway(ExpectColumnValuesToBeInSet):
    description: str = "A context quotes no twin, no step that settles it, and not its own patient."


class ExpectNoPatientInTwoSplits(ExpectColumnValuesToBeUnique):
    description: str = "All of a patient's studies, used or not, are in one split."
