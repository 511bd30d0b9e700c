"""What each table that SQL sees and each of its columns mean, from dbt and the Arrow schemas."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from overread.stages.dbt import PROJECT
from overread.stages.history import KEPT_IN_HISTORY, SUFFIX
from overread.tables import SCHEMAS

_MARTS = PROJECT / "models/marts"
_BLOCK = re.compile(r"{% docs (\w+) %}(.*?){% enddocs %}")
_USE = re.compile(r'{{ doc\("(\w+)"\) }}')


@dataclass(frozen=True)
class Description:
    name: str
    # The benchmark or feature that it comes with, or "" if every run has it.
    group: str
    is_mart: bool
    grain: str
    columns: dict[str, str]


def shared_columns() -> dict[str, str]:
    return dict(_BLOCK.findall((_MARTS / "columns.md").read_text("utf-8")))


def descriptions() -> dict[str, Description]:
    found: dict[str, Description] = {}
    for group, grains in yaml.safe_load(
        Path(__file__).with_name("grains.yaml").read_bytes()
    ).items():
        found |= {each.name: each for each in _marts(group)}
        for name, grain in grains.items():
            columns = {field.name: field.metadata[b"doc"].decode() for field in SCHEMAS[name]}
            found[name] = Description(name, group, False, grain, columns)
    for name in KEPT_IN_HISTORY:
        grain = f"The rows of `{name}` from every published run."
        columns = {"run_id": "Its row of `runs`.", **found[name].columns}
        found[name + SUFFIX] = Description(name + SUFFIX, "", False, grain, columns)
    return found


def _marts(group: str) -> Iterator[Description]:
    shared = shared_columns()
    for path in sorted((_MARTS / group).glob("*.yml"), key=lambda p: (p.stem != "rates", p.stem)):
        for model in yaml.safe_load(path.read_bytes()).get("models", []):
            columns = {
                column["name"]: _USE.sub(lambda use: shared[use[1]], column["description"])
                for column in model["columns"]
            }
            yield Description(model["name"], group, True, model["description"].strip(), columns)
