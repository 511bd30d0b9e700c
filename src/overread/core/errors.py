"""Define the errors that are shown to the user in one line, without a traceback."""

import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

INTERRUPTED = "interrupted; the next run reuses what was scored"
INTERRUPTED_EXIT_CODE = 130


class OverreadError(Exception):
    """A run or a check failed.

    If the message can name a patient, a scan's file or a cell, `public` says the same without them.
    """

    exit_code = 1

    def __init__(self, message: str = "", *, public: str = "") -> None:
        super().__init__(message)
        self.public = public


class UsageError(OverreadError):
    """The command line or the config is wrong."""

    exit_code = 2


class PassingError(OverreadError):
    """Something outside failed, and may work when it is tried again."""


class NoSpaceError(PassingError):
    """The disk or the bucket is full."""


class BadInputError(OverreadError):
    """One file or study cannot be used. Ingest turns this into a row of `rejects`."""

    def __init__(self, path: object, reason: str) -> None:
        public = "a file cannot be used; 'overread doctor' looks for the cause"
        super().__init__(f"{path}: {reason}", public=public)
        self.path = str(path)
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.path, self.reason)


@contextmanager
def as_usage_error() -> Iterator[None]:
    """Report a bad file that the user named as a mistake in the command or the config."""
    try:
        yield
    except BadInputError as error:
        raise UsageError(str(error)) from None


def suggest(word: str, known: Iterable[str]) -> str:
    """Suggest the known name that is nearest to an unknown one, or else list them all."""
    names = sorted(known)
    nearest = get_close_matches(word.lower(), names, n=1, cutoff=0.7)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(names)}"


def choices(word: str, known: Collection[str]) -> str:
    """Suggest a name as `suggest` does, but always list every known name too."""
    cure = suggest(word, known)
    return f"{cure} The known ones are {', '.join(sorted(known))}" if cure.endswith("?") else cure


def one_line(error: BaseException) -> str:
    """Shorten a library's error so that it fits inside one of ours."""
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__


def frames_of(error: BaseException) -> str:
    """Format an error's traceback without its message, which can quote a patient's data."""
    return "".join(traceback.format_tb(error.__traceback__))


def require(extra: str, *modules: str) -> None:
    """Refuse early when an optional part of the install is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise UsageError(
                f"'{module}' is not installed; install Overread with its '{extra}' extra"
                f" (in a clone: pip install '.[all,{extra}]')"
            )
