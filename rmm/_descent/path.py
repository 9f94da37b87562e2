"""What descent returns, and where along the way it is recorded."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.validation import check_count
from .._model.hyperplane import check_through_origin, direction
from .._support.memory import require_memory
from .._support.public import public
from .._support.types import Floats


@public()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DescentPath:
    """The iterates of descent at k log-spaced checkpoints, from the first step to the last.

    Certification, attacks and plots take a path, and use its last iterate.

    Attributes
    ----------
    steps : ndarray of shape (k,)
        The step counts: integers, or floats if the last is beyond int64.
    weights : ndarray of shape (k, p)
        The iterate after that many steps.
    losses : ndarray of shape (k,)
        Its robust loss (13).
    integrated : ndarray of bool, of shape (k,)
        True where the iterate comes from the flow, False where every step was taken.
    step_size : float
        The η of eq. (10).

    Examples
    --------
    >>> import rmm
    >>> path = rmm.gradient_descent([[1, 0], [0, -1]], [1, -1], 0.1, n_steps=100, n_checkpoints=3)
    >>> path.steps, path.weights.shape
    (array([  1,  10, 100]), (3, 2))
    """

    steps: np.ndarray
    weights: Floats
    losses: Floats
    integrated: np.ndarray
    step_size: float

    def distance_to(self, w: Any) -> Floats:
        """The paper's eq. (12), ``‖w_t/‖w_t‖ − w/‖w‖‖``, at each checkpoint: shape (k,).

        ``w`` has shape (p,), or is a Solution without an intercept. A zero iterate is at 1.

        Examples
        --------
        >>> import rmm
        >>> path = rmm.gradient_descent([[1, 0], [2, 0]], [1, 1], 0.1, n_steps=2)
        >>> path.distance_to([0, 5]).round(3)
        array([1.414, 1.414])
        """
        target = check_through_origin(w, "w", self.weights.shape[1])
        if not target.any():
            raise ValueError("w is zero, so it has no direction. Pass a non-constant classifier.")
        return np.linalg.norm(direction(self.weights) - direction(target), axis=1)

    def _hyperplane(self) -> tuple[Floats, float]:
        return self.weights[-1], 0.0

    def __repr__(self) -> str:
        return (
            f"DescentPath(steps={self.steps[-1]:.6g}, checkpoints={len(self.steps)}, "
            f"features={self.weights.shape[1]}, loss={self.losses[-1]:.3g}, "
            f"step_size={self.step_size:.3g})"
        )


def checkpoints(n_steps: int, n_checkpoints: Any, p: int) -> list[int]:
    """At most ``n_checkpoints`` log-spaced step counts ending at ``n_steps``; all, if they fit."""
    count = min(check_count(n_checkpoints, "n_checkpoints"), n_steps)
    job = f"A path of {count:,} checkpoints of {p:,} weights"
    require_memory(16.0 * count * (p + 8), job, "Lower n_checkpoints.")
    if count == n_steps:
        return list(range(1, n_steps + 1))
    spaced = {round(step) for step in np.geomspace(1.0, float(n_steps), count)[:-1].tolist()}
    return sorted(spaced | {n_steps})
