"""Keep a few large columns, such as an age beside word counts, from stalling coordinate ascent.

Such a column dominates every row's curvature, while its weight is all but unpenalised. So it is
treated as the intercept is: scaled down by r, with a proximal term that makes up the difference.
The ascent sees u = r·v + (1 − r²)·anchor/r, and the anchor follows r·u, which so tends to v.
"""

import numpy as np

from ..._support.types import Floats, Matrix

_MOST = 64
_SHARE = 0.05  # of the other columns' energy, which each heavy one is left with


class HeavyColumns:
    """``data`` is X's entries, with the heavy columns scaled and, if they are full, centred."""

    def __init__(self, X: Matrix, fit_intercept: bool) -> None:
        n, p = X.shape
        self.data = np.ascontiguousarray(X.data)
        head = slice(0, None, 1 if X.nnz < 10**5 else 11)
        energy = np.bincount(X.indices[head], X.data[head] ** 2, p) * (head.step or 1)
        order = np.argsort(-energy)
        lighter = np.cumsum(energy[order][::-1])[::-1][1 : 1 + min(_MOST, p // 4)]
        dominant = np.flatnonzero((energy[order[: len(lighter)]] > 2 * lighter) & (lighter > 0))
        self._ids = np.sort(order[: dominant.max(initial=-1) + 1])
        self._scale, self._centre, self._anchor = np.zeros((3, len(self._ids)))
        if len(self._ids):
            self.data = self.data.copy()
        for k, column in enumerate(self._ids):
            entries = np.flatnonzero(X.indices == column)
            values = self.data[entries]
            self._centre[k] = values.mean() if fit_intercept and len(entries) == n else 0.0
            values -= self._centre[k]
            wanted = _SHARE * lighter[len(self._ids) - 1]
            self._scale[k] = np.sqrt(wanted / max(wanted, values @ values))
            self.data[entries] = values * self._scale[k]

    def recentre(self, u: Floats) -> float:
        """Move the anchor, updating u in place. Returns ‖v‖² − ‖u‖²."""
        if not len(self._ids):
            return 0.0
        r, reached = self._scale, self._scale * u[self._ids]
        u[self._ids] += (1 - r * r) * (reached - self._anchor) / r
        self._anchor = reached
        return -float((1 - r * r) @ u[self._ids] ** 2)

    def unscaled(self, u: Floats) -> Floats:
        v = u.copy()
        v[self._ids] = self._anchor
        return v

    def offset(self, w: Floats) -> float:
        """What centring has taken from every x·w."""
        return float(self._centre @ w[self._ids])
