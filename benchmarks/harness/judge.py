"""One judge for every solver. It shares no code with ``rmm``, and believes no status.

Any (w, b) attains an objective, which is at least the optimum. Any multipliers prove a lower
bound, by weak duality. An answer's error is its distance from the best bound that anyone proved.
"""

from __future__ import annotations

import numpy as np
from scipy.special import entr

from harness.solvers import Answer
from harness.workloads import Instance

_ALLOWED_MISS = 1e-9  # of ‖A_k‖ ‖(w, b)‖ + |bound|, for a row of the constraints
_DUAL_ORDER = {"l2": 2.0, "linf": 1.0, "l1": np.inf}
_LOSSES = {"hinge": lambda m: np.maximum(0, 1 - m), "logistic": lambda m: np.logaddexp(0, -m)}
# The least of loss(m) + a·m over all margins m, for a from 0 to 1.
_DUAL_GAINS = {"hinge": lambda a: a, "logistic": lambda a: entr(a) + entr(1 - a)}


class Judge:
    """The best objective and the best bound seen so far on one instance."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.best = np.inf
        self.bound = 0.0
        self._X = instance.X.astype(np.float64, copy=False)
        self._extents = instance.eps[:, None] if instance.eps.ndim == 1 else instance.eps

    def hear(self, answer: Answer) -> float:
        """Take in an answer's classifier and multipliers; return the objective that it attains."""
        if answer.w is None or not np.isfinite(answer.w).all() or not np.isfinite(answer.b):
            return np.inf
        objective = self._attained(answer.w, answer.b)
        self.best = min(self.best, objective)
        alpha = answer.alpha
        if alpha is not None and alpha.shape == self.instance.y.shape and np.isfinite(alpha).all():
            self.bound = max(self.bound, self._proved(alpha, answer.w, answer.multipliers))
        return objective

    def error(self, objective: float) -> float:
        """The most, relatively, by which this objective can exceed the optimum."""
        return max(0.0, 1 - self.bound / objective) if 0 < objective < np.inf else np.inf

    def may_be_within(self, objective: float, goal: float) -> bool:
        """Whether nobody has done better by over ``goal``. A weak bound cannot fail a rival."""
        return objective < np.inf and objective * (1 - goal) <= self.best

    def _attained(self, w: np.ndarray, b: float) -> float:
        """The soft objective; or ‖w‖ once (w, b) is rescaled to be just feasible, else inf.

        Rescaling would break constraints, so only a soft margin may have them.
        """
        instance, extents = self.instance, self._extents
        if (linear := instance.constraints) is not None:
            nearest = np.clip(values := linear.A @ w, linear.lb, linear.ub)
            sizes = np.linalg.norm(linear.A, axis=1) * np.linalg.norm([*w, b]) + np.abs(nearest)
            if (np.abs(values - nearest) > _ALLOWED_MISS * sizes).any():
                return np.inf
        order = _DUAL_ORDER[instance.norm]
        if extents.shape[1] == 1:
            reach = extents[:, 0] * np.linalg.norm(w, order)
        else:
            reach = np.linalg.norm(extents * w, order, axis=1)
        margins = instance.y * (self._X @ w + (b if instance.fit_intercept else 0.0)) - reach
        if instance.C is not None:
            return float(w @ w / 2 + instance.C * _LOSSES[instance.loss](margins).sum())
        return float(np.linalg.norm(w) / margins.min()) if margins.min() > 0 else np.inf

    def _proved(self, alpha: np.ndarray, w: np.ndarray, multipliers: np.ndarray | None) -> float:
        instance = self.instance
        alpha = np.clip(alpha, 0, instance.C or np.inf)
        if instance.fit_intercept:  # shrinking the heavier class restores y·α = 0 inside the box
            sides = [instance.y > 0, instance.y < 0]
            lighter = min(alpha[side].sum() for side in sides)
            for side in sides:
                alpha[side] *= lighter / (alpha[side].sum() or 1.0)
        v, support = self._X.T @ (alpha * instance.y), 0.0
        if (linear := instance.constraints) is not None and multipliers is not None:
            v = v - multipliers @ linear.A
            support = np.maximum(multipliers * linear.lb, multipliers * linear.ub).sum()
        distance = self._distance(alpha, v, w)
        if instance.C is not None:
            gains = _DUAL_GAINS[instance.loss](alpha / instance.C)
            return float(instance.C * gains.sum() - support - distance**2 / 2)
        # A distance of zero speaks of infeasibility, and bounds no classifier's error.
        return float(alpha.sum() / distance) if distance > 0 else 0.0

    def _distance(self, alpha: np.ndarray, v: np.ndarray, w: np.ndarray) -> float:
        """‖v + Σ α_i y_i z_i‖ for allowed moves z_i that make it small."""
        norm, extents = self.instance.norm, self._extents
        weights = alpha if len(extents) == len(alpha) else alpha.sum(keepdims=True)
        total = weights @ extents
        if norm == "linf":
            return float(np.linalg.norm(np.maximum(0, np.abs(v) - total)))
        if len(total) == 1 and norm == "l2":
            return max(0.0, float(np.linalg.norm(v) - total[0]))
        if len(total) == 1:  # the ℓ1 ball takes the top off the largest entries
            largest_sums = np.cumsum(np.sort(np.abs(v))[::-1])
            level = max(0.0, ((largest_sums - total[0]) / np.arange(1, len(v) + 1)).max())
            return float(np.linalg.norm(np.minimum(np.abs(v), level)))
        if norm == "l1":
            raise ValueError("the judge has no bound for error bars under the l1 norm")
        # Ellipsoids have no closed form; the worst moves against w are allowed, so they will do.
        pull = extents * w
        lengths = np.linalg.norm(pull, axis=1, keepdims=True)
        moves = extents * pull / np.where(lengths > 0, lengths, 1.0)
        return float(np.linalg.norm(v - weights @ moves))
