"""Count the demo's verdicts that differ between bfloat16 and float32.

Usage: python -m measure.precision FOLDER [--studies N], after `overread demo FOLDER`. The margin
of a verdict is its log-odds in float32. Exits with 1 if more than 1% of those whose margin exceeds
the tolerance differ.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import logit

from overread.api import Statements
from overread.inference.loading import LoadOptions, load_model
from overread.results import connect
from tests.support import SMOL

# A p_true between 0.44 and 0.56.
TOLERANCE = 0.25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--studies", type=int, help="a seeded sample; default: all")
    options = parser.parse_args()
    config = options.folder / "overread.toml"
    with connect(config) as database:
        query = "select item_id, p_true from responses where model = 'smol'"
        exact = dict(database.sql(query).fetchall())
    loaded = load_model(LoadOptions(SMOL, None, "bfloat16"))
    rows = Statements(config, limit=options.studies).score(*loaded).responses.to_pylist()
    whole, half = logit(np.array([(exact[row["item_id"]], row["p_true"]) for row in rows]).T)
    differs, is_clear = np.sign(whole) != np.sign(half), np.abs(whole) > TOLERANCE
    print(f"{len(rows):,} verdicts on {len({row['view_id'] for row in rows})} views")
    for name, mask in ((f"over {TOLERANCE}", is_clear), ("within it", ~is_clear)):
        print(f"margin {name}: {differs[mask].sum()} of {mask.sum():,} differ")
    moved = np.abs(whole - half)
    print(f"log-odds move by {np.median(moved):.3f} at the median, and {moved.max():.3f} at most")
    print(f"ties: {(half == 0).sum()}")
    return int(differs[is_clear].mean() > 0.01)


if __name__ == "__main__":
    raise SystemExit(main())
