"""Wide data under an ℓ1 penalty, which leaves few of the columns a weight."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import strategies as st
from stated_sets import LOSSES, textbook
from support import certified, drawn, overlapping


def stated(kind, shape, rng):
    """eps, its norm, and its reach in cvxpy."""
    if kind == "ellipsoids":
        bars = rng.uniform(0, 0.1, shape)
        return bars, "l2", lambda w, y: cp.hstack([cp.norm(cp.multiply(row, w)) for row in bars])
    bars = rng.uniform(0, 0.3, (1, shape[1]))
    return bars, "l1", lambda w, y: cp.norm_inf(cp.multiply(bars[0], w))


@drawn(
    2,
    20,
    st.integers(0, 2**32 - 1),
    st.sampled_from(["ellipsoids", "diamonds"]),
    st.sampled_from(list(LOSSES)),
    st.sampled_from([0.7, 1]),
)
def test_wide_data_against_plain_cvxpy(seed, kind, loss, l1_ratio):
    rng = np.random.default_rng(seed)
    X, y, _ = overlapping(10, 1400, seed)
    y[:2] = 1, -1
    eps, norm, reach = stated(kind, X.shape, rng)
    options = {"C": 2.0, "loss": loss, "l1_ratio": l1_ratio, "fit_intercept": rng.random() < 0.5}
    if rng.random() < 0.5:
        options["monotonic_cst"] = rng.integers(-1, 2, X.shape[1])
    solution = certified(X, y, eps, norm=norm, method="native", **options)
    assert solution.objective == pytest.approx(textbook(X, y, reach, **options)[0], rel=2e-6)


def test_large_sets_that_spread_the_weight_get_all_the_columns():
    X, y, _ = overlapping(10, 400)
    options = {"C": 10, "l1_ratio": 0.05, "fit_intercept": True}
    solution = certified(X, y, 3.0, method="native", **options)
    assert np.count_nonzero(solution.w) > 100
    expected = textbook(X, y, lambda w, y: 3 * cp.norm(w), **options)[0]
    assert solution.objective == pytest.approx(expected, rel=2e-6)


@pytest.mark.slow
def test_a_very_wide_linear_program_has_exact_zeros():
    X, y, _ = overlapping(60, 5000)
    options = {"C": 1, "l1_ratio": 1, "fit_intercept": True}
    sizes = np.abs(certified(X, y, 0.1, norm="l1", method="native", **options).w)
    assert 0 < np.count_nonzero(sizes) < 100
    assert sizes[sizes > 0].min() > 1e-6 * sizes.max()
