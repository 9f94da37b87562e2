"""rmm.prove, on answers that plain cvxpy and scikit-learn found."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC
from stated_sets import KINDS, LOSSES, random_set, textbook
from support import NORMS, overlapping, plain_cvxpy, separable

import rmm


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("C", [None, 0.5])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_gap_is_the_distance_from_the_optimum(norm, C, form):
    X, y, _ = separable(30, 4)
    eps = np.random.default_rng(0).uniform(0, 0.1, X.shape)
    value, w = plain_cvxpy(X, y, eps, C, norm=norm)
    assert rmm.prove(form(X), y, eps, w, C=C, norm=norm).status == "optimal"
    worse = rmm.prove(form(X), y, eps, 1.1 * w, C=C, norm=norm)
    assert not worse and worse.status == "inaccurate"
    assert worse.lower == pytest.approx(value, rel=1e-6)
    assert C or worse.gap == pytest.approx(1 / 11, rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("C", "loss"), [(None, "hinge"), *((2.0, loss) for loss in LOSSES)])
def test_every_set_and_loss_with_and_without_multipliers(kind, C, loss):
    X, y, _ = separable(24, 3)
    eps, reach = random_set(kind, X, np.random.default_rng(0))
    options = {"C": C, "loss": loss}
    assert rmm.prove(X, y, eps, textbook(X, y, reach, **options)[1], **options, tol=1e-5)
    options |= {"fit_intercept": True, "sample_weight": np.arange(24) % 3}
    own = rmm.solve_rm(X, y, eps, **options, tol=1e-8)
    assert rmm.prove(X, y, eps, own.w, own.alpha, b=own.b, **options)
    assert not rmm.prove(X, y, eps, own.w, np.ones(24), b=own.b, **options)


def test_scikit_learns_svm_and_its_multipliers():
    X, y, _ = overlapping(60, 3)
    svm, alpha = SVC(kernel="linear", tol=1e-9).fit(X, y), np.zeros(60)
    alpha[svm.support_] = abs(svm.dual_coef_[0])
    options = {"C": 1, "fit_intercept": True}
    assert rmm.prove(X, y, 0, svm, alpha, **options)
    assert rmm.prove(X, y, 0, svm.coef_[0], b=svm.intercept_, **options)
    assert not rmm.prove(X, y, 0.3, svm, **options)
    assert rmm.prove(X, y, 0, svm, 0 * alpha, **options).lower == 0


def test_only_a_miss_within_tol_is_mended():
    X, y = [[1, -1], [-1, 1]], [1, -1]
    for w, status in [
        ([1 - 1e-8, -1e-9], "optimal"),
        ([1 - 1e-4, 0], "invalid"),
        ([1, -1e-3], "invalid"),
        ([0, 0], "invalid"),
        ([1e200, 0], "invalid"),
    ]:
        found = rmm.prove(X, y, 0, w, monotonic_cst=[0, 1])
        assert found.status == status
        assert found.lower <= 1 <= found.upper


def test_no_w_passes_where_no_classifier_exists():
    assert rmm.prove([[1], [-1]], [1, -1], 2, [1]).status == "invalid"
    assert rmm.prove([[1], [-1]], [1, -1], 2, [1], [1, 1]).status == "invalid"


def test_w_zero_is_proved_with_no_warning():
    assert rmm.prove([[1], [-1]], [1, -1], 2, [0], C=1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"w": [1]}, "one weight per feature"),
        ({"w": [1, np.nan]}, "w is NaN"),
        ({"alpha": [1]}, r"alpha has shape \(1,\)"),
        ({"alpha": [1, np.inf]}, "alpha is inf"),
        ({"alpha": [1, -1]}, "negative"),
        ({"b": 1}, "fit_intercept=True"),
        ({"b": np.nan}, "b is NaN"),
        ({"w": ([1, 1], 2), "b": 1, "fit_intercept": True}, "Leave b out"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(ValueError, match=words):
        rmm.prove([[1, 0], [0, -1]], [1, -1], 0, **{"w": [1, 1]} | change)
