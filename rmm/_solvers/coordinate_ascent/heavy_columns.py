"""Keep a few large columns, such as an age beside word counts, from stalling coordinate ascent.

Such a column dominates every row's curvature, while its weight is all but unpenalised. So it is
treated as the intercept is: scaled down by r, with a proximal term that makes up the difference.
The ascent sees u = r·v + (1 − r²)·anchor/r, and the anchor follows r times what is left of u.
"""

import numpy as np

from ..._support.types import Floats, Matrix

_MOST = 64
_SHARE = 0.05  # of the other columns' energy, which each heavy one is left with


class HeavyColumns:
    """``data`` is a CSR matrix's entries, the heavy columns scaled and, if full, centred."""

    def __init__(self, X: Matrix, fit_intercept: bool) -> None:
        n, p = X.shape
        self.data = np.ascontiguousarray(X.data)
        head = slice(0, None, 1 if X.nnz < 10**5 else 11)
        energy = np.bincount(X.indices[head], X.data[head] ** 2, p) * (head.step or 1)
        order = np.argsort(-energy)
        lighter = np.cumsum(energy[order][::-1])[::-1][1 : 1 + min(_MOST, p // 4)]
        dominant = np.flatnonzero((energy[order[: len(lighter)]] > 2 * lighter) & (lighter > 0))
        self.ids = np.sort(order[: dominant.max(initial=-1) + 1])
        self.scales = np.ones(p)
        self._centre, self._anchor = np.zeros((2, len(self.ids)))
        if len(self.ids):
            self.data = self.data.copy()
        for k, column in enumerate(self.ids):
            entries = np.flatnonzero(X.indices == column)
            values = self.data[entries]
            self._centre[k] = values.mean() if fit_intercept and len(entries) == n else 0.0
            values -= self._centre[k]
            wanted = _SHARE * lighter[len(self.ids) - 1]
            self.scales[column] = np.sqrt(wanted / max(wanted, values @ values))
            self.data[entries] = values * self.scales[column]

    def recentre(self, u: Floats, left: Floats) -> float:
        """Move the anchor to what is ``left`` of u, updating u in place. Returns ‖v‖² − ‖u‖²."""
        r = self.scales[self.ids]
        reached = r * left[self.ids]
        u[self.ids] += (1 - r * r) * (reached - self._anchor) / r
        self._anchor = reached
        return -float((1 - r * r) @ u[self.ids] ** 2)

    def unscaled(self, left: Floats) -> Floats:
        result = left.copy()
        result[self.ids] = self._anchor
        return result

    def offset(self, w: Floats) -> float:
        """What centring has taken from every x·w."""
        return float(self._centre @ w[self.ids])
