"""Penalised robust logistic regression has the same limit as adversarial training."""

import numpy as np
import pytest

import rmm


def distance(first, second):
    return np.linalg.norm(first / np.linalg.norm(first) - second / np.linalg.norm(second))


@pytest.mark.parametrize("seed", range(5))
def test_direction_tends_to_rm_as_c_grows(seed):
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=seed)
    rm, max_margin = rmm.solve_rm(X, y, eps).w, rmm.solve_max_margin(X, y).w
    path = [rmm.solve_rm(X, y, eps, loss="logistic", C=C) for C in (1e3, 1e9, 1e15, 1e18, 1e21)]
    assert {solution.status for solution in path} == {"optimal"}
    to_rm = np.array([distance(solution.w, rm) for solution in path])
    assert to_rm[-1] < distance(path[-1].w, max_margin) / 5
    gains = np.diff(1 / to_rm)
    assert gains.min() > 0
    # In the limit, equal factors of C add equally to 1/distance: it falls to 0, as 1/log C.
    assert gains[-2] == pytest.approx(gains[-1], rel=0.05)


def test_the_loss_is_the_one_that_descent_minimises():
    X, y, eps, _ = rmm.datasets.make_random_radii(seed=0)
    found = rmm.solve_rm(X, y, eps, loss="logistic", C=10, tol=1e-10)
    assert found.objective == pytest.approx(
        found.w @ found.w / 2 + 10 * rmm.robust_loss(found.w, X, y, eps)
    )
    np.testing.assert_allclose(found.w, -10 * rmm.robust_gradient(found.w, X, y, eps), atol=1e-3)
