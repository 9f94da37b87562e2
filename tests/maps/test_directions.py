"""Rules on weighted sums: what they learn, and that their certificates hold under every set."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import any_features, drawn

import rmm
from rmm.features import Linear, Log, Rules
from rmm.sets import Ball, Box, Budget, Ellipsoid

pytestmark = pytest.mark.filterwarnings("ignore:Log trains on the least box")

KINDS = ["box", "lopsided", "ball", "diamond", "bars", "covariances", "singular", "budget"]


def magnitudes(n, seed=0, classes=2):
    """Three bands that share a brightness. The class depends on two colours, and not linearly."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(4, 9, (n, 1)) + rng.normal(0, 0.4, (n, 3)), columns=list("ugr"))
    score = abs(X.u - X.g) + 0.5 * (X.g - X.r) + 0.03 * rng.normal(size=n)
    return X, np.argsort(np.argsort(score.to_numpy())) * classes // n


def sums_of(model):
    return model._fitted().chain.basis.directions


def moves_within(kind, n, rng):
    """A set, and moves to its edge and inside it, shape (n, m, 3), straight from its definition."""
    cube = np.vstack([rng.uniform(-1, 1, (100, 3)), rng.normal(0, 3, (500, 3)).clip(-1, 1)])
    size = rng.uniform(0.01, 0.12, (n, 3))
    if kind == "box":
        return Box(size), cube * size[:, None]
    if kind == "lopsided":
        return Box(size, 0.03), np.where(cube < 0, size[:, None], 0.03) * cube
    if kind == "budget":
        unit = cube / np.maximum(1, abs(cube).sum(axis=1, keepdims=True) / 1.5)
        return Budget(size, 1.5), unit * size[:, None]
    order = 1 if kind in ("diamond", "custom") else 2
    unit = np.vstack([cube, np.eye(3), -np.eye(3), rng.normal(0, 9, (500, 3))])
    unit /= np.maximum(1, np.linalg.norm(unit, order, axis=1, keepdims=True))
    if kind in ("ball", "diamond", "custom"):
        ball = any_features(size[:, 0], 1) if kind == "custom" else Ball(size[:, 0], order)
        return ball, unit * size[:, :1, None]
    roots = size[:, None] * np.eye(3) if kind == "bars" else 0.05 * rng.normal(size=(n, 3, 3))
    if kind == "singular":
        roots[:, 0], roots[:, 1] = 0.5, 0
    return Ellipsoid(roots.mT @ roots), unit @ roots


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@drawn(
    4,
    60,
    st.sampled_from(KINDS),
    st.sampled_from([[], [Log()], [Log([0, 1]), Linear([[1, -1, 0], [0, 1, 0], [0, 0, 1]])]]),
    st.booleans(),
    st.sampled_from([(2, "ovr"), (3, "ovr"), (3, "ovo")]),
    st.integers(0, 10**6),
)
def test_no_allowed_move_changes_a_certified_row(kind, first, gaps, scheme, seed):
    # A draw that kept no sum, or certified no row, is checked too. But it does not count.
    assume(check_by_brute_force(kind, first, gaps, scheme, seed))


@pytest.mark.slow
def test_nor_does_a_move_in_a_custom_set():
    assert check_by_brute_force("custom", [], False, (2, "ovr"), 0)


def check_by_brute_force(kind, first, gaps, scheme, seed):
    """Returns whether the model has a sum, and some row was certified."""
    rng, n = np.random.default_rng(seed), 60
    train, labels = magnitudes(400, seed, scheme[0])
    rules, missing = Rules(20, 3, max_columns=3), "range" if gaps else "error"
    model = rmm.RMClassifier(features=[*first, rules], multi_class=scheme[1], missing=missing)
    model.fit(train.to_numpy(), labels, eps=moves_within(kind, 400, rng)[0])
    X = magnitudes(n, seed + 1)[0].to_numpy()
    eps, moves = moves_within(kind, n, rng)
    is_gap = gaps & (rng.random(X.shape) < 0.05)
    anywhere = rng.uniform(train.min(), train.max(), moves.shape)
    points = np.where(is_gap[:, None], anywhere, X[:, None] + moves)
    X = np.where(is_gap, np.nan, X)

    said, safe = model.predict(X), rmm.certify(model, X, eps).safe.to_numpy()
    holds = (model.predict(points.reshape(-1, 3)).reshape(n, -1) == said[:, None]).all(axis=1)
    survives = model.predict(rmm.attack(model, X, said, eps)) == said
    assert not (safe & ~(holds & survives)).any()
    assert_array_equal(rmm.certified_radius(model, X, eps) > 1, safe)
    # The attack is a heuristic, which the wide range of a gap can mislead.
    assert gaps or survives.mean() <= holds.mean() + 0.05
    return sums_of(model) is not None and safe.any()


@pytest.mark.parametrize(("norm", "dual"), [("l2", 2), ("linf", 1), ("l1", np.inf)])
def test_one_threshold_on_a_sum_has_the_radius_of_its_hyperplane(norm, dual):
    X = np.random.default_rng(0).normal(size=(400, 4))
    model = rmm.RMClassifier(features=Rules(1, 1, max_columns=4), norm=norm)
    model.fit(X, X @ [1, -2, 1, 3] > 1, eps=0.02)
    (v,), (cut,) = sums_of(model), model._fitted().chain.basis.cuts
    assert_allclose(v, np.array([1, -2, 1, 3]) / 3, atol=0.06)
    distances = abs(X @ v - cut) / np.linalg.norm(v, dual)
    assert_allclose(rmm.certified_radius(model, X), distances, rtol=1e-7)
    said = model.predict(X)
    assert_array_equal(model.predict(rmm.attack(model, X, said, 0.3)) == said, distances > 0.3)


def test_colours_are_found_and_are_immune_to_a_shared_error():
    (X, y), (new, truth) = magnitudes(1000), magnitudes(1000, seed=1)
    shared = Ellipsoid(np.ones((3, 3)) + 1e-4 * np.eye(3))  # a whole magnitude, in every band
    model = rmm.RMClassifier(features=Rules(10)).fit(X, y, eps=shared)
    assert rmm.robust_accuracy(model, new, truth, shared) > 0.88
    assert rmm.terms(model).term.str.contains("u - g").any()
    assert rmm.verify(model, X, y, shared)
    assert not rmm.verify(model, X, y, Ball(0.5))


def test_after_log_a_sum_is_of_logarithms_and_leaves_out_a_column_that_reaches_zero():
    X, y = magnitudes(600)
    fluxes = np.exp(X).assign(counts=np.arange(600) % 5)
    model = rmm.RMClassifier(features=[Log(), Rules(60)]).fit(fluxes, y, eps=Box(0.01 * fluxes))
    assert model.score(fluxes, y) > 0.93
    assert not sums_of(model)[:, 3].any()
    dark = fluxes[:50].assign(u=0.0, g=np.arange(50) % 2.0)
    safe = rmm.certify(model, dark, Box(0.1)).safe
    for u, g in np.random.default_rng(0).uniform(-0.1, 0.1, (20, 2)):
        moved = dark.assign(u=u, g=dark.g + g)
        assert_array_equal(model.predict(moved)[safe], model.predict(dark)[safe])


@pytest.mark.parametrize(("rules", "most"), [(Rules(50), 2), (Rules(51, max_columns=3), 3)])
def test_sums_have_few_columns_and_short_weights_in_any_units(rules, most):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 6))
    y = abs(X.sum(axis=1)) > 1.5
    weights = sums_of(rmm.RMClassifier(features=rules).fit(X * np.logspace(-6, 9, 6), y))
    assert np.count_nonzero(weights, axis=1).max() == most
    assert (weights == 1).any(axis=1).all()
    assert all(weight == float(f"{weight:.3g}") for weight in weights.flat)


@pytest.mark.parametrize(
    "kind", ["ball", "box", *(pytest.param(kind, marks=pytest.mark.slow) for kind in KINDS[3:])]
)
def test_where_a_line_is_right_the_rules_are_not_behind_it(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5300, 3))
    y, eps = X @ [1, -1, 2] + rng.normal(size=len(X)) > 0, 2 * moves_within(kind, 1, rng)[0]
    line, rules = (
        rmm.robust_accuracy(model.fit(X[:300], y[:300], eps=eps), X[300:], y[300:], eps)
        for model in (rmm.RMClassifier(), rmm.RMClassifier(features=Rules()))
    )
    assert rules > line - 0.01


def test_a_line_is_found_though_each_column_alone_may_move_past_its_range():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.5
    X = 1.0 * (rng.random((600, 60)) < np.where(y, 0.7, 0.3)[:, None])
    model = rmm.RMClassifier(features=Rules(60), norm="l1").fit(X[:200], y[:200], eps=3)
    assert rmm.robust_accuracy(model, X[200:], y[200:], 3) > 0.95


@pytest.mark.filterwarnings("ignore:Training never saw")
def test_a_line_among_rules_may_weigh_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2300, 4))).add_prefix("x")
    X["site"] = rng.choice(["a", "b", "c"], len(X))
    y = X.iloc[:, :4].sum(axis=1) + 3 * (X.site == "b") > 1
    model = rmm.RMClassifier(features=Rules(), categorical_features=["site"])
    assert model.fit(X[:300], y[:300], eps=0.02).score(X[300:], y[300:]) > 0.96
    unseen = X[:100].assign(site="d")
    safe = rmm.certify(model, unseen, 0.02).safe
    assert 0 < safe.mean() < 1
    for site in "abc":
        assert_array_equal(
            model.predict(unseen.assign(site=site))[safe], model.predict(unseen)[safe]
        )


@pytest.mark.parametrize("max_columns", [2, 3])
def test_sums_keep_the_score_monotone(max_columns):
    X, y = magnitudes(600)
    rules = Rules(30, max_columns=max_columns)
    model = rmm.RMClassifier(features=rules, monotonic_cst={"u": 1, "r": -1}).fit(X, y, eps=0.01)
    assert sums_of(model)[:, [0, 2]].any()
    for step in (0.02, 0.3, 2):
        for moved in (X.assign(u=X.u + step), X.assign(r=X.r - step)):
            assert (model.decision_function(moved) >= model.decision_function(X) - 1e-12).all()


@pytest.mark.filterwarnings("ignore:.*looks like an ID")
def test_a_column_that_would_overflow_or_swamp_a_sum_enters_none():
    X, y = magnitudes(200)
    X = X.assign(vast=1e200 * X.u, minute=1e-200 * X.g, clock=1e15 + X.g)
    assert not sums_of(rmm.RMClassifier(features=Rules(5)).fit(X, y))[:, 3:].any()


def test_tiny_units_lose_nothing():
    X, y = magnitudes(300)
    assert rmm.RMClassifier(features=Rules(10)).fit(1e-20 * X, y).score(1e-20 * X, y) > 0.9


def test_exact_rows_are_certified_as_predicted_even_where_a_sum_ties_with_a_cut():
    X, y = magnitudes(300)
    model = rmm.RMClassifier(features=Rules(10)).fit(X, y)
    grid = magnitudes(5000, seed=1)[0].round(2)
    basis = model._fitted().chain.basis
    assert np.isclose((grid.to_numpy() @ basis.directions.T)[..., None], basis.cuts).any()
    assert rmm.robust_accuracy(model, grid, model.predict(grid), 0) == 1


def test_files_pickles_and_dask_keep_the_sums(tmp_path):
    import dask.array as da

    X, y = magnitudes(400, classes=3)
    X, ball = X.to_numpy(), Ball(0.05)
    model = rmm.RMClassifier(features=[Log([0, 1]), Rules(8)]).fit(X, y, eps=ball)
    rmm.save_model(model, tmp_path / "model.json")
    for copy in (rmm.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.features[1].max_columns == "auto"
        assert_array_equal(sums_of(copy), sums_of(model))
        lazy = da.from_array(X, chunks=(70, 2))
        assert_array_equal(copy.decision_function(lazy), model.decision_function(X))
        assert_allclose(
            rmm.certified_radius(copy, lazy, ball), rmm.certified_radius(model, X, ball)
        )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_release_0_3_refits_without_sums():
    folder = Path(__file__).parents[1] / "fixtures" / "released-0.3"
    pickled = pickle.loads((folder / "rules.pickle").read_bytes())
    for model in (rmm.load_model(folder / "rules.json"), pickled):
        assert np.ravel(model.features)[-1].get_params()["max_columns"] == 1


@pytest.mark.parametrize("given", [0, 1.5, "all", None, True])
def test_a_bad_max_columns_is_refused_by_name(given):
    with pytest.raises((TypeError, ValueError), match="max_columns"):
        Rules(max_columns=given)
