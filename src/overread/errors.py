"""What a source or back end of an earlier release imports from here."""

from overread.core.errors import BadInputError, OverreadError, PassingError, UsageError

__all__ = ["BadInputError", "OverreadError", "PassingError", "UsageError"]
