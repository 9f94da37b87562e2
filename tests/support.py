"""Data and independent answers that several test files share."""

import importlib.util
import warnings

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings

import rmm

BACKENDS = ["clarabel", "scs"] + (["ecos"] if importlib.util.find_spec("ecos") else [])
CONIC_METHODS = ["socp", "fixed_norm", "bisection"]
CONIC = [{"method": m, "backend": b} for m in CONIC_METHODS for b in BACKENDS]
NATIVE = [{"method": "auto"}, {"method": "native"}]
NORMS = ["l2", "linf", "l1"]
DUAL_ORDER = {"l2": 2, "linf": 1, "l1": np.inf}


def sweep(values, quick):
    """Values to parametrize a test with. All but the first ``quick`` of them are slow."""
    values = list(values)
    return values[:quick] + [pytest.param(v, marks=pytest.mark.slow) for v in values[quick:]]


def drawn(quick, full, *strategies):
    """Hypothesis's ``given``, with ``quick`` examples, and again with ``full`` as a slow test."""

    def decorate(test):
        @pytest.mark.parametrize("examples", sweep([quick, full], quick=1))
        def run(examples):
            settings(max_examples=examples)(given(*strategies)(test))()

        return run

    return decorate


def route_id(route):
    return "-".join(route.values())


def ramp(top, n):
    return np.linspace(0, top, n)


def any_features(radius, k):
    """Any k features move, each by up to the radius."""
    return rmm.sets.Custom(
        radius,
        norm=lambda z: cp.maximum(cp.norm_inf(z), cp.norm1(z) / k),
        dual_norm=lambda v: cp.sum_largest(cp.abs(v), k),
    )


def separable(n, p, seed=0, push=0.3):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(n, p)), rng.normal(size=p)
    w /= np.linalg.norm(w)
    y = np.sign(X @ w)
    return X + push * np.outer(y, w), y, rng.uniform(0, 0.6 * push, n)


def overlapping(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(n, p)), rng.normal(size=p)
    y = np.sign(X @ w / np.linalg.norm(w) + 0.4 * rng.normal(size=n))
    return X, y, rng.uniform(0, 0.1, n)


def extents(eps, shape):
    eps = np.asarray(eps, dtype=float)
    return np.broadcast_to(eps[:, None] if eps.ndim == 1 else eps, shape)


def margins(solution, X, y, eps):
    """The worst-case margins, straight from their definition."""
    reach = np.linalg.norm(extents(eps, X.shape) * solution.w, DUAL_ORDER[solution.norm], axis=1)
    return y * (X @ solution.w + solution.b) - reach


def plain_cvxpy(X, y, eps, C=None, fit_intercept=False, norm="l2"):
    """The objective and w of the textbook model, one norm a row, sharing no code with rmm."""
    w, b = cp.Variable(X.shape[1]), cp.Variable() if fit_intercept else 0
    reach = cp.hstack([cp.norm(cp.multiply(e, w), DUAL_ORDER[norm]) for e in extents(eps, X.shape)])
    margin = cp.multiply(y, X @ w + b) - reach
    if C is None:
        problem = cp.Problem(cp.Minimize(cp.norm(w)), [margin >= 1])
    else:
        problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - margin))))
    problem.solve(solver="CLARABEL")
    return problem.value, w.value


def certified(X, y, eps, **options):
    """Solve, and insist on a proof that `verify` accepts."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rmm.ConstantClassifierWarning)
        solution = rmm.solve_rm(X, y, eps, **options)
    assert solution.status == "optimal"
    assert rmm.verify(solution, X, y, eps).status == "optimal"
    return solution


def outcome(X, y, eps, **options):
    """The certified objective, or inf with a verified proof that there is no classifier."""
    try:
        return certified(X, y, eps, **options).objective
    except rmm.InfeasibleError as error:
        assert rmm.verify(error, X, y, eps).status == "infeasible"
        return np.inf
