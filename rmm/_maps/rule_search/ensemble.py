"""The rules that one run of the search holds, with rough weights for them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._support.types import Floats, Indices
from .kernels import KNEE, WIDTH, Bins, Objective, grow, refit, sweep

EPOCHS = 3  # of coordinate descent in a round. The weights only guide the search.
CHARGE = 3.0  # in the penalty, for each unit of a rule's weight: the slope of so many rows' hinge
COLUMN_SHARE, MOST_COLUMNS = 0.7, 100  # tried for each condition
SUMS_TRIED = 12  # besides
_MANY_ROWS = 15_000
_WHOLE = 2.0**23  # float32 adds whole numbers exactly, in any order, up to twice this


def feature_scale(n_rules: int, n_rows: float) -> float:
    """A rule's value in the training problem.

    Rules that overlap share a weight, and so a penalty. A scale that falls with their number keeps
    C = 1 right for one rule and for hundreds. On many rows it rises again, since a small rule is
    then no accident, and needs its full weight to change a prediction.
    """
    return 0.5 / max(n_rules ** (1 / 3) * min(1, _MANY_ROWS / n_rows), 1)


@dataclass(frozen=True)
class SearchSettings:
    """What the caller asked for."""

    max_rules: int
    max_depth: int
    n_rows: float
    C: float
    l1_ratio: float
    fit_intercept: bool
    signs: Floats  # of the columns, as in ``monotonic_cst``
    max_columns: int
    logged: Indices | None  # the columns that enter sums by their logarithms
    left_out: Indices  # and those that enter none

    def penalty(self, n_rules: int) -> tuple[float, float]:
        """Its curvature and its slope in a rule's weight, in units of C."""
        scale = feature_scale(n_rules, self.n_rows)
        ridge = (1 - self.l1_ratio) / scale**2 / self.C
        return max(ridge, 1.0), CHARGE + self.l1_ratio / scale / self.C


class NewRules(NamedTuple):
    """m rules with one vote."""

    rules: np.ndarray  # (m, depth, 3)
    covers: np.ndarray  # (m, n)
    weights: Floats  # (m,)
    scores: np.ndarray  # (n,): of the ensemble, with these rules added


class Ensemble:
    """Rows of zero cost are held out: they are scored, but have no say."""

    def __init__(self, bins: Bins, costs: Floats, settings: SearchSettings, seed: int) -> None:
        self._bins, self._costs, self._settings = bins, costs.astype(np.float32), settings
        self._random, n = np.random.default_rng(seed), len(costs)
        self._scores = np.zeros(n, dtype=np.float32)
        self._scale = 2.0 ** (30 - max(math.frexp(costs.sum())[1], -64))
        # A rule that covers no row moves only the intercept.
        self.rules = np.full((1, settings.max_depth, 3), -1, dtype=np.int32)
        self.votes, self.weights = np.ones(1, dtype=np.intp), np.zeros(1)
        self.covers = np.zeros((1, n), dtype=np.uint8)
        self._refit(epochs=10)

    @property
    def losses(self) -> Floats:
        """Each row's, at its worst-case score."""
        depth = np.maximum(KNEE - self._bins.y * self._scores, 0)
        return np.where(depth < WIDTH, depth**2 / (2 * WIDTH), depth - WIDTH / 2)

    @property
    def errors(self) -> np.ndarray:
        """Whether each row's worst-case score is on the wrong side."""
        return self._bins.y * self._scores <= 0

    def growers(self, count: int) -> list[Callable[[], NewRules]]:
        """A job for each vote. The two share nothing that they change."""
        return [partial(self._grow, vote, count, self._random.integers(2**31)) for vote in (1, -1)]

    def _grow(self, vote: int, count: int, seed: Any) -> NewRules:
        objective = self._objective(self._scores.copy())
        p, parents = len(self._settings.signs), self.rules[self.votes == vote]
        n_sums = min(int(COLUMN_SHARE * (len(self._bins.signs) - p)), SUMS_TRIED)
        n_tried = min(int(np.ceil(COLUMN_SHARE * p)) + n_sums, MOST_COLUMNS)
        grown = grow(self._bins, vote, parents, count, objective, seed, n_tried)
        return NewRules(*grown, objective.scores)

    def _objective(self, scores: np.ndarray) -> Objective:
        return Objective(scores, self._costs, *self._settings.penalty(len(self.rules)), self._scale)

    def add(self, by_vote: list[NewRules]) -> None:
        """Go to the mean of the two votes' models, refit, and drop the rules that do least."""
        rules, covers, weights, scores = zip(*by_vote, strict=True)
        self._scores = (scores[0] + scores[1]) / 2
        self.rules = np.concatenate([self.rules, *rules])
        self.covers = np.concatenate([self.covers, *covers])
        self.votes = np.r_[self.votes, np.repeat([1, -1], len(rules[0]))]
        self.weights = np.r_[self.weights, np.concatenate(weights) / 2]
        seen: dict[tuple[int, bytes], int] = {}
        for r, cover in enumerate(np.packbits(self.covers, axis=1)):
            if (first := seen.setdefault((self.votes[r], cover.tobytes()), r)) != r:
                self.weights[first] += self.weights[r]
                self.weights[r] = 0
        self._keep(self.weights > 0)
        self._refit(EPOCHS)
        while (spare := len(self.rules) - self._settings.max_rules) > 0:
            self._eliminate(min(spare, max(spare // 2, self._settings.max_rules // 4, 1)))
            self._refit(EPOCHS)

    def _refit(self, epochs: int) -> None:
        m = len(self.rules)
        order = self._random.permuted(np.tile(np.arange(m), (epochs, 1)), axis=1).ravel()
        objective = self._objective(self._scores)
        refit(self._bins, self.covers, self.votes, self.weights, objective, order)
        self._keep(self.weights > 0)

    def _eliminate(self, count: int) -> None:
        """Backward elimination, on a quadratic model of the loss in which the others adjust."""
        matrix, weights = self._hessian(), self.weights.copy()
        sweep(matrix, np.arange(len(matrix)))  # it is now minus the inverse
        kept = np.ones(len(weights), dtype=bool)
        for _ in range(count):
            live = np.flatnonzero(kept)
            r = live[np.argmin(np.maximum(weights[live], 0) ** 2 / -matrix[live, live])]
            weights -= weights[r] * sweep(matrix, np.array([r]))
            kept[r] = False
        weights = np.where(kept, np.maximum(weights, 0), 0.0)
        for cover, change in zip(self.covers, self.votes * (weights - self.weights), strict=True):
            self._scores += np.float32(change) * cover
        self.weights = weights
        self._keep(kept)

    def _hessian(self) -> Floats:
        """Of the objective in the weights, with the intercept at its best.

        The costs are made whole numbers, so that the product is exact in any BLAS.
        """
        rows = np.flatnonzero((self._bins.y * self._scores < KNEE) & (self._costs > 0))
        step = 1 + len(rows) // 4000
        costs = step * self._costs[rows[::step]].astype(np.float64)
        unit = max(costs.sum(), 1e-30) / _WHOLE
        counts = np.rint(costs / unit).astype(np.float32)
        features = self.covers[:, rows[::step]] * self.votes[:, None].astype(np.float32)
        products = ((features * counts) @ features.T).astype(np.float64)
        sums = self.votes * products.diagonal()
        hessian = (products - np.outer(sums, sums) / max(counts.sum(), 1)) * (unit / WIDTH)
        ridge, _ = self._settings.penalty(self._settings.max_rules)
        return hessian + ridge * np.eye(len(hessian))

    def _keep(self, kept: np.ndarray) -> None:
        self.rules, self.covers = self.rules[kept], self.covers[kept]
        self.votes, self.weights = self.votes[kept], self.weights[kept]
