"""Find a source, modality, back end, decoder or benchmark by name, through entry points.

The built-in ones are entry points too: pyproject.toml lists them.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, distribution, entry_points
from typing import Any

from overread.core.errors import UsageError, choices, one_line


@dataclass(frozen=True)
class Registry:
    noun: str
    group: str

    def names(self, *, built_in: bool = False) -> list[str]:
        return list(_built_in(self.group)) if built_in else sorted(self._points())

    def load(self, name: str) -> Any:
        """Import the one that has this name. Raises UsageError, which lists the known names."""
        if name not in (points := self._points()):
            raise UsageError(f"unknown {self.noun} '{name}'; {choices(name, points)}")
        try:
            return _load(points[name])
        except (ImportError, AttributeError) as error:
            raise UsageError(
                f"the {self.noun} '{name}' cannot be loaded from {points[name].value}"
                f" ({one_line(error)}); install its package again"
            ) from None

    def packages(self) -> set[str]:
        """Return the top-level packages that its entries lie in."""
        return {point.module.partition(".")[0] for point in self._points().values()}

    def _points(self) -> dict[str, EntryPoint]:
        return _by_name(self.group, tuple(sys.path))


@cache
def _by_name(group: str, path: tuple[str, ...]) -> dict[str, EntryPoint]:
    """Find a group's entry points, once for each `sys.path` because the search is slow."""
    # A built-in name comes last, and so wins.
    points = {point.name: point for point in sorted(entry_points(group=group), key=_is_ours)}
    if not any(map(_is_ours, points.values())):
        raise UsageError(f"the entry points {group} are missing; install Overread again with pip")
    return points


@cache
def _built_in(group: str) -> list[str]:
    return sorted(distribution("overread").entry_points.select(group=group).names)


_load = cache(EntryPoint.load)


def _is_ours(point: EntryPoint) -> bool:
    return point.name in _built_in(point.group) and point.module.startswith("overread.")


def lazy(target: str) -> Callable[..., Any]:
    """Return the function at `module:name`, but put off its slow import until the first call."""
    return lambda *arguments: EntryPoint("", target, "").load()(*arguments)


SOURCES = Registry("source kind", "overread.sources")
MODALITIES = Registry("modality", "overread.modalities")
MODELS = Registry("model kind", "overread.models")
DECODERS = Registry("decoder", "overread.decoders")
BENCHMARKS = Registry("benchmark", "overread.benchmarks")
