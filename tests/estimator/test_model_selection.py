import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import make_blobs, make_classification
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import rmm

X, Y = make_classification(60, 4, n_redundant=0, class_sep=1.2, random_state=2)
BARS = np.random.default_rng(0).uniform(0, 1, X.shape) * [0.05, 0.4, 0.8, 0.2]
WEIGHTS = 1.0 + np.arange(60) % 3
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
GRID = {"C": [0.1, 10.0], "eps_scale": [0.0, 1.0]}

per_row_and_per_cell = pytest.mark.parametrize("eps", [BARS[:, 2], BARS], ids=["row", "cell"])


def fold_models(eps, weights=None, **options):
    """A fit on each fold, sliced by hand, with the fold's held-out rows."""
    for train, test in FOLDS.split(X, Y):
        own = None if weights is None else weights[train]
        yield rmm.RMClassifier(**options).fit(X[train], Y[train], own, eps=eps[train]), test


def box_scores(eps, weights=None, **options):
    """Each fold's certified accuracy under boxes, from the formula."""
    scores = []
    for model, test in fold_models(eps, weights, norm="linf", **options):
        reach = np.abs(eps[test].reshape(len(test), -1) * model.coef_).sum(axis=1)
        certified = (2 * Y[test] - 1) * model.decision_function(X[test]) > reach
        scores.append(np.average(certified, weights=None if weights is None else weights[test]))
    return scores


def in_pipeline(model):
    return Pipeline([("fill", SimpleImputer()), ("skip", "passthrough"), ("rm", model)])


def small_search(**options):
    grid = {"Cs": GRID["C"], "eps_scales": GRID["eps_scale"], "cv": FOLDS, "norm": "linf"}
    return rmm.RMClassifierCV(**grid | options)


@per_row_and_per_cell
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("routing", [False, True])
def test_eps_follows_its_rows_into_fit(eps, piped, routing):
    model = in_pipeline(rmm.RMClassifier()) if piped else rmm.RMClassifier()
    params = {"rm__eps" if piped and not routing else "eps": eps}
    grid = {"rm__C" if piped else "C": [1.0]}
    with config_context(enable_metadata_routing=routing):
        found = cross_validate(model, X, Y, cv=FOLDS, params=params, return_estimator=True)
        search = GridSearchCV(model, grid, cv=FOLDS, error_score="raise").fit(X, Y, **params)
    expected = [fit for fit, _ in fold_models(eps)] + [rmm.RMClassifier().fit(X, Y, eps=eps)]
    for ours, theirs in zip([*found["estimator"], search.best_estimator_], expected, strict=True):
        np.testing.assert_allclose((ours[-1] if piped else ours).coef_, theirs.coef_)
    assert search.best_score_ == pytest.approx(found["test_score"].mean())


@per_row_and_per_cell
@pytest.mark.parametrize("piped", [False, True])
def test_routing_scores_each_held_out_row_against_its_own_unscaled_eps(eps, piped):
    model = rmm.RMClassifier(norm="linf", eps_scale=0.5)
    scoring = {"certified": rmm.robust_scorer(), "clean": "accuracy"}
    with config_context(enable_metadata_routing=True):
        model = in_pipeline(model) if piped else model
        found = cross_validate(model, X, Y, cv=FOLDS, params={"eps": eps}, scoring=scoring)
    np.testing.assert_allclose(found["test_certified"], box_scores(eps, eps_scale=0.5))
    assert found["test_certified"].mean() < found["test_clean"].mean()


@pytest.mark.parametrize("routing", [False, True])
def test_a_fixed_eps_scores_any_linear_model(routing):
    scorer = pickle.loads(pickle.dumps(rmm.robust_scorer(BARS[:1], norm="l1")))
    with config_context(enable_metadata_routing=routing):
        found = cross_validate(SVC(kernel="linear"), X, Y, scoring=scorer, cv=FOLDS)
    for score, (train, test) in zip(found["test_score"], FOLDS.split(X, Y), strict=True):
        model = SVC(kernel="linear").fit(X[train], Y[train])
        assert score == rmm.robust_accuracy(model, X[test], Y[test], BARS[:1], norm="l1")


@pytest.mark.parametrize("routing", [False, True])
def test_a_fixed_eps_is_not_replaced_by_the_training_eps(routing):
    with config_context(enable_metadata_routing=routing):
        found = cross_validate(
            rmm.RMClassifier(), X, Y, scoring=rmm.robust_scorer(1e3), params={"eps": BARS[:, 0]}
        )
    assert not found["test_score"].any()


def test_weights_reach_the_scorer_among_several_without_routing():
    scoring = {"certified": rmm.robust_scorer(0.3), "clean": "accuracy"}
    model = rmm.RMClassifier(eps=0.3, norm="linf")
    search = GridSearchCV(model, {"C": [1.0]}, scoring=scoring, refit="certified", cv=FOLDS)
    search.fit(X, Y, sample_weight=WEIGHTS)
    assert search.best_score_ == pytest.approx(np.mean(box_scores(np.full(60, 0.3), WEIGHTS)))


def test_the_scorer_applies_a_pipelines_steps_inside_a_search():
    model = Pipeline([("double", FunctionTransformer(lambda A: 2 * A)), ("rm", rmm.RMClassifier())])
    search = GridSearchCV(model, {"rm__C": [1.0]}, cv=2).fit(X, Y)
    expected = rmm.robust_accuracy(search.best_estimator_[-1], 2 * X, Y, 1.0)
    assert rmm.robust_scorer(1.0)(search, X, Y) == expected


@pytest.mark.parametrize("routing", [False, True])
def test_a_scorer_with_no_eps_raises(routing):
    with config_context(enable_metadata_routing=routing), pytest.raises(ValueError, match="no eps"):
        cross_validate(rmm.RMClassifier(), X, Y, scoring=rmm.robust_scorer(), error_score="raise")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"eps": BARS}, "cannot slice"), ({"eps": -1}, "negative"), ({"norm": "l0"}, "norm must")],
)
def test_a_bad_scorer_is_refused_before_any_fit(options, message):
    with pytest.raises(ValueError, match=message):
        rmm.robust_scorer(**options)


@per_row_and_per_cell
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_the_search_agrees_with_folds_by_hand_and_with_grid_search(eps, weights):
    search = small_search(standardize=True).fit(X, Y, weights, eps=eps)
    results = pd.DataFrame(search.cv_results_)
    by_hand = [box_scores(eps, weights, standardize=True, **row) for row in results["params"]]
    np.testing.assert_allclose(results.filter(regex=r"split\d_test_score"), by_hand)
    assert search.best_score_ == pytest.approx(np.mean(by_hand, axis=1).max())
    assert search.best_params_ == {"C": search.C_, "eps_scale": search.eps_scale_}
    assert (results["max_gap"] <= search.tol).all()

    model = rmm.RMClassifier(norm="linf", standardize=True)
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True)
        theirs = GridSearchCV(model, GRID, scoring=rmm.robust_scorer(), cv=FOLDS)
        theirs.fit(X, Y, eps=eps, sample_weight=weights)
    for key in ("mean_test_score", "std_test_score"):
        np.testing.assert_allclose(results[key], theirs.cv_results_[key])
    refit = model.set_params(**search.best_params_).fit(X, Y, weights, eps=eps)
    np.testing.assert_array_equal(search.coef_, refit.coef_)


@pytest.mark.filterwarnings("ignore:The model uses no column")
def test_each_metric_picks_its_own_best():
    # The first feature separates the classes, but its error bar swamps it.
    rng = np.random.default_rng(0)
    signs = np.tile([-1, 1], 30)
    rows = signs[:, None] + rng.normal(size=(60, 2)) * [0.1, 0.9]
    certified, clean = (
        small_search(scoring=scoring, eps=[[1.5, 0.0]]).fit(rows, signs)
        for scoring in ("certified", "accuracy")
    )
    assert (certified.eps_scale_, clean.eps_scale_) == (1, 0)
    assert clean.best_score_ == 1 > certified.best_score_ > 0.7


@pytest.mark.filterwarnings("ignore:The model uses no column")
def test_ties_in_clean_accuracy_go_to_certified_accuracy():
    signs = np.tile([-1, 1], 15)
    search = small_search(scoring="accuracy", Cs=[10], eps=[[5.0, 0.0]])
    results = search.fit(np.outer(signs, [2, 1]), signs).cv_results_
    assert results["mean_test_accuracy"].tolist() == [1, 1]
    assert results["rank_test_score"].tolist() == [2, 1]


def test_the_default_grid_includes_the_plain_svm():
    assert 0 in rmm.RMClassifierCV().eps_scales


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_workers_sparse_input_and_progress_change_no_score(backend, capsys):
    plain = small_search(norm="l2").fit(X, Y, eps=BARS[:, 2])
    assert capsys.readouterr().err == ""
    other = small_search(norm="l2", n_jobs=2, progress=True)
    with joblib.parallel_config(backend=backend):
        other.fit(sparse.csc_array(X), Y, eps=BARS[:, 2])
    assert "12/12" in capsys.readouterr().err
    np.testing.assert_equal(*(search.cv_results_["mean_test_score"] for search in (plain, other)))


@pytest.mark.parametrize("routing", [False, True])
def test_the_search_nests_with_groups(routing):
    groups, search = np.arange(60) % 6, small_search(cv=GroupKFold(2), Cs=[1])
    with config_context(enable_metadata_routing=routing):
        params = {"eps": BARS, "groups": groups}
        found = cross_validate(search, X, Y, cv=FOLDS, params=params, return_estimator=True)
    train, _ = next(FOLDS.split(X, Y))
    search.fit(X[train], Y[train], eps=BARS[train], groups=groups[train])
    np.testing.assert_equal(found["estimator"][0].cv_results_, search.cv_results_)


def test_a_class_missing_from_a_training_fold_counts_as_wrong():
    rows, labels = make_blobs(
        [10, 10, 2], centers=[[0, 9], [9, 0], [9, 9]], shuffle=False, random_state=0
    )
    split = [(np.arange(1, 19), np.array([0, 19, 20, 21]))]
    search = small_search(cv=split, eps=0.1, class_weight={2: 5}).fit(rows, labels)
    found = cross_validate(
        SVC(kernel="linear"), rows, labels, cv=split, scoring=rmm.robust_scorer(0.1)
    )
    assert search.best_score_ == found["test_score"][0] == 0.5
    assert search.coef_.shape == (3, 2)


def test_a_hard_margin_that_does_not_exist_scores_nan():
    noise = np.arange(60) % 2
    results = small_search(Cs=[np.inf, 1], eps_scales=[0]).fit(X, noise).cv_results_
    assert np.isnan(results["mean_test_score"]).tolist() == [True, False]
    assert results["rank_test_score"].tolist() == [2, 1]
    with pytest.raises(rmm.InfeasibleError):
        small_search(Cs=[np.inf]).fit(X, noise)


def test_unproved_fits_are_reported_once():
    with pytest.warns(rmm.InaccurateWarning) as caught:
        search = small_search(backend="scs", max_iter=3).fit(X, Y, eps=BARS)
    assert "12 of the search's 12 fits" in str(caught[0].message)
    assert sum(w.category is rmm.InaccurateWarning for w in caught) == 2  # the other is the refit's
    assert (search.cv_results_["max_gap"] > search.tol).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": 10}, "Cs must list the values"),
        ({"Cs": [1, 0]}, "Each of Cs must be a positive"),
        ({"eps_scales": []}, "eps_scales must list the values"),
        ({"eps_scales": [np.nan]}, "Each of eps_scales must be finite"),
        ({"scoring": "f2"}, "scoring must be one of 'certified', 'accuracy'"),
        ({"cv": []}, "no splits"),
        ({"cv": [(np.flatnonzero(Y), [0])]}, "fold 0 of cv trains on only one class"),
    ],
)
def test_a_bad_search_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        small_search(**options).fit(X, Y)


def test_the_search_names_a_bad_row_by_its_place_in_the_whole_table():
    with pytest.raises(ValueError, match="X is NaN in row 59"):
        small_search().fit(np.vstack([X[:-1], np.full(4, np.nan)]), Y)
