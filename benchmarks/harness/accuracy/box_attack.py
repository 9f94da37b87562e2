"""A search for misclassified points within boxes, which asks a model only for its probabilities."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

CORNERS = 20  # random corners of each box, to start from
SWEEPS = 2  # over the columns


def survives(
    probabilities: Callable[[np.ndarray], np.ndarray],
    truth: np.ndarray,
    X: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    stops: int,
) -> np.ndarray:
    """Which rows stay right at every point tried. The true number can only be lower.

    After the corners, each column in turn is tried at ``stops`` even steps from one end of its
    interval to the other, and keeps the value that hurts most.
    """
    rng, worst, least = np.random.default_rng(0), X.copy(), np.full(len(X), np.inf)

    def keep_if_worse(rows: np.ndarray, points: np.ndarray) -> None:
        if len(rows):
            found, own = probabilities(points), (np.arange(len(rows)), truth[rows])
            mine, found[own] = found[own], 0.0
            with np.errstate(divide="ignore"):
                lead = np.log(mine) - np.log(found.max(axis=1))
            worse = lead < least[rows]
            worst[rows[worse]], least[rows[worse]] = points[worse], lead[worse]

    keep_if_worse(np.arange(len(X)), X)
    for _ in range(CORNERS):
        rows = np.flatnonzero(least > 0)
        upper = rng.random((len(rows), X.shape[1])) < 0.5
        keep_if_worse(rows, np.where(upper, high[rows], low[rows]))
    for column in np.tile(rng.permutation(X.shape[1]), SWEEPS):
        for share in np.linspace(0, 1, stops):
            value = low[:, column] + share * (high[:, column] - low[:, column])
            rows = np.flatnonzero((least > 0) & (value != worst[:, column]))
            points = worst[rows]
            points[:, column] = value[rows]
            keep_if_worse(rows, points)
    return least > 0
