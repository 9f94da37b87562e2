"""Model.solve, and predicting from a solved Model."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import BACKENDS, overlapping

import rmm

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # cvxpy's own


def small():
    return rmm.build_problem([[2, -1], [-1, 0]], ["yes", "no"], 0)


@pytest.mark.parametrize("backend", [None, *BACKENDS, rmm.Backend("clarabel")])
def test_a_constraint_holds_for_that_solve_only(backend):
    model = small()
    first = model.solve(constraints=[model.w[1] >= 3], backend=backend)
    assert_allclose(model.decision_function(np.eye(2)), [2, 3], atol=1e-6)
    assert_allclose(model.solve(backend=backend).w, [1, 0], atol=1e-4)
    assert_allclose(first.w, [2, 3], atol=1e-6)


def test_it_predicts_as_a_solution_does():
    X, y, eps = overlapping(60, 3)
    X, y = pd.DataFrame(X, columns=list("abc")), np.where(y > 0, "star", "galaxy")
    options = {"C": 1, "fit_intercept": True}
    model = rmm.build_problem(X, y, eps, **options)
    lasso = rmm.solve_rm(X, y, eps, **options, l1_ratio=1)
    for objective in (own := cp.norm1(model.w) + model.loss, cp.Maximize(-own)):
        assert (model.solve(objective).predict(X) == lasso.predict(X)).all()
        assert rmm.prove(X, y, eps, model, **options, l1_ratio=1)
    with pytest.raises(ValueError, match="Column 0 of X is 'c'"):
        model.predict(X[list("cba")])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda m: m.solve(constraints=m.w[0] <= 0), rmm.SolverError, "infeasible.*Loosen"),
        (lambda m: m.solve(cp.Maximize(m.w[0])), rmm.SolverError, "unbounded"),
        (lambda m: m.solve(backend="highs"), rmm.SolverError, "highs"),
        (lambda m: m.solve(backend="nothing"), ValueError, "not an installed"),
        (lambda m: m.solve([m.w >= 0]), TypeError, "constraints="),
        (lambda m: m.solve(constraints=[cp.norm(m.w) >= 9]), cp.DCPError, "DCP"),
        (
            lambda m: m.solve(backend=rmm.Backend("clarabel", lambda *_: {"max_iter": 1})),
            rmm.SolverError,
            "user_limit",
        ),
    ],
)
def test_a_failed_solve_says_so_and_leaves_no_weights(call, error, words):
    model = small()
    model.solve()
    with pytest.raises(error, match=words):
        call(model)
    assert model.w.value is None
    with pytest.raises(ValueError, match=r"not solved.*model\.solve\("):
        model.predict([[1, 1]])


def test_an_inaccurate_solve_warns():
    hurried = rmm.Backend("scs", lambda *_: {"max_iters": 20, "eps_abs": 1e-14, "eps_rel": 1e-14})
    model = small()
    with pytest.warns(rmm.InaccurateWarning, match="its proved gap is"):
        assert model.solve(backend=hurried).status == "inaccurate"
    with pytest.warns(rmm.InaccurateWarning, match="optimal_inaccurate"):
        assert model.solve(cp.norm(model.w, 3), backend=hurried).status == "unverified"
