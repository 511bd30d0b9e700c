"""One answer's outcome."""

import numpy as np
import pyarrow as pa


def grade(answered: pa.Table) -> pa.Array:
    p_true = answered["p_true"].to_numpy()
    is_true = answered["is_true"].to_numpy()
    accepts, rejects = p_true > 0.5, p_true < 0.5
    # An exact tie is no verdict. Low precision makes ties, and either rounding would bias a rate.
    outcomes = np.select(
        [accepts & ~is_true, rejects & is_true, accepts | rejects],
        ["hallucination", "miss", "correct"],
        default="unanswered",
    )
    return pa.array(outcomes.tolist(), pa.string())
