"""What a benchmark imports to put its rates and items in its own words."""

from overread.marts.labels import Labels

__all__ = ["Labels"]
