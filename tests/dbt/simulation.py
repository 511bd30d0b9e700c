"""Patients of unequal size, whose errors go together, put through the dbt macros."""

import shutil
from itertools import product

import duckdb
import numpy as np
import pyarrow as pa

from overread.pipeline import dbt

SIMULATIONS = 1000
CASES = list(product((8, 30, 300), (0.05, 0.2, 0.5)))
# The rate under a second condition, for paired differences.
OTHER_RATE = 0.1


def patients(random, case, count, rate):
    shape = (SIMULATIONS, count)
    sizes = 1 + random.lognormal(2, 0.8, shape).astype(int)
    # Each patient has a rate of their own: two of their answers correlate by 0.2.
    errors, others = (
        random.binomial(sizes, random.beta(4 * each, 4 * (1 - each), shape))
        for each in (rate, OTHER_RATE)
    )
    cells = case * SIMULATIONS + np.arange(SIMULATIONS).repeat(count)
    return pa.table({"cell": cells, "n": sizes.ravel(), "k": errors.ravel(), "j": others.ravel()})


def coverage(folder, random):
    """The share of simulations whose interval holds the truth, by macro, patients and rate."""
    table = pa.concat_tables(patients(random, n, *case) for n, case in enumerate(CASES))
    with duckdb.connect(folder / "marts.duckdb") as connection:
        connection.from_arrow(table).create("simulated")
    project = shutil.copytree(dbt.PROJECT, folder / "source")
    for macro, total in (("interval", "k"), ("difference", "k - j")):
        model = f"from {{{{ {macro}('simulated', '{total}', 'n') }}}}"
        (project / f"models/marts/of_{macro}.sql").write_text(model)
    dbt.run_dbt(folder, "build", "--select", "+of_interval", "+of_difference", source=project)
    shares = {}
    with duckdb.connect(folder / "marts.duckdb") as connection:
        for macro, (number, (count, rate)) in product(("interval", "difference"), enumerate(CASES)):
            truth = rate - OTHER_RATE * (macro == "difference")
            ((shares[macro, count, rate],),) = connection.execute(
                f"select count_if(? between ci_low and ci_high) / {SIMULATIONS} from of_{macro}"
                f" where cell // {SIMULATIONS} = ?",
                [truth, number],
            ).fetchall()
    return shares
