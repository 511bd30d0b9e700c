"""overread view"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.reporting.item_view import describe_view


def view(
    config: Path, identifier: str, png: Path | None, model: str | None, decoding: str | None
) -> None:
    text, pictures = describe_view(open_project(config), identifier, model, decoding)
    if png:
        for number, picture in enumerate(pngs := pictures(), start=1):
            (png.with_stem(f"{png.stem}-{number}") if len(pngs) > 1 else png).write_bytes(picture)
    print(text)
