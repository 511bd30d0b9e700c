"""Source adapters turn files into studies and typed facts: one module for each layout."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from overread.errors import BadInputError, UsageError
from overread.facts import Fact
from overread.section import ConfigPath, Count, Section

if TYPE_CHECKING:
    from overread.imaging.render import Scan


@dataclass(frozen=True)
class Entry:
    """A study as listed, before any image is opened. Its ids lack the source's prefix."""

    study: str
    patient: str
    files: dict[str, str]
    split: str | None = None
    # What the source's tables say of it, as JSON values for the adapter's own `read`.
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Reject:
    path: str
    reason: str
    kind: str = "unusable"

    @classmethod
    def of(cls, error: BadInputError) -> "Reject":
        return cls(error.path, error.reason)


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Source(Section):
    """A `[sources.NAME]` table, and the means to read what it points to."""

    modality: ClassVar[str]
    # What the folder should hold, for the error when it holds nothing.
    layout: ClassVar[str]

    kind: str
    path: ConfigPath
    limit: Count | None = None
    split: str | None = None
    restricted: bool = True

    @abstractmethod
    def list_studies(self) -> Listing:
        """Every study, of every split. Raises BadInputError if the source's tables are unusable."""

    @abstractmethod
    def read_facts(self, entry: Entry) -> list[Fact]:
        """Open a study's images and say what is known. Raises BadInputError to reject it."""

    @abstractmethod
    def open_scan(self, files: Mapping[str, str]) -> "Scan":
        """The pixels, for rendering."""

    def check(self) -> None:
        """Refuse a folder that cannot be right, without listing it all."""
        if not self.path.is_dir():
            cause = "is not a folder" if self.path.exists() else "does not exist"
            raise UsageError(f"{self.path} {cause}; set 'path' to a folder with {self.layout}")
        if not any(visible(path) for path in self.path.iterdir()):
            raise UsageError(f"{self.path} is empty; it should hold {self.layout}")


def visible(path: Path) -> bool:
    """False for what archivers, editors and file browsers leave behind."""
    return not path.name.startswith((".", "~$", "__MACOSX"))
