"""The `overread` command. Each subcommand is a module, imported only when it is run."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from overread.cli.arguments import parser
from overread.errors import INTERRUPTED, INTERRUPTED_EXIT_CODE, OverreadError
from overread.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(parser().parse_args(arguments))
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
