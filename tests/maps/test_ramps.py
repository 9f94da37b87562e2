"""Ramps: the same in any units, under balls, with the caller's knots, and within their limits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from support import drawn

import rmm
from rmm.features import Linear, Log, Ramps
from rmm.sets import Ball, Box, Ellipsoid

pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")


def knots(model):
    return model._fitted().chain.basis.knots_by_column


@pytest.mark.parametrize("unit", [1, 0.1, 0.01, 1e-7, 0.3, 1e9])
def test_rows_whose_boxes_touch_are_certified_in_no_units(unit):
    X, box = (np.array([[7.0], [9.0]]) * unit), Box(unit)
    X = np.array([[0.7], [0.9]]) if unit == 0.1 else X
    model = rmm.RMClassifier(1000, features=Ramps()).fit(X, [0, 1], eps=box)
    assert len(knots(model)[0]) == 3
    assert rmm.robust_accuracy(model, X, [0, 1], box) == 0


def test_float32_data_make_no_cliff():
    for k in range(1, 30):
        X = (np.array([[k], [k + 2]]) / 10).astype(np.float32)
        assert len(knots(rmm.RMClassifier(features=Ramps()).fit(X, [0, 1], eps=Box(0.1)))[0]) == 3


@drawn(
    10,
    60,
    st.integers(0, 10**6),
    st.sampled_from([0.1, 0.01, 1 / 3, 0.7, 1e-9, 2.54, 1e12]),
    st.sampled_from(["plain", "log", "balanced"]),
    st.sampled_from([2, 4, 40]),
    st.sampled_from([1, 1000]),
    st.integers(2, 3),
)
def test_rescaling_a_column_with_its_bars_changes_nothing(seed, unit, kind, n_ramps, C, classes):
    """On whole numbers, so that many ends coincide, and many rows tie on the boundary."""
    rng = np.random.default_rng(seed)
    n = rng.integers(4, 40)
    X, bars = rng.integers(3, 14, (2 * n, 2)).astype(float), rng.integers(0, 3, (2 * n, 2)) / 2
    y = np.argsort(np.argsort(X[:n, 0] + rng.normal(size=n))) * classes // n
    ramps = Ramps(n_ramps, knots="balanced" if kind == "balanced" else "quantile")
    results = []
    for scale in (np.ones(2), np.array([unit, 1])):
        rows, box = X * scale, Box(bars * scale)
        model = rmm.RMClassifier(C, features=[Log(), ramps] if kind == "log" else ramps)
        said = model.fit(rows[:n], y, eps=box[:n]).predict(rows)
        safe = [rmm.robust_accuracy(model, rows[[i]], said[[i]], box[i]) for i in range(2 * n)]
        results.append((said, safe, model.decision_function(rows)))
    assert_array_equal(results[0][0], results[1][0])
    assert results[0][1] == results[1][1]
    assert_allclose(results[0][2], results[1][2], atol=1e-9)


def test_colours_that_differ_by_rounding_are_one_knot():
    X = np.array([[20.1, 19.8], [15.3, 15.0], [12.7, 12.4], [18.0, 17.0]])
    model = rmm.RMClassifier(features=[Linear([[1, -1]]), Ramps()]).fit(X, [0, 1, 0, 1])
    assert_allclose(knots(model)[0], [0.3, 1])


def test_a_ball_certifies_most_of_what_survives_the_attack():
    X, y = load_digits(return_X_y=True)
    X, y = X[np.isin(y, (3, 8))] / 16, y[np.isin(y, (3, 8))]
    model = rmm.RMClassifier(features=Ramps(), eps=0.1).fit(X[::2], y[::2])
    for radius, least in ((0.25, 0.9), (0.5, 0.6)):
        certified = rmm.robust_accuracy(model, X[1::2], y[1::2], radius)
        attacked = rmm.attack(model, X[1::2], y[1::2], radius)
        assert np.linalg.norm(attacked - X[1::2], axis=1).max() <= radius * (1 + 1e-12)
        assert least <= certified <= model.score(attacked, y[1::2]) <= certified + 0.03


@pytest.mark.parametrize("order", [1, 1.5, 2, 3])
def test_under_a_ball_straight_functions_have_the_linear_radius(order):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (60, 4))
    wide = Ramps(knots=dict.fromkeys(range(4), (-50, 50)))
    model = rmm.RMClassifier(1e4, features=wide).fit(X, X @ [1, 2, -1, 0.5] > 0)
    b = model.decision_function(np.zeros((1, 4)))[0]
    w = model.decision_function(np.eye(4)) - b
    ball = Ball(0.1, order)
    expected = rmm.certified_radius((w, b), X, ball)
    assert_allclose(rmm.certified_radius(model, X, ball), expected, rtol=1e-6)


def test_an_infinite_bar_before_linear_is_attacked_with_a_finite_point():
    X = np.random.default_rng(0).uniform(0, 1, (40, 2))
    y = X.sum(axis=1) > 1
    model = rmm.RMClassifier(10, features=[Linear([[1, 1], [1, -1]]), Ramps()]).fit(X, y)
    attacked = rmm.attack(model, X, y, Box([[0.0, np.inf]]))
    assert np.isfinite(attacked).all()
    assert_array_equal(attacked[:, 0], X[:, 0])
    assert model.score(attacked, y) == 0


def test_ignored_correlations_are_said():
    X = np.random.default_rng(0).uniform(0, 1, (40, 2))
    y, correlated = X[:, 0] > X[:, 1], Ellipsoid(1e-3 * np.array([[1, 0.9], [0.9, 1]]))
    with pytest.warns(rmm.RMWarning, match="ignores its correlations"):
        rmm.RMClassifier(features=Ramps()).fit(X, y, eps=correlated)
    rmm.RMClassifier(features=Ramps()).fit(X, y, eps=Ellipsoid(1e-3 * np.eye(2)))
    rmm.RMClassifier(features=[Linear([[1, -1]]), Ramps()]).fit(X, y, eps=correlated)


def test_balanced_knots_find_a_narrow_rare_class():
    rng = np.random.default_rng(0)
    X = np.r_[rng.uniform(0, 1, (2000, 2)), rng.normal(0.44, 0.003, (30, 2))]
    y = np.arange(len(X)) >= 2000
    model = rmm.RMClassifier(10, features=Ramps(16, knots="balanced")).fit(X, y)
    assert (abs(knots(model)[0] - 0.44) < 0.01).sum() >= 7
    assert model.predict(X)[y].mean() > 0.8


def test_given_knots_are_in_the_callers_units_and_are_saved(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 100, (50, 2)), columns=["a", "b"])
    features = [Log(), Ramps(2, knots={"b": [100, 1, 10, 50]})]
    model = rmm.RMClassifier(features=features).fit(X, X.b > 30)
    assert_allclose(knots(model)[1], np.log([1, 10, 50, 100]))
    assert len(knots(model)[0]) == 3
    rmm.save_model(model, tmp_path / "model.json")
    assert rmm.load_model(tmp_path / "model.json").features[1].knots == features[1].knots


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("even", "knots must be"),
        ({"c": [1, 2]}, "names 'c'"),
        ({5: [1, 2]}, "position from 0 to 1"),
        ({"a": [1, 1]}, "two or more different"),
        ({"a": [1, np.nan]}, "finite"),
    ],
)
def test_bad_knots_are_named(given, words):
    X = pd.DataFrame(np.eye(2), columns=["a", "b"])
    with pytest.raises(ValueError, match=words):
        rmm.RMClassifier(features=Ramps(knots=given)).fit(X, [0, 1])


def test_the_limit_is_on_the_ramps_that_would_really_be_made():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    with pytest.raises(ValueError, match=r"2,999 ramps of column 0.*Lower n_ramps"):
        rmm.RMClassifier(features=Ramps(10**6)).fit(X, X[:, 0] > 0)
    model = rmm.RMClassifier(features=Ramps(10**12)).fit(X.round(), X[:, 0] > 0.5)
    assert model.status_ == "optimal"
