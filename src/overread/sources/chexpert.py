"""Read the `chexpert` kind: Stanford's CheXpert, which has a table for each split."""

from pathlib import Path
from typing import ClassVar

from overread.core.errors import BadInputError
from overread.sources.cxr_table import CxrTable
from overread.sources.walk import find_table

_SPLITS = {
    "train.csv": "train",
    "valid.csv": "valid",
    "val_labels.csv": "valid",
    "test_labels.csv": "test",
}


class CheXpert(CxrTable):
    collection: ClassVar[str] = "chexpert"
    layout: ClassVar[str] = "train.csv, valid.csv or test_labels.csv, and their folders of films"
    hints: ClassVar[tuple[str, ...]] = ('split = "valid"  # labelled by radiologists',)
    test_splits: ClassVar[tuple[str, ...]] = ("test", "valid")

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        has_table = any(path.name.lower() in _SPLITS for path in files)
        return has_table and any(folder.glob("*/patient*/study*/view*"))

    def inferred(self) -> list[str]:
        return []

    def _tables(self) -> dict[Path, str | None]:
        if self.table:
            return {self.table: _SPLITS.get(self.table.name.lower())}
        tables: dict[Path, str | None] = {
            table: split
            for name, split in _SPLITS.items()
            if (table := find_table(self.path, name))
        }
        if not tables:
            raise BadInputError(self.path, f"has no table; give the folder with {self.layout}")
        return tables
