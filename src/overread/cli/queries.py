"""The commands that look into a published run: `sql` and `view`."""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions, print_result
from overread.reporting.item_view import describe_view


def sql(config: Path, text: str, form: str, run: str) -> None:
    print_cautions(opened := open_project(config, run))
    with opened.query(text) as result:
        print_result(result, form)


def view(
    config: Path, identifier: str, png: Path | None, model: str | None, decoding: str | None
) -> None:
    text, pictures = describe_view(open_project(config), identifier, model, decoding)
    if png:
        for number, picture in enumerate(pngs := pictures(), start=1):
            (png.with_stem(f"{png.stem}-{number}") if len(pngs) > 1 else png).write_bytes(picture)
    print(text)
