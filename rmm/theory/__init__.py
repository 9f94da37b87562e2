"""What RM does on Gaussian data as n and p grow together, with no simulation.

Rows are N(0, I), with no intercept. A row's label is +1 with probability σ(signal × s), where s is
its coordinate along the true direction. The row is then moved by its shift along that direction,
away from the boundary if the shift is positive, and is given its ℓ2 radius. A move in a random
direction is a shift of 0.

The formulas follow from Gordon's comparison, as in Montanari, Ruan, Sohn and Yan's analysis of
max-margin. They are derived, and tested against ``solve_rm``, but not proved.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.validation import check_positive, check_size
from .._support.gaussian import gaussian_error
from ._equations import hard_margin, least_shortfall, soft_margin
from ._population import Population

__all__ = ["Limit", "capacity", "limit"]


class Limit(NamedTuple):
    """The RM classifier in the high-dimensional limit.

    Attributes
    ----------
    error : float
        The angle between w and the true direction, over π: how often they disagree on a clean row.
    margin : float
        1/‖w‖.

    Examples
    --------
    >>> import rmm
    >>> round(rmm.theory.limit(2.5, 0).margin, 4)
    0.3744
    """

    error: float
    margin: float

    def robust_error(self, eps: float) -> float:
        """The chance that a move of ℓ2 length ``eps`` can put a new row on the wrong side.

        As in ``error``, the right side is the one that the true direction gives the unmoved row.

        Examples
        --------
        >>> import rmm
        >>> limit = rmm.theory.limit(2.5, 0)
        >>> round(limit.robust_error(0), 3), round(limit.robust_error(0.5), 3)
        (0.163, 0.417)
        """
        reach = check_size(eps, "eps")
        return gaussian_error(np.pi * self.error, reach=reach if self.margin < np.inf else 0.0)


def limit(
    rows_per_feature: float,
    radii: Any,
    *,
    shifts: Any = 0,
    signal: float = np.inf,
    Cp: float | None = None,
) -> Limit:
    """The error and the margin of RM as n and p grow together. Derived and tested, not proved.

    Parameters
    ----------
    rows_per_feature : float
        n/p, from 0.001 to 1e6.
    radii, shifts : float or array-like of shape (k,)
        The radius, and the move away from the true boundary, of k equally likely kinds of row.
        Radii of 0 give max-margin. Neither may exceed 1000 in size.
    signal : float
        The slope of the labels' logistic model: 0 for random labels, and inf for no label noise.
    Cp : float, optional
        C × p for the soft margin with the hinge. None or inf for the hard margin.

    Returns
    -------
    Limit
        Where w = 0, the error is 0.5 and the margin is inf.

    Raises
    ------
    ValueError
        No hard-margin classifier exists. The message gives the capacity.

    Examples
    --------
    >>> import rmm
    >>> moved = [2, 2, 0, 0, 0]  # 40% of the rows lie 2 further from the boundary
    >>> [round(rmm.theory.limit(2.5, radii, shifts=moved).error, 3) for radii in (moved, 0)]
    [0.104, 0.215]
    """
    ratio = check_positive(rows_per_feature, "rows_per_feature")
    if not 1e-3 <= ratio <= 1e6:
        raise ValueError(f"rows_per_feature is n/p, and must be from 0.001 to 1e6, not {ratio:g}.")
    population = Population(radii, shifts, signal)
    if Cp is not None and (cost := check_positive(Cp, "Cp")) < np.inf:
        angle, margin = soft_margin(population, ratio, cost)
    elif ratio < (most := _capacity(population)):
        angle, margin = hard_margin(population, ratio)
    else:
        raise ValueError(
            f"No hard-margin classifier exists at {ratio:g} rows per feature: the capacity is "
            f"{most:.6g}. Pass Cp for a soft margin, or shrink the radii."
        )
    return Limit(float(angle / np.pi), float(margin))


def capacity(radii: Any, *, shifts: Any = 0, signal: float = np.inf) -> float:
    """The number of rows per feature up to which the hard-margin classifier exists.

    Parameters
    ----------
    radii, shifts : float or array-like of shape (k,)
    signal : float
        As in ``limit``.

    Returns
    -------
    float
        inf if the true boundary itself clears every row's ball.

    Examples
    --------
    >>> import rmm
    >>> round(rmm.theory.capacity(0, signal=0), 6)  # Cover's limit for random labels
    2.0
    """
    return _capacity(Population(radii, shifts, signal))


def _capacity(population: Population) -> float:
    if population.signal == np.inf and (population.shifts >= population.radii).all():
        return np.inf
    shortfall = least_shortfall(population, 0.0)[0]
    return 1 / shortfall if shortfall > 0 else np.inf
