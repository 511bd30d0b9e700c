"""The `[steps]` table of the config, and the files that it names."""

import json
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, field_validator

from overread.benchmarks.steps.views import VIEW_CHOICES
from overread.benchmarks.steps.wording import load_wording
from overread.errors import UsageError, one_line, suggest
from overread.facts import DESCRIBED_LESIONS
from overread.section import ConfigPath, Count, Section, one_or_several
from overread.tables import CONDITIONS
from overread.text import decode


class StepSettings(Section):
    views: Annotated[tuple[str, ...], Field(min_length=1)] = ("default",)
    conditions: tuple[str, ...] = ("plain",)
    condition_patients: Count = 200
    max_lesions: Annotated[Count, Field(le=DESCRIBED_LESIONS)] = 3
    wording: tuple[ConfigPath, ...] = ()
    rationales: ConfigPath | None = None
    embedder: str = "google/siglip-base-patch16-224"
    neighbours: Count = 3
    pool_size: Count = 1000
    pool: str = ""

    _one_or_several = field_validator("views", "conditions", "wording", mode="before")(
        one_or_several
    )

    @field_validator("views")
    @classmethod
    def _known_views(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return _known(names, VIEW_CHOICES)

    @field_validator("conditions")
    @classmethod
    def _known_conditions(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        chosen = _known(names, ("all", *CONDITIONS))
        return tuple(name for name in CONDITIONS if {name, "all"} & {"plain", *chosen})

    def read_wording(self) -> list[dict[str, Any]]:
        """The contents of the user's files, checked. A run keeps them from its start."""
        own: list[dict[str, Any]] = []
        for path in self.wording:
            try:
                own.append(_read_yaml(path))
                load_wording(own)
            except UsageError as error:
                raise UsageError(f"{path}: {error}") from None
        return own


def _known(names: tuple[str, ...], choices: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name.lower() not in choices:
            raise ValueError(f"'{name}' is unknown; {suggest(name, choices)}")
    return tuple(dict.fromkeys(map(str.lower, names)))


class _Loader(yaml.BaseLoader):
    """Keeps `no` and `1` as words, and refuses a key that would replace another unseen."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for key in (key for key in keys if keys.count(key) > 1):
            raise yaml.YAMLError(f"'{key}' is there twice")
        mapping = super().construct_mapping(node, deep)
        # The two keys whose values are not words, or numbers that are read from words.
        for key, values in (
            ("step", {str(n): n for n in range(1, 5)}),
            ("cardiopulmonary", _TRUTH),
        ):
            if isinstance(mapping.get(key), str):
                mapping[key] = values.get(mapping[key].lower(), mapping[key])
        return mapping


_TRUTH: dict[str, Any] = {"true": True, "yes": True, "false": False, "no": False}


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        contents = yaml.load(decode(path.read_bytes()), _Loader)
        contents = json.loads(json.dumps(contents))
    except (OSError, ValueError, yaml.YAMLError, RecursionError) as error:
        raise UsageError(
            f"cannot be read as YAML ({one_line(error)}); check its path, quotes and indents"
        ) from None
    if not isinstance(contents, dict):
        raise UsageError("should hold 'claims', 'findings', 'organs' or 'rationales'; add one")
    return contents
