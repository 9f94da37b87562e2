"""Rules on boxes, a block of rows at a time, so that each condition is one vector operation.

``low`` and ``high``, of shape (n, p), are the ends of the boxes. A positive weight is at its worst
unless the box is wholly inside its rule, and a negative one as soon as the box touches it. So a
condition reads the low end if its side and the weight agree in sign, and otherwise the high end.
"""

from __future__ import annotations

import numpy as np

from ..._support.jit import strict_inner_kernel, strict_kernel
from ..._support.types import Floats, Indices
from .weighted_rules import WeightedRules

_BLOCK = 128


def operations(n: int, rules: WeightedRules) -> int:
    """About how many a kernel makes for each pair of ends of n rows."""
    return 4 * (n + _BLOCK) * (len(rules.cuts) + 2 * len(rules.weights) + 2 * len(rules.used))


@strict_kernel
def worst_sums(low: Floats, high: Floats, rules: WeightedRules) -> Floats:
    """The sum of the weights that count, shape (n,). Its order is fixed, so it is monotone."""
    sums, values = np.zeros(len(low)), np.empty(_BLOCK)
    ends = np.zeros((2, len(rules.used), _BLOCK))
    for first in range(0, len(low), _BLOCK):
        block_sums = sums[first : first + _load(low, high, rules.used, first, ends)]
        for r in range(len(rules.weights)):
            _evaluate(ends, rules, r, values)
            for i in range(len(block_sums)):
                block_sums[i] += values[i]
    return sums


@strict_kernel
def worst_values(low: Floats, high: Floats, rules: WeightedRules) -> np.ndarray:
    """Whether each weight counts: shape (n, m)."""
    counts, values = np.empty((len(low), len(rules.weights)), dtype=np.bool_), np.empty(_BLOCK)
    ends = np.zeros((2, len(rules.used), _BLOCK))
    for first in range(0, len(low), _BLOCK):
        size = _load(low, high, rules.used, first, ends)
        for r in range(len(rules.weights)):
            _evaluate(ends, rules, r, values)
            for i in range(size):
                counts[first + i, r] = values[i] != 0
    return counts


@strict_inner_kernel
def _load(low: Floats, high: Floats, used: Indices, first: int, ends: Floats) -> int:
    """Copy a block's low and high ends into ``ends``, (2, q, _BLOCK). Returns its row count."""
    size = min(_BLOCK, len(low) - first)
    for i in range(size):
        for q in range(len(used)):
            ends[0, q, i], ends[1, q, i] = low[first + i, used[q]], high[first + i, used[q]]
    return size


@strict_inner_kernel
def _evaluate(ends: Floats, rules: WeightedRules, r: int, values: Floats) -> None:
    """Set ``values``, (_BLOCK,), to rule r's weight where it counts, and to 0 elsewhere."""
    _, starts, places, sides, cuts, w = rules
    weight = w[r]
    for i in range(_BLOCK):
        values[i] = weight
    for c in range(starts[r], starts[r + 1]):
        end, cut = ends[int(sides[c] * weight < 0), places[c]], cuts[c]
        if sides[c] > 0:
            for i in range(_BLOCK):
                values[i] = values[i] if end[i] > cut else 0.0
        else:
            for i in range(_BLOCK):
                values[i] = values[i] if end[i] <= cut else 0.0


@strict_kernel
def first_flips(
    low: Floats, high: Floats, later_low: Floats, later_high: Floats, rules: WeightedRules, b: float
) -> Floats:
    """When the worst sum plus b reaches zero, shape (n,). The ends move steadily from time 0, and
    are at ``later_low`` and ``later_high`` at time 1."""
    used, starts, places, sides, cuts, w = rules
    flips, times = np.empty(len(low)), np.empty((len(w), _BLOCK + 8))
    ends, paces = np.zeros((2, len(used), _BLOCK)), np.zeros((2, len(used), _BLOCK))
    events, best = np.empty((2, len(w) + 1)), b
    for weight in w:
        best += max(weight, 0.0)
    for first in range(0, len(low), _BLOCK):
        size = _load(low, high, used, first, ends)
        _load(later_low, later_high, used, first, paces)
        for end in range(2):
            for q in range(len(used)):
                for i in range(size):
                    speed = abs(ends[end, q, i] - paces[end, q, i])
                    paces[end, q, i] = (1 - 2 * end) / (speed if 1e-200 < speed < 1e200 else 1e-200)
        for r in range(len(w)):
            # A rule is left when any one condition is, and reached when the last one is.
            rule_times, sign = times[r], np.sign(w[r])
            rule_times.fill(np.inf)
            for c in range(starts[r], starts[r + 1]):
                end, cut = int(sides[c] * sign < 0), cuts[c]
                start, pace = ends[end, places[c]], paces[end, places[c]]
                for i in range(_BLOCK):
                    time = sign * (start[i] - cut) * pace[i]
                    rule_times[i] = time if time < rule_times[i] else rule_times[i]
        for i in range(size):
            lead, count = best, 0
            for r in range(len(w)):
                time = times[r, i] if w[r] > 0 else -times[r, i]
                events[0, count], events[1, count] = time, abs(w[r])
                count += (time > 0) & (time < 1e100)
                lead -= abs(w[r]) * (time <= 0)
            flips[first + i] = _weighted_select(events, count, lead) if lead > 0 else 0.0
    return flips


@strict_inner_kernel
def _weighted_select(events: Floats, count: int, total: float) -> float:
    """The first time by which the losses add up to the total.

    ``events[:, :count]`` has the times in row 0 and the losses in row 1, and is overwritten.
    """
    earliest = np.inf
    while count:
        pivot, lost = events[0, count // 2], 0.0
        for k in range(count):
            lost += events[1, k] * (events[0, k] <= pivot)
        sign = 1.0 if lost >= total else -1.0
        earliest, total = (pivot, total) if lost >= total else (earliest, total - lost)
        kept = 0
        for k in range(count):
            time = events[0, k]
            events[0, kept], events[1, kept] = time, events[1, k]
            kept += sign * time < sign * pivot
        count = kept
    return earliest
