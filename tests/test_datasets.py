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


@pytest.mark.parametrize("seed", range(3))
def test_rm_undoes_the_learned_move_exactly(seed):
    clean, data = make_perturbed(0, seed=seed), make_perturbed(2, move="learned", seed=seed)
    learned = rmm.solve_max_margin(clean.X, clean.y)
    np.testing.assert_allclose(
        data.X - clean.X, np.outer(data.y * data.eps, learned.w * learned.margin), atol=1e-12
    )
    np.testing.assert_allclose(rmm.solve_rm(data.X, data.y, data.eps).w, learned.w, atol=1e-6)


def test_the_poison_move_harms_max_margin_more_than_a_move_toward_the_boundary():
    clean = make_perturbed(0, seed=3)
    toward, poisoned = (make_perturbed(0.25, move=move, seed=3) for move in ("toward", "poison"))
    np.testing.assert_array_equal(poisoned.eps, toward.eps)
    assert (np.linalg.norm(poisoned.X - clean.X, axis=1) <= poisoned.eps * (1 + 1e-12)).all()
    errors = [
        generalization_error(rmm.solve_max_margin(data.X, data.y), data.w_true)
        for data in (clean, toward, poisoned)
    ]
    assert errors[2] > max(errors[:2]) + 0.02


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


@pytest.mark.parametrize(("norm", "dual_order"), [("l2", 2), ("linf", 1), ("l1", np.inf)])
@pytest.mark.parametrize(("b", "eps"), [(0, 0.3), (0.8, 0.1), (-3, 1)])
@pytest.mark.parametrize("w", [[2, 1, 0], [-1, 0.5, 2], [2, 4, -2], [-1, -2, 1]])
def test_adversarial_error_matches_sampling(w, b, eps, norm, dual_order):
    w_true, X = np.array([1, 2, -1]), np.random.default_rng(0).normal(size=(200_000, 3))
    sampled = np.mean(np.sign(X @ w_true) * (X @ w + b) <= eps * np.linalg.norm(w, dual_order))
    exact = generalization_error((w, b), w_true, eps=eps, norm=norm)
    assert exact == pytest.approx(sampled, abs=4 * 0.5 / np.sqrt(len(X)))


def test_adversarial_error_at_its_extremes():
    truth = [1, 0]
    assert generalization_error(truth, truth, eps=1) == pytest.approx(1 - 2 * stats.norm.sf(1))
    assert generalization_error([1, 1], truth, eps=1e9) == 1
    assert generalization_error(([0, 0], 1), truth, eps=1e9) == 0.5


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
        (lambda: generalization_error([1], [1], eps=-1), ValueError, "eps must be a finite"),
        (lambda: generalization_error([1], [1], eps=[1]), TypeError, "eps must be one number"),
        (lambda: generalization_error([1], [1], norm="l3"), ValueError, "norm must be one of"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_generalization_error_follows_a_threshold_and_refuses_curves():
    data, X = (
        make_perturbed(0, n=200, p=4, seed=0),
        np.random.default_rng(1).normal(size=(10**5, 4)),
    )
    model = rmm.RMClassifier(eps=0.1, threshold=2).fit(data.X, data.y)
    sampled = 1 - model.score(X, np.sign(X @ data.w_true))
    assert generalization_error(model, data.w_true) == pytest.approx(sampled, abs=0.005)
    assert sampled > 0.1
    curves = rmm.RMClassifier(features=rmm.features.Ramps(2)).fit(data.X, data.y)
    with pytest.raises(ValueError, match="linear model of two classes"):
        generalization_error(curves, data.w_true)
