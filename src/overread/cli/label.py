"""overread label"""

import json
from pathlib import Path

from overread.language.label_file import label_file


def label(file: Path | None, checkpoint: Path | None) -> None:
    for row in label_file(file, checkpoint):
        print(json.dumps(row))
