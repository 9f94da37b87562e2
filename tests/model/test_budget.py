"""Budgets of uncertainty, against their vertices and a plain linear program."""

import pickle
from itertools import permutations, product

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from stated_sets import LOSSES, textbook
from support import certified, separable

import rmm
from rmm.features import Linear, Log, Ramps, Rules
from rmm.sets import Box, Budget

X, y, _ = separable(20, 3)
BARS = np.random.default_rng(0).uniform(0.02, 0.15, X.shape)
SHAPES = {"one": 0.1, "rows": BARS[:, 0], "features": BARS[:1], "cells": BARS}
W = np.array([1.0, -2.0, 0.5])


def vertices(k, p=3):
    """Every order and sign of (1, ..., 1, a fraction, 0, ..., 0)."""
    sizes = permutations([min(max(k - j, 0), 1) for j in range(p)])
    return np.unique([np.multiply(*z) for z in product(sizes, product((-1, 1), repeat=p))], axis=0)


def by_cell(bars):
    return np.broadcast_to(np.reshape(bars, (-1, 1)) if np.ndim(bars) < 2 else bars, X.shape)


def assert_within(moved, rows, bars, k):
    used = abs(moved - rows) / bars
    assert used.max() <= 1 + 1e-12
    assert used.sum(axis=1).max() <= k + 1e-12


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("k", [0.4, 1, 1.7, 2, 3, np.inf])
def test_certificates_and_attacks_reach_the_worst_vertex(shape, k):
    budget, bars = 2 * Budget(SHAPES[shape], k), 2 * by_cell(SHAPES[shape])
    reach = ((bars * W) @ vertices(k).T).max(axis=1)
    assert_allclose(rmm.certified_radius(W, X, budget), abs(X @ W) / reach)
    moved = rmm.attack(W, X, y, budget)
    assert_allclose(y * (moved @ W), y * (X @ W) - reach)
    assert_within(moved, X, bars, k)


@pytest.mark.parametrize("k", [2.5, 17, 39.9])
def test_many_features_against_a_linear_program(k):
    rng = np.random.default_rng(1)
    w, bars = rng.integers(-3, 4, 40), rng.integers(0, 3, (1, 40))  # with ties and zeros
    reach = -linprog(-abs(bars[0] * w), np.ones((1, 40)), [k], bounds=(0, 1)).fun
    assert_allclose(rmm.certified_radius((w, 1.0), np.zeros((1, 40)), Budget(bars, k)), 1 / reach)


@pytest.mark.parametrize(("C", "loss"), [(None, "hinge"), *((2.0, loss) for loss in LOSSES)])
@pytest.mark.parametrize(
    ("shape", "k"), [("one", 2), ("rows", 0.5), ("features", 1.3), ("cells", 2.5), ("cells", 7)]
)
def test_the_proved_optimum_is_that_over_the_vertices(shape, k, C, loss):
    def reach(w, y):
        return cp.max((by_cell(SHAPES[shape]) @ cp.diag(w)) @ vertices(k).T, axis=1)

    options = {"C": C, "loss": loss, "fit_intercept": True}
    solution = certified(X, y, Budget(SHAPES[shape], k), **options)
    assert solution.objective == pytest.approx(textbook(X, y, reach, **options)[0], rel=2e-6)
    assert solution.norm == "budget"
    assert solution.method == ("socp" if 1 < k < 3 else "native")


def test_a_budget_of_zero_is_exact_data():
    assert_allclose(certified(X, y, Budget(BARS, 0)).w, rmm.solve_max_margin(X, y).w)
    with pytest.raises(TypeError, match="eps"):
        rmm.certify(rmm.RMClassifier(eps=Budget(0.1, 0)).fit(X, y), X)


def test_the_cvxpy_form_has_as_many_constraints_for_any_number_of_rows():
    def constraints(n):
        problem = rmm.build_problem(X[:n], y[:n], Budget(BARS[:n], 1.5), C=1).problem
        return len(problem.get_problem_data("CLARABEL")[0]["param_prob"].constraints)

    assert constraints(5) == constraints(20)


@pytest.mark.parametrize("k", [-1, np.nan, "2", None, True, [1, 2], 1j])
def test_a_bad_k_is_refused(k):
    with pytest.raises((TypeError, ValueError), match="k must be one number, zero or above"):
        Budget(0.1, k)


def test_bad_bars_are_refused():
    for bars in (-0.1, np.inf, np.nan, BARS[:, :2]):
        with pytest.raises(ValueError, match="bars"):
            rmm.solve_rm(X, y, Budget(bars, 2))


def test_a_table_of_bars_is_checked_by_name_and_converted():
    from astropy.table import QTable

    table = QTable(X, names=list("abc"), units=["m"] * 3)
    bars = QTable(100 * BARS, names=list("abc"), units=["cm"] * 3)
    expected = rmm.certified_radius(W, X, Budget(BARS, 1.5))
    assert_allclose(rmm.certified_radius(W, table, Budget(bars, 1.5)), expected)
    with pytest.raises(ValueError, match="bars"):
        rmm.certified_radius(W, table, Budget(bars["b", "a", "c"], 1.5))


@pytest.mark.parametrize("k", [0.5, 1.5, np.inf])
def test_files_and_pickles_keep_the_set_and_the_proof(k, tmp_path):
    cells, shared = 0.5 * Budget(BARS, k), 0.5 * Budget(BARS[:1], k)
    rmm.save_model(rmm.solve_rm(X, y, cells, C=1), tmp_path / "solution.json")
    solution = rmm.load_model(tmp_path / "solution.json")
    assert rmm.verify(solution, X, y, pickle.loads(pickle.dumps(cells))).status == "optimal"
    with pytest.raises(ValueError, match="'budget', which a plain eps cannot state"):
        rmm.certify(solution, X, 0.1)

    model = rmm.RMClassifier(eps=shared).fit(X, y)
    rmm.save_model(model, tmp_path / "model.json")
    for loaded in (rmm.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert repr(loaded.eps) == repr(shared)
        pd.testing.assert_frame_equal(rmm.certify(loaded, X), rmm.certify(model, X, shared))


def test_explain_finds_the_bar_to_shrink():
    # The lead is 3.5, and the set takes 3 + 2/2. At 2.5 + 2/2, or 3 + 1/2, the two are equal.
    table = rmm.explain(([1, 1, 1], 3.5), [[0, 0, 0]], Budget([[3, 2, 0.5]], 1.5))
    assert_allclose(table.at_risk, [3, 2, 0.5, 0])
    assert_allclose(table.bar_needed, [2.5 / 3, 0.5, np.nan, np.nan], rtol=1e-6)


@pytest.mark.parametrize("k", [0.5, 1.5, 4])
def test_categories_and_indicated_gaps_use_none_of_the_budget(k):
    kinds, gaps = np.arange(20) % 3, np.arange(20) % 7 == 0
    table = np.c_[np.where(gaps, np.nan, X[:, 0]), X[:, 1:], kinds]
    model = rmm.RMClassifier(categorical_features=[3], missing="indicator")
    model.fit(table, y, eps=Budget(0.2, k))
    assert model.status_ == "optimal"
    points = table[:, None] + np.pad(0.2 * vertices(k), [(0, 0), (0, 1)])
    scores = model.decision_function(table)
    reach = model.decision_function(points.reshape(-1, 4)).reshape(20, -1).max(axis=1) - scores
    assert_allclose(rmm.certified_radius(model, table, Budget(0.2, k)), abs(scores) / reach)


def test_a_gap_as_a_range_trains_only_under_a_box():
    table, model = np.where(np.eye(20, 3), np.nan, X), rmm.RMClassifier(missing="range")
    assert model.fit(table, y, eps=Budget(0.1, 3)).status_ == "optimal"
    with pytest.raises(ValueError, match="needs boxes"):
        model.fit(table, y, eps=Budget(0.1, 2))


@pytest.mark.parametrize(
    "features", [Log(), Ramps(3), [Log(), Ramps(3)], Linear(np.tri(2, 3) + 1), Rules(6, 2)], ids=str
)
def test_maps_are_sound_and_all_but_rules_gain_on_the_box(features):
    rows, budget = X + 6, Budget(3 * BARS, 1.5)
    model = rmm.RMClassifier(30, features=features).fit(rows, y, eps=Budget(BARS, 1.5))
    assert model.status_ == "optimal"
    radii, in_box = (rmm.certified_radius(model, rows, eps) for eps in (budget, Box(3 * BARS)))
    assert (radii >= in_box * (1 - 1e-6)).all()
    assert isinstance(features, Rules) or (radii > 1.05 * in_box).any()
    steps = 0.999 * np.minimum(radii, 5)[:, None] * 3 * BARS
    for z in vertices(1.5):
        assert_array_equal(model.predict(rows + steps * z), model.predict(rows))
    assert_within(rmm.attack(model, rows, y, budget), rows, 3 * BARS, 1.5)


@pytest.mark.parametrize("k", [0.5, 1.5, 3])
def test_dask_rows_are_certified_but_not_solved(k):
    lazy, budget = da.from_array(X, (7, 3)), Budget(da.from_array(BARS, (7, 3)), k)
    expected = rmm.certified_radius(W, X, Budget(BARS, k))
    assert_allclose(rmm.certified_radius(W, lazy, budget).compute(), expected)
    assert_allclose(rmm.attack(W, lazy, y, budget).compute(), rmm.attack(W, X, y, Budget(BARS, k)))
    for solve in (rmm.solve_rm, rmm.max_eps_scale, rmm.RMClassifier().fit):
        with pytest.raises(ValueError, match="no solver takes budget sets"):
            solve(lazy, y, eps=budget)
