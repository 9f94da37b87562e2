"""Pairs of classes, probabilities, sets in folds, searches that reuse work, and ``verify``."""

from itertools import combinations

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.svm import SVC
from stated_sets import KINDS, random_set

import rmm
from rmm.features import Ramps

X, y = load_iris(return_X_y=True)
X, y = X[::2] + np.random.default_rng(0).normal(0, 0.2, (75, 4)), y[::2]
TWO = y == 2


def test_one_against_one_at_eps_zero_is_svc():
    model = rmm.RMClassifier(multi_class="ovo").fit(X, y)
    svc = SVC(kernel="linear", tol=1e-10).fit(X, y)
    assert_allclose(model.coef_, svc.coef_, atol=2e-3)
    duels = np.full((75, 3, 3), np.inf)
    for (i, j), f in zip(
        combinations(range(3), 2), (X @ model.coef_.T + model.intercept_).T, strict=True
    ):
        duels[:, i, j], duels[:, j, i] = f, -f
    assert_allclose(model.decision_function(X), duels.min(axis=2))


def test_jobs_and_progress_change_nothing_but_show_a_bar(capsys):
    plain = rmm.RMClassifier(multi_class="ovo", eps=0.1).fit(X, y)
    with sklearn.utils.parallel.joblib.parallel_config("threading"):
        busy = clone(plain).set_params(n_jobs=2, progress=True).fit(X, y)
    assert_array_equal(busy.coef_, plain.coef_)
    assert "3/3" in capsys.readouterr().err


def test_a_class_lost_against_the_rest_is_cured_as_the_warning_says():
    with pytest.warns(rmm.ConstantClassifierWarning, match='multi_class="ovo"'):
        rmm.RMClassifier(eps=0.3, multi_class="ovr").fit(X, y)
    assert set(rmm.RMClassifier(eps=0.3, multi_class="ovo").fit(X, y).predict(X)) == {0, 1, 2}


def test_a_class_of_no_weight_never_wins_a_pair():
    model = rmm.RMClassifier(multi_class="ovo").fit(X, y, sample_weight=y > 0)
    assert_array_equal(model.predict(X), rmm.RMClassifier().fit(X[y > 0], y[y > 0]).predict(X))


def test_an_infeasible_pair_is_named():
    with pytest.raises(rmm.InfeasibleError, match="Class 1 against 2: No RM"):
        rmm.RMClassifier(None, multi_class="ovo", eps=0.3).fit(X, y)


def test_at_eps_zero_the_logistic_model_is_scikit_learns():
    ours = rmm.RMClassifier(loss="logistic", tol=1e-12).fit(X, TWO)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, TWO)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-5)
    assert not hasattr(rmm.RMClassifier(), "predict_proba")


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_the_likeliest_class_is_the_prediction_even_where_probabilities_round(multi_class):
    model = rmm.RMClassifier(loss="logistic", multi_class=multi_class, eps=0.05).fit(X, y)
    far = np.random.default_rng(1).normal(size=(500, 4)) * np.geomspace(1, 1e4, 500)[:, None]
    assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    for method in (model.predict_proba, model.predict_log_proba):
        assert_array_equal(method(far).argmax(axis=1), model.predict(far))


def test_signs_need_two_classes():
    with pytest.raises(ValueError, match="Two classes are needed for monotonic_cst"):
        rmm.RMClassifier(monotonic_cst=[1, 0, 0, 0]).fit(X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_every_set_is_sliced_into_folds_and_standardized(kind):
    eps = random_set(kind, X, np.random.default_rng(0))[0]
    model, folds = rmm.RMClassifier(standardize=True), StratifiedKFold(2)
    expected = [
        rmm.robust_accuracy(clone(model).fit(X[a], TWO[a], eps=eps[a]), X[b], TWO[b], eps[b])
        for a, b in folds.split(X, TWO)
    ]
    search = rmm.RMClassifierCV(Cs=[1], eps_scales=[1], cv=folds, standardize=True)
    assert_allclose(search.fit(X, TWO, eps=eps).best_score_, np.mean(expected))
    assert rmm.verify(search, X, TWO, eps)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_validate(
            model, X, TWO, cv=folds, params={"eps": eps}, scoring=rmm.robust_scorer()
        )
    assert_allclose(routed["test_score"], expected)
    assert len(cross_validate(model, X, TWO, cv=folds, params={"eps": eps})["test_score"]) == 2


def test_standardize_rescales_a_covariance_with_the_columns():
    root, scale = np.random.default_rng(0).normal(0, 0.1, (4, 4)), X.std(axis=0)
    model = rmm.RMClassifier(standardize=True, eps=rmm.sets.Ellipsoid(root.T @ root)).fit(X, TWO)
    scaled = rmm.sets.Ellipsoid((root / scale).T @ (root / scale))
    expected = rmm.solve_rm(X / scale, TWO, scaled, C=1, fit_intercept=True)
    assert_allclose(model.objective_, expected.objective, rtol=2e-6)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@pytest.mark.parametrize(
    ("scoring", "options"),
    [
        ("f1_macro", {"features": Ramps(3), "missing": "range"}),
        ("neg_log_loss", {"loss": "logistic", "multi_class": "ovo"}),
        (make_scorer(recall_score, average="macro"), {"l1_ratio": 0.5, "norm": "linf"}),
    ],
)
def test_a_search_scores_as_cold_fits_do(scoring, options):
    rows = X.copy()
    if "missing" in options:
        rows[::7, 1] = np.nan
    grid = {"C": [3.0, 0.3], "eps_scale": [0.0, 1.0]}
    cold = GridSearchCV(rmm.RMClassifier(eps=0.1, **options), grid, scoring=scoring, cv=3)
    warm = rmm.RMClassifierCV(
        Cs=grid["C"], eps_scales=grid["eps_scale"], eps=0.1, scoring=scoring, cv=3, **options
    )
    cold.fit(rows, y), warm.fit(rows, y)
    assert_allclose(
        warm.cv_results_["mean_test_score"], cold.cv_results_["mean_test_score"], atol=1e-3
    )
    assert_allclose(warm.best_score_, cold.best_score_, atol=1e-3)
    assert warm.cv_results_["max_gap"].max() <= 1e-6


@pytest.mark.parametrize(
    "options", [{}, {"features": Ramps(3)}, {"multi_class": "ovo", "standardize": True}]
)
def test_verify_checks_every_problem_of_an_estimator(options):
    weights = np.arange(75) % 4
    model = rmm.RMClassifier(10, eps_scale=0.5, class_weight="balanced", **options)
    model.fit(X, y, weights, eps=0.05)
    found = rmm.verify(model, X, y, 0.05)
    assert (found.status, found.gap) == ("optimal", model.gap_.max())
    assert found.lower <= model.objective_.sum() <= found.upper
    assert rmm.verify(model, X, y, 0.2).status == "inaccurate"
    with pytest.raises(ValueError, match="Pass the training data"):
        rmm.verify(model, X[1:], y[1:], 0.05)
    model.intercept_[-1] += 0.1
    assert rmm.verify(model, X, y, 0.05).status == "invalid"
