"""Each decoder's settings, at its paper's values, and the `[regions]` table."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StrictBool

from overread.cluster import Pod
from overread.errors import UsageError, suggest
from overread.section import ConfigPath, Count, Section, Share, Whole

PROPOSAL, REFERENCE = "proposal", "reference"
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Factor = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class RegionSettings(Section):
    segmenter: str = "facebook/sam-vit-base"
    masks: ConfigPath | None = None
    points_per_side: Annotated[Count, Field(le=64)] = 16
    max_regions: Count = 16
    pod: Pod = Pod()


class Method(Section):
    """Its name is that of the module here that carries it out."""

    needs_picture: ClassVar[bool] = True

    method: str

    @property
    def region_kind(self) -> str | None:
        return None

    @property
    def is_drawn(self) -> bool:
        """Whether its answers depend on the seed."""
        return False


class Cast(Method):
    region: Literal["counterfactual", "random", "reference"] = "counterfactual"
    occlusions: Annotated[tuple[Literal["blur", "mean"], ...], Field(min_length=1)] = (
        "blur",
        "mean",
    )
    draft_tokens: Count = 32
    area_penalty: Weight = 0.1
    variance_penalty: Weight = 0.1
    min_area: Share = 0.05
    inside: Factor = 0.01
    outside: Factor = 3
    guidance: Weight = 1.5
    current: Factor = 1
    previous: Weight = 0.5

    @property
    def region_kind(self) -> str:
        return REFERENCE if self.region == "reference" else PROPOSAL

    @property
    def is_drawn(self) -> bool:
        return self.region == "random"


class Arcd(Method):
    dimming: Weight = 0.01
    boost: Factor = 3
    guidance: Weight = 1.5

    @property
    def region_kind(self) -> str:
        return REFERENCE


class Vcd(Method):
    alpha: Weight = 1
    cutoff: Share = 0.1
    noise_step: Annotated[Whole, Field(lt=1000)] = 500

    @property
    def is_drawn(self) -> bool:
        return True


class Dola(Method):
    needs_picture: ClassVar[bool] = False

    # From the first, up to but without the second. By default the lower half.
    layers: tuple[Whole, Whole] | None = None
    alpha: Weight = 1
    cutoff: Share = 0.1
    repetition_penalty: Factor = 1.2
    normalise: StrictBool = False

    def candidates(self, depth: int) -> list[int]:
        """A layer's number is how many layers its state has been through."""
        low, high = self.layers or (0, max(1, depth // 2))
        if high > depth or not (even := [each for each in range(low, high) if each % 2 == 0]):
            raise UsageError(f"'layers' should span an even layer of the model's {depth}")
        return even


class Opera(Method):
    needs_picture: ClassVar[bool] = False

    beams: Count = 5
    candidates: Count = 5
    scale: Factor = 50
    penalty: Weight = 1e-7
    threshold: Count = 15
    max_rollbacks: Whole = 5


METHODS: dict[str, type[Method]] = {
    "cast": Cast,
    "vcd": Vcd,
    "dola": Dola,
    "opera": Opera,
    "arcd": Arcd,
}


def parse_method(name: str, values: dict[str, Any]) -> Method:
    """A `[models.NAME.decoders.NAME]` table. A built-in name needs no `method`."""
    method = str(values.get("method", name))
    try:
        if method not in METHODS:
            raise UsageError(f"unknown method '{method}'; as 'method', {suggest(method, METHODS)}")
        if name in METHODS and method != name:
            raise UsageError(f"that name belongs to another method than '{method}'; rename it")
        return METHODS[method].parse({**values, "method": method}, Path())
    except UsageError as error:
        raise UsageError(f"decoders.{name}: {error}") from None
