"""Eqs. (13) and (14) against independent answers."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize_scalar

import rmm

N, P = 7, 2
RNG = np.random.default_rng(0)
X, Y, W = RNG.normal(size=(N, P)), np.resize([1, -1], N), np.array([0.8, -1.7])
EPS = {
    "scalar": 0.3,
    "row": RNG.uniform(0, 0.5, N),
    "feature": np.array([[0.5, 0.1]]),
    "cell": RNG.uniform(0, 0.5, (N, P)),
}
SOFT_HINGE = rmm.Loss(lambda u: np.hypot(1, u) - u, lambda u: u / np.hypot(1, u) - 1, smoothness=1)
LOSSES = {
    "logistic": ("logistic", lambda u: np.log(1 + np.exp(-u))),
    "exponential": ("exponential", lambda u: np.exp(-u)),
    "own": (SOFT_HINGE, lambda u: np.sqrt(1 + u * u) - u),
}
every_problem = pytest.mark.parametrize(
    ("norm", "shape", "loss"), list(itertools.product(["l2", "linf", "l1"], EPS, LOSSES))
)


def largest_over_unit_ball(function, norm):
    """A convex function peaks at an extreme point: try the corners, or search the circle."""
    if norm != "l2":
        corners = (
            itertools.product([-1, 1], repeat=2) if norm == "linf" else [*np.eye(2), *-np.eye(2)]
        )
        return max(function(np.array(z)) for z in corners)

    def negated(angle):
        return -function(np.array([np.cos(angle), np.sin(angle)]))

    best = min(np.linspace(0, 2 * np.pi, 24), key=negated)
    return -minimize_scalar(negated, bounds=(best - 0.3, best + 0.3), options={"xatol": 1e-9}).fun


@every_problem
def test_closed_form_equals_inner_maximum(norm, shape, loss):
    argument, formula = LOSSES[loss]
    extents = np.broadcast_to(EPS[shape][:, None] if shape == "row" else EPS[shape], X.shape)
    worst = sum(
        largest_over_unit_ball(lambda z, x=x, y=y, e=e: formula(y * (x + e * z) @ W), norm)
        for x, y, e in zip(X, Y, extents, strict=True)
    )
    found = rmm.robust_loss(W, X, Y, EPS[shape], loss=argument, norm=norm)
    assert found == pytest.approx(worst, rel=1e-10)


@every_problem
def test_gradient_equals_finite_differences(norm, shape, loss):
    problem, options = (X, Y, EPS[shape]), {"loss": LOSSES[loss][0], "norm": norm}
    differences = [
        rmm.robust_loss(W + h, *problem, **options) - rmm.robust_loss(W - h, *problem, **options)
        for h in 1e-6 * np.eye(P)
    ]
    gradient = rmm.robust_gradient(W, *problem, **options)
    np.testing.assert_allclose(gradient, np.array(differences) / 2e-6, rtol=1e-7)
    from_sparse = rmm.robust_gradient(W, sparse.coo_matrix(X), *problem[1:], **options)
    np.testing.assert_allclose(from_sparse, gradient, rtol=1e-13)


@pytest.mark.parametrize("norm", ["l2", "linf", "l1"])
def test_gradient_at_zero_leaves_out_the_eps_term(norm):
    gradient = rmm.robust_gradient([0, 0], X, Y, EPS["cell"], norm=norm)
    np.testing.assert_allclose(gradient, -0.5 * Y @ X)


@pytest.mark.parametrize(
    ("w", "value", "slope"),
    [(1200.0, np.exp(-600), -0.5 * np.exp(-600)), (-1e6, 1.5e6, -1.5), (1e6, 0, 0)],
)
def test_logistic_loss_is_accurate_at_large_margins(w, value, slope):
    np.testing.assert_allclose(rmm.robust_loss([w], [[1]], [1], 0.5), value, rtol=1e-14)
    np.testing.assert_allclose(rmm.robust_gradient([w], [[1]], [1], 0.5), [slope], rtol=1e-14)


def test_exponential_overflow_is_never_a_nan():
    problem = [-1e3, 0], [[1, 0]], [1], 0.5
    assert rmm.robust_loss(*problem, loss="exponential") == np.inf
    with pytest.raises(OverflowError, match="least margin is -1500"):
        rmm.robust_gradient(*problem, loss="exponential")


def test_a_solution_is_taken_unless_its_intercept_would_be_lost():
    problem = [[1.0], [3.0]], ["a", "b"], 0.1
    with pytest.raises(ValueError, match="has an intercept"):
        rmm.robust_loss(rmm.solve_rm(*problem, fit_intercept=True), *problem)
    problem = [[-1.0], [1.0]], ["a", "b"], 0.1  # both worst-case margins are exactly 1
    found = rmm.robust_loss(rmm.solve_rm(*problem), *problem, loss="exponential")
    assert found == pytest.approx(2 / np.e)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: rmm.Loss(np.exp, None), TypeError, "derivative must be a function"),
        (lambda: rmm.Loss(np.sum, np.negative), ValueError, "one number per margin"),
        (lambda: rmm.Loss(np.exp, np.exp), ValueError, "must never increase"),
        (lambda: rmm.Loss(np.exp, np.zeros_like, smoothness=0), ValueError, "smoothness"),
        (lambda: rmm.robust_loss(W, X, Y, 0, loss="hinge"), ValueError, "'logistic'"),
        (lambda: rmm.robust_loss(W, X, Y, 0, loss=np.exp), TypeError, r"rmm\.Loss"),
        (lambda: rmm.robust_loss([1], X, Y, 0), ValueError, r"must have shape \(2,\)"),
        (lambda: rmm.robust_loss([1, np.nan], X, Y, 0), ValueError, "w is NaN"),
        (lambda: rmm.robust_loss([1j, 0], X, Y, 0), TypeError, "real weights"),
        (lambda: rmm.robust_loss(W, X * np.inf, Y, 0), ValueError, "X is .*inf in row 0"),
    ],
)
def test_bad_input_is_named(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_a_loss_written_for_scalars_is_told_to_use_numpy():
    with pytest.raises(TypeError, match=r"value must take an array .* np\.maximum"):
        rmm.Loss(lambda u: max(0, 1 - u), lambda u: -1.0 * (u < 1))
