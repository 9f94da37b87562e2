"""A column of many categories takes memory for its cells, and gives the same answers."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import sweep

import rmm
from rmm._maps import chain
from rmm.sets import Box, Budget, Ellipsoid

SETS = {
    "exact": lambda bars: 0,
    "radius": lambda bars: 0.1,
    "radii": lambda bars: bars[:, 0],
    "bars": lambda bars: bars,
    "lopsided": lambda bars: Box(bars, 2 * bars),
    "one budget": lambda bars: Budget(bars[:1], 0.5),
    "one ellipsoid": lambda bars: Ellipsoid(0.01 + 0.01 * np.eye(3)),
    "ellipsoids": lambda bars: Ellipsoid(bars[:, :, None] * bars[:, None] * (1 + np.eye(3))),
    "upright ellipsoids": lambda bars: Ellipsoid(bars[:, :, None] ** 2 * np.eye(3)),
    "budget": lambda bars: Budget(bars, 1.5),
}


def table(n, levels):
    random = np.random.default_rng(0)
    codes, (a, b) = np.arange(n) % levels, random.normal(size=(2, n))
    y = a - b + random.normal(size=levels)[codes] > 0.3 * random.normal(size=n)
    X = pd.DataFrame({"a": a, "site": [f"s{code}" for code in codes], "b": b})
    return X, y, random.uniform(0, 0.2, (n, 3))


def classifier(**options):
    return rmm.RMClassifier(categorical_features=["site"], **options)


@pytest.mark.parametrize("options", [{}, {"missing": "indicator", "standardize": True, "C": 0.1}])
@pytest.mark.parametrize("kind", sweep(SETS, quick=len(SETS) - 1))
def test_sparse_training_and_pieces_agree_with_the_whole_dense_table(kind, options, monkeypatch):
    X, y, bars = table(400, 100)
    if options:
        X.loc[::7, "a"], X.loc[::11, "site"] = np.nan, None
    eps = SETS[kind](bars)
    dense = classifier(**options).fit(X, y, eps=eps)
    verdicts, attacked = rmm.certify(dense, X, eps), rmm.attack(dense, X, y, eps)
    monkeypatch.setattr(chain, "_PIECE", 13_500)  # about 133 rows
    sparse = classifier(**options).fit(X, y, eps=eps)
    assert_allclose(sparse.objective_, dense.objective_, rtol=2e-6)
    assert rmm.verify(sparse, X, y, eps).status == "optimal"
    pd.testing.assert_frame_equal(rmm.certify(dense, X, eps), verdicts)
    pd.testing.assert_frame_equal(rmm.attack(dense, X, y, eps), attacked)


def test_pieces_do_not_hide_faults(monkeypatch):
    X, y, bars = table(400, 100)
    monkeypatch.setattr(chain, "_PIECE", 5000)
    with pytest.raises(ValueError, match="needs boxes"):
        classifier(missing="range", eps=0.1).fit(X, y)
    with pytest.raises(ValueError, match=r"\(401, 3\)|401 rows"):
        rmm.certify(classifier().fit(X, y), X, np.vstack([bars, bars[:1]]))


@pytest.mark.parametrize("method", ["augmented_lagrangian", "interior_point", "socp"])
def test_each_solver_takes_ellipsoids_that_leave_the_categories_out(method):
    X, y, bars = table(120, 10)
    eps = SETS["ellipsoids"](bars)
    numbers = np.c_[X[["a", "b"]], pd.get_dummies(X.site)]
    cov = np.pad(eps._arguments()["cov"][:, ::2, ::2], ((0, 0), (0, 10), (0, 10)))
    by_hand = rmm.RMClassifier().fit(numbers, y, eps=Ellipsoid(cov))
    model = classifier(method=method).fit(X, y, eps=eps)
    assert_allclose(model.objective_, by_hand.objective_, rtol=2e-6)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["radius", "bars", "lopsided", "ellipsoids"])
def test_no_step_holds_a_number_for_each_row_and_category(kind):
    X, y, bars = table(20_000, 1000)
    eps = SETS[kind](bars)
    model = classifier().fit(X[:3000], y[:3000], eps=SETS[kind](bars[:3000]))  # loads the solvers
    tracemalloc.start()
    try:
        model.fit(X, y, eps=eps)
        rmm.certify(model, X, eps)
        rmm.attack(model, X, model.predict(X), eps)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert model.status_ == "optimal"
    assert peak < 8 * 20_000 * 1000 / 2
