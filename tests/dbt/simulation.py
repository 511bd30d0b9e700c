"""Patients of unequal size, whose errors go together, put through the dbt macros."""

from itertools import product

import duckdb
import numpy as np
import pyarrow as pa

from overread.benchmarks.installed import load_benchmark
from overread.pipeline.dbt.project import run_dbt
from overread.pipeline.student_t import T_QUANTILES, t_quantiles
from tests.support import with_models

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
    # A patient's misses fall as their hallucinations rise, as with a model that leans to yes.
    misses = random.binomial(sizes, (1 - errors / sizes) * OTHER_RATE / (1 - rate))
    counts = {"n": sizes, "k": errors, "j": others, "m": misses}
    keys = {"cell": cells, "patient_id": np.tile(np.arange(count), SIMULATIONS)}
    return pa.table(keys | {name: each.ravel() for name, each in counts.items()})


def coverage(folder, random):
    """The share of simulations whose interval holds the truth, by macro, patients and rate."""
    table = pa.concat_tables(patients(random, n, *case) for n, case in enumerate(CASES))
    with duckdb.connect(folder / "marts.duckdb") as connection:
        connection.from_arrow(table).create("simulated")
        connection.execute("create schema store")
        connection.from_arrow(T_QUANTILES.of(t_quantiles())).create("store.t_quantiles")
    totals = {"interval": "k", "difference": "k - j", "skill": "k', 'n', 'm"}
    models = {
        f"of_{macro}": f"from {{{{ {macro}('simulated', '{total}', 'n') }}}}"
        for macro, total in totals.items()
    }
    spec = with_models(load_benchmark("steps"), folder / "source", models)
    run_dbt(folder, [spec], "build", "--select", *(f"+{name}" for name in models))
    shares = {}
    with duckdb.connect(folder / "marts.duckdb") as connection:
        for macro, (number, (count, rate)) in product(totals, enumerate(CASES)):
            truth = {"interval": rate, "difference": rate - OTHER_RATE}.get(
                macro, 1 - rate - OTHER_RATE
            )
            ((shares[macro, count, rate],),) = connection.execute(
                f"select count_if(? between ci_low and ci_high) / {SIMULATIONS} from of_{macro}"
                f" where cell // {SIMULATIONS} = ?",
                [truth, number],
            ).fetchall()
    return shares
