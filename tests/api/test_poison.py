"""``poison``, against finite differences, closed forms and brute force."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale
from support import sweep

import rmm
from rmm._api.poison import _Target, derivative
from rmm._model.posing import pose
from rmm.datasets import generalization_error, make_perturbed


def sample(seed, n=30, p=6, gap=0.4):
    """Training rows, labels and radii, then test rows and labels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 500, p))
    y = np.where(X[:, 0] > 0, 1, -1)
    X[:n, 0] += gap * y[:n]
    return X[:n], y[:n], rng.uniform(0, 0.3, n) * (rng.random(n) < 0.7), X[n:], y[n:]


def assert_derivative_is_right(X, y, eps, rng, **options):
    in_w, in_b = rng.normal(size=X.shape[1]), rng.normal()

    def value(rows):
        solution = rmm.solve_rm(rows, y, eps, tol=1e-9, **options)
        return in_w @ solution.w + in_b * solution.b

    solution = rmm.solve_rm(X, y, eps, tol=1e-9, **options)
    in_rows, _ = derivative(pose(X, y, eps, **options).problem, solution, in_w, in_b)
    assert in_rows.any()
    for change in rng.normal(size=(2, *X.shape)):
        slope = (value(X + 1e-6 * change) - value(X - 1e-6 * change)) / 2e-6
        assert np.vdot(in_rows, change) == pytest.approx(slope, abs=1e-5 * np.linalg.norm(in_rows))
    return solution


@pytest.mark.parametrize("seed", sweep(range(12), quick=2))
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("C", [None, 0.3])
def test_the_derivative_equals_finite_differences(seed, robust, fit_intercept, C):
    X, y, eps, *_ = sample(seed, p=[6, 50, 2][seed % 3])
    rng = np.random.default_rng(seed)
    assert_derivative_is_right(X, y, eps * robust, rng, C=C, fit_intercept=fit_intercept)


def test_the_derivative_where_the_intercept_is_the_midpoint_of_an_interval():
    rng = np.random.default_rng(0)
    y = np.repeat([1, -1], 6)
    X = rng.normal(size=(12, 3)) + y[:, None]
    solution = assert_derivative_is_right(X, y, 0.1, rng, C=0.01, fit_intercept=True)
    np.testing.assert_allclose(solution.alpha, 0.01)


def test_the_smoothed_error_has_the_gradient_of_its_formula():
    X, _, _, X_test, y_test = sample(0)

    def smoothed(w, b):
        spread = np.sqrt(np.mean((X @ w + b) ** 2))
        return (1 / (1 + np.exp(y_test * (X_test @ w + b) / (0.3 * spread)))).sum()

    point = np.random.default_rng(0).normal(size=7)
    ends = [[smoothed(v[:6], v[6]) for v in point + h * np.eye(7)] for h in (1e-6, -1e-6)]
    _, in_w, in_b = _Target(X_test, y_test, X).damage(point[:6], point[6])
    slopes = np.subtract(*ends)
    np.testing.assert_allclose(
        np.r_[in_w, in_b] / np.hypot(np.linalg.norm(in_w), in_b),
        slopes / np.linalg.norm(slopes),
        atol=1e-6,
    )


@pytest.mark.parametrize("seed", sweep(range(8), quick=1))
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("C", [None, 1])
def test_moves_stay_in_their_balls_and_do_more_harm_than_random_ones(
    seed, robust, fit_intercept, C
):
    X, y, eps, X_test, y_test = sample(seed)
    X.flags.writeable, options = False, {"C": C, "fit_intercept": fit_intercept}

    def accuracy(rows):
        return rmm.solve_rm(rows, y, eps * robust, **options).score(X_test, y_test)

    moved = rmm.poison(X, y, eps, X_test, y_test, robust=robust, steps=15, **options)
    assert (np.linalg.norm(moved - X, axis=1) <= eps * (1 + 1e-12) + 1e-15 * (eps > 0)).all()
    noise = np.random.default_rng(seed).normal(size=(5, *X.shape))
    noise *= eps[:, None] / np.linalg.norm(noise, axis=2, keepdims=True) / 2
    assert accuracy(moved) < min(map(accuracy, [X, *(X + noise)]))


def test_one_row_is_turned_as_far_as_its_ball_allows():
    angles = np.linspace(0, np.pi / 2, 2000)
    X_test, y_test = np.column_stack([np.cos(angles), np.sin(angles)]), np.ones(2000)
    ((along, across),) = rmm.poison([[1, 0]], [1], 0.5, X_test, y_test)
    assert np.arctan2(across, along) == pytest.approx(-np.arcsin(0.5), abs=2e-3)


def test_a_row_that_is_no_support_vector_is_brought_into_play():
    X, y, eps = np.array([[1.0, 0], [-1, 0], [2, 3]]), [1, -1, 1], [0, 0, 2.5]
    X_test = np.column_stack([np.ones(400), np.linspace(-20, 0, 400)])
    y_test = np.ones(400)

    def accuracy(move):
        return rmm.solve_max_margin(X + np.outer([0, 0, 1], move), y).score(X_test, y_test)

    circle = [2.5 * np.array([np.cos(t), np.sin(t)]) for t in np.linspace(0, 2 * np.pi, 100)]
    least = min(map(accuracy, circle))
    assert accuracy([0, 0]) == 1 and least < 0.2
    assert accuracy((rmm.poison(X, y, eps, X_test, y_test) - X)[2]) <= least + 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("eps", "robust", "known"),
    [(0.1, False, 0.191), (0.1, True, 0.195), (0.25, False, 0.234), (0.25, True, 0.257)],
)
def test_the_damage_on_the_papers_data_is_that_of_an_independent_search(eps, robust, known):
    errors = []
    for seed in range(20):
        X, y, _, w_true = make_perturbed(0, seed=seed)
        radii = make_perturbed(eps, seed=seed).eps
        X_test = np.random.default_rng([seed, 1]).normal(size=(3000, 40))
        moved = rmm.poison(X, y, radii, X_test, np.sign(X_test @ w_true), robust=robust)
        errors.append(generalization_error(rmm.solve_rm(moved, y, radii * robust), w_true))
    assert np.mean(errors) > known - 0.01


@pytest.mark.parametrize("robust", [False, True])
def test_the_classifier_still_exists_after_moves_that_could_end_it(robust):
    X, y, _, X_test, y_test = sample(1, p=2)
    eps = rmm.solve_max_margin(X, y).margin * (0.9 if robust else 5)
    moved = rmm.poison(X, y, eps, X_test, y_test, robust=robust)
    before, after = (rmm.solve_rm(rows, y, eps * robust) for rows in (X, moved))
    assert after.score(X_test, y_test) < before.score(X_test, y_test)


def test_the_search_does_not_stall_where_rm_ceases_to_exist():
    X, y, _, w_true = make_perturbed(0, seed=0)
    shares = make_perturbed(1, seed=0).eps
    X_test = np.random.default_rng(1).normal(size=(1000, 40))
    errors = []
    for radii in np.outer([0.6, 0.9], rmm.max_eps_scale(X, y, shares) * shares):
        moved = rmm.poison(X, y, radii, X_test, np.sign(X_test @ w_true), robust=True)
        errors.append(generalization_error(rmm.solve_rm(moved, y, radii), w_true))
    assert errors[1] > errors[0] + 0.02


def test_units_origin_labels_and_tables_change_nothing():
    X, y, eps, X_test, y_test = sample(2)
    options = {"fit_intercept": True, "steps": 5}
    expected = rmm.poison(X, y, eps, X_test, y_test, **options)
    frame, test_frame = (pd.DataFrame(1e3 * A + 5e3, columns=[*"abcdef"]) for A in (X, X_test))
    frame.index += 100
    names, test_names = (np.where(labels > 0, "a", "b") for labels in (y, y_test))
    moved = rmm.poison(frame, names, 1e3 * rmm.sets.Ball(eps), test_frame, test_names, **options)
    assert moved.index.equals(frame.index) and moved.columns.equals(frame.columns)
    np.testing.assert_allclose((moved - 5e3) / 1e3, expected, atol=1e-6)
    with pytest.raises(ValueError, match=r"In X_test.*Column 0"):
        rmm.poison(frame, names, eps, test_frame[[*"bacdef"]], test_names)


def test_repeated_rows_are_poisoned_too():
    X, y, eps, X_test, y_test = sample(3)
    X, y, eps = np.vstack([X, X]), np.r_[y, y], np.r_[eps, eps]
    moved = rmm.poison(X, y, eps, X_test, y_test, C=1, steps=8)
    before, after = (rmm.solve_max_margin(A, y, C=1).score(X_test, y_test) for A in (X, moved))
    assert after < before


def test_rows_that_cannot_move_or_cannot_matter_come_back_unchanged():
    X, y, _, X_test, y_test = sample(0)
    np.testing.assert_array_equal(rmm.poison(X, y, 0, X_test, y_test), X)
    with pytest.warns(rmm.ConstantClassifierWarning):
        np.testing.assert_array_equal(rmm.poison(X, y, 50, X_test, y_test, robust=True, C=1), X)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"X": csr_array(np.eye(2))}, TypeError, r"X is sparse. Pass X.toarray"),
        ({"X": da.eye(2)}, TypeError, r"X is on Dask. Pass X.compute"),
        ({"X_test": csr_array(np.eye(2))}, TypeError, "X_test is sparse"),
        ({"eps": [[0.1, 0.2]]}, ValueError, "ℓ2 radii, but .* a bar per feature"),
        ({"eps": rmm.sets.Ball(0.1, order=1)}, ValueError, "ℓ2 radii, but eps states ℓ1"),
        ({"eps": rmm.sets.Box(0.1)}, ValueError, "ℓ2 radii, but eps states ℓ∞"),
        ({"eps": rmm.sets.Ellipsoid([[1, 0.5], [0.5, 1]])}, ValueError, "correlated"),
        ({"eps": -1}, ValueError, "eps is negative"),
        ({"eps": 5, "robust": True}, rmm.InfeasibleError, "radii are too large"),
        ({"X_test": np.eye(2, 3)}, ValueError, "X_test has 3 columns"),
        ({"X_test": [[1, np.nan], [0, 1]]}, ValueError, "X_test"),
        ({"y_test": [1]}, ValueError, "In X_test and y_test: y has shape"),
        ({"y_test": [1, 0]}, ValueError, r"y_test holds 0, but .* \[-1, 1\]"),
        ({"y_test": ["a", "b"]}, ValueError, "y_test holds 'a'"),
        ({"steps": 0}, ValueError, "steps"),
        ({"robust": "yes"}, TypeError, "robust"),
        ({"fit_intercept": 1}, TypeError, "fit_intercept"),
        ({"C": -1}, ValueError, "C must"),
    ],
)
def test_what_poison_cannot_take_is_named(change, error, message):
    good = {"X": np.eye(2), "y": [1, -1], "eps": 0.1, "X_test": np.eye(2), "y_test": [1, -1]}
    with pytest.raises(error, match=message):
        rmm.poison(**good | change)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
def test_it_is_no_weaker_than_pushing_every_row_at_the_boundary():
    X, y = load_wine(return_X_y=True)
    X, signs, options = scale(X[y > 0]), 2 * y[y > 0] - 3, {"C": 1, "fit_intercept": True}
    X, y, X_test, y_test = X[::2], signs[::2], X[1::2], signs[1::2]
    w = rmm.solve_rm(X, y, 1, **options).w
    pushed = X - np.outer(y, w / np.linalg.norm(w))
    poisoned = rmm.poison(X, y, 1, X_test, y_test, robust=True, **options)
    simple, ours = (
        rmm.solve_rm(Z, y, 1, **options).score(X_test, y_test) for Z in (pushed, poisoned)
    )
    assert ours <= simple < 0.7
