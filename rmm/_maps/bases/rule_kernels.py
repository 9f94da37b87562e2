"""Rules on boxes, a block of rows at a time, so that each condition is one vector operation.

``rules`` holds the columns in use, where each rule's conditions start, and each condition's place
among those columns, side and cut. A positive weight is at its worst unless the box is wholly inside
its rule, and a negative one as soon as the box touches it. So a condition reads the low end if its
side and the weight agree in sign, and otherwise the high end.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import Floats, Indices

Conditions: TypeAlias = tuple[Indices, Indices, Indices, Indices, Floats]

_BLOCK = 128


@kernel
def worst_sums(low: Floats, high: Floats, rules: Conditions, w: Floats) -> Floats:
    """The sum of the weights that count. Its order is fixed, so it is monotone despite rounding."""
    sums, values = np.zeros(len(low)), np.empty(_BLOCK)
    ends = np.zeros((2, len(rules[0]), _BLOCK))
    for first in range(0, len(low), _BLOCK):
        own = sums[first : first + _load(low, high, rules[0], first, ends)]
        for r in range(len(w)):
            _evaluate(ends, rules, r, w[r], values)
            for i in range(len(own)):
                own[i] += values[i]
    return sums


@kernel
def worst_values(low: Floats, high: Floats, rules: Conditions, w: Floats) -> np.ndarray:
    """Whether each weight counts: shape (n, len(w))."""
    found, values = np.empty((len(low), len(w)), dtype=np.bool_), np.empty(_BLOCK)
    ends = np.zeros((2, len(rules[0]), _BLOCK))
    for first in range(0, len(low), _BLOCK):
        size = _load(low, high, rules[0], first, ends)
        for r in range(len(w)):
            _evaluate(ends, rules, r, w[r], values)
            for i in range(size):
                found[first + i, r] = values[i] != 0
    return found


@inner_kernel
def _load(low: Floats, high: Floats, used: Indices, first: int, ends: Floats) -> int:
    size = min(_BLOCK, len(low) - first)
    for i in range(size):
        for q in range(len(used)):
            ends[0, q, i], ends[1, q, i] = low[first + i, used[q]], high[first + i, used[q]]
    return size


@inner_kernel
def _evaluate(ends: Floats, rules: Conditions, r: int, weight: float, values: Floats) -> None:
    _, starts, places, sides, cuts = rules
    for i in range(_BLOCK):
        values[i] = weight
    for c in range(starts[r], starts[r + 1]):
        own, cut = ends[int(sides[c] * weight < 0), places[c]], cuts[c]
        if sides[c] > 0:
            for i in range(_BLOCK):
                values[i] = values[i] if own[i] > cut else 0.0
        else:
            for i in range(_BLOCK):
                values[i] = values[i] if own[i] <= cut else 0.0


@kernel
def first_flips(
    low: Floats,
    high: Floats,
    later_low: Floats,
    later_high: Floats,
    rules: Conditions,
    w: Floats,
    b: float,
) -> Floats:
    """When the worst sum plus b reaches zero, if the ends move steadily and are later at time 1."""
    used, starts, places, sides, cuts = rules
    flips, times = np.empty(len(low)), np.empty((len(w), _BLOCK + 8))
    ends, paces = np.zeros((2, len(used), _BLOCK)), np.zeros((2, len(used), _BLOCK))
    events, best = np.empty((2, len(w) + 1)), b + np.maximum(w, 0).sum()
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
            own, sign = times[r], np.sign(w[r])
            own.fill(np.inf)
            for c in range(starts[r], starts[r + 1]):
                end, cut = int(sides[c] * sign < 0), cuts[c]
                start, pace = ends[end, places[c]], paces[end, places[c]]
                for i in range(_BLOCK):
                    time = sign * (start[i] - cut) * pace[i]
                    own[i] = time if time < own[i] else own[i]
        for i in range(size):
            lead, count = best, 0
            for r in range(len(w)):
                time = times[r, i] if w[r] > 0 else -times[r, i]
                events[0, count], events[1, count] = time, abs(w[r])
                count += (time > 0) & (time < 1e100)
                lead -= abs(w[r]) * (time <= 0)
            flips[first + i] = _weighted_select(events, count, lead) if lead > 0 else 0.0
    return flips


@inner_kernel
def _weighted_select(events: Floats, count: int, total: float) -> float:
    """The first time, in row 0, by which the losses in row 1 add up to the total."""
    found = np.inf
    while count:
        pivot, lost = events[0, count // 2], 0.0
        for k in range(count):
            lost += events[1, k] * (events[0, k] <= pivot)
        sign = 1.0 if lost >= total else -1.0
        found, total = (pivot, total) if lost >= total else (found, total - lost)
        kept = 0
        for k in range(count):
            time = events[0, k]
            events[0, kept], events[1, kept] = time, events[1, k]
            kept += sign * time < sign * pivot
        count = kept
    return found
