"""The `overread` command. Each subcommand is a module, imported only when it is run."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from overread import __version__
from overread.errors import INTERRUPTED, INTERRUPTED_EXIT_CODE, OverreadError
from overread.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    name = options.pop("command")
    try:
        getattr(import_module(f"overread.cli.{name}"), name)(**options)
        sys.stdout.flush()
    except OverreadError as error:
        print(printable(f"overread: {error}"), file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(printable(f"overread: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"overread: {INTERRUPTED}", file=sys.stderr)
        return INTERRUPTED_EXIT_CODE
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="overread", description="A nightly second read for medical vision-language models."
    )
    parser.add_argument("--version", action="version", version=f"overread {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, project: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if project:
            added.add_argument(
                "-c",
                "--config",
                metavar="FILE",
                type=Path,
                default=Path("overread.toml"),
                help="the project's config (default: overread.toml)",
            )
        return added

    demo = command("demo", "draw phantom scans and score them with a small model", project=False)
    demo.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=Path("overread-demo"))

    init = command("init", "recognise the layouts under some folders and write a config")
    init.add_argument("paths", metavar="PATH", nargs="+", type=Path)

    run = command("run", "do one whole run and print its rates")
    for each in (demo, run):
        each.add_argument(
            "-v", "--verbose", action="store_true", help="print Airflow's and dbt's logs, not bars"
        )

    up = command("up", "run the nightly schedule and serve the Airflow UI on loopback")
    up.add_argument("--port", type=int, default=8080, help="default: 8080")

    sql = command("sql", "run read-only SQL over the published run")
    sql.add_argument("text", metavar="QUERY")
    sql.add_argument("--format", dest="form", choices=("table", "csv", "json"), default="table")

    view = command("view", "list a published view's statements, and save its picture")
    view.add_argument("identifier", metavar="ID", help="a view_id or item_id, or the start of one")
    view.add_argument("--png", metavar="FILE", type=Path, help="write the picture")

    inspect = command("inspect", "show what is read from a film, series or study", project=False)
    inspect.add_argument("path", metavar="PATH", type=Path)
    inspect.add_argument("--mask", metavar="FILE", type=Path, help="NIfTI, RTSTRUCT or DICOM SEG")
    inspect.add_argument(
        "--roi",
        dest="rois",
        metavar="NAME",
        action="append",
        help="a region to use; * is a wildcard",
    )
    inspect.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    inspect.add_argument("--png", metavar="FILE", type=Path, help="write what a model would see")
    return parser
