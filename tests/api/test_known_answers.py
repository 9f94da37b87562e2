"""Problems whose answers are known in closed form or from other solvers."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_iris, load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from support import BACKENDS, CONIC, NATIVE, any_features, certified, ramp, route_id

import rmm

every_route = pytest.mark.parametrize("route", NATIVE + CONIC, ids=route_id)
SOFT = NATIVE + [{"method": "socp", "backend": backend} for backend in BACKENDS]
soft_route = pytest.mark.parametrize("route", SOFT, ids=route_id)


@every_route
def test_two_points(route):
    X, y = [[1, 0], [0, -1]], [1, -1]
    assert_allclose(certified(X, y, [0.2, 0], **route).w, [4 / 3, 1], rtol=1e-6)
    # Lemma 1 promises a classifier only below 0.707.
    w = certified(X, y, [0.9, 0], **route).w
    assert_allclose(w, [(1 + 0.9 * np.sqrt(2 - 0.81)) / (1 - 0.81), 1], rtol=1e-5)
    with pytest.raises(rmm.InfeasibleError, match="radii are too large"):
        rmm.solve_rm(X, y, [1.1, 0], **route)


@every_route
def test_three_points_need_an_intercept(route):
    X, y = [[1.5, 2.5], [2.5, 1.5], [2.5, 2.5]], [1, 1, -1]
    solution = certified(X, y, 0, fit_intercept=True, **route)
    assert_allclose([*solution.w, solution.b], [-2, -2, 9], rtol=1e-6)
    with pytest.raises(rmm.InfeasibleError, match=r"not separable.*fit_intercept"):
        rmm.solve_max_margin(X, y, **route)


@every_route
def test_iris_petals(route):
    X, y = load_iris(return_X_y=True)
    solution = rmm.solve_max_margin(X[:100, 2:], y[:100], fit_intercept=True, **route)
    rtol = 1e-13 if route in NATIVE else 1e-4
    assert_allclose([*solution.w, solution.b], [22 / 17, 14 / 17, -322 / 85], rtol=rtol)


@pytest.mark.parametrize("route", [*NATIVE, {"method": "socp"}], ids=route_id)
def test_sonar(public_data, route):
    table = pd.read_csv(public_data("sonar.csv"), header=None)
    X, y, eps = table.iloc[:, :60], table[60], ramp(0.001, 208)
    assert certified(X, y, 0, **route).margin == pytest.approx(1.0673553e-4, rel=1e-6)
    route = {**route, "fit_intercept": True}
    assert certified(X, y, 0, **route).margin == pytest.approx(1.0804531e-3, rel=1e-6)
    assert certified(X, y, eps, **route).margin == pytest.approx(6.277883e-4, rel=1e-6)


def test_sonar_existence_limit(public_data):
    table = pd.read_csv(public_data("sonar.csv"), header=None)
    limit = rmm.max_eps_scale(table.iloc[:, :60], table[60], ramp(0.001, 208), fit_intercept=True)
    assert limit == pytest.approx(2.38426, abs=5e-6)


def test_golub(public_data):
    table = pd.read_csv(public_data("golub.csv"))
    X, y = table.iloc[:, 1:], table["label"]
    assert certified(X, y, 0, method="native").margin == pytest.approx(13302.374553, abs=1e-6)
    solution = certified(X, y, ramp(2000, 72), method="native")
    assert solution.margin == pytest.approx(12317.072202, abs=1e-6)


def test_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    solution = certified(X, y, 0, fit_intercept=True, method="native")
    assert solution.margin == pytest.approx(4.1371e-5, abs=5e-10)


@pytest.mark.filterwarnings("ignore::rmm.InaccurateWarning")
@pytest.mark.parametrize("route", CONIC, ids=route_id)
def test_conic_methods_are_honest_on_raw_breast_cancer(route):
    X, y = load_breast_cancer(return_X_y=True)
    try:
        solution = rmm.solve_max_margin(X, y, fit_intercept=True, max_iter=3000, **route)
    except rmm.SolverError as error:
        assert "neither" in str(error)
        return
    assert (solution.status == "optimal") == (solution.gap <= 1e-6)
    assert 1 - solution.gap - 2e-5 <= solution.margin / 4.1371e-5 <= 1 + 2e-5


@soft_route
@pytest.mark.parametrize(
    ("top", "norm", "objective"),
    [
        (0, "l2", 92.473375),
        (0.2, "l2", 111.668192),
        (0.2, "linf", 141.623828),
        (0.2, "l1", 101.821838),
    ],
)
def test_heart(public_data, route, top, norm, objective):
    X, y = load_svmlight_file(str(public_data("heart_scale")))
    dense_only = route["method"] == "native" and norm != "l2"
    for data in [X.toarray()] + ([] if dense_only else [X]):
        solution = certified(data, y, ramp(top, 270), C=1, fit_intercept=True, norm=norm, **route)
        assert solution.objective == pytest.approx(objective, rel=1e-6)


RADII, APART = ramp(0.2, 270), abs(np.subtract.outer(range(13), range(13)))
RISING = {"monotonic_cst": np.ones(13)}
HEART = {
    "box": (rmm.sets.Box(0.05, 0.2, clip=(-1, 1)), {}, 134.353242, None),
    "ellipsoid": (rmm.sets.Ellipsoid(0.01 * 0.5**APART), {}, 114.497455, None),
    "ball": (rmm.sets.Ball(RADII, order=3), {}, 118.675188, None),
    "budget": (any_features(RADII, 3), {}, 116.668553, None),
    "logistic": (RADII, {"loss": "logistic"}, 110.094638, 0),
    "logistic boxes": (RADII, {"loss": "logistic", "norm": "linf"}, 135.634229, 6),
    "squared hinge": (RADII, {"loss": "squared_hinge"}, 138.651964, None),
    "elastic net": (RADII, {"l1_ratio": 0.5}, 113.385302, None),
    "lasso": (RADII, {"loss": "logistic", "norm": "linf", "l1_ratio": 1}, 137.986843, 6),
    "rising": (RADII, RISING, 114.291084, 2),
    "everything": (RADII, {"loss": "logistic", "l1_ratio": 0.5, **RISING}, 114.215606, None),
}


@pytest.mark.parametrize("route", [SOFT[0], *SOFT[2:]], ids=route_id)
@pytest.mark.parametrize("case", HEART)
def test_heart_under_other_sets_and_objectives(public_data, route, case):
    X, y = load_svmlight_file(str(public_data("heart_scale")))
    eps, options, objective, zeros = HEART[case]
    solution = certified(X.toarray(), y, eps, C=1, fit_intercept=True, **options, **route)
    assert solution.objective == pytest.approx(objective, rel=1e-6)
    if solution.method == "native" and zeros is not None:
        assert np.count_nonzero(solution.w == 0) == zeros


@pytest.mark.parametrize("route", [*NATIVE, {"method": "socp"}], ids=route_id)
@pytest.mark.parametrize(
    ("norm", "objective"), [("linf", 192.399193), ("l2", 130.378655), ("l1", 110.504019)]
)
def test_breast_cancer_with_its_error_bars(route, norm, objective):
    table, y = load_breast_cancer(return_X_y=True)
    deviation = table[:, :10].std(axis=0)
    X, bars = (table[:, :10] - table[:, :10].mean(axis=0)) / deviation, table[:, 10:20] / deviation
    if norm == "l1" and route["method"] == "native":
        with pytest.raises(ValueError, match="bar per cell"):
            rmm.solve_rm(X, y, bars, C=1, norm=norm, **route)
        return
    solution = certified(X, y, bars, C=1, fit_intercept=True, norm=norm, **route)
    assert solution.objective == pytest.approx(objective, rel=1e-7)


def test_text_messages(public_data):
    path = public_data("sms.tsv")
    table = pd.read_csv(path, sep="\t", header=None, quoting=csv.QUOTE_NONE, na_filter=False)
    X = TfidfVectorizer().fit_transform(table[1])
    solution = certified(X, table[0], ramp(0.02, 5574), C=1, fit_intercept=True, method="native")
    assert solution.objective == pytest.approx(418.13315, rel=1e-6)


@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_raw_kepler_table(public_data, norm, fit_intercept):
    table = pd.read_csv(public_data("kepler_koi.csv"))
    table = table[table["koi_disposition"].isin(["CONFIRMED", "FALSE POSITIVE"])]
    names = [name for name in table.columns[1:] if "_err" not in name]
    bars = [table.filter(like=f"{name}_err").abs().max(axis=1).fillna(0) for name in names]
    X, y, eps = table[names], table["koi_disposition"], np.column_stack(bars)
    solution = certified(X, y, eps, C=1, fit_intercept=fit_intercept, norm=norm, method="native")
    assert (solution.predict(X) == y).mean() > 0.95
