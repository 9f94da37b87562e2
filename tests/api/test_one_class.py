"""A model that gives every row one class says so, and names the intercept only where it helps."""

import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import rmm


def blobs(n, spread=0.5):
    y = np.repeat(["near", "far"], n // 2)
    centres = np.where(y == "near", 5.0, 10.0)[:, None]
    return centres + spread * np.random.default_rng(0).normal(size=(n, 2)), y


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array, da.from_array])
@pytest.mark.parametrize("n", [100, 2000])
def test_the_warning_names_the_intercept(n, hold):
    X, y = blobs(n)
    with pytest.warns(rmm.ConstantClassifierWarning, match="class 'near' .* cure is an intercept"):
        rmm.solve_rm(hold(X), y, 0.1, C=1)
    assert (rmm.solve_rm(X, y, 0.1, C=1, fit_intercept=True).predict(X) == y).all()


def test_so_does_the_warning_of_zero_weights():
    with pytest.warns(rmm.ConstantClassifierWarning, match="w = 0. The cure is an intercept"):
        rmm.solve_rm([[1.0], [2.0], [2.0], [2.0], [7.0]], [1, 1, 1, 1, -1], 0.1, C=10)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_not_where_a_class_is_lost_for_its_rarity(fit_intercept):
    X, y = blobs(400, spread=1)
    y = np.arange(400) < 20
    X[y] -= 0.5
    with pytest.warns(rmm.ConstantClassifierWarning, match="class True.*equally") as caught:
        rmm.solve_rm(X, y, 0.1, C=1e-3, loss="logistic", fit_intercept=fit_intercept)
    assert "intercept" not in str(caught[0].message)


@pytest.mark.parametrize("n", [100, 5000])
def test_the_hard_margins_error_names_it_first(n):
    with pytest.raises(rmm.InfeasibleError, match=r"try fit_intercept=True\. Or pass a finite C"):
        rmm.solve_rm(*blobs(n), 0.1)


@pytest.mark.parametrize(("spread", "eps"), [(4, 0.1), (0.5, 5)])
def test_and_not_at_all_where_it_would_fail_too(spread, eps):
    with pytest.raises(rmm.InfeasibleError) as caught:
        rmm.solve_rm(*blobs(2000, spread), eps)
    assert "intercept" not in str(caught.value)


def test_one_class_given_is_one_class_predicted():
    X, _ = blobs(20)
    assert (rmm.solve_rm(X, np.ones(20), 0.1, C=1e-4).predict(X) == 1).all()
