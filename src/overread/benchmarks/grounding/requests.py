"""Wording an item for one model, in that model's own convention for coordinates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from overread.benchmarks.context import ModelDescription, RunContext
from overread.benchmarks.grounding.conventions import (
    CONVENTIONS,
    REGIONS,
    Convention,
    family_convention,
)
from overread.benchmarks.grounding.geometry import boxes_of, right_regions
from overread.core.hashing import digest
from overread.core.requests import Request, TextRequest
from overread.core.tables import Row
from overread.modalities.findings import without_article

_NONE = "None"
_WHOLE = (0, 0, 1, 1)
_REGIONS = "1 upper left, 2 upper right, 3 middle left, 4 middle right, 5 lower left, 6 lower right"


@dataclass(frozen=True, slots=True)
class PlaceRequest(TextRequest):
    item: Row = field(default_factory=dict)
    name: str = REGIONS
    declared_by: str = "default"
    # This is None if the model is asked for a numbered region.
    convention: Convention | None = None


def prompt_for(item: Row, convention: Convention | None) -> str:
    words = item["words"]
    if convention is None:
        # The introduction's left and right are the patient's.
        return (
            f"{item['introduction'].partition('. ')[0]}. It has six regions, as you see it:"
            f" {_REGIONS}.\nIf there is {words}, give the number of the region that holds it. If"
            f" there is none, answer {_NONE}."
        )
    if convention.prompt:
        return convention.prompt.format(words=words, name=without_article(words))
    x, y = ("y", "x") if convention.is_y_first else ("x", "y")
    place = f"its bounding box as [{x}_min, {y}_min, {x}_max, {y}_max]"
    place = f"a point in it as [{x}, {y}]" if convention.gives_point else place
    return (
        f"{item['introduction']}\nIf there is {words}, give {place}. x runs from 0 at the"
        f" picture's left edge to {convention.scale} at its right, and y from 0 at the top to"
        f" {convention.scale} at the bottom. If there is none, answer {_NONE}."
    )


def requests(items: Sequence[Row]) -> Iterator[Request]:
    return (Request.of(item, PlaceRequest(item["max_tokens"], item=item)) for item in items)


def for_model(request: Request, model: ModelDescription, context: RunContext) -> Request:
    wanted = request.wanted
    assert isinstance(wanted, PlaceRequest), "`requests` makes no other"
    item, settings = wanted.item, context.settings
    declared = {"config": settings.conventions.get(model.name), "family": family_convention(model)}
    by, name = next(((by, name) for by, name in declared.items() if name), ("default", REGIONS))
    if convention := CONVENTIONS.get(name):
        convention = convention.sized(item["side"], model)
        if settings.ask_for == "point" and not convention.token:
            convention = replace(convention, gives_point=True)
    texts = control_replies(item, convention)
    return replace(
        request,
        prompt=prompt_for(item, convention),
        wanted=replace(wanted, name=name, declared_by=by, convention=convention),
        right_and_wrong=texts,
        cheats={"never-moves": texts[1]}
        | ({"whole-picture": convention.write(_WHOLE)} if convention else {}),
        variant=digest(texts) if model.is_control else "",
    )


def control_replies(item: Row, convention: Convention | None) -> tuple[str, str]:
    """Write the right reply and a wrong one. The wrong one names the usual place, as if blind."""
    boxes = boxes_of(item["boxes"])
    if convention is None:
        right = str(right_regions(boxes, item["frame"])[0]) if boxes else _NONE
        return right, str(item["usual_region"])
    return convention.write(boxes[0]) if boxes else _NONE, convention.write(item["usual_box"])
