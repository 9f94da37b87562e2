import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris, make_classification
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import rmm

N, P = 50, 4
DUAL = {"l2": 2, "linf": 1, "l1": np.inf}


@pytest.fixture
def table():
    X, y = make_classification(N, P, n_redundant=0, weights=[0.65], random_state=0)
    return X, y, np.random.default_rng(0).uniform(0, 0.3, (N, P))


def assert_same_model(first, second, atol=1e-5):
    assert np.abs(first.coef_).max() > 0
    np.testing.assert_allclose(first.coef_, second.coef_, atol=atol)
    np.testing.assert_allclose(first.intercept_, second.intercept_, atol=atol)


# Some of scikit-learn's checks fit labels that are pure noise, where w = 0 is the optimum.
@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@parametrize_with_checks([rmm.RMClassifier(errors={"*": 0.01})])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@pytest.mark.filterwarnings("ignore:Training never saw", "ignore:The model uses no column")
@parametrize_with_checks(
    [
        rmm.RMClassifier(),
        rmm.RMClassifier(eps=0.01),
        rmm.RMClassifierCV(Cs=[1.0], eps_scales=[0, 1], eps=0.01, cv=2),
        rmm.RMClassifier(features=rmm.features.Ramps(3), eps=0.01),
        rmm.RMClassifier(multi_class="ovo", loss="logistic", l1_ratio=0.1),
        rmm.RMClassifier(missing="range", loss="squared_hinge", eps=rmm.sets.Box(0.01, 0.02)),
        rmm.RMClassifier(categorical_features=[0]),
        rmm.RMClassifier(categorical_features="from_dtype"),
        rmm.RMClassifier(monotonic_cst={0: 1}),
        rmm.RMClassifier(threshold=0.1),
        rmm.RMClassifier(errors={0: "1%"}),
    ]
)
def test_scikit_learns_checks_with_other_settings(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
def test_scikit_learns_check_of_feature_names():
    check_dataframe_column_names_consistency("RMClassifier", rmm.RMClassifier())


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.5, 1: 3.0}])
def test_without_eps_it_is_svc(table, class_weight):
    X, y, _ = table
    ours = rmm.RMClassifier(C=2, class_weight=class_weight, tol=1e-10).fit(X, y)
    theirs = SVC(C=2, kernel="linear", class_weight=class_weight, tol=1e-9).fit(X, y)
    assert_same_model(ours, theirs, atol=1e-4)


def test_multiclass_is_one_against_the_rest():
    X, y = load_iris(return_X_y=True)
    names = np.array(["c", "a", "b"])[y]
    ours = rmm.RMClassifier(tol=1e-10).fit(X, names)
    theirs = OneVsRestClassifier(SVC(kernel="linear", tol=1e-9)).fit(X, names)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert ours.status_.tolist() == ["optimal"] * 3
    assert ours.gap_.shape == (3,) and (ours.gap_ <= 1e-10).all()


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shape", [(), (N,), (1, P), (N, P)])
@pytest.mark.parametrize("norm", DUAL)
def test_the_model_is_optimal_in_the_callers_units(table, norm, shape, standardize):
    X, y, _ = table
    X = X * [1, 10, 0.5, 3] + 20
    eps = np.random.default_rng(1).uniform(0.1, 0.4, shape)
    model = rmm.RMClassifier(eps_scale=0.5, norm=norm, standardize=standardize, tol=1e-8)
    model.fit(X, y, eps=eps)

    # Standardizing only reweights the penalty: the rows and their sets stay as given.
    bars = 0.5 * np.broadcast_to(eps[:, None] if eps.ndim == 1 else eps, X.shape)
    w, b = cp.Variable(P), cp.Variable()
    reach = cp.norm(bars @ cp.diag(w), DUAL[norm], axis=1)
    loss = cp.sum(cp.pos(1 + reach - cp.multiply(2 * y - 1, X @ w + b)))
    objective = loss + cp.sum_squares(cp.multiply(X.std(axis=0) if standardize else 1, w)) / 2
    optimum = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    w.value, b.value = model.coef_[0], model.intercept_[0]
    assert objective.value == pytest.approx(optimum, rel=1e-6)
    assert model.objective_[0] == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize(
    ("norm", "objective"), [("linf", 192.399193), ("l2", 130.378655), ("l1", 110.504019)]
)
def test_known_objectives_on_breast_cancer_from_its_raw_units(norm, objective):
    table, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = rmm.RMClassifier(norm=norm, standardize=True, tol=1e-8)
    model.fit(table.iloc[:, :10], y, eps=table.iloc[:, 10:20])
    assert model.objective_[0] == pytest.approx(objective, abs=3e-6)
    assert model.feature_names_in_[0] == "mean radius"


def test_standardize_does_not_centre_without_an_intercept(table):
    X, y, _ = table
    scale = (X + 1).std(axis=0)
    ours = rmm.RMClassifier(standardize=True, fit_intercept=False, tol=1e-10).fit(X + 1, y)
    by_hand = rmm.RMClassifier(fit_intercept=False, tol=1e-10).fit((X + 1) / scale, y)
    assert ours.intercept_ == 0
    np.testing.assert_allclose(ours.coef_ * scale, by_hand.coef_, atol=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_input_gives_the_dense_model_and_is_left_alone(table, standardize):
    X, y, bars = table
    X = np.column_stack([np.where(np.abs(X) < 0.5, 0, X), np.zeros(N), np.full(N, 0.1)])
    A = sparse.csr_matrix(X)
    dense, on_sparse = (
        rmm.RMClassifier(standardize=standardize, tol=1e-9).fit(rows, y, eps=bars[:, 0])
        for rows in (X, A)
    )
    assert_same_model(on_sparse, dense, atol=1e-3)
    assert np.array_equal(A.toarray(), X)


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"class_weight": "balanced"}])
def test_integer_weights_are_repeated_rows(table, options):
    X, y, bars = table
    weights = np.arange(N) % 4
    rows = np.arange(N).repeat(weights)
    weighted = rmm.RMClassifier(tol=1e-9, **options).fit(X, y, weights, eps=bars[:, 0])
    repeated = rmm.RMClassifier(tol=1e-9, **options).fit(X[rows], y[rows], eps=bars[rows, 0])
    assert_same_model(weighted, repeated, atol=1e-3)


def test_eps_in_fit_replaces_the_constructors(table):
    X, y, _ = table
    replaced = rmm.RMClassifier(eps=5.0).fit(X, y, eps=0.2)
    assert_same_model(replaced, rmm.RMClassifier(eps=0.2).fit(X, y), atol=0)
    assert replaced.eps == 5.0


@pytest.mark.parametrize("C", [np.inf, None])
def test_infinite_c_is_the_hard_margin(C):
    model = rmm.RMClassifier(C, fit_intercept=False, tol=1e-9)
    model.fit([[1, 0], [0, -1]], [1, 0], eps=[0.2, 0])
    np.testing.assert_allclose(model.coef_, [[4 / 3, 1]], rtol=1e-6)


def test_an_infeasible_class_is_named_with_its_proof():
    iris = load_iris()
    with pytest.raises(rmm.InfeasibleError, match="Class 'versicolor' against the rest") as caught:
        rmm.RMClassifier(np.inf).fit(iris.data, iris.target_names[iris.target])
    assert pickle.loads(pickle.dumps(caught.value)).weights.sum() == pytest.approx(1)


def test_a_class_with_a_constant_score_is_named():
    X, y = np.repeat([[-1.0], [0.0], [1.0]], 5, axis=0), np.repeat(["left", "middle", "right"], 5)
    with pytest.warns(rmm.ConstantClassifierWarning, match=r"classes \['middle'\] have") as caught:
        model = rmm.RMClassifier(eps=0.1, multi_class="ovr").fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.coef_.any(axis=1).tolist() == [True, False, True]


def test_an_unproved_fit_says_so(table):
    X, y, bars = table
    with pytest.warns(rmm.InaccurateWarning):
        model = rmm.RMClassifier(backend="scs", max_iter=3).fit(X, y, eps=bars)
    assert model.status_.tolist() == ["iteration_limit"] and model.gap_[0] > model.tol


FOUR = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": [1.0, 0, 1, 0]})
HOLED = FOUR.replace(2, np.nan)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"C": 0}, {}, "C must be a positive number"),
        ({"eps_scale": -1}, {}, "eps_scale must be finite, and zero or above"),
        ({"eps_scale": "1"}, {}, "eps_scale must be a number"),
        ({"eps_scale": 0}, {"eps": -1}, "eps is negative"),
        ({"eps": [0.1, 0.2]}, {}, "Pass per-row and per-cell eps to fit"),
        ({"norm": "inf"}, {}, "norm must be one of"),
        ({"standardize": "no"}, {}, "standardize must be True or False"),
        ({"class_weight": "even"}, {}, "class_weight must be None, 'balanced' or a dict"),
        (
            {"class_weight": {"1": 2}},
            {},
            r"class_weight names '1', but the classes in y are \[0, 1",
        ),
        ({"class_weight": {1: -2}}, {}, r"class_weight\[1\] must be finite"),
        ({"class_weight": {1: 0}}, {}, "Every row of class 1 has weight zero"),
        ({}, {"y": [1, 1, 1, 1]}, "only one class"),
        ({}, {"y": ["a", "b", np.nan, "a"]}, "y is missing .* row 2"),
        ({}, {"y": [0, 1]}, "X has 4 rows"),
        ({}, {"X": HOLED}, "X is NaN in row 2"),
        ({"standardize": True}, {"X": HOLED}, "X is NaN in row 2"),
        ({}, {"X": np.ma.masked_equal(np.asarray(FOUR), 2)}, "X is NaN in row 2.*masked"),
        ({}, {"eps": FOUR[["b", "a"]]}, "columns of X in another order"),
        ({}, {"eps": [0.1, 0.1]}, r"eps.reshape\(1, -1\)"),
    ],
)
def test_bad_input_is_named(options, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.RMClassifier(**options).fit(**{"X": FOUR, "y": [0, 0, 1, 1]} | arguments)


def test_standardize_names_a_column_whose_variance_overflows():
    with pytest.raises(ValueError, match="Column 1 of X is too large"):
        rmm.RMClassifier(eps=0.1, standardize=True).fit([[0, 1e200], [1, -1e200]], [0, 1])
