"""How large the sets may grow before the RM classifier ceases to exist."""

from .limit import max_eps_scale

__all__ = ["max_eps_scale"]
