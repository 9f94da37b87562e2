"""Rank a search's candidates, and lay out their scores as ``GridSearchCV`` does."""

from typing import Any

import numpy as np

from .._support.types import Floats

METRICS = ("certified", "accuracy")


def tabulate(grid: list[tuple[float, float]], table: Floats, scoring: Any) -> dict[str, Any]:
    """``cv_results_``, from a table of shape (candidates, folds, 4): the fields of ``Scores``."""
    results: dict[str, Any] = {
        "params": [{"C": C, "eps_scale": scale} for C, scale in grid],
        "param_C": np.array([C for C, _ in grid]),
        "param_eps_scale": np.array([scale for _, scale in grid]),
    }
    chosen = 1 + METRICS.index(scoring) if scoring in METRICS else 0
    for name, column in zip(("score", *METRICS), (chosen, 1, 2), strict=True):
        scores = table[:, :, column]
        results |= {f"split{fold}_test_{name}": split for fold, split in enumerate(scores.T)}
        results[f"mean_test_{name}"] = scores.mean(axis=1)
        results[f"std_test_{name}"] = scores.std(axis=1)
    # Rounded, so that the order in which folds are summed breaks no tie. NaN sorts last.
    losses = -table.mean(axis=1).round(12)
    order = np.lexsort((losses[:, 2], losses[:, 1], losses[:, chosen]))
    results["rank_test_score"] = order.argsort() + 1
    results["max_gap"] = table[:, :, 3].max(axis=1)
    return results
