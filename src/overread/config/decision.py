"""Declare the config's `[decision]` and `[[criteria]]` tables."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from overread.config.section import Count, Section

GAP = "subgroup_gap"
# The attributes in `study_subgroups`, beside a source's `own_facts`.
ATTRIBUTES = ("sex", "age_band", "projection", "manufacturer", "race", "site", "source")
Bound = Annotated[float, Field(strict=True, ge=-1, le=2)]
Fractions = Annotated[
    tuple[Annotated[float, Field(strict=True, gt=0, lt=1)], ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    AfterValidator(lambda given: tuple(sorted(set(given)))),
]


class DecisionSettings(Section):
    min_patients: Annotated[Count, Field(ge=5)] = 10
    """The fewest patients with which a subgroup is compared, or a criterion is judged."""
    error_rates: Fractions = (0.01, 0.05, 0.1, 0.2)
    """The error rates for which `selective_prediction` looks for a threshold."""
    prevalences: Fractions = (0.01, 0.1)
    """The prevalences that `predictive_values` assumes. The default is only an example."""
    finding_prevalences: dict[str, Fractions] = Field(default_factory=dict)
    """Prevalences for single findings, which replace `prevalences` for those."""
    differences: Fractions = (0.02, 0.05, 0.1)
    """The differences for which `sample_sizes` counts the patients needed."""


class Criterion(Section):
    measure: Literal["skill", "hallucination_rate", "miss_rate", "dangerous_rate", "subgroup_gap"]
    """What is judged. `subgroup_gap` is the largest gap in skill between two subgroups."""
    at_least: Bound | None = None
    """For `skill`: the least that the low end of its interval may be."""
    at_most: Bound | None = None
    """For the other measures: the most that the high end of the interval may be."""
    name: str | None = None
    """The criterion's title, in your own words."""
    benchmark: str | None = None
    """The benchmark to judge. Default: each one in the run that has such items."""
    finding: str | None = None
    """Counts only the items that name this finding."""
    step: Annotated[Count, Field(le=4)] | None = None
    """Counts only the items of this step."""
    part: str | None = None
    """Counts only this kind of question, or stage of a trace."""
    source: str | None = None
    """Counts only the items of this source."""
    attribute: str | None = None
    """For `subgroup_gap`: compares only by this attribute, such as `sex`."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        wanted, other = ("at_least", "at_most")[:: 1 if self.measure == "skill" else -1]
        if getattr(self, wanted) is None or getattr(self, other) is not None:
            raise ValueError(f"{self.measure} takes '{wanted}', and not '{other}'")
        if self.measure != GAP and self.bound > 1:
            raise ValueError(f"{wanted} is {self.bound:g}; write a fraction, as 0.05 for 5%")
        for key in ("finding", "step", "source") if self.measure == GAP else ("attribute",):
            if getattr(self, key) is not None:
                raise ValueError(f"{self.measure} takes no '{key}'; remove it")
        return self

    @property
    def bound(self) -> float:
        return (self.at_most or 0) if self.at_least is None else self.at_least

    @property
    def title(self) -> str:
        if self.name:
            return self.name
        measure = {"dangerous_rate": "rate of dangerous errors", GAP: "largest subgroup gap"}
        places = {"on": self.finding, "at step": self.step, "for": self.part, "in": self.source}
        where = (
            f" {word} {place}" for word, place in (places | {"by": self.attribute}).items() if place
        )
        words = (measure.get(self.measure, self.measure) + "".join(where)).replace("_", " ")
        bound = f"{self.bound:g}" if self.measure in ("skill", GAP) else f"{100 * self.bound:g}%"
        side = "most" if self.at_least is None else "least"
        return f"{words[0].upper()}{words[1:]} is at {side} {bound}"
