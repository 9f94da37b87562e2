"""Turn a caller's seed into a random generator."""

from numbers import Integral
from typing import Any

import numpy as np


def check_seed(seed: Any, name: str = "seed") -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        error = ValueError if isinstance(seed, Integral) else TypeError
        raise error(
            f"{name} must be a non-negative integer, a numpy Generator or None, not {seed!r}."
        ) from None
