"""Searches and scorers that weigh every class alike."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, f1_score, make_scorer
from sklearn.model_selection import GridSearchCV

import rmm

pytestmark = pytest.mark.filterwarnings("ignore::rmm.RMWarning")

X, y = make_classification(
    150, 5, n_informative=3, n_classes=3, weights=[0.6, 0.3, 0.1], class_sep=1.5, random_state=0
)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, len(y))


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
@pytest.mark.parametrize("known", [2, 3])
def test_on_exact_rows_the_scores_are_scikit_learns(multi_class, known):
    model = rmm.RMClassifier(multi_class=multi_class).fit(X[y < known], y[y < known])
    predicted = model.predict(X)
    for metric, expected in {
        "certified_f1": f1_score(y, predicted, average="macro", sample_weight=WEIGHTS),
        "certified_balanced": balanced_accuracy_score(y, predicted, sample_weight=WEIGHTS),
    }.items():
        scorer = rmm.robust_scorer(0.0, metric=metric)
        assert scorer(model, X, y, sample_weight=WEIGHTS) == pytest.approx(expected)


def test_with_two_classes_the_scores_are_those_of_the_attacked_rows():
    model = rmm.RMClassifier().fit(X, y == 1)
    attacked = model.predict(rmm.attack(model, X, y == 1, 0.3))
    found = rmm.robust_scorer(0.3, metric="certified_f1")(model, X, y == 1)
    assert found == pytest.approx(f1_score(y == 1, attacked, average="macro"))


@pytest.mark.parametrize("metric", ["certified_f1", "certified_balanced"])
def test_a_search_scores_as_grid_search_does_and_is_saved(metric, tmp_path):
    ours = rmm.RMClassifierCV(Cs=[0.1, 10], eps_scales=[1], eps=0.2, cv=3, scoring=metric).fit(X, y)
    scorer = rmm.robust_scorer(0.2, metric=metric)
    theirs = GridSearchCV(rmm.RMClassifier(eps=0.2), {"C": [0.1, 10]}, cv=3, scoring=scorer)
    expected = theirs.fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], expected)
    rmm.save_model(ours, tmp_path / "model.json")
    assert rmm.load_model(tmp_path / "model.json").scoring == metric


@pytest.mark.parametrize(
    "scoring",
    [lambda model, X, y: model.score(X, y), make_scorer(lambda y, found: np.mean(y == found))],
)
def test_a_scorer_that_takes_no_weights_is_called_without_them(scoring):
    searches = (
        rmm.RMClassifierCV(Cs=[0.1, 10], eps_scales=[1], cv=3, scoring=scoring),
        GridSearchCV(rmm.RMClassifier(), {"C": [0.1, 10]}, cv=3, scoring=scoring),
    )
    for search in searches:
        with pytest.warns(UserWarning, match="does not support sample_weight"):
            search.fit(X, y, sample_weight=WEIGHTS)
    np.testing.assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))


def test_a_scorer_needs_a_known_metric_and_never_takes_the_constructors_eps():
    with pytest.raises(ValueError, match="metric must be one of"):
        rmm.robust_scorer(0.1, metric="f1")
    with pytest.raises(ValueError, match="has no eps"):
        rmm.robust_scorer(metric="certified_f1")(rmm.RMClassifier(eps=0.1).fit(X, y), X, y)
