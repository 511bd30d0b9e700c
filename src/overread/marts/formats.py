"""How the pages write names and numbers."""

from overread.core.tables import Row

STEPS = {1: "1 Anatomy", 2: "2 Lesion", 3: "3 Features", 4: "4 Synthesis"}
SEVERITIES = {3: "3 Dangerous", 2: "2 Could change care", 1: "1 Minor"}
NOTHING = "\N{EN DASH}"


def spaced(name: object) -> str:
    return str(name).replace("_", " ")


def model_name(row: Row) -> str:
    decoding = "" if row["decoding"] == "greedy" else f" ({row['decoding']})"
    return f"{row['model']}{decoding}"


def percent(value: float | None) -> str:
    """Rounding never turns a few into none, or most into all."""
    if value is None:
        return NOTHING
    if 0 < value < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def points(change: float | None) -> str:
    """A difference of rates, in percentage points."""
    return NOTHING if change is None else f"{100 * change:+.1f}".replace("-", "\N{MINUS SIGN}")


def decimal(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.2f}"


def signed(value: float | None) -> str:
    """A skill, which runs from -1 to 1."""
    return decimal(value).replace("-0.00", "0.00").replace("-", "\N{MINUS SIGN}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
