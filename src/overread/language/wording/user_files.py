"""Read the user's wording files."""

import json
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator

from overread.config.section import ConfigPath, Section, one_or_several
from overread.core.errors import UsageError, one_line
from overread.core.text import decode
from overread.language.wording import load_wording


class WordingSettings(Section):
    """Lets a benchmark's table name wording files, whose words every benchmark then uses."""

    wording: Annotated[tuple[ConfigPath, ...], BeforeValidator(one_or_several)] = ()
    """Your own wording files."""

    def read_wording(self) -> list[dict[str, Any]]:
        """Read and check the user's files. A run keeps their contents from its start."""
        contents: list[dict[str, Any]] = []
        for path in self.wording:
            try:
                contents.append(_read_yaml(path))
                load_wording(contents)
            except UsageError as error:
                raise UsageError(f"{path}: {error}") from None
        return contents


class _Loader(yaml.BaseLoader):
    """Keeps `no` and `1` as words, and refuses a key that is given twice."""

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
