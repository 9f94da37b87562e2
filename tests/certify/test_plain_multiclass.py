"""A pair (W, b) with a row of W for each class."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import rmm

random = np.random.default_rng(0)
X, W, B = random.normal(size=(60, 4)), random.normal(size=(3, 4)), random.normal(size=3)
y = (X @ W.T + B + random.normal(size=(60, 3))).argmax(axis=1)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, csr_array, pd.DataFrame])
def test_the_radius_is_the_distance_to_the_nearest_rival(k, form):
    scores = X @ W[:k].T + B[:k]
    best = scores.argmax(axis=1)
    distances = [
        min((row[i] - row[j]) / np.linalg.norm(W[i] - W[j]) for j in range(k) if j != i)
        for row, i in zip(scores, best, strict=True)
    ]
    pair = form(W[:k]), B[:k]
    assert_allclose(rmm.certified_radius(pair, X), distances)
    assert_allclose(rmm.certified_radius(pair, da.from_array(X, 25)).compute(), distances)
    assert_array_equal(rmm.certify(pair, X, 0.1).prediction, best)
    assert rmm.robust_accuracy(pair, X, best, 0.2) == np.mean(np.array(distances) > 0.2)
    for label in range(k):  # y lacks the other classes
        assert rmm.robust_accuracy(pair, X, np.full(60, label), 0) == np.mean(best == label)


@pytest.mark.parametrize("classes", [[0, 1, 2], [1, 2, 3], ["c", "a", "b"], ["b", "a", "a"]])
def test_it_stands_for_the_scikit_learn_model_that_it_came_from(classes):
    labels = np.take(classes, y)
    model = LogisticRegression().fit(X, labels)
    pair = model.coef_, model.intercept_
    for function in (rmm.robust_accuracy, rmm.attack):
        assert_array_equal(function(pair, X, labels, 0.2), function(model, X, labels, 0.2))
    ours, theirs = (rmm.robust_report(given, X, labels, 0.2) for given in (pair, model))
    pd.testing.assert_frame_equal(ours, theirs)
    pd.testing.assert_frame_equal(rmm.explain(pair, X[:1], 0.2), rmm.explain(model, X[:1], 0.2))


def test_one_intercept_serves_all_classes():
    assert_array_equal(rmm.certify((W, 0), X, 0.1).prediction, (X @ W.T).argmax(axis=1))


@pytest.mark.parametrize(
    ("pair", "labels", "message"),
    [
        ((W.T, B), y, "a row for each class"),
        ((W[:0], 0), y, "a row for each class"),
        ((W[:, :3], B), y, "X has 4 features"),
        ((W * np.nan, B), y, "model"),
        ((W, B * np.inf), y, "intercept"),
        ((W, B), np.minimum(y, 1) + 2, r"classes are \[0, 1, 2\]"),
    ],
)
def test_what_does_not_fit_is_refused(pair, labels, message):
    with pytest.raises(ValueError, match=message):
        rmm.robust_accuracy(pair, X, labels, 0.1)
