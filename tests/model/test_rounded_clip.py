"""A cell that holds an end of clip, as float32 rounds it, lies within clip."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import certified

import rmm
from rmm.sets import Box

FORMS = [np.array, pd.DataFrame, sparse.csr_array, lambda X: X.astype(np.float64)]


def rows(low, high):
    X = np.array([[low, high], [high, low], [low, low], [high, high]]).astype(np.float32)
    assert (X.astype(float) < low).any() or (X.astype(float) > high).any()
    return X, np.array([-1, 1, -1, 1])


@pytest.mark.parametrize("ends", [(0, 0.1), (0.7, 1), (-0.3, 0.3)])
@pytest.mark.parametrize("form", FORMS)
def test_it_is_solved_certified_and_attacked(ends, form):
    (X, y), bar = rows(*ends), 0.01
    box = Box(bar, clip=ends)
    solution = certified(form(X), y, box, fit_intercept=True)
    assert solution.margin == pytest.approx(np.ptp(X.astype(float)) / 2 - bar, rel=1e-6)
    assert rmm.robust_accuracy(solution, form(X), y, box) == 1
    moved = np.asarray(rmm.attack(solution, form(X), y, box))
    assert np.abs(moved - X).max() <= bar * (1 + 1e-9)
    assert (y * solution.decision_function(moved)).min() == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"features": rmm.features.Ramps()}])
def test_the_estimator_takes_it(options):
    (X, y), box = rows(0, 0.1), Box(0.01, clip=(0, [0.1, 0.1]))
    model = rmm.RMClassifier(C=1e4, **options).fit(X, y, eps=box)
    assert rmm.robust_accuracy(model, X, y, box) == 1


def test_the_set_still_holds_the_row_itself():
    """The boundary lies between the end and the row, so only the row itself is misclassified."""
    X, model = np.float32([[0.1]]), ([-1.0], 0.1 + 1e-10)
    for bar in (0, 0.05):
        assert rmm.robust_accuracy(model, X, [1], Box(bar, clip=(0, 0.1))) == 0


@pytest.mark.parametrize("value", [np.nextafter(np.float32(0.1), np.float32(1)), 0.1 + 1e-12])
def test_any_other_value_outside_is_refused_with_its_digits(value):
    with pytest.raises(ValueError, match=r"value is 0\.10+[1-9]\d* in row 0.*\[0, 0\.1\]"):
        rmm.solve_rm(np.array([[value]]), [1], Box(0.01, clip=(0, 0.1)))
