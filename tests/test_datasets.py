"""The paper's generators and the exact generalisation error."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import rmm
from rmm.datasets import generalization_error, make_perturbed, make_random_radii


@pytest.mark.parametrize(("move", "gain"), [("away", 0.7), ("toward", -0.7), ("random", None)])
def test_forty_rows_are_moved_by_exactly_eps(move, gain):
    clean, data = make_perturbed(0, seed=3), make_perturbed(0.7, move=move, seed=3)
    np.testing.assert_array_equal(data.y, np.sign(clean.X @ data.w_true))
    np.testing.assert_allclose(np.linalg.norm(data.X - clean.X, axis=1), data.eps)
    gains = (data.y * ((data.X - clean.X) @ data.w_true))[data.eps > 0]
    assert len(gains) == 40
    if gain is None:
        assert gains.min() < 0 < gains.max()
    else:
        np.testing.assert_allclose(gains, gain)


def test_clean_rows_are_standard_normal():
    assert stats.kstest(make_perturbed(0, seed=0).X.ravel(), "norm").pvalue > 0.01


def test_random_radii_are_uniform_below_the_max_margin():
    X, y, eps, _ = make_random_radii(n=300, seed=0)
    shares = eps / rmm.solve_max_margin(X, y).margin
    assert shares.max() < 1
    assert stats.kstest(shares, "uniform").pvalue > 0.01


@pytest.mark.parametrize("make", [make_random_radii, lambda seed: make_perturbed(1, seed=seed)])
def test_the_seed_fixes_the_data(make):
    np.testing.assert_equal(make(seed=5), make(seed=np.random.default_rng(5)))
    assert not np.array_equal(make(seed=5).X, make(seed=6).X)


@pytest.mark.parametrize("b", [0, 0.8, -3])
@pytest.mark.parametrize("w", [[2, 1, 0], [-1, 0.5, 2], [2, 4, -2], [-1, -2, 1], [0, 0, 0]])
def test_generalization_error_matches_sampling(w, b):
    w_true, X = np.array([1, 2, -1]), np.random.default_rng(0).normal(size=(200_000, 3))
    sampled = np.mean((X @ w + b > 0) != (X @ w_true > 0))
    exact = generalization_error(SimpleNamespace(coef_=[w], intercept_=[b]), w_true)
    assert exact == pytest.approx(sampled, abs=4 * 0.5 / np.sqrt(len(X)))


def test_generalization_error_keeps_small_angles():
    assert generalization_error([1e200, 1e188], [1, 0]) * 1e12 == pytest.approx(1 / np.pi)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: make_perturbed(-1), ValueError, "eps"),
        (lambda: make_perturbed(np.inf), ValueError, "eps"),
        (lambda: make_perturbed([1, 2]), TypeError, "one number"),
        (lambda: make_perturbed(1, fraction=40), ValueError, "fraction"),
        (lambda: make_perturbed(1, move="up"), ValueError, "'away'"),
        (lambda: make_perturbed(1, seed=-1), ValueError, "seed"),
        (lambda: make_random_radii(n=0), ValueError, "n must"),
        (lambda: generalization_error([1, 0], [0, 0]), ValueError, "w_true is zero"),
        (lambda: generalization_error([1, 0], [1]), ValueError, "w_true has shape"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
