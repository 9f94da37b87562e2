"""The augmented Lagrangian with no other solver behind it."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from stated_sets import LOSSES, random_set, textbook
from support import certified, overlapping, separable, sweep

import rmm
from rmm._model.posing import pose
from rmm.features import Ramps


def solved(X, y, eps, norm="linf", **options):
    return certified(X, y, eps, norm=norm, method="augmented_lagrangian", **options)


def random_options(rng, n, p):
    options = {
        "C": rng.choice([0.1, 1, 100]),
        "loss": rng.choice(["hinge", *LOSSES]).item(),
        "l1_ratio": rng.choice([0, 0, 0.5, 1]),
        "fit_intercept": rng.random() < 0.5,
        "sample_weight": np.append([1, 1], rng.integers(0, 3, n - 2)),
    }
    return options | ({"monotonic_cst": rng.integers(-1, 2, p)} if rng.random() < 0.3 else {})


def reach_of(bars):
    return lambda w, y: bars @ cp.abs(w)


@pytest.mark.parametrize("seed", sweep(range(40), quick=16))
def test_soft_margins_against_plain_cvxpy(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 120), rng.integers(2, [10, 40, 150][seed % 3])
    X, y, _ = overlapping(n, p, seed)
    X, y[:2] = (X + rng.choice([0, 3])) * (rng.random((n, p)) < 0.7), (1, -1)
    X = np.round(X) if rng.random() < 0.3 else X  # ties make the optimum degenerate
    shape = [(1, 1), (n, 1), (1, p), (n, p)][seed % 4]
    bars = rng.uniform(0.01, rng.choice([0.03, 0.3]), shape)
    if shape[1] > 1:
        bars[:, 1::3] = 0
    options = random_options(rng, n, p)
    solution = solved(X, y, bars, **options)
    objective, w = textbook(X, y, reach_of(np.broadcast_to(bars, (n, p))), **options)
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    if options["l1_ratio"] < 1:  # or the optimum need not be unique
        assert np.abs(solution.w[np.abs(w) < 1e-9]).max(initial=0) < 1e-13


@pytest.mark.parametrize("seed", range(4))
def test_wide_hard_margins_against_plain_cvxpy(seed):
    X, y, _ = separable(40, 120, seed)
    bars = np.random.default_rng(seed).uniform(0, 0.2, X.shape)
    solution = solved(X, y, bars, fit_intercept=bool(seed % 2))
    objective, w = textbook(X, y, reach_of(bars), fit_intercept=bool(seed % 2))
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert not solution.w[np.abs(w) < 1e-9].any()
    assert 0 < np.count_nonzero(solution.w) < 120


@pytest.mark.parametrize("seed", sweep(range(32), quick=12))
def test_ellipsoids_against_plain_cvxpy(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(20, 50), rng.integers(2, 8)
    X, y, _ = overlapping(n, p, seed)
    y[:2], options = (1, -1), random_options(rng, n, p)
    # The largest bars make w = 0, and rows whose few bars miss w have a corner in their reach.
    bars = rng.uniform(0, rng.choice([0.1, 1, 5]), (n, p)) * (rng.random((n, p)) < 0.6)
    eps, reach = bars, lambda w, y: cp.norm(cp.multiply(bars, w[None]), axis=1)
    if seed % 2:
        eps, reach = random_set(["covariance", "covariances"][seed // 2 % 2], X, rng)
    solution = solved(X, y, eps, "l2", **options)
    assert solution.objective == pytest.approx(textbook(X, y, reach, **options)[0], rel=2e-6)


@pytest.mark.parametrize(
    ("norm", "size"),
    [("linf", 0), ("linf", 1), ("l2", 1), pytest.param("l2", 30, marks=pytest.mark.slow)],
)
def test_many_rows_from_cold_and_from_any_start(norm, size):
    X, y, _ = overlapping(17_000, 4)
    bars = size * np.random.default_rng(0).uniform(0, 0.1, X.shape)
    options = {"norm": norm, "C": 0.5, "fit_intercept": True}
    cold = solved(X, y, bars, **options)
    starts = [
        solved(X, y, 0.8 * bars, **options),
        solved(X, -y, bars / 10, **options),
        solved(X[:4000], y[:4000], bars[:4000], **options | {"C": 0.001}),
    ]
    warm = [solved(X, y, bars, warm_start=start, **options) for start in starts]
    other = certified(X, y, bars, method="interior_point", **options)
    for solution in (cold, *warm):
        assert_allclose(solution.w, other.w, atol=1e-4)
    assert cold.w.any() == (size < 30)


@pytest.mark.parametrize("shape", [(300, 10), (300, 100), (5000, 10)], ids=str)
def test_the_iteration_limit_is_kept(shape):
    X, y, radii = overlapping(*shape)
    with pytest.warns(rmm.InaccurateWarning):
        solution = rmm.solve_rm(
            X, y, radii / 10, C=1, norm="linf", method="augmented_lagrangian", max_iter=5
        )
    assert (solution.status, solution.n_iter) == ("iteration_limit", 5)
    assert solution.w.any()


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "logistic"}, {"l1_ratio": 1}, {"monotonic_cst": [1, -1, 0] * 4}],
    ids=str,
)
def test_ramps_worked_out_as_they_are_read_give_the_same_model(options, monkeypatch):
    X, y, _ = overlapping(400, 12)
    model = rmm.RMClassifier(C=1, eps=0.1, norm="linf", features=Ramps(8), **options)
    formed = model.fit(X, y).decision_function(X)
    monkeypatch.setattr("rmm._maps.bases.ramps._FORMED_WHOLE", 0)
    assert_allclose(model.fit(X, y).decision_function(X), formed, atol=1e-3)
    assert model.gap_.max() <= 1e-6
    assert np.ptp(formed) > 1


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_wide_ellipsoids_with_an_l1_penalty_give_exact_zeros(loss):
    X, y, _ = overlapping(20, 90)
    bars = np.random.default_rng(0).uniform(0, 0.5, X.shape)
    options = {"C": 3, "loss": loss, "l1_ratio": 0.8, "fit_intercept": True}
    solution = solved(X, y, bars, "l2", **options)
    objective, w = textbook(
        X, y, lambda w, y: cp.norm(cp.multiply(bars, w[None]), axis=1), **options
    )
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert ((solution.w != 0) == (np.abs(w) > 1e-5)).all()


@pytest.mark.parametrize("seed", range(5))
def test_zeros_are_exact_where_most_rows_tie_on_the_margin(seed):
    """One column of ±1 is right four times in five. The others are noise, and often missing."""
    rng = np.random.default_rng(seed)
    y = np.resize([1, -1], 240)
    X = rng.integers(0, 2, (240, 12)) * 2.0 - 1
    X[:, 0] = np.where(rng.random(240) < 0.8, y, -y)
    gaps = (rng.random(X.shape) < 0.05) & (np.arange(12) > 2)
    solution = solved(X * ~gaps, y, gaps * 1.0, C=0.1, fit_intercept=True)
    assert_allclose(solution.w[0], 1, rtol=1e-6)
    assert not solution.w[1:].any()


@pytest.mark.parametrize("norm, l1_ratio", [("linf", 0), ("linf", 1), ("l2", 0.3), ("l2", 1)])
@pytest.mark.parametrize("C", [100, 1e5])
def test_a_squared_hinge_with_a_large_C_on_few_rows_takes_few_steps(norm, l1_ratio, C):
    X, y, _ = overlapping(80, 200)
    options = {"C": C, "loss": "squared_hinge", "l1_ratio": l1_ratio, "fit_intercept": True}
    solution = solved(X, y, 0.05, norm, max_iter=120, **options)
    order = 1 if norm == "linf" else 2
    expected = textbook(X, y, lambda w, y: 0.05 * cp.norm(w, order), **options)[0]
    assert solution.objective == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("seed", sweep(range(12), quick=1))
def test_short_sparse_data_under_an_l1_penalty_against_plain_cvxpy(seed):
    rng = np.random.default_rng(seed)
    X, y = (
        sparse.random_array((60, 4000), density=0.03, random_state=rng).tocsr(),
        np.tile([1, -1], 30),
    )
    norm, order = [("l2", 2), ("linf", 1)][seed % 2]
    bars = rng.uniform(0.01, 0.1, (1, 4000))
    options = random_options(rng, *X.shape) | {
        "C": 100,
        "loss": ["squared_hinge", "logistic"][seed // 2 % 2],
        "l1_ratio": rng.choice([0.5, 1]),
    }
    assert pose(X, y, bars, norm=norm, **options).problem.rows.sparse
    solution = solved(X, y, bars, norm, **options)
    expected = textbook(X, y, lambda w, y: cp.norm(cp.multiply(bars[0], w), order), **options)[0]
    assert solution.objective == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_eased_squared_hinge_ends_with_all_its_digits(seed):
    rng = np.random.default_rng(seed)
    X, y, counts = rng.random((40, 100)), np.tile([1, -1], 20), rng.integers(1, 4, 40)
    options = {"C": 1, "loss": "squared_hinge", "fit_intercept": True}
    weighted = solved(X, y, 0.015, sample_weight=counts, **options)
    repeated = solved(X.repeat(counts, axis=0), y.repeat(counts), 0.015, **options)
    assert_allclose(weighted.w, repeated.w, rtol=0, atol=1e-10)


@pytest.mark.parametrize("shape", [(400, 300), (300, 100)], ids=str)
def test_a_start_that_is_far_off_costs_no_more_steps_than_none(shape):
    (X, y, _), radius = overlapping(*shape), 0.05
    options = {"C": 1, "fit_intercept": True}
    warm = solved(X, y, radius, warm_start=solved(X, y, 0.0, **options), **options)
    assert warm.n_iter <= 1.3 * solved(X, y, radius, **options).n_iter


def test_a_start_that_is_worse_than_no_classifier_is_ignored():
    X, y, _ = overlapping(3000, 10)
    options = {"C": 100, "fit_intercept": True}
    warm = solved(X, y, 0.1, warm_start=solved(X, -y, 0.0, **options), **options)
    assert warm.n_iter == solved(X, y, 0.1, **options).n_iter


def test_an_answer_cut_short_is_judged_without_forming_every_ramp(monkeypatch):
    X, y, _ = overlapping(400, 40)
    monkeypatch.setattr("rmm._maps.bases.ramps._FORMED_WHOLE", 0)
    monkeypatch.setattr("rmm._maps.bases.ramp_rows.RampRows.fold", None)
    monkeypatch.setattr("rmm._solvers.augmented_lagrangian._SMALLEST_SAMPLE", 20)
    model = rmm.RMClassifier(eps=0.02, norm="linf", features=Ramps(8), max_iter=1)
    with pytest.warns(rmm.InaccurateWarning):
        model.fit(X, y)
    assert (model.status_[0], model.gap_[0]) == ("iteration_limit", 1)


def test_more_weights_than_rows_on_the_hinge_do_not_shorten_every_step():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(1200, 150)), rng.normal(size=150)
    y = X @ truth / np.linalg.norm(truth) + 0.3 * rng.normal(size=1200) > 0
    model = rmm.RMClassifier(C=8, eps=0.07, norm="linf", features=Ramps(16), max_iter=90)
    assert model.fit(X, y).status_[0] == "optimal"
