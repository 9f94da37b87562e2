"""Where each row's margin, which falls as its set grows, reaches zero."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

import numpy as np

from .._support.types import Floats, Indices

_LEAST, _MOST = 2.0**-200, 2.0**200  # beyond these, a multiple counts as 0 or as infinite
_CLOSE = 1e-10  # the relative width of a finished bracket
_LEAST_STEP = _CLOSE / 2  # relative; once the secant has found the root, this steps across it
_ROUND_A_GUESS = (-0.4 * _CLOSE, 0.4 * _CLOSE, -1e-6, 1e-6)


def largest_multiples(
    margin: Callable[[Indices, Floats], Floats], at_zero: Floats, guesses: Floats | None = None
) -> Floats:
    """For each row, nearly the largest multiple at which its margin was found to be positive.

    ``margin(rows, multiples)`` is that of some rows, and ``at_zero`` is at least the margin at a
    multiple of 0. The first trial is 1, so the answer is above 1 just if the margin is positive
    there. Then come any ``guesses``, and secant steps, with bisection wherever those stall.
    """
    n = len(at_zero)
    multiples, rows = np.zeros(n), np.flatnonzero(at_zero > 0)
    low, high, trial = np.zeros(len(rows)), np.full(len(rows), np.inf), np.ones(len(rows))
    last, at_last, steps = low, at_zero[rows], np.full((2, len(rows)), np.inf)
    for attempt in count():
        if not len(rows):
            break
        value = margin(rows, trial)
        low, high = np.where(value > 0, trial, low), np.where(value > 0, high, trial)
        with np.errstate(all="ignore"):
            step = value * (trial - last) / (at_last - value)
            step = np.where(value > 0, 1, -1) * np.maximum(abs(step), _LEAST_STEP * trial)
            converges = (abs(step) < steps[0] / 2) | (np.isinf(high) & (step > trial / 4))
            ahead = trial + step
            ahead = np.where(converges & (low < ahead) & (ahead < high), ahead, _split(low, high))
        if guesses is not None and attempt < len(_ROUND_A_GUESS):
            ahead = _near(guesses[rows], low, high, ahead)
        ahead = np.clip(ahead, _LEAST, _MOST)
        multiples[rows] = np.where(low >= _MOST, np.inf, np.where(low == 1, 1 + 2.0**-52, low))
        going = (high > low * (1 + _CLOSE)) & (low < _MOST) & (high > _LEAST)
        steps = np.array([steps[1], abs(ahead - trial)])[:, going]
        rows, low, high = rows[going], low[going], high[going]
        last, at_last, trial = trial[going], value[going], ahead[going]
    return multiples


def _split(low: Floats, high: Floats) -> Floats:
    """An open end is tried outright. A wide bracket is searched from the side that is nearer 1."""
    middle = np.sqrt(low) * np.sqrt(high)
    upward = np.minimum(middle, low * np.maximum(low, 4))
    downward = np.maximum(middle, high * np.minimum(high, 1 / 4))
    return np.select([np.isinf(high), low == 0, low >= 1], [_MOST, _LEAST, upward], downward)


def _near(guesses: Floats, low: Floats, high: Floats, otherwise: Floats) -> Floats:
    """The nearest trial round each guess that is still within the bracket."""
    for offset in reversed(_ROUND_A_GUESS):
        trial = np.clip(guesses * (1 + offset), _LEAST, _MOST)
        otherwise = np.where((low < trial) & (trial < high), trial, otherwise)
    return otherwise
