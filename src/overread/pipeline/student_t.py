"""The 97.5th percentile of Student's t as the marts have it. DuckDB has no function for it.

SciPy fills a table, and the macro `with_t` interpolates between its rows.
"""

import numpy as np
from scipy.special import stdtrit

from overread.core.tables import FLOAT, Row, Table, column

T_QUANTILES = Table(
    "t_quantiles",
    "One row per number of degrees of freedom.",
    [
        column("degrees_of_freedom", FLOAT, "The rows lie closest where t changes fastest."),
        column("t_975", FLOAT, "The 97.5th percentile of Student's t."),
    ],
)
_FREEDOMS = np.array(
    [
        *(tenths / 10 for tenths in (*range(2, 20), *range(20, 30, 2))),
        *(3, 3.25, 3.5, 3.75, 4, 4.5, 5, 5.5, 6, 6.5, 7, 8, 9, 10, 11, 12, 13, 15, 17),
        *(20, 25, 30, 40, 60, 100, 300, 1000, 1e9),
    ]
)
_QUANTILES = stdtrit(_FREEDOMS, 0.975).round(6)


def t_quantiles() -> list[Row]:
    return [
        {"degrees_of_freedom": freedom, "t_975": t}
        for freedom, t in zip(_FREEDOMS, _QUANTILES, strict=True)
    ]


def tabled_t(freedom: float) -> float | None:
    """Interpolate as `with_t` does. There is no t for about one patient."""
    if freedom < _FREEDOMS[0]:
        return None
    return float(np.exp(np.interp(-1 / freedom, -1 / _FREEDOMS, np.log(_QUANTILES))))
