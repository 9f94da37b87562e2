"""A Solution's accuracy."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from astropy import units
from scipy.sparse import csr_array

import rmm

X = np.array([[2.0, 0.0], [1.0, 5.0], [-1.0, 1.0], [-3.0, 0.0]])
TRAIN, SIDES = np.array([[1.0, 0.0], [-1.0, 0.0]]), [1, 0, 0, 0]  # the second row is wrong


@pytest.mark.parametrize("classes", [[-1, 1], [False, True], ["a", "b"], [b"a", b"b"], [0.5, 1.5]])
@pytest.mark.parametrize("form", [np.array, csr_array, pd.DataFrame, da.from_array])
def test_it_is_the_share_of_right_predictions(classes, form):
    solution, y = rmm.solve_max_margin(TRAIN, classes[::-1]), np.take(classes, SIDES)
    assert solution.score(form(X), y) == 0.75
    assert solution.score(form(X), da.from_array(y, 3)) == 0.75
    assert solution.score(form(X[2:]), y[2:].tolist()) == 1


def test_units_are_converted_as_predict_converts_them():
    solution = rmm.solve_max_margin((TRAIN + 5) * units.m, [1, 0], fit_intercept=True)
    assert solution.score(100 * (X + 5) * units.cm, SIDES) == 0.75


def test_labels_that_do_not_fit_the_rows_are_refused():
    solution = rmm.solve_max_margin(TRAIN, [1, 0])
    for y in (SIDES[:3], [1, 0, 0, np.nan]):
        with pytest.raises(ValueError, match=r"\by\b"):
            solution.score(X, y)
    with pytest.warns(rmm.RMWarning, match="another order"):
        solution.score(pd.DataFrame(X), pd.Series(SIDES)[::-1])
