"""RadGraph F1 and GREEN, which are models themselves, by the package RadEval."""

import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from overread.core.errors import OverreadError, one_line

# By our name: RadEval's, and the key of its result. RadGraph F1 is the one of entities and
# whether they have a relation, as papers report it.
METRICS = {"radgraph_f1": ("radgraph", "radgraph_partial"), "green": ("green", "green")}


@lru_cache(maxsize=16)
def learned_scores(
    answers: Sequence[str], reports: Sequence[str], names: Sequence[str]
) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    for name in names:
        metric, key = METRICS[name]
        try:
            scores[name] = float(_evaluator(metric)(refs=list(reports), hyps=list(answers))[key])
        except (OSError, ImportError, KeyError, RuntimeError) as error:
            # Not the words of any other error, which can quote a restricted report.
            cause = (
                one_line(error)
                if isinstance(error, OSError | ImportError)
                else type(error).__name__
            )
            raise OverreadError(
                f"RadEval could not compute {name} ({cause}); check that its model can be"
                " downloaded and fits, or remove it from 'learned_metrics'"
            ) from None
    return scores


@cache
def _evaluator(metric: str) -> Any:
    package = import_module("radeval")
    # Its copy of RadGraph imports it under this spelling, which only some file systems forgive.
    sys.modules.setdefault("RadEval", package)
    return package.RadEval(metrics=[metric], show_progress=False)
