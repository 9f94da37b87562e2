"""The point of a box at which a sum of rules is least, by depth-first branch and bound.

``box``, of shape (2, q), holds the low and the high end of each column in use. ``c`` is the number
of a condition, and ``subset`` lists numbers of rules.
"""

from __future__ import annotations

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import Floats, Indices
from .weighted_rules import WeightedRules

_NODES = 2000  # for each row, after the first descent
_CLEAR = 1e-3  # the share of its last interval by which a point keeps clear of a cut


@kernel
def lowest_points(X: Floats, low: Floats, high: Floats, rules: WeightedRules, b: float) -> Floats:
    """A point in each box. It, the rows X, and the boxes' ends all have shape (n, p).

    The search goes past its first answer only while the sum plus b may yet reach zero.
    """
    used, _, places, _, cuts, w = rules
    points, order = X.copy(), np.argsort(-np.abs(w))
    box, live = np.empty((2, len(used))), np.empty(len(w), dtype=np.intp)
    # For each level: its condition, the end that it moved, that end's old value, and the bound of
    # its other branch.
    path, saved = np.empty((len(cuts) + 1, 2), dtype=np.intp), np.empty((len(cuts) + 1, 2))
    for i in range(len(X)):
        for q in range(len(used)):
            box[0, q], box[1, q] = low[i, used[q]], high[i, used[q]]
        settled, count = b, 0
        for k in range(len(order)):
            value, undecided = _bound(box, rules, order[k : k + 1])
            live[count] = order[k]
            count += undecided >= 0
            settled += value if undecided < 0 else 0.0
        subset, best, level, nodes = live[:count], np.inf, 0, 0
        while best > 0 and nodes < _NODES:
            value, c = _bound(box, rules, subset)
            nodes += best < np.inf
            if c >= 0:
                bounds = _branch(box, rules, subset, c, 0), _branch(box, rules, subset, c, 1)
                end = int(bounds[1] < bounds[0])
                if best == np.inf or settled + bounds[end] <= 0:
                    path[level, 0], path[level, 1] = c, end
                    saved[level, 0], saved[level, 1] = _split(box, rules, c, end), bounds[1 - end]
                    level += 1
                    continue
            elif settled + value < best:
                best = settled + value
                for q in range(len(used)):
                    points[i, used[q]] = _nearest(X[i, used[q]], box[0, q], box[1, q])
            while level and settled + saved[level - 1, 1] > 0:
                level -= 1
                box[path[level, 1], places[path[level, 0]]] = saved[level, 0]
            if not level:
                break
            c, end = path[level - 1, 0], path[level - 1, 1]
            box[end, places[c]], path[level - 1, 1] = saved[level - 1, 0], 1 - end
            saved[level - 1, 0], saved[level - 1, 1] = _split(box, rules, c, 1 - end), np.inf
    return points


@kernel
def _bound(box: Floats, rules: WeightedRules, subset: Indices) -> tuple[float, int]:
    """The worst sum of some rules, and a condition that cuts the box in the first that is open."""
    _, starts, places, sides, cuts, w = rules
    total, branch = 0.0, -1
    for r in subset:
        touches, cutting = True, -1
        for c in range(starts[r], starts[r + 1]):
            is_above, is_below = box[0, places[c]] > cuts[c], box[1, places[c]] <= cuts[c]
            touches &= not (is_below if sides[c] > 0 else is_above)
            cutting = cutting if is_above or is_below else c
        if touches:
            total += w[r] if cutting < 0 else min(w[r], 0.0)
            branch = cutting if branch < 0 else branch
    return total, branch


@inner_kernel
def _split(box: Floats, rules: WeightedRules, c: int, end: int) -> float:
    """Move the low end above a cut, or the high end down to it. Returns its old value."""
    place, cut = rules.places[c], rules.cuts[c]
    old, box[end, place] = box[end, place], cut if end else np.nextafter(cut, np.inf)
    return old


@inner_kernel
def _branch(box: Floats, rules: WeightedRules, subset: Indices, c: int, end: int) -> float:
    """The worst sum on one side of a cut. The box is left as it was."""
    old = _split(box, rules, c, end)
    value = _bound(box, rules, subset)[0]
    box[end, rules.places[c]] = old
    return value


@inner_kernel
def _nearest(x: float, low: float, high: float) -> float:
    if low <= x <= high:
        return x
    end = low if x < low else high
    return end + np.sign(end - x) * _CLEAR * min(high - low, abs(end - x) + _CLEAR * abs(end))
