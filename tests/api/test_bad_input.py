"""Bad input gets an error that names the argument, the first bad row and the cure."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import separable

import rmm

X, Y, EPS = separable(8, 3)


def spoiled(array, at, value):
    array = np.array(array, dtype=object if value is None or isinstance(value, str) else float)
    array[at] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": spoiled(X, (5, 1), np.nan)}, "X is NaN in row 5, column 1"),
        ({"X": np.asfortranarray(spoiled(X, (5, 1), -np.inf))}, "X is -inf in row 5, column 1"),
        ({"X": sparse.csc_array(spoiled(X, (5, 1), np.inf))}, "X is inf in row 5, column 1"),
        ({"X": spoiled(X, (5, 1), np.nan), "sample_weight": np.arange(8) != 5}, "row 5"),
        ({"X": spoiled(X, (2, 0), None)}, "X must hold real numbers, but has None in row 2"),
        ({"X": spoiled(X, (2, 0), "1,5")}, "'1,5' in row 2, column 0"),
        ({"X": pd.DataFrame(spoiled(X, (2, 0), None)).astype({0: "Float64"})}, "row 2, column 0"),
        ({"X": np.ma.masked_equal(X, X[4, 2])}, "X is NaN in row 4, column 2.*masked"),
        ({"X": X + 0j}, "X must hold real numbers.*complex"),
        ({"X": sparse.csr_array(X + 1j)}, "X must hold real numbers.*complex"),
        ({"X": X[:, 0]}, "X must be 2-D"),
        ({"X": [[1, 2], [3]]}, "X has rows of different lengths"),
        ({"X": X[:0], "y": [], "eps": 0}, "X has no rows"),
        ({"X": X[:, :0]}, "X has no columns"),
        ({"X": X * 1e200}, "too large"),
        ({"X": X * 1e-200}, "too small"),
        ({"y": Y[1:]}, r"y has shape \(7,\), but X has 8 rows"),
        ({"y": spoiled(Y, 3, np.nan)}, "y is NaN in row 3"),
        ({"y": ["a"] * 4 + ["b"] * 3 + [np.nan]}, "y is missing .* in row 7"),
        ({"y": pd.Series(["a", pd.NA] * 4, dtype="string")}, "y is missing .* in row 1"),
        ({"y": spoiled(Y, 6, 0)}, "row 6 has a third.*RMClassifier"),
        ({"y": np.array([1, "a"] * 4, dtype=object)}, "y mixes labels"),
        ({"y": np.zeros(8)}, "only one class"),
        ({"y": np.ones(8), "fit_intercept": True}, "no row of class -1"),
        ({"eps": spoiled(EPS, 4, -0.1)}, r"eps is negative \(-0.1\) in row 4"),
        ({"eps": spoiled(np.ones((8, 3)), (1, 2), np.nan)}, "eps is NaN in row 1, column 2"),
        ({"eps": np.inf}, "eps is inf"),
        ({"eps": None}, "eps is None"),
        ({"eps": np.ones(3)}, r"eps.reshape\(1, -1\)"),
        ({"eps": np.ones((3, 8))}, r"eps has shape \(3, 8\)"),
        ({"sample_weight": spoiled(EPS, 2, -1)}, "sample_weight is negative.*row 2"),
        ({"sample_weight": np.zeros(8)}, "zero for every row"),
        (
            {"sample_weight": Y > 0, "fit_intercept": True},
            "sample_weight leaves no row of class -1",
        ),
        ({"C": 1e-200}, "C must lie within"),
        ({"eps": 1e308}, "eps reaches 1e"),
        ({"y": [1, 0, "1", 0] * 2}, "row 2 has a third"),
        ({"X": pd.DataFrame(X), "eps": pd.DataFrame(abs(X))[[1, 0, 2]]}, "in another order"),
        ({"C": 0}, "C must be a positive number"),
        ({"C": np.nan}, "C must be a positive number"),
        ({"C": "1"}, "C must be a positive number"),
        ({"norm": 2}, "norm must be one of 'l2', 'linf', 'l1'"),
        ({"fit_intercept": "no"}, "fit_intercept must be True or False"),
        ({"tol": 1}, "tol is a relative gap"),
        ({"max_iter": 2.5}, "max_iter must be a whole number"),
        ({"time_limit": -1}, "time_limit must be a positive number"),
        ({"method": "simplex"}, "method must be one of"),
        ({"method": "native", "backend": "scs"}, "uses no backend"),
        ({"method": "bisection", "C": 1}, "is for the hard margin"),
        ({"method": "fixed_norm", "C": 1}, "is for the hard margin"),
        (
            {"method": "coordinate_ascent", "X": sparse.csr_array(X), "norm": "l1"},
            "does not take sparse X",
        ),
        ({"backend": "nonesuch"}, "not an installed cvxpy solver"),
        ({"backend": "scipy"}, "second-order cones"),
        ({"backend": 3}, "backend must be"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises((ValueError, TypeError), match=message) as caught:
        rmm.solve_rm(**{"X": X, "y": Y, "eps": EPS, **change})
    assert not isinstance(caught.value, rmm.InfeasibleError)


def test_a_class_of_zero_weight_keeps_its_place_without_an_intercept():
    labels = np.where(Y > 0, "b", "a")
    solution = rmm.solve_rm(X, labels, EPS, sample_weight=Y < 0)
    assert solution.classes.tolist() == ["a", "b"]
    assert set(solution.predict(X[Y < 0])) == {"a"}
    assert (Y[solution.support] < 0).all()


def test_prediction_checks_its_input():
    solution = rmm.solve_rm(X, Y, EPS)
    with pytest.raises(ValueError, match="X has 2 features, but the model has 3"):
        solution.predict(X[:, :2])
    with pytest.raises(ValueError, match="NaN in row 5"):
        solution.predict(spoiled(X, (5, 0), np.nan))
