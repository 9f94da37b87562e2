"""The problem-builder layer: users' own constraints and back ends."""

import sys

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from stated_sets import KINDS, LOSSES, random_set
from support import CONIC_METHODS, NORMS, certified, margins, outcome, overlapping, separable

import rmm


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("C", [None, 0.5])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_model_is_in_the_callers_units(norm, C, form):
    X, y, _ = separable(30, 3)
    X, eps, options = 7 * X + 5, np.abs(X) / 3, {"C": C, "fit_intercept": True, "norm": norm}
    model, solution = rmm.build_problem(form(X), y, eps, **options), certified(X, y, eps, **options)
    assert model.problem.solve(solver="CLARABEL") == pytest.approx(solution.objective, rel=1e-6)
    assert_allclose([*model.w.value, model.b.value], [*solution.w, solution.b], atol=1e-3)


def test_users_can_add_constraints():
    model = rmm.build_problem([[2, -1], [-1, 0]], [1, -1], 0)
    constraints = [*model.problem.constraints, model.w[1] >= 3]
    cp.Problem(model.problem.objective, constraints).solve(solver="CLARABEL")
    assert_allclose([*model.w.value, model.b.value], [2, 3, 0], atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("C", "loss"), [(None, "hinge"), *((2.0, loss) for loss in LOSSES)])
def test_another_penalty_keeps_the_loss_and_the_sets(kind, C, loss):
    X, y, _ = separable(24, 3)
    eps, reach = random_set(kind, X, np.random.default_rng(0))
    options = {"C": C, "loss": loss, "fit_intercept": True, "sample_weight": np.arange(24) % 3}
    model = rmm.build_problem(X, y, eps, **options)
    own = cp.Problem(cp.Minimize(model.penalty + model.loss), model.problem.constraints)
    assert own.solve(solver="CLARABEL") == pytest.approx(outcome(X, y, eps, **options), rel=2e-6)
    expected = y * (X @ model.w.value + model.b.value) - reach(model.w, y).value
    assert_allclose(model.margins.value, expected, atol=1e-12)
    if C is not None:
        lasso = cp.Problem(cp.Minimize(cp.norm1(model.w) + model.loss), model.problem.constraints)
        expected = outcome(X, y, eps, **options, l1_ratio=1)
        assert lasso.solve(solver="CLARABEL") == pytest.approx(expected, rel=2e-6)


def test_the_model_holds_the_penalty_and_the_signs():
    X, y, eps = overlapping(40, 3)
    options = {"C": 1, "loss": "logistic", "l1_ratio": 0.3, "monotonic_cst": [1, 1, -1]}
    model = rmm.build_problem(X, y, eps, **options)
    value = model.problem.solve(solver="CLARABEL")
    assert value == pytest.approx(outcome(X, y, eps, **options), rel=1e-6)
    assert value == pytest.approx(model.penalty.value + model.loss.value, rel=1e-6)


def test_the_papers_problem_has_one_cone():
    data = rmm.build_problem(*separable(50, 4)).problem.get_problem_data("CLARABEL")[0]
    assert data["dims"].soc == [5]


@pytest.mark.parametrize("method", CONIC_METHODS)
def test_a_back_end_from_user_code(method):
    calls = []

    def options(tol, max_iter, time_limit):
        calls.append((tol, max_iter, time_limit))
        return {"eps_abs": tol / 1000, "eps_rel": tol / 1000, "max_iters": max_iter}

    X, y, eps = separable(30, 3)
    solution = certified(
        X, y, eps, method=method, backend=rmm.Backend("scs", options), max_iter=9999
    )
    assert (solution.method, solution.backend) == (method, "scs")
    assert calls[0] == (1e-6, 9999, None)
    assert len(calls) > 1 or method != "bisection"


def test_any_installed_solver_can_be_named():
    X, y, _ = overlapping(40, 3)
    assert certified(X, y, 0, C=1, backend="Highs", tol=1e-5).backend == "highs"
    assert certified(X, y, 0, C=1, backend="SCS").method == "socp"


def test_a_back_ends_word_is_not_taken_and_its_answer_is_not_improved():
    X, y, eps = separable(30, 3)
    sloppy = rmm.Backend("SCS", lambda *_: {"eps_abs": 1e-2, "eps_rel": 1e-2})
    with pytest.warns(rmm.InaccurateWarning):
        solution = rmm.solve_rm(X, y, eps, backend=sloppy)
    assert solution.status == "inaccurate"
    assert solution.objective > rmm.solve_rm(X, y, eps).objective * (1 + 1e-6)
    assert margins(solution, X, y, eps).min() == pytest.approx(1, abs=1e-12)


def test_missing_ecos_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ecos", None)
    with pytest.raises(ValueError, match="pip install ecos"):
        rmm.solve_rm(*separable(10, 2), backend="ECOS")
