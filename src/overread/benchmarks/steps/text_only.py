"""Measure how well a classifier does that reads the prompts and sees no picture."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from overread.benchmarks.steps.tables import TEXT_ONLY
from overread.core.hashing import fold_of

_KEYS = ["source", "step"]


def text_only_scores(statements: pa.Table) -> pa.Table:
    """Score TF-IDF with logistic regression on the `plain` prompts, cross-validated by patient."""
    plain = statements.select([*_KEYS, "condition", "patient_id", "prompt", "is_true"])
    patients = pc.dictionary_encode(plain["patient_id"].combine_chunks(), null_encoding="encode")
    folds = pa.array([fold_of(patient) for patient in patients.dictionary.to_pylist()])
    # Equal rows become one with a weight, so that a million are fitted as a few thousand.
    counts = (
        plain.append_column("fold", folds.take(patients.indices))
        .group_by([*_KEYS, "condition", "fold", "prompt", "is_true"])
        .aggregate([([], "count_all")])
        .filter(pc.field("condition") == "plain")
        .drop_null()
        .sort_by([(name, "ascending") for name in (*_KEYS, "fold", "prompt", "is_true")])
    )
    rows = []
    for cell in counts.group_by(_KEYS, use_threads=False).aggregate([]).to_pylist():
        in_cell = counts.filter(
            (pc.field("source") == cell["source"]) & (pc.field("step") == cell["step"])
        )
        total = pc.sum(in_cell["count_all"]).as_py()
        rows.append({**cell, "n_statements": total, "accuracy": _right_answers(in_cell) / total})
    return TEXT_ONLY.of(rows)


def _right_answers(counts: pa.Table) -> float:
    folds, truth, weights = (counts[name].to_numpy() for name in ("fold", "is_true", "count_all"))
    # Single characters count as words, since a number can be one.
    vectoriser = TfidfVectorizer(ngram_range=(1, 3), token_pattern=r"\w+(?:\.\d+)?")
    features = vectoriser.fit_transform(counts["prompt"].to_pylist())
    right = 0.0
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        leaning = np.zeros(test.sum())
        if len(set(truth[train])) == 2:
            model = LogisticRegression(C=10, max_iter=1000)
            model.fit(features[train], truth[train], sample_weight=weights[train])
            leaning = model.decision_function(features[test]).round(6)
        # No leaning is a coin's toss.
        right += weights[test] @ np.where(leaning == 0, 0.5, (leaning > 0) == truth[test])
    return right
