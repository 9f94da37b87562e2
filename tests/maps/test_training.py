"""What the maps and missing cells give the solver, against models written out by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import rmm
from rmm.features import Linear, Log, Ramps
from rmm.sets import Box, Ellipsoid

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (60, 3))
y = np.sin(3 * X[:, 0]) + 3 * X[:, 1] - X[:, 2] + 0.5 * RNG.normal(size=60) > 4
BARS = RNG.uniform(0, 0.1, X.shape)
FRAME = pd.DataFrame(X, columns=["u", "g", "r"])
COLOURS = pd.DataFrame([[-1, 1, 0], [1, 0, -1]], index=["u-g", "g-r"], columns=["g", "u", "r"])


def box_between(low, high, **options):
    return rmm.solve_rm(
        (low + high) / 2, y, (high - low) / 2, norm="linf", C=30, fit_intercept=True, **options
    )


@pytest.mark.parametrize("formed_whole", [0, 10**9])
@pytest.mark.parametrize("size", [0.0, 1.0])
@pytest.mark.parametrize("options", [{}, {"loss": "logistic", "l1_ratio": 0.3}, {"method": "socp"}])
def test_ramps_train_on_the_boxes_between_the_ramps_of_the_ends(
    options, size, formed_whole, monkeypatch
):
    monkeypatch.setattr("rmm._maps.bases.ramps._FORMED_WHOLE", formed_whole)
    low, high = X - size * BARS, X + size * 0.05
    ends = np.clip(np.vstack([low, high]), X.min(axis=0), X.max(axis=0))
    knots = [np.quantile(np.unique(column), np.linspace(0, 1, 5)) for column in ends.T]

    def ramps(X):
        parts = [
            np.clip((x[:, None] - t[:-1]) / np.diff(t), 0, 1)
            for x, t in zip(X.T, knots, strict=True)
        ]
        return np.hstack(parts) / 2

    expected = box_between(ramps(low), ramps(high), **options)
    box = size * Box(BARS, 0.05)
    model = rmm.RMClassifier(30, features=Ramps(4), **options).fit(X, y, eps=box)
    assert_allclose(model.objective_, expected.objective, rtol=2e-6)
    assert_allclose(model.decision_function(X), expected.decision_function(ramps(X)), atol=2e-2)
    assert rmm.verify(model, X, y, box).status == "optimal"
    assert not hasattr(model, "coef_")


def test_ramps_need_no_scaling():
    units, plain = np.array([1e-9, 1, 1e12]), rmm.RMClassifier(features=Ramps(), norm="linf")
    scaled = clone(plain).set_params(standardize=True).fit(X * units, y, eps=BARS * units)
    assert_allclose(scaled.objective_, plain.fit(X, y, eps=BARS).objective_, rtol=2e-6)


def test_a_linear_map_turns_bars_into_a_covariance():
    matrix = np.array([[1.0, -1, 0], [0, 1, -1]])
    cov = matrix @ (BARS[:, :, None] ** 2 * matrix.T)
    expected = rmm.solve_rm(X @ matrix.T, y, Ellipsoid(cov), C=30, fit_intercept=True)
    model = rmm.RMClassifier(30, features=Linear(COLOURS)).fit(FRAME, y, eps=BARS)
    assert_allclose(model.objective_, expected.objective, rtol=2e-6)
    assert_allclose(model.coef_[0], expected.w @ matrix, atol=2e-3)


def test_a_logarithm_carries_a_box_exactly():
    low, high = X - BARS, X + BARS
    low[:, 1], high[:, 1] = np.log(low[:, 1]), np.log(high[:, 1])
    model = rmm.RMClassifier(30, features=Log(["g"]), norm="linf").fit(FRAME, y, eps=BARS)
    assert_allclose(model.objective_, box_between(low, high).objective, rtol=2e-6)


def test_a_set_that_reaches_zero_needs_ramps():
    bars = BARS.copy()
    bars[7, 2] = 5
    with pytest.raises(ValueError, match=r"set reaches .* in row 7, column 2"):
        rmm.RMClassifier(features=Log()).fit(X, y, eps=bars)
    with pytest.raises(ValueError, match=r"set reaches .* in row 7, column 2"):
        rmm.RMClassifierCV(features=Log()).fit(X, y, eps=bars)
    with pytest.raises(ValueError, match="value is -1 in row 0, column 1"):
        rmm.RMClassifier(features=Log()).fit(X, y).predict([[1, -1, 1]])
    assert rmm.RMClassifier(features=[Log(), Ramps()]).fit(X, y, eps=bars).status_ == "optimal"


def test_a_monotone_additive_model_is_monotone_everywhere():
    signs = {"u-g": 1, "g-r": 1}
    model = rmm.RMClassifier(100, features=[Linear(COLOURS), Ramps()], monotonic_cst=signs)
    model.fit(FRAME, y, eps=BARS)
    for column, sign in (("u", 1), ("r", -1)):
        line = FRAME.iloc[[0] * 400].assign(**{column: np.linspace(-5, 9, 400)})
        assert (sign * np.diff(model.decision_function(line)) >= 0).all()
    free = clone(model).set_params(monotonic_cst=None).fit(FRAME, y, eps=BARS)
    assert free.objective_ < 0.99 * model.objective_


def test_a_missing_cell_spans_its_range_and_is_predicted_at_the_median():
    gaps = np.random.default_rng(1).random(X.shape) < 0.1
    holed, bars = np.where(gaps, np.nan, X), np.where(gaps, 99.0, BARS)
    bars[~gaps[:, 0] & (np.arange(60) % 9 == 0), 0] = np.nan
    known = np.where(np.isnan(bars), np.nanmax(np.where(gaps, np.nan, bars), axis=0), bars)
    low = np.where(gaps, np.nanmin(holed, axis=0), X - known)
    high = np.where(gaps, np.nanmax(holed, axis=0), X + known)
    model = rmm.RMClassifier(30, missing="range", norm="linf").fit(holed, y, eps=bars)
    assert_allclose(model.objective_, box_between(low, high).objective, rtol=2e-6)
    filled = np.where(gaps, np.nanmedian(holed, axis=0), X)
    assert_allclose(model.decision_function(holed), model.decision_function(filled))
    masked = clone(model).fit(np.ma.array(np.where(gaps, -999, X), mask=gaps), y, eps=bars)
    assert_array_equal(masked.coef_, model.coef_)
    assert rmm.verify(model, holed, y, bars)


def test_sparse_rows_give_the_same_model():
    model = rmm.RMClassifier(features=Ramps(3), missing="range", eps=0.05)
    expected = clone(model).fit(X, y).decision_function(X)
    assert_allclose(
        model.fit(sparse.csr_array(X), y).decision_function(sparse.csr_array(X)), expected
    )


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
def test_a_search_can_set_a_maps_argument():
    search = GridSearchCV(
        rmm.RMClassifier(30, features=Ramps()), {"features__n_ramps": [1, 6]}, cv=3
    )
    assert search.fit(X, abs(X[:, 0] - 2) > 0.5).best_params_ == {"features__n_ramps": 6}


HOLED = np.where(np.arange(180).reshape(60, 3) == 13, np.nan, X)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, HOLED, r'NaN in row 4, column 1.*missing="range"'),
        ({"features": Ramps()}, HOLED, r'NaN in row 4, column 1.*missing="range"'),
        ({"missing": "range", "eps": 0.1}, HOLED, "needs boxes, eps = 0 or Ramps"),
        ({"missing": "range"}, X * [1, np.nan, 1], "Every training row has a gap in column 1"),
        ({"missing": "range"}, X * [1, np.inf, 1], "X is inf in row 0, column 1"),
        ({"missing": "median"}, X, "missing must be one of"),
        ({"multi_class": "all"}, X, "multi_class must be one of"),
        ({"features": "ramps"}, X, "features must be a map"),
        ({"features": [Ramps(), Log()]}, X, "Ramps must be the last"),
        ({"features": Linear([[1, 2]])}, X, r"Give it shape \(m, 3\)"),
        ({"features": Log([3])}, X, "Count them from 0 to 2"),
        ({"features": Log(["u"])}, X, "have no names"),
        ({"features": Log(["z"])}, FRAME, "Log names 'z'"),
        ({"features": Linear(COLOURS), "monotonic_cst": [1, 0, 0]}, X, "After Linear"),
        ({"eps": Box(np.inf, 0)}, X, "unbounded below row 0"),
    ],
)
def test_what_cannot_work_is_named(options, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.RMClassifier(**options).fit(rows, y)
