import itertools
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

import rmm

N, P = 60, 4
ORDERS = {"l2": 2, "linf": np.inf, "l1": 1}
SHAPES = {"scalar": (), "row": (N,), "column": (N, 1), "feature": (1, P), "cell": (N, P)}

every_norm = pytest.mark.parametrize("norm", ORDERS)
every_shape = pytest.mark.parametrize("shape", SHAPES)
binary_and_multiclass = pytest.mark.parametrize("k", [2, 4])


def blobs(k):
    X, y = make_blobs(N, P, centers=k, cluster_std=1.2, center_box=(-2.5, 2.5), random_state=3)
    return X, np.array(list("dcba"))[y]


def fitted(k):
    X, y = blobs(k)
    return LogisticRegression().fit(X, y), X, y


def draw_eps(shape):
    """An eps, and the same as one bar per cell."""
    eps = np.random.default_rng(1).uniform(0.3, 1.0, SHAPES[shape])
    return eps, np.broadcast_to(eps[:, None] if eps.ndim == 1 else eps, (N, P))


def by_hand(w, b, norm="l2"):
    model = rmm.RMClassifier(norm=norm)
    model.coef_, model.intercept_ = np.array([w], dtype=float), np.array([b], dtype=float)
    model.classes_, model.n_features_in_ = np.array([0, 1]), len(w)
    return model


def class_scores(model, X):
    scores = model.decision_function(X)
    return np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores


def true_lead(model, X, y):
    scores, own = class_scores(model, X), y[:, None] == model.classes_
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


@binary_and_multiclass
@every_shape
@every_norm
def test_the_attack_is_allowed_and_breaks_exactly_the_uncertified_rows(k, shape, norm):
    model, X, y = fitted(k)
    eps, bars = draw_eps(shape)
    before = X.copy()
    attacked = rmm.attack(model, X, y, eps, norm=norm)
    right = model.predict(X) == y
    certified = right & (rmm.certified_radius(model, X, eps, norm=norm) > 1)

    assert 0 < certified.sum() < right.sum()
    assert np.array_equal(model.predict(attacked) == y, certified)
    assert rmm.robust_accuracy(model, X, y, eps, norm=norm) == certified.mean()
    assert np.linalg.norm((attacked - X) / bars, ORDERS[norm], axis=1).max() <= 1 + 1e-12
    assert np.array_equal(X, before)


@binary_and_multiclass
@every_shape
@pytest.mark.parametrize("norm", ["linf", "l1"])
def test_the_attack_equals_the_worst_vertex(k, shape, norm):
    model, X, y = fitted(k)
    eps, bars = draw_eps(shape)
    vertices = itertools.product([-1, 1], repeat=P) if norm == "linf" else [*np.eye(P), *-np.eye(P)]
    worst = np.min([true_lead(model, X + bars * np.array(z), y) for z in vertices], axis=0)
    attacked = rmm.attack(model, X, y, eps, norm=norm)
    np.testing.assert_allclose(true_lead(model, attacked, y), worst, atol=1e-12)


@binary_and_multiclass
@pytest.mark.parametrize("shape", [None, "row", "feature", "cell"])
@every_norm
def test_the_radius_equals_cvxpys_distance_to_another_prediction(k, shape, norm):
    model, X, _ = fitted(k)
    eps, bars = draw_eps(shape) if shape else (None, np.ones((N, P)))
    scores = class_scores(model, X)
    W = model.coef_ if k > 2 else np.vstack([np.zeros(P), model.coef_])
    own, distances = scores.argmax(axis=1), []
    for step in range(1, k):
        rival, z = (own + step) % k, cp.Variable((N, P))
        lead = scores.max(axis=1) - scores[np.arange(N), rival]
        overtaken = lead + cp.sum(cp.multiply(bars * (W[own] - W[rival]), z), axis=1) <= 0
        sizes = cp.norm(z, ORDERS[norm], axis=1)
        cp.Problem(cp.Minimize(cp.sum(sizes)), [overtaken]).solve(cp.CLARABEL)
        distances.append(sizes.value)
    radii = rmm.certified_radius(model, X, eps, norm=norm)
    np.testing.assert_allclose(radii, np.min(distances, axis=0), atol=1e-5)


BOTH = [
    rmm.RMClassifier(eps=0.1, class_weight={"d": 3}),
    LinearSVC(),
    LinearSVC(fit_intercept=False),
    RidgeClassifier(),
    SGDClassifier(random_state=0),
    LinearDiscriminantAnalysis(),
    GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
]
BINARY = [SVC(kernel="linear"), NuSVC(kernel="linear")]


@pytest.mark.parametrize(
    ("model", "k"), [*itertools.product(BOTH, [2, 4]), *zip(BINARY, [2, 2], strict=True)], ids=str
)
def test_each_kind_of_model_is_read_as_it_predicts(model, k):
    X, y = blobs(k)
    model.fit(X, y)
    assert rmm.robust_accuracy(model, X, y, 0) == np.mean(model.predict(X) == y)
    attacked = rmm.attack(model, X, y, 0.9)
    assert rmm.robust_accuracy(model, X, y, 0.9) == np.mean(model.predict(attacked) == y)


def test_sparse_coefficients_are_read():
    X, y = blobs(2)
    dense, on_sparse = (SVC(kernel="linear").fit(A, y) for A in (X, sparse.csr_matrix(X)))
    np.testing.assert_allclose(rmm.certified_radius(on_sparse, X), rmm.certified_radius(dense, X))


@every_norm
def test_a_hard_margin_solution_certifies_its_training_rows_in_its_own_norm(norm):
    X, y = make_blobs(30, P, centers=2, random_state=0)
    solution = rmm.solve_rm(X, y, 0.3, norm=norm, fit_intercept=True)
    attacked = rmm.attack(solution, X, y, 0.3)
    assert rmm.robust_accuracy(solution, X, y, 0.3) == 1
    assert ((2 * y - 1) * solution.decision_function(attacked)).min() == pytest.approx(1)


def test_the_models_own_norm_is_the_default():
    model = by_hand([3, 4], 0, norm="linf")
    for norm, radius in ((None, 1), ("l2", 7 / 5), ("l1", 7 / 4)):
        assert radius - 1e-11 < rmm.certified_radius(model, [[1, 1]], norm=norm) < radius


def test_a_row_that_can_reach_the_boundary_is_not_certified():
    model, X, y = by_hand([2], 0), [[1.0], [-1.0]], [1, 0]
    assert rmm.robust_accuracy(model, X, y, 1.0) == 0
    assert rmm.robust_accuracy(model, X, y, np.nextafter(1, 0)) == 0
    assert rmm.robust_accuracy(model, X, y, 1 - 1e-11) == 1
    assert rmm.robust_accuracy(model, [[0.0]], [0], 0) == 0
    assert rmm.certified_radius(model, [[0.0], [1.0]], 0).tolist() == [0, np.inf]


@every_norm
def test_a_constant_classifier_cannot_be_attacked(norm):
    model, X, y = by_hand([0, 0], 1, norm), np.eye(2), [1, 0]
    assert np.isinf(rmm.certified_radius(model, X)).all()
    assert rmm.robust_accuracy(model, X, y, 1e9) == 0.5
    assert np.array_equal(rmm.attack(model, X, y, 1e9), X)


def test_one_dimensional_eps_is_per_row_when_n_equals_p():
    radii = rmm.certified_radius(by_hand([1, 0], 0), [[4, 0], [4, 0]], [1, 2])
    assert radii.round(10).tolist() == [4, 2]


def test_weights_count_as_repeated_rows():
    model, X, y = fitted(4)
    weights = np.arange(N) % 3
    repeated = rmm.robust_accuracy(model, X.repeat(weights, axis=0), y.repeat(weights), 0.5)
    assert rmm.robust_accuracy(model, X, y, 0.5, sample_weight=weights) == repeated


@binary_and_multiclass
@every_shape
@every_norm
def test_sparse_input_gives_the_dense_answers(k, shape, norm):
    model, X, y = fitted(k)
    X[np.abs(X) < 1] = 0
    eps, A = draw_eps(shape)[0], sparse.coo_matrix(X)
    attacked = rmm.attack(model, A, y, eps, norm=norm)
    assert sparse.issparse(attacked) == (norm == "l1")
    np.testing.assert_allclose(attacked - rmm.attack(model, X, y, eps, norm=norm), 0, atol=1e-14)
    np.testing.assert_allclose(
        rmm.certified_radius(model, A, eps, norm=norm),
        rmm.certified_radius(model, X, eps, norm=norm),
    )


def test_a_huge_sparse_matrix_is_never_made_dense():
    n = 10**6
    model, X, y = by_hand(np.ones(n), 0), sparse.eye_array(n, format="csr"), np.ones(n, int)
    assert rmm.robust_accuracy(model, X, y, 0.0009) == 1
    assert rmm.attack(model, X, y, 0.5, norm="l1").nnz == 2 * n - 1
    with pytest.raises(MemoryError, match="use robust_accuracy"):
        rmm.attack(model, X, y, 0.5)


def test_data_frames_keep_their_names_and_must_keep_their_order():
    X, y = blobs(2)
    frame = pd.DataFrame(X, columns=list("wxyz"), index=np.arange(N)[::-1])
    model = LogisticRegression().fit(frame, y)
    attacked = rmm.attack(model, frame, y, 0.1 * frame.abs())
    expected = frame.copy()
    expected[:] = rmm.attack(model, X, y, 0.1 * np.abs(X))
    pd.testing.assert_frame_equal(attacked, expected)
    with pytest.raises(ValueError, match="Column 0 of X is 'z'"):
        rmm.certified_radius(model, frame[list("zyxw")])
    with pytest.raises(ValueError, match="eps has the columns of X in another order"):
        rmm.certified_radius(model, frame, frame[list("zyxw")].abs())


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (SVC(kernel="linear"), np.arange(N) % 3, "one against one"),
        (NuSVC(kernel="linear"), np.arange(N) % 3, "one against one"),
        (SVC(), np.arange(N) % 2, "not a linear classifier"),
        (LinearRegression(), np.arange(N) % 2, "not a linear classifier"),
        (RidgeClassifier(), np.eye(3, dtype=int)[np.arange(N) % 3], "one label per row"),
        (make_pipeline(StandardScaler(), LinearSVC()), np.arange(N) % 2, "change X but not eps"),
    ],
)
def test_models_that_would_get_a_false_certificate_are_refused(model, labels, message):
    X, _ = blobs(2)
    with pytest.raises(TypeError, match=message):
        rmm.certified_radius(model.fit(X, labels), X)


@pytest.mark.parametrize("function", [rmm.robust_accuracy, rmm.attack])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": LinearSVC()}, "not fitted"),
        ({"X": [[1.0, 2.0], [3.0, np.nan]]}, "X is NaN in row 1"),
        ({"X": [[1.0], [2.0]]}, "X has 1 features, but the model has 2"),
        ({"y": [1, -1]}, r"y is -1 in row 1, but the model's classes are \[0, 1\]"),
        ({"y": ["0", "1"]}, "y is '0' in row 0"),
        ({"y": [1]}, "one entry per row"),
        ({"eps": [0.1, -0.1]}, "eps is negative"),
        ({"eps": [0.1] * 3}, "eps has shape"),
        ({"eps": None}, "eps is None"),
        ({"norm": "l3"}, "norm must be one of"),
    ],
)
def test_bad_input_is_named(function, change, message):
    good = {"model": by_hand([1, 1], 0), "X": np.eye(2), "y": [0, 1], "eps": 0.1}
    with pytest.raises((ValueError, TypeError), match=message):
        function(**good | change)


def test_certifying_a_solution_loads_no_heavy_library():
    script = (
        "import sys, rmm\n"
        "X, y = [[1.0], [-1.0]], [1, -1]\n"
        "solution = rmm.solve_rm(X, y, 0.1)\n"
        "rmm.attack(solution, X, y, 0.1), rmm.robust_accuracy(solution, X, y, 0.1)\n"
        "print(sorted({'sklearn', 'pandas', 'dask', 'matplotlib'} & set(sys.modules)))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "[]"


@pytest.mark.parametrize("pattern", ["{}", "{}_err", "e_{}", "sd({})"])
def test_bars_named_after_the_features_must_be_in_their_order(pattern):
    X, y = blobs(2)
    X = pd.DataFrame(X[:, :2], columns=["g_mag", "size_mag"])
    bars = X.abs().rename(columns=pattern.format)
    model = LinearSVC().fit(X, y)
    expected = rmm.certified_radius(model, X, bars.to_numpy())
    np.testing.assert_array_equal(rmm.certified_radius(model, X, bars), expected)
    with pytest.raises(ValueError, match="another order"):
        rmm.certified_radius(model, X, bars.iloc[:, ::-1])


def test_a_search_without_a_refit_is_not_called_unfitted():
    X, y = blobs(2)
    search = GridSearchCV(LinearSVC(), {"C": [1]}, cv=2, refit=False).fit(X, y)
    with pytest.raises(ValueError, match="refit=True"):
        rmm.certified_radius(search, X)


def test_a_set_that_touches_the_boundary_but_for_rounding_is_not_certified():
    assert 0.1 + 0.2 > 0.3
    model = rmm.RMClassifier()
    model.classes_, model.n_features_in_ = np.arange(3), 1
    model.coef_, model.intercept_ = np.array([[0.0], [1.0], [0.0]]), np.array([0.0, 0.2, -1.0])
    assert rmm.robust_accuracy(model, [[0.1]], [1], 0.3) == 0
    assert rmm.robust_accuracy(model, [[0.1]], [1], 0.29) == 1
