"""Provide the base class of every table in the config file, and word its errors."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from overread.core.errors import UsageError, suggest

# What `s3://` becomes in a path.
S3_ROOT = Path("s3:")


def is_remote(value: object) -> bool:
    return isinstance(value, Path) and value.is_relative_to(S3_ROOT)


def beside_config(path: Path, info: ValidationInfo) -> Path:
    if is_remote(path):
        raise ValueError("cannot lie on S3; give a file's path")
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


def _beside_config_or_remote(path: Path, info: ValidationInfo) -> Path:
    if is_remote(path) and (len(path.parts) < 2 or ".." in path.parts):
        raise ValueError("should be s3://bucket/prefix")
    return path if is_remote(path) else beside_config(path, info)


ConfigPath = Annotated[Path, AfterValidator(beside_config)]
SourcePath = Annotated[Path, AfterValidator(_beside_config_or_remote)]
# Strict, so that `limit = true` is not read as 1.
Count = Annotated[int, Field(strict=True, gt=0)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]
NonNegative = Annotated[int, Field(strict=True, ge=0)]


def one_or_several(names: object) -> object:
    return [names] if isinstance(names, str) else names


def once_each(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def parse(cls, values: dict[str, Any], folder: Path, other_keys: Iterable[str] = ()) -> Self:
        """Validate a table, taking its relative paths from `folder`."""
        try:
            return cls.model_validate(values, context={"folder": folder})
        except ValidationError as error:
            # A mistyped key also shows as a missing one, and the typo is the cause.
            first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            key = ".".join(str(part) for part in first["loc"] if not isinstance(part, int))
            if first["type"] == "extra_forbidden":
                known = [*_keys_at(cls, first["loc"][:-1]), *(() if "." in key else other_keys)]
                message = f"unknown key '{key}'; {suggest(str(first['loc'][-1]), known)}"
            elif first["type"] == "missing":
                message = f"the key '{key}' is missing; add it"
            else:
                cause = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
                message = f"{key} = {first['input']!r}: {cause}" if key else cause
            raise UsageError(message) from None


def _keys_at(table: Any, place: tuple[str | int, ...]) -> list[str]:
    """Return the keys of a nested table, which may be optional or in a list."""
    for name in (name for name in place if isinstance(name, str)):
        table = table.model_fields[name].annotation
        table = next(iter(get_args(table)), table)
    return list(table.model_fields)
