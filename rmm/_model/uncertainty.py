"""The sets within which rows may move: S_i = {e_i ⊙ z : ‖z‖ ≤ 1}."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._support.types import Floats

NORM_ORDER = {"l2": 2.0, "linf": np.inf, "l1": 1.0}
DUAL_ORDER = {"l2": 2.0, "linf": 1.0, "l1": np.inf}


@dataclass(frozen=True)
class Uncertainty:
    """Every row's set, with ``e_i = radii[i] * bars[i]``.

    ``radii`` has shape (n,). ``bars`` is None for plain balls, (p,) for one error bar per feature,
    or (n, p) for one per cell; per-cell bars come with radii that are all equal.
    """

    norm: str
    radii: Floats
    bars: Floats | None = None

    @property
    def per_cell(self) -> bool:
        return self.bars is not None and self.bars.ndim == 2

    @property
    def is_l2_radii(self) -> bool:
        """Whether these are the paper's sets."""
        return self.norm == "l2" and self.bars is None

    @cached_property
    def is_zero(self) -> bool:
        return not self.radii.any() or (self.bars is not None and not self.bars.any())

    def take(self, rows: Any) -> Uncertainty:
        """The sets of some rows (indices, a mask or a slice)."""
        bars = self.bars[rows] if self.bars is not None and self.per_cell else self.bars
        return Uncertainty(self.norm, self.radii[rows], bars)

    def scaled(self, factor: float) -> Uncertainty:
        return replace(self, radii=self.radii * factor)

    def simplified(self) -> Uncertainty:
        """The same sets in their plainest form, which has the fastest solver."""
        if self.norm != "l2" or self.bars is not None:
            if self.is_zero:
                return Uncertainty("l2", np.zeros(len(self.radii)))
            if self.bars is not None and _same_along_rows(np.atleast_2d(self.bars)):
                return Uncertainty(self.norm, self.radii * self.bars[..., 0])
            if self.bars is not None and self.per_cell and _same_along_rows(self.bars.T):
                return replace(self, bars=self.bars[0])
        return self

    def extents(self) -> Floats:
        """The e_i, as an array of shape (n, 1) or (n, p)."""
        return self.radii[:, None] if self.bars is None else self.radii[:, None] * self.bars

    def total_extent(self, alpha: Floats) -> Floats:
        """Σ α_i e_i, of shape (1,) or (p,)."""
        if self.bars is not None and self.per_cell:
            return (alpha * self.radii) @ self.bars
        return (alpha @ self.radii) * (np.ones(1) if self.bars is None else self.bars)

    def reach(self, w: Floats) -> Floats:
        """h_i(w) = ‖e_i ⊙ w‖_*: the most that row i's move can change x_i·w. Shape (n,)."""
        if self.bars is None:
            return self.radii * np.linalg.norm(w, DUAL_ORDER[self.norm])
        if self.norm == "linf":
            return self.radii * (self.bars @ np.abs(w))
        return self.radii * np.linalg.norm(self.bars * w, DUAL_ORDER[self.norm], axis=-1)

    def worst_moves(self, w: Floats) -> Floats:
        """The z_i in the unit ball with (e_i ⊙ z_i)·w = h_i(w): shape (n, p), or (1, p) if shared.

        Zero wherever ``e_i ⊙ w`` is, which is also the subgradient that descent uses there.
        """
        pull = np.atleast_2d(w if self.bars is None else self.bars * w)
        if self.norm == "linf":
            return np.sign(pull)
        if self.norm == "l2":
            length = np.linalg.norm(pull, axis=1, keepdims=True)
            return pull / np.where(length > 0, length, 1.0)
        moves = np.zeros_like(pull)
        largest = np.arange(len(pull)), np.abs(pull).argmax(axis=1)
        moves[largest] = np.sign(pull[largest])
        return moves


def _same_along_rows(table: Floats) -> bool:
    """A glance at one corner usually spares reading the whole table."""
    return all((part == part[:, :1]).all() for part in (table[:8, :8], table))
