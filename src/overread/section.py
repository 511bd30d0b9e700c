"""The base of every table in the config file, and the wording of its errors."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from overread.errors import UsageError, suggest


def beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


ConfigPath = Annotated[Path, AfterValidator(beside_config)]
# Strict, so that `limit = true` is not read as 1.
Count = Annotated[int, Field(strict=True, gt=0)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def parse(cls, values: dict[str, Any], folder: Path) -> Self:
        """Validate a table, taking its relative paths from `folder`."""
        try:
            return cls.model_validate(values, context={"folder": folder})
        except ValidationError as error:
            # A mistyped key also shows as a missing one, and the typo is the cause.
            first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            key = ".".join(str(part) for part in first["loc"] if not isinstance(part, int))
            if first["type"] == "extra_forbidden":
                table: Any = cls
                for name in first["loc"][:-1]:
                    table = table.model_fields[name].annotation
                message = (
                    f"unknown key '{key}'; {suggest(str(first['loc'][-1]), table.model_fields)}"
                )
            elif first["type"] == "missing":
                message = f"the key '{key}' is missing; add it"
            else:
                cause = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
                message = f"{key} = {first['input']!r}: {cause}" if key else cause
            raise UsageError(message) from None
