"""The high-dimensional limit, against known answers, closed forms and solve_rm."""

import numpy as np
import pytest
from scipy.special import expit
from support import sweep

import rmm
from rmm.theory import capacity, limit

SOME = np.array([1.0, 1, 0, 0, 0])  # 40% of the rows
KNOWN = [  # n/p, signal, radius, shift, Cp, error, margin
    (2.5, np.inf, 0, 0, None, 0.16294, 0.37440),
    (2.5, np.inf, 2, 2, None, 0.10433, 0.30118),
    (2.5, np.inf, 0.2, -0.2, None, 0.19001, 0.18834),
    (1.5, 2, 0.3, 0, None, 0.32661, 0.22893),
    (2.5, np.inf, 1, 1, 1, 0.13986, 1.04529),
    (4, 2, 0.3, -0.3, 100, 0.24948, 0.56470),
]


@pytest.mark.parametrize("case", KNOWN)
def test_known_answers(case):
    ratio, signal, radius, shift, Cp, *expected = case
    found = limit(ratio, radius * SOME, shifts=shift * SOME, signal=signal, Cp=Cp)
    assert [found.error, found.margin] == pytest.approx(expected, abs=6e-6)


def test_the_robust_error_is_what_an_attack_on_new_rows_finds():
    predicted, accuracies = limit(2.5, SOME, shifts=SOME), []
    for seed in range(20):
        X, y, radii, w_true = rmm.datasets.make_perturbed(1, n=250, p=100, seed=seed)
        model = rmm.solve_rm(X, y, radii)
        new = np.random.default_rng([seed, 1]).normal(size=(2000, 100))
        labels = np.sign(new @ w_true)
        accuracies.append(
            [model.score(rmm.attack(model, new, labels, e), labels) for e in (0.2, 1)]
        )
    expected = [1 - predicted.robust_error(eps) for eps in (0.2, 1)]
    np.testing.assert_allclose(np.mean(accuracies, axis=0), expected, atol=0.01)


def test_the_robust_error_at_its_extremes():
    error, _ = predicted = limit(2.5, 0)
    assert predicted.robust_error(0) == pytest.approx(error)
    assert limit(4, 5, Cp=1).robust_error(3) == 0.5  # w = 0, which no move can sway
    with pytest.raises(ValueError, match="eps must be a finite"):
        predicted.robust_error(-1)


def test_known_capacities():
    assert capacity(0.648 * SOME) == pytest.approx(2.5, abs=3e-3)
    assert capacity(0.363 * SOME, shifts=-0.363 * SOME) == pytest.approx(2.5, abs=3e-3)
    assert capacity(0, signal=0) == pytest.approx(2, rel=1e-12)  # Cover
    assert capacity(0, signal=4.55) == pytest.approx(5, abs=1e-3)  # Candès and Sur
    assert capacity(0) == capacity(SOME, shifts=SOME) == np.inf


@pytest.mark.parametrize("radius", [0.1, 1, 3])
def test_random_labels_give_gardners_capacity(radius):
    from scipy.stats import norm

    expected = 1 / ((1 + radius**2) * norm.cdf(radius) + radius * norm.pdf(radius))
    assert capacity(radius, signal=0) == pytest.approx(expected, rel=1e-10)
    assert limit(expected, 0, signal=0).margin == pytest.approx(radius, rel=1e-9)


@pytest.mark.parametrize("seed", sweep(range(25), quick=4))
def test_properties_of_random_populations(seed):
    rng = np.random.default_rng(seed)
    radii, shifts = rng.uniform(0.1, 1, 3), rng.uniform(-1, 0.05, 3)
    data = {"shifts": shifts, "signal": rng.choice([0.5, 3, 50, np.inf])}
    most = capacity(radii, **data)
    hard = limit(0.7 * most, radii, **data)
    assert limit(0.7 * most, radii, **data, Cp=1e12) == pytest.approx(hard, rel=1e-5)
    # A radius that all rows share only takes its size off the margin.
    wider = limit(0.7 * most, radii - 0.1, **data)
    assert wider == pytest.approx((hard.error, hard.margin + 0.1), rel=1e-6)
    assert 0 < limit(most * (1 - 1e-6), radii, **data).margin < 1e-5
    with pytest.raises(ValueError, match=f"capacity is {most:.6g}"):
        limit(most * (1 + 1e-6), radii, **data)
    margins = [limit(2 * most, radii / 9, **data, Cp=Cp).margin for Cp in (1e-3, 1, 1e3, 1e9)]
    assert (np.diff(margins) <= 1e-9).all()


def test_a_tiny_cost_gives_the_class_mean_until_the_radii_make_w_zero():
    mean = np.sqrt(2 / np.pi)
    length = np.hypot(mean, 1 / 2)
    expected = np.arccos(mean / length) / np.pi, 1 / (4e-9 * (length - 0.5))
    assert limit(4, 0.5, Cp=1e-9) == pytest.approx(expected, rel=1e-9)
    assert limit(4, length * 1.0001, Cp=10) == (0.5, np.inf)
    assert limit(4, length * 0.9999, Cp=10).margin < np.inf


def test_many_rows_give_an_error_that_falls_as_their_inverse():
    assert limit(1e6, 0).error * 1e6 == pytest.approx(limit(1e4, 0).error * 1e4, rel=1e-4)


@pytest.mark.parametrize("case", sweep(KNOWN, quick=1))
def test_solve_rm_agrees_at_300_features(case):
    ratio, signal, radius, shift, Cp, *_ = case
    rng, p, found = np.random.default_rng(0), 300, []
    kinds = np.resize(SOME, round(ratio * p))
    for _ in range(36):
        X = rng.standard_normal((len(kinds), p))
        y = np.where(rng.random(len(X)) < expit(signal * X[:, 0]), 1, -1)
        X[:, 0] += shift * kinds * y
        solution = rmm.solve_rm(X, y, radius * kinds, C=Cp and Cp / p)
        found.append([np.arccos(solution.w[0] * solution.margin) / np.pi, solution.margin])
    expected = limit(ratio, radius * SOME, shifts=shift * SOME, signal=signal, Cp=Cp)
    mean, se = np.mean(found, axis=0), np.std(found, axis=0, ddof=1) / np.sqrt(len(found))
    assert (abs(mean - expected) < 3.5 * se).all()
    assert (se < 0.04 * mean).all()  # so that agreement means something


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rows_per_feature": 0}, "positive"),
        ({"rows_per_feature": np.inf}, "n/p"),
        ({"radii": -1}, "radii must lie"),
        ({"radii": [0, np.nan]}, "nan"),
        ({"radii": []}, "shape"),
        ({"radii": [[1]]}, "shape"),
        ({"radii": [0, 1], "shifts": [0, 1, 2]}, "one length"),
        ({"shifts": np.inf}, "shifts must lie"),
        ({"signal": -1}, "signal"),
        ({"signal": np.nan}, "signal"),
        ({"signal": "high"}, "signal"),
        ({"Cp": 0}, "Cp"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises((TypeError, ValueError), match=words):
        limit(**{"rows_per_feature": 1, "radii": 0} | change)
