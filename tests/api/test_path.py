import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

import rmm
from rmm.sets import Box, Budget, Ellipsoid

TWO = [[1, 0], [0, -1]], [1, -1]


def sample(seed, n=60, p=4, shift=1.0):
    rng = np.random.default_rng(seed)
    y = np.resize([1, -1], n)
    return rng.normal(size=(n, p)) + shift * y[:, None], y, rng.uniform(0.05, 0.3, (n, p))


def assert_same_as_separate_solves(path, X, y, eps, **options):
    assert list(path) == sorted(path)
    for scale, solution in path.items():
        assert solution.status == "optimal"
        assert rmm.verify(solution, X, y, scale * eps).status == "optimal"
        alone = rmm.solve_rm(X, y, scale * eps, method="socp", **options)
        assert solution.objective == pytest.approx(alone.objective, rel=2e-6)


def test_two_points_in_closed_form():
    path = rmm.solve_path(*TWO, [0.8, 0], 5)
    assert list(path) == [0, 0.25, 0.5, 0.75, 1]
    for scale, solution in path.items():
        r = 0.8 * scale  # w = (a, 1), with a = 1 + r √(a² + 1)
        assert_allclose(solution.w, [(1 + r * np.sqrt(2 - r**2)) / (1 - r**2), 1], rtol=1e-6)


SETS = {
    "radii": lambda X, bars: bars[:, 0],
    "bars": lambda X, bars: bars,
    "boxes": lambda X, bars: Box(bars),
    "lopsided": lambda X, bars: Box(bars, bars[::-1] / 3),
    "clipped": lambda X, bars: Box(bars, clip=(X.min(axis=0), X.max(axis=0))),
    "ellipsoid": lambda X, bars: Ellipsoid(np.cov(bars.T)),
    "budget": lambda X, bars: Budget(bars, 1.5),
}
OPTIONS = [
    {"C": 1},
    {"C": 10, "fit_intercept": True, "loss": "logistic"},
    {"C": 1, "l1_ratio": 0.5, "loss": "squared_hinge", "monotonic_cst": [1, -1, 0, 0]},
    {"C": 1, "fit_intercept": True, "sample_weight": np.arange(60) % 3},
    {"C": 1, "constraints": LinearConstraint([[1, -2, 0, 0]], 0.1, 0.1)},
]


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from(list(SETS)), st.sampled_from(OPTIONS))
def test_every_point_is_the_optimum_that_cvxpy_finds(seed, kind, options):
    X, y, bars = sample(seed)
    eps = SETS[kind](X, bars)
    assert_same_as_separate_solves(rmm.solve_path(X, y, eps, 3, **options), X, y, eps, **options)


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_the_hard_margin_stops_just_short_of_its_limit(norm, fit_intercept):
    X, y, bars = sample(0, n=1500, shift=3)
    options, eps = {"norm": norm, "fit_intercept": fit_intercept}, 40 * bars[:, 0]
    limit, path = rmm.max_eps_scale(X, y, eps, **options), rmm.solve_path(X, y, eps, 4, **options)
    assert limit < 1
    assert_allclose(list(path), np.linspace(0, 0.99 * limit, 4), rtol=2e-4)
    assert_same_as_separate_solves(path, X, y, eps, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"constraints": Bounds(-1, 1)},
        {"constraints": LinearConstraint([[1, -1, 0, 0, 1]], 0, 0), "fit_intercept": True},
        {"monotonic_cst": [-1, 0, 0, 0]},
        {"sample_weight": np.arange(60) % 3},
    ],
)
@pytest.mark.parametrize("kind", ["radii", "lopsided"])
def test_the_limit_is_that_of_the_problem_with_its_options(kind, options):
    X, y, bars = sample(1, shift=3)
    eps = 100 * SETS[kind](X, bars)
    path = rmm.solve_path(X, y, eps, 3, **options)
    assert [solution.status for solution in path.values()] == ["optimal"] * 3
    with pytest.raises(rmm.InfeasibleError):
        rmm.solve_rm(X, y, 1.02 * max(path) * eps, **options)


def test_listed_multiples_without_a_classifier_are_named_and_left_out():
    with pytest.warns(rmm.RMWarning, match=r"Left out of the path: 3, 4\. At 3 times.*too large"):
        path = rmm.solve_path(*TWO, [0.4, 0], pd.Series([4, 1, 3, 0, 1]))
    assert list(path) == [0, 1]


def test_rows_that_cannot_be_separated():
    X, y, bars = sample(0, shift=0)
    with pytest.raises(rmm.InfeasibleError, match="not separable"):
        rmm.solve_path(X, y, bars)
    with pytest.warns(rmm.RMWarning, match=r"Left out of the path: 0, 1\..*not separable"):
        assert rmm.solve_path(X, y, bars, [0, 1]) == {}


def test_constraints_that_contradict_each_other_are_an_error():
    X, y, bars = sample(0)
    with pytest.raises(rmm.InfeasibleError, match="contradict each other"):
        rmm.solve_path(X, y, bars, [0, 1], C=1, constraints=[Bounds(1, 2), Bounds(3, 4)])


def test_each_kind_of_trouble_warns_once():
    X, y, bars = sample(0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        path = rmm.solve_path(X, y, bars, [0, 100, 200, 300], C=1)
    assert [warning.category for warning in caught] == [rmm.ConstantClassifierWarning]
    assert str(caught[0].message).startswith("At 100 times eps: ")
    assert str(caught[0].message).endswith("Likewise at 200, 300.")
    assert caught[0].filename == __file__
    assert [solution.w.any() for solution in path.values()] == [True, False, False, False]


def test_a_limit_is_for_each_solve():
    X, y, bars = sample(0)
    with pytest.warns(rmm.InaccurateWarning, match="Raise max_iter"):
        path = rmm.solve_path(X, y, bars, 3, C=1, max_iter=2, method="interior_point")
    assert [(s.status, s.n_iter) for s in path.values()] == [("iteration_limit", 2)] * 3


def test_limits_bound_the_search_for_the_largest_multiple():
    X, y, bars = sample(0, n=3000, p=30, shift=1.5)
    radii = 3 * rmm.max_eps_scale(X, y, bars[:, 0]) * bars[:, 0]
    assert max(rmm.solve_path(X, y, radii, 3)) == pytest.approx(0.33, rel=1e-3)
    with pytest.warns(rmm.RMWarning) as caught:
        rmm.solve_path(X, y, radii, 3, time_limit=1e-9)
    assert any("Left out of the path: 0.5" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("options", [{}, {"C": 1, "loss": "logistic"}])
def test_each_solve_starts_from_the_last(options):
    X, y, bars = sample(0, n=3000, p=30, shift=1 if options else 1.5)
    path = rmm.solve_path(X, y, bars[:, 0], 6, **options)
    separate = [rmm.solve_rm(X, y, scale * bars[:, 0], **options).n_iter for scale in path]
    assert sum(solution.n_iter for solution in path.values()) < 0.8 * sum(separate)


def test_names_labels_and_containers():
    X, y, bars = sample(0)
    frame, labels = pd.DataFrame(X, columns=list("abcd")), np.where(y > 0, "yes", "no")
    expected = rmm.solve_rm(X, labels, bars[:, 0], C=1)
    named = rmm.solve_path(frame, labels, bars[:, 0], 2, C=1)[1]
    assert (named.predict(frame) == expected.predict(X)).all()
    with pytest.raises(ValueError, match="fitted with 'a'"):
        named.predict(frame[list("dcba")])
    dask = pytest.importorskip("dask.array")
    for rows in (sparse.csr_array(X), dask.from_array(X, chunks=(25, 4))):
        last = rmm.solve_path(rows, labels, bars[:, 0], 2, C=1)[1]
        assert last.objective == pytest.approx(expected.objective, rel=2e-6)


def test_progress_counts_the_multiples(capsys):
    rmm.solve_path(*TWO, 0.1, 7)
    assert capsys.readouterr().err == ""
    rmm.solve_path(*TWO, 0.1, 7, progress=True)
    assert "7/7" in capsys.readouterr().err


@pytest.mark.parametrize(
    "scales", [0, 1, 0.5, -3, np.nan, np.inf, [], [-1], [np.nan], [np.inf], ["a"], [[0, 1]]]
)
def test_bad_scales(scales):
    with pytest.raises(ValueError, match="scales"):
        rmm.solve_path(*TWO, 0.1, scales)


def test_bad_options():
    with pytest.raises(TypeError, match="scales"):
        rmm.solve_path(*TWO, 0.1, "many")
    with pytest.raises(TypeError, match="unexpected keyword argument 'c'"):
        rmm.solve_path(*TWO, 0.1, c=1)
    with pytest.raises(ValueError, match="method"):
        rmm.solve_path(*TWO, 0.1, method="simplex")
