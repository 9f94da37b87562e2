"""Running a back end: every cone that it knows, and limits of any size."""

import sys

import cvxpy as cp
import numpy as np
import pytest
from support import BACKENDS, separable

import rmm
from rmm._solvers.conic.backends import BUILT_IN
from rmm._solvers.conic.run import run
from rmm._support.budget import Budget


def test_clarabel_takes_exponential_and_power_cones():
    x, mean = cp.Variable(), cp.Variable()
    # log(1 + e^x) - x/4 is least at x = -log 3, and 8^(1/3) 1^(2/3) is 2.
    objective = cp.Minimize(cp.logistic(x) - x / 4 - mean)
    model, budget = cp.Problem(objective, [cp.PowCone3D(8.0, 1.0, mean, 1 / 3)]), Budget()
    assert run(model, BUILT_IN["CLARABEL"], 1e-7, budget)
    assert [x.value, mean.value] == pytest.approx([-np.log(3), 2], abs=1e-4)
    assert budget.used > 1


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("max_iter", [1e10, 10**30])
def test_an_iteration_limit_past_32_bits(backend, max_iter):
    assert rmm.solve_rm(*separable(20, 3), backend=backend, max_iter=max_iter).status == "optimal"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "options",
    [{"use_quad_obj": False}, {"canon_backend": "SCIPY", "ignore_dpp": True, "warm_start": True}],
)
def test_cvxpys_own_options_are_taken(backend, options):
    def with_them(*limits):
        return BUILT_IN[backend.upper()].options(*limits) | options

    solution = rmm.solve_rm(*separable(20, 3), C=1, backend=rmm.Backend(backend, with_them))
    assert solution.status == "optimal"


def test_clarabel_takes_accept_unknown_but_no_unknown_option():
    def solve(**options):
        return rmm.solve_rm(*separable(20, 3), backend=rmm.Backend("clarabel", lambda *_: options))

    assert solve(accept_unknown=True).status == "optimal"
    with pytest.raises(ValueError, match=r"has no option.*accept_all"):
        solve(accept_all=True)


def test_the_cure_for_a_missing_ecos_names_the_compiler(monkeypatch):
    monkeypatch.setitem(sys.modules, "ecos", None)
    with pytest.raises(ValueError, match=r"C compiler.*pip install ecos"):
        rmm.solve_rm(*separable(20, 3), backend="ecos")
