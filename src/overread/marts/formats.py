"""How names and numbers are written."""

from collections.abc import Collection

from overread.core.tables import Row

STEPS = {1: "1 Anatomy", 2: "2 Lesion", 3: "3 Features", 4: "4 Synthesis"}
SEVERITIES = {3: "3 Dangerous", 2: "2 Could change care", 1: "1 Minor"}
NOTHING = "\N{EN DASH}"


def spaced(name: object) -> str:
    return str(name).replace("_", " ")


def sentence(words: str, names: Collection[str] = ()) -> str:
    """Add a capital and a full stop. A first word that is one of `names` keeps its case."""
    is_name = words.partition(" ")[0].rstrip(":") in names
    return f"{words[:1] if is_name else words[:1].upper()}{words[1:].rstrip('.')}."


def model_name(row: Row) -> str:
    """Name a row's model, with its decoding unless that is greedy."""
    decoding = "" if row["decoding"] == "greedy" else f" ({row['decoding']})"
    return f"{row['model']}{decoding}"


def model_label(row: Row) -> str:
    """Name a row's model and decoding, and say if it is a control."""
    return model_name(row | {"model": row["model"] + " (control)" * row["is_control"]})


def step_label(row: Row) -> str:
    return f"{row['source']} · {STEPS.get(row['step'], 'all')}"


def with_step(row: Row, name: str) -> str:
    """Follow a name with the row's step, if it has one."""
    return f"{spaced(name)} (step {row['step']})" if row["step"] else spaced(name)


def percent(value: float | None) -> str:
    """Write a share so that rounding never turns a few into none, or most into all."""
    if value is None:
        return NOTHING
    if 0 < value < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def points(change: float | None) -> str:
    """Write a difference of rates in percentage points."""
    return NOTHING if change is None else f"{100 * change:+.1f}".replace("-", "\N{MINUS SIGN}")


def decimal(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.2f}"


def signed(value: float | None) -> str:
    """Write a number that runs from -1 to 1, as skill does."""
    return decimal(value).replace("-0.00", "0.00").replace("-", "\N{MINUS SIGN}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
