"""Weighted sums that round as their printed formulas do, in any batch of rows and on any machine.

A sum that ties with a rule's cut then falls on the same side in pandas as in the model. BLAS would
reorder the terms, and fuse products with sums.
"""

import numpy as np

from ..._support.jit import interpreted_if_brief, strict_kernel
from ..._support.types import Floats, Indices

# Terms are added from left to right in groups of so many, and then the groups are. pandas parses
# by recursion, so it could not read one long sum.
GROUP = 64

_BLOCK = 256  # rows, whose columns stay in the cache


def ordered_sums(X: Floats, matrix: Floats) -> Floats:
    """``X @ matrix.T``, without the terms whose weight is zero."""
    rows, places = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
    add = interpreted_if_brief(_add, 4 * (len(X) + 1) * (len(places) + X.shape[1]))
    weights = matrix[rows, places].astype(np.float64)
    return add(np.require(X, np.float64, ["C", "W"]), starts, places.copy(), weights)


@strict_kernel
def _add(X: Floats, starts: Indices, places: Indices, weights: Floats) -> Floats:
    """Sum k has the ``weights`` from ``starts[k]`` to ``starts[k + 1]``, on those ``places``."""
    sums = np.zeros((len(X), len(starts) - 1))
    columns, group = np.empty((X.shape[1], _BLOCK)), np.empty(_BLOCK)
    for first in range(0, len(X), _BLOCK):
        size = min(_BLOCK, len(X) - first)
        for i in range(size):
            for j in range(X.shape[1]):
                columns[j, i] = X[first + i, j]
        for k in range(len(starts) - 1):
            for start in range(starts[k], starts[k + 1], GROUP):
                group.fill(0.0)
                for term in range(start, min(start + GROUP, starts[k + 1])):
                    weight, column = weights[term], columns[places[term]]
                    for i in range(size):
                        group[i] += weight * column[i]
                for i in range(size):
                    sums[first + i, k] += group[i]
    return sums
