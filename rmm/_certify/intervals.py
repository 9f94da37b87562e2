"""Exact confidence bounds on a share (Clopper and Pearson, 1934)."""

from typing import Any

import numpy as np
from scipy.special import betaincinv

from .._data.validation import check_real
from .._support.types import Floats


def lower_bound(hits: Floats, misses: Floats, risk: float) -> Floats:
    """The true share is below this with a probability of at most ``risk``."""
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1), misses + 1, risk), 0.0)


def interval(hits: Floats, misses: Floats, confidence: float) -> tuple[Floats, Floats]:
    risk = (1 - confidence) / 2
    return lower_bound(hits, misses, risk), 1 - lower_bound(misses, hits, risk)


def check_share(value: Any, name: str, *, allow_one: bool = False) -> float:
    share = check_real(value, name, "a number such as 0.9")
    if not (0 < share < 1 or (allow_one and share == 1)):
        end = "at most" if allow_one else "below"
        raise ValueError(f"{name} must be above 0 and {end} 1, such as 0.9, not {value}.")
    return share
