"""A certificate is never wrong, whatever the map, the set, the gaps and the number of classes."""

from itertools import product

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import any_features, drawn

import rmm
from rmm.features import Linear, Log, Ramps, Rules
from rmm.sets import Ball, Box, Budget, Ellipsoid

pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")

MIX = [[1.0, -1.0], [0.5, 1.0], [0.0, 1.0]]
MAPS = {
    "none": None,
    "linear": Linear(MIX),
    "log": Log([1]),
    "ramps": Ramps(4),
    "log, ramps": [Log(), Ramps(4)],
    "log, linear": [Log(), Linear(MIX)],
    "linear, ramps": [Linear(MIX), Ramps(3)],
    "log, linear, ramps": [Log([0]), Linear(MIX), Ramps(3)],
    "rules": Rules(6, 3),
    "log, linear, rules": [Log([0]), Linear(MIX), Rules(6, 3)],
}
BOXES = ["box", "lopsided", "clipped"]
OTHERS = ["bars", "diamond", "ball", "covariances", "budget", "custom"]
N = 24
SQUARE = np.array(list(product(np.linspace(-1, 1, 21), repeat=2)))


def table(rng, n_classes, n=N):
    X = rng.uniform(1, 3, (n, 2))
    score = np.sin(3 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=n)
    return X, np.argsort(np.argsort(score)) * n_classes // n


def stated(kind, X, rng):
    """A set, and points within it for each row, shape (n, m, 2), straight from its definition."""
    n, size = len(X), rng.uniform(0.02, 0.25, (len(X), 2))
    if kind in BOXES:
        above = size if kind == "box" else rng.uniform(0, 0.25, (1, 2))
        clip = (1.0, 3.0) if kind == "clipped" else None
        low, high = np.clip([X - size, X + above], *(clip or (-np.inf, np.inf)))
        points = low[:, None] + (SQUARE + 1) / 2 * (high - low)[:, None]
        return Box(size, None if kind == "box" else above, clip=clip), points
    if kind == "budget":
        unit = SQUARE / np.maximum(1, abs(SQUARE).sum(axis=1) / 1.4)[:, None]
        return Budget(size, 1.4), X[:, None] + unit * size[:, None]
    order = {"diamond": 1, "ball": 3, "custom": 1}.get(kind, 2)
    unit = SQUARE / np.maximum(1, np.linalg.norm(SQUARE, order, axis=1))[:, None]
    if kind == "covariances":
        roots = 0.1 * rng.normal(size=(n, 2, 2))
        return Ellipsoid(roots.mT @ roots), X[:, None] + unit @ roots
    if kind == "bars":
        return Ellipsoid(size[:, :, None] ** 2 * np.eye(2)), X[:, None] + unit * size[:, None]
    radii = size[:, 0]
    ball = any_features(radii, 1) if kind == "custom" else Ball(radii, order)
    return ball, X[:, None] + unit * radii[:, None, None]


def is_exact(maps, kind, n_classes, multi_class):
    if "rules" in maps or (n_classes > 2 and multi_class == "ovo"):
        return False
    return maps in ("none", "linear") or (kind in BOXES and "linear, r" not in maps)


@drawn(
    20,
    120,
    st.sampled_from(list(MAPS)),
    st.sampled_from(BOXES + OTHERS),
    st.booleans(),
    st.integers(2, 4),
    st.sampled_from(["ovr", "ovo"]),
    st.integers(0, 10**6),
)
def test_certificates_against_a_grid_and_the_attack(maps, kind, gaps, n_classes, multi, seed):
    rng = np.random.default_rng(seed)
    train, labels = table(rng, n_classes, 40)
    options = {
        "features": MAPS[maps],
        "multi_class": multi,
        "missing": "range" if gaps else "error",
    }
    model = rmm.RMClassifier(30, **options).fit(train, labels, eps=Box(0.01))
    X, y = table(rng, n_classes)
    missing = gaps & (rng.random(X.shape) < 0.15)
    X = np.where(missing, np.median(train, axis=0), X)
    eps, points = stated(kind, X, rng)
    low, high = train.min(axis=0), train.max(axis=0)
    # A missing cell takes all of its range, wherever the other cell is.
    loose = low + (rng.permuted(SQUARE, axis=0) + 1) / 2 * (high - low)
    points = np.where(missing[:, None], loose, points)
    X = np.where(missing, np.nan, X)

    right_on_grid = (model.predict(points.reshape(-1, 2)).reshape(N, -1) == y[:, None]).all(axis=1)
    certified = (rmm.certified_radius(model, X, eps) > 1) & (model.predict(X) == y)
    attacked = rmm.attack(model, X, y, eps)
    scores = model.decision_function(attacked).reshape(N, -1)
    tied = (scores == (scores.max(axis=1, keepdims=True) if n_classes > 2 else 0)).sum(axis=1)
    survives = (model.predict(attacked) == y) & (tied == (n_classes > 2))

    assert rmm.robust_accuracy(model, X, y, eps) == certified.mean()
    assert not (certified & ~(right_on_grid & survives)).any()
    if is_exact(maps, kind, n_classes, multi):
        assert_array_equal(certified, survives)
    # The attack stays within the set: along no direction does it pass the grid by much.
    directions = SQUARE.T / 2
    reach = (points @ directions).max(axis=1)
    slack = np.where(missing.any(axis=1), 0.2, 0.002)[:, None]
    assert (attacked @ directions <= reach + slack).all()


@pytest.mark.parametrize("maps", ["none", "log", "ramps", "log, ramps"])
@pytest.mark.parametrize("kind", BOXES)
def test_the_radius_is_where_the_attack_starts_to_win(maps, kind):
    rng = np.random.default_rng(0)
    X, y = table(rng, 2)
    eps = stated(kind, X, rng)[0]
    model = rmm.RMClassifier(10, features=MAPS[maps]).fit(X, y, eps=0.2 * eps)
    radii, said = rmm.certified_radius(model, X, eps), model.predict(X)
    rows = np.flatnonzero(radii < 3)
    assert len(rows) > 3
    for row, (factor, holds) in product(rows, [(1 - 1e-6, True), (1 + 1e-6, False)]):
        moved = rmm.attack(model, X[[row]], said[[row]], factor * radii[row] * eps[row])
        assert (model.predict(moved)[0] == said[row]) == holds


def test_a_valley_inside_an_interval_is_found():
    X, y = np.arange(5.0)[:, None], [1, 1, 0, 1, 1]
    model = rmm.RMClassifier(None, features=Ramps()).fit(X, y)
    assert model.predict([[0.5], [3.5]]).tolist() == [1, 1]
    assert rmm.robust_accuracy(model, [[0.5]], [1], Box(0, 3)) == 0
    assert_allclose(rmm.attack(model, [[0.5]], [1], Box(0, np.inf)), [[2.0]])
    assert_allclose(rmm.certified_radius(model, [[0.5], [9.0]]), [1.0, 6.5], rtol=1e-6)


def test_a_clipped_row_that_no_multiple_can_flip_has_an_infinite_radius():
    radii = rmm.certified_radius(([1.0], 0.5), [[1.0], [0.0]], Box(0.1, clip=(0, 1)))
    assert radii.tolist() == [np.inf, np.inf]
    assert_allclose(rmm.certified_radius(([1.0], -0.5), [[1.0]], Box(0.1, 0, clip=(0, 1))), 5)


def test_exact_rows_are_certified_as_they_are_predicted_even_in_a_cycle():
    X, y = table(np.random.default_rng(1), 3)
    model = rmm.RMClassifier(multi_class="ovo").fit(X, y)
    model.coef_, model.intercept_ = np.zeros((3, 2)), np.array([1.0, -0.5, 2.0])
    assert (model.decision_function(X) < 0).all()
    assert rmm.robust_accuracy(model, X, y, 0) == model.score(X, y) == 1 / 3
    assert rmm.robust_accuracy(model, X, y, 0.1) == 0


def test_a_model_a_path_and_plain_weights_are_certified_alike():
    X, y = table(np.random.default_rng(2), 2)
    X, y = X - 2, np.where(y, "yes", "no")
    built = rmm.build_problem(X, y, 0.05, C=1, norm="linf", fit_intercept=True)
    with pytest.raises(ValueError, match="not solved"):
        rmm.certified_radius(built, X)
    built.problem.solve(solver="CLARABEL")
    w, b = built.w.value, float(built.b.value)
    assert_allclose(rmm.certified_radius(built, X), abs(X @ w + b) / abs(w).sum())
    margins = np.where(y == "yes", 1, -1) * (X @ w + b) - 0.2 * abs(w).sum()
    for model in (built, (w, b)):
        assert rmm.robust_accuracy(model, X, y, 0.2, norm="linf") == np.mean(margins > 0)
    path = rmm.gradient_descent(X, y, 0.05, n_steps=20)
    last = path.weights[-1]
    assert_allclose(rmm.attack(path, X, y, 0.1), rmm.attack(last.tolist(), X, y, 0.1))
    assert_allclose(rmm.certified_radius(last, X), abs(X @ last) / np.linalg.norm(last))


@pytest.mark.parametrize("maps", ["none", "log, ramps"])
def test_dask_gives_what_memory_gives(maps):
    import dask.array as da

    rng = np.random.default_rng(3)
    X, y = table(rng, 3)
    X[5, 0], below = np.nan, rng.uniform(0, 0.2, X.shape)
    options = {"features": MAPS[maps], "missing": "range", "multi_class": "ovo", "loss": "logistic"}
    model = rmm.RMClassifier(10, **options).fit(X, y, eps=Box(below, 0.1))
    lazy, box = da.from_array(X, chunks=(7, 1)), Box(da.from_array(below, chunks=5), 0.1)
    assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(X))
    for function in (rmm.robust_accuracy, rmm.attack):
        assert_allclose(function(model, lazy, y, box), function(model, X, y, Box(below, 0.1)))
    with pytest.raises(ValueError, match="covariance for each row is not available on Dask"):
        rmm.robust_accuracy(model, lazy, y, stated("covariances", X, rng)[0])
    with pytest.raises(ValueError, match="not available on Dask"):
        model.fit(lazy, y)
