"""Balls of extreme orders, and Custom norms that are polyhedral or leave a column exact."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize
from support import certified, overlapping

import rmm
from rmm.sets import Ball, Custom

X, Y, _ = overlapping(30, 4)
FACES = np.random.default_rng(0).normal(size=(7, 4))


@pytest.mark.filterwarnings("ignore:pnorm with")
@pytest.mark.parametrize("order", [1 + 1e-12, 1.000001, 1.0003, 2.0003, 1500, 3000, 1e5, 1e300])
def test_any_order_is_solved(order):
    solution = certified(X, Y, Ball(0.3, order), C=1)
    w, largest = solution.w, np.abs(solution.w).max()
    reach = 0.3 * largest * np.linalg.norm(w / largest, order / (order - 1))
    objective = w @ w / 2 + np.maximum(0, 1 - Y * (X @ w) + reach).sum()
    assert solution.objective == pytest.approx(objective, rel=1e-9)
    model = rmm.build_problem(X, Y, Ball(0.3, order), C=1)
    np.testing.assert_allclose(model.solve(model.penalty + model.loss).w, w, atol=1e-3)


def polytope(z):
    return cp.norm_inf(FACES @ z)


def least_combination(v):
    u = cp.Variable(len(FACES))
    return partial_optimize(cp.Problem(cp.Minimize(cp.norm1(u)), [FACES.T @ u == v]), opt_vars=[u])


def support_function(v):
    z = cp.Variable(4)
    return cp.suppfunc(z, [cp.abs(FACES @ z) <= 1])(v)


def all_but_first(v):
    return cp.norm2(v[1:])


@pytest.mark.parametrize("dual_norm", [least_combination, support_function])
def test_a_polyhedral_norm_against_plain_cvxpy(dual_norm):
    w, u = cp.Variable(4), cp.Variable(len(FACES))
    losses = cp.pos(1 - cp.multiply(Y, X @ w) + 0.1 * cp.norm1(u))
    plain = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(losses)), [FACES.T @ u == w])
    solution = certified(X, Y, Custom(0.1, norm=polytope, dual_norm=dual_norm), C=1)
    assert solution.objective == pytest.approx(plain.solve(solver="CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("wall", [lambda z: indicator([z == 0]), lambda z: 1e9 * cp.abs(z)])
def test_an_exact_column_is_a_bar_of_zero(wall):
    custom = Custom(0.1, norm=lambda z: all_but_first(z) + wall(z[0]), dual_norm=all_but_first)
    bars = certified(X, Y, [[0, 0.1, 0.1, 0.1]], C=1)
    assert certified(X, Y, custom, C=1).objective == pytest.approx(bars.objective, rel=2e-6)


@pytest.mark.parametrize(
    ("norm", "dual_norm"),
    [
        (all_but_first, all_but_first),
        (cp.norm2, all_but_first),
        (lambda z: all_but_first(z) + 100 * cp.abs(z[0]), all_but_first),
        (polytope, lambda v: 0.9999 * least_combination(v)),
    ],
)
def test_a_false_pair_is_refused(norm, dual_norm):
    with pytest.raises(ValueError, match="not dual"):
        rmm.solve_rm(X, Y, Custom(0.1, norm=norm, dual_norm=dual_norm), C=1)


def test_an_exact_column_in_a_polytope():
    def dual_norm(v):
        z = cp.Variable(4)
        return cp.suppfunc(z, [cp.abs(z) <= 1, z[0] == 0])(v)

    custom = Custom(
        0.1, norm=lambda z: cp.norm_inf(z) + indicator([z[0] == 0]), dual_norm=dual_norm
    )
    bars = certified(X, Y, [[0, 0.1, 0.1, 0.1]], C=1, norm="linf")
    assert certified(X, Y, custom, C=1).objective == pytest.approx(bars.objective, rel=2e-6)
