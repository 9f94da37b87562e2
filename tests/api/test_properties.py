"""The paper's lemmas, invariances, and agreement between independent solvers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.svm import SVC
from support import (
    CONIC,
    NORMS,
    certified,
    drawn,
    margins,
    outcome,
    overlapping,
    plain_cvxpy,
    separable,
)

import rmm

seeds = st.integers(0, 2**32 - 1)
sizes = st.tuples(st.integers(2, 40), st.integers(1, 8))


@st.composite
def problems(draw, norms=NORMS, shapes=("row", "feature", "cell"), costs=(None, 0.05, 1.0, 100.0)):
    """Small problems, often degenerate: ties, repeats, low rank, exact rows and columns."""
    rng, (n, p) = np.random.default_rng(draw(seeds)), draw(sizes)
    X = rng.normal(size=(n, p))
    kind = draw(st.sampled_from(["plain", "lattice", "repeated rows", "low rank"]))
    if kind == "lattice":
        X = np.round(X)
    elif kind == "repeated rows":
        X = X[rng.integers(0, n // 2, n)]
    elif kind == "low rank":
        X = X[:, rng.integers(0, (p + 1) // 2, p)]
    y = np.where(
        X @ rng.normal(size=p) + draw(st.sampled_from([0, 0.5])) * rng.normal(size=n) > 0, 1, -1
    )
    y[0] = -y[1] if np.ptp(y) == 0 else y[0]
    shape = {"row": (n,), "feature": (1, p), "cell": (n, p)}[draw(st.sampled_from(shapes))]
    eps = rng.uniform(0, draw(st.sampled_from([0, 0.02, 0.2, 2])), shape)
    eps *= rng.random(shape) < draw(st.sampled_from([0.5, 1]))
    options = {
        "C": draw(st.sampled_from(costs)),
        "fit_intercept": draw(st.booleans()),
        "norm": draw(st.sampled_from(norms)),
    }
    return X, y, eps, options


@given(seeds, sizes, st.floats(0.01, 0.99))
def test_lemma_1_bounds(seed, size, share):
    X, y, eps = separable(*size, seed)
    baseline = rmm.solve_max_margin(X, y).objective
    robust = certified(X, y, eps / eps.max() * share / baseline).objective
    assert baseline * (1 - 1e-12) <= robust <= baseline / (1 - share) * (1 + 1e-12)


@given(seeds, sizes, st.floats(0, 0.999))
def test_lemma_2_closed_form_and_threshold(seed, size, share):
    X, y, _ = separable(*size, seed)
    baseline = rmm.solve_max_margin(X, y)
    w = certified(X, y, share * baseline.margin).w
    assert_allclose(w * (1 - share), baseline.w, atol=1e-10 * baseline.objective)
    assert outcome(X, y, baseline.margin * (1 + 1e-9)) == np.inf
    assert rmm.max_eps_scale(X, y, 1.0) == pytest.approx(baseline.margin, rel=1e-12)


@given(seeds, sizes, st.sampled_from([None, 10.0]))
def test_alpha_satisfies_equation_20(seed, size, C):
    X, y, eps = separable(*size, seed)
    solution = certified(X, y, eps, C=C)
    moved = y[:, None] * X - np.outer(eps, solution.w * solution.margin)
    assert_allclose(solution.alpha @ moved, solution.w, atol=1e-9)
    assert np.array_equal(solution.support, np.flatnonzero(solution.alpha))
    assert (margins(solution, X, y, eps)[solution.support] < 1 + 1e-9).all()


@pytest.mark.parametrize("shape", [(80, 4), (2500, 6), (30, 100)], ids=str)
@pytest.mark.parametrize("C", [0.01, 1.0])
def test_exact_data_give_the_svm(shape, C):
    X, y, _ = overlapping(*shape)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    solution = certified(X, y, 0, C=C, fit_intercept=True, sample_weight=weights)
    svc = SVC(kernel="linear", C=C, tol=1e-9).fit(X, y, sample_weight=weights)
    assert np.abs(solution.w).max() > 0.01
    assert_allclose([*solution.w, solution.b], [*svc.coef_[0], *svc.intercept_], atol=2e-5)


@drawn(8, 60, problems(norms=["l2"], shapes=["row"], costs=[None]))
def test_every_method_and_back_end_agrees_on_the_papers_problem(problem):
    X, y, eps, options = problem
    expected = outcome(X, y, eps, **options, method="native")
    for route in CONIC:
        assert outcome(X, y, eps, **options, **route) == pytest.approx(expected, rel=2e-6), route


@drawn(40, 400, problems())
def test_native_agrees_with_conic_over_all_options(problem):
    X, y, eps, options = problem
    has_native = options["norm"] != "l1" or eps.shape != X.shape
    expected = outcome(X, y, eps, **options, method="native" if has_native else "auto")
    for method in ["socp"] if options["C"] else ["socp", "fixed_norm", "bisection"]:
        assert outcome(X, y, eps, **options, method=method) == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("bars", ["row", "feature", "cell"])
@pytest.mark.parametrize("shape", [(30, 4), (8, 260)], ids=str)
def test_against_the_textbook_model(norm, C, bars, shape):
    X, y, _ = separable(*shape, push=0.5)
    size = {"row": shape[:1], "feature": (1, shape[1]), "cell": shape}[bars]
    eps, options = np.random.default_rng(1).uniform(0, 0.2, size), {"C": C, "norm": norm}
    solution = certified(X, y, eps, **options, fit_intercept=True)
    objective, w = plain_cvxpy(X, y, eps, **options, fit_intercept=True)
    assert solution.objective == pytest.approx(objective, rel=1e-6)
    assert_allclose(solution.w, w, atol=1e-3)
    assert C or margins(solution, X, y, eps).min() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("bars", ["row", "feature", "cell"])
def test_native_agrees_with_conic_on_many_rows(norm, C, bars):
    X, y, _ = overlapping(1500, 4) if C else separable(1500, 4)
    size = {"row": (1500,), "feature": (1, 4), "cell": (1500, 4)}[bars]
    eps = np.random.default_rng(1).uniform(0, 0.1, size)
    options = {"C": C, "norm": norm, "fit_intercept": True}
    solution = certified(X, y, eps, **options)
    assert solution.method == ("socp" if (norm, bars) == ("l1", "cell") else "native")
    assert solution.objective == pytest.approx(outcome(X, y, eps, **options, method="socp"), 2e-6)


@drawn(20, 150, problems(), seeds)
def test_invariances(problem, seed):
    X, y, eps, options = problem
    rng, expected = np.random.default_rng(seed), pytest.approx(outcome(X, y, eps, **options), 2e-6)
    per_row = len(eps) == len(y)
    order = rng.permutation(len(y))
    assert outcome(X[order], y[order], eps[order] if per_row else eps, **options) == expected
    assert outcome(X, -y, eps, **options) == expected
    assert outcome(sparse.csr_array(X), y, eps, **options) == expected
    halved = {**options, "C": options["C"] and options["C"] / 2}
    twice = np.tile(order, 2)
    assert outcome(X[twice], y[twice], eps[twice] if per_row else eps, **halved) == expected
    if options["norm"] == "l2" and eps.ndim == 1:
        rotation = np.linalg.qr(rng.normal(size=(X.shape[1],) * 2))[0]
        assert outcome(X @ rotation, y, eps, **options) == expected


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("shape", [(50, 4), (3000, 4), (60, 100)], ids=str)
def test_an_intercept_absorbs_a_shift_of_a_million(norm, C, shape):
    X, y, eps = separable(*shape)
    options = {"C": C, "norm": norm, "fit_intercept": True, "method": "native"}
    near, far = certified(X, y, eps / 2, **options), certified(X + 1e6, y, eps / 2, **options)
    assert_allclose(far.decision_function(X + 1e6), near.decision_function(X), atol=1e-5)


@given(problems(norms=["l2"], shapes=["row"]), seeds)
def test_integer_weights_are_repeated_rows(problem, seed):
    X, y, eps, options = problem
    weights = np.random.default_rng(seed).integers(0, 4, len(y))
    weights[[y.argmin(), y.argmax()]] = 1
    rows = np.repeat(np.arange(len(y)), weights)
    if outcome(X[rows], y[rows], eps[rows], **options) == np.inf:
        assert outcome(X, y, eps, sample_weight=weights, **options) == np.inf
        return
    weighted = certified(X, y, eps, sample_weight=weights, **options)
    repeated = certified(X[rows], y[rows], eps[rows], **options)
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), 1e-7, 1e-8)
    assert not weighted.alpha[weights == 0].any()


@drawn(15, 200, problems(costs=[None]))
def test_max_eps_scale_is_where_existence_ends(problem):
    X, y, eps, options = problem
    del options["C"]
    limit = rmm.max_eps_scale(X, y, eps, **options)
    if limit > 0:
        assert outcome(X, y, eps * min(limit * 0.999, 1e3), **options) < np.inf
    if limit < np.inf:
        assert outcome(X, y, eps * limit * 1.001, **options) == np.inf


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("shift", [0, 30, 1e4])
def test_a_single_precision_gram_matrix_costs_no_accuracy(fit_intercept, shift):
    X, y, eps = separable(400, 1400)
    solution = certified(X + shift, y, eps, fit_intercept=fit_intercept, method="native")
    assert 300 < len(solution.support) < 400
    assert solution.gap < 1e-9
