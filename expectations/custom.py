"""Expectations that span rows or columns. Each marks the rows that break it."""

from typing import Any, ClassVar

import pandas as pd
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import MulticolumnMapExpectation
from great_expectations.expectations.metrics.map_metric_provider import (
    MulticolumnMapMetricProvider,
    multicolumn_condition_partial,
)

from overread.tables import ERROR_TYPES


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
        return column_list.groupby(["source", "prompt"])["is_true"].transform("mean").eq(0.5)


class ExpectPromptsToBeBalanced(MulticolumnMapExpectation):
    map_metric: ClassVar[str] = _BalancedPrompts.condition_metric_name
    description: str = "Within a source, each prompt is true exactly as often as it is false."
