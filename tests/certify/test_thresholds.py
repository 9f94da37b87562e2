"""Choosing a threshold, and certifying scikit-learn's classifiers that have one."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, norm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.svm import LinearSVC

import rmm

X, codes = make_classification(200, 4, weights=[0.7], random_state=1)
y = np.array(["no", "yes"])[codes]


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["recall", "precision"]),
    st.sampled_from([0.3, 0.75, 1.0]),
    st.sampled_from([0, 1]),
    st.sampled_from([None, 0.25, 1.0]),
)
def test_the_choice_is_the_best_of_all_thresholds(seed, name, target, label, eps):
    random = np.random.default_rng(seed)
    truth = np.r_[0, 1, random.integers(0, 2, 18)]
    x = (random.integers(0, 6, 20) + 3.0 * truth)[:, None]  # with many ties

    def at(threshold):
        worst = x[:, 0] - (eps or 0) * (2 * truth - 1)
        put = (worst > threshold) == label
        found = (put & (truth == label)).sum()
        both = found / (truth == label).sum(), found / max(put.sum(), 1)
        return both if name == "recall" else both[::-1]

    every = [at(threshold) for threshold in np.arange(-3, 12, 0.25) + 0.125]
    choose = {name: target, "label": label}
    if enough := [other for reached, other in every if reached >= target]:
        reached, other = at(rmm.choose_threshold([1.0], x, truth, eps, **choose))
        assert reached >= target
        assert other == max(enough)
    else:
        with pytest.raises(ValueError, match="best that can be had") as raised:
            rmm.choose_threshold([1.0], x, truth, eps, **choose)
        best = float(re.search(r"had is ([\d.]+)\.", str(raised.value))[1])
        assert best == pytest.approx(max(every)[0], abs=1e-4)


@pytest.mark.parametrize("features", [None, rmm.features.Ramps(4), rmm.features.Rules(8)])
@pytest.mark.parametrize("label", ["no", "yes"])
def test_the_report_confirms_the_choice_whatever_the_present_threshold(features, label):
    model = rmm.RMClassifier(eps=0.1, norm="linf", features=features).fit(X, y)
    chosen = rmm.choose_threshold(model, X, y, recall=0.97, label=label)
    model.set_params(threshold=chosen)
    assert rmm.choose_threshold(model, X, y, 0.1, recall=0.97, label=label) == chosen
    assert rmm.robust_report(model, X, y).certified_recall[label] >= 0.97


def test_with_confidence_recall_is_the_order_statistic_of_the_binomial_tail():
    x = np.r_[np.arange(100.0), np.arange(100) + 0.5]
    truth = np.arange(200) < 100
    kept = binom.ppf(0.95, 100, 0.8) + 1
    found = rmm.choose_threshold([1.0], np.c_[-x], truth, recall=0.8, confidence=0.95)
    assert (-x[truth] > found).sum() == kept


@pytest.mark.parametrize(("name", "least", "most"), [("recall", 0.87, 0.96), ("precision", 0.9, 1)])
def test_the_confidence_holds_on_a_known_population(name, least, most):
    random, met = np.random.default_rng(0), []
    for _ in range(400):
        truth = random.random(600) < 0.3
        x = random.normal(2.5 * truth)[:, None]
        t = rmm.choose_threshold([1.0], x, truth, 0.1, confidence=0.9, **{name: 0.75})
        found, wrong = 0.3 * norm.sf(t + 0.1, 2.5), 0.7 * norm.sf(t - 0.1)
        met.append(found / (0.3 if name == "recall" else found + wrong) >= 0.75)
        assert found / 0.3 > 0.4
    assert least <= np.mean(met) <= most


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give one target"),
        ({"recall": 0.9, "precision": 0.9}, "Give one target"),
        ({"recall": 90}, "recall must be above 0 and at most 1"),
        ({"precision": np.nan}, "precision must be above 0"),
        ({"recall": 0.9, "confidence": 1}, "confidence must be above 0 and below 1"),
        ({"recall": 0.9, "label": "maybe"}, "label is 'maybe', but the model's classes"),
        ({"recall": 0.99, "confidence": 0.95}, r"best that can be had is 0\.95\d+\. .* add rows"),
    ],
)
def test_bad_targets_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        rmm.choose_threshold(LinearSVC().fit(X, y), X, y, **options)


def test_a_threshold_needs_two_classes_and_rows_of_its_own():
    three = np.arange(200) % 3
    with pytest.raises(ValueError, match="needs two classes, but the model has 3"):
        rmm.choose_threshold(LinearSVC().fit(X, three), X, three, recall=0.9)
    with pytest.raises(ValueError, match="no row of class 'yes'"):
        rmm.choose_threshold(LinearSVC().fit(X, y), X[y == "no"], y[y == "no"], recall=0.9)


INNER = [
    LogisticRegression(),
    LinearSVC(),
    rmm.RMClassifier(loss="logistic", norm="linf", threshold=0.4, features=rmm.features.Ramps(3)),
]


def check_against_predict(wrapper):
    found = rmm.certify(wrapper, X, 0.2, norm="linf")
    assert found.prediction.tolist() == wrapper.predict(X).tolist()
    attacked = rmm.attack(wrapper, X, found.prediction, 0.2, norm="linf")
    assert found.safe.tolist() == (wrapper.predict(attacked) == found.prediction).tolist()
    assert 0 < found.safe.sum() < 200


@pytest.mark.parametrize("inner", INNER, ids=lambda inner: type(inner).__name__)
@pytest.mark.parametrize("method", ["auto", "decision_function"])
@pytest.mark.parametrize("label", ["no", "yes"])
def test_wrappers_are_certified_as_they_predict(inner, method, label):
    fixed = FixedThresholdClassifier(inner, threshold=0.3, pos_label=label, response_method=method)
    check_against_predict(fixed.fit(X, y))
    fixed.set_params(threshold=rmm.choose_threshold(fixed, X, y, recall=0.9))
    assert 0.9 <= np.mean(fixed.predict(X)[y == "yes"] == "yes") < 1
    frozen, scoring = (
        FrozenEstimator(clone(inner).fit(X, y)),
        make_scorer(f1_score, pos_label=label),
    )
    tuned = TunedThresholdClassifierCV(frozen, scoring=scoring, response_method=method, cv=2)
    check_against_predict(tuned.fit(X, y))


@pytest.mark.parametrize("label", [None, "no"])
def test_a_row_on_a_wrappers_threshold_goes_to_its_positive_class(label):
    inner = LinearSVC().fit(X, y)
    inner.coef_, inner.intercept_ = np.eye(4)[:1], np.zeros(1)
    wrapper = FixedThresholdClassifier(inner, threshold=1.0, pos_label=label)
    rows = np.array([[1.0, 0, 0, 0], [-1.0, 0, 0, 0]])
    found = rmm.certify(wrapper, rows, 0.1)
    assert found.prediction.tolist() == wrapper.predict(rows).tolist()
    assert found.safe.sum() == 1


def test_a_wrapper_keeps_the_errors_and_the_norm_of_our_model():
    model = rmm.RMClassifier(eps=0.1, norm="linf").fit(X, y)
    found = rmm.certify(FixedThresholdClassifier(model, threshold=0.5), X)
    assert found.equals(rmm.certify(model.set_params(threshold=0.5), X))


def test_other_cuts_are_refused():
    huber = FixedThresholdClassifier(SGDClassifier("modified_huber", random_state=0)).fit(X, y)
    with pytest.raises(TypeError, match="not the sigmoid of its score"):
        rmm.certify(huber, X, 0.1)
    with pytest.raises(ValueError, match="a probability between 0 and 1"):
        rmm.certify(FixedThresholdClassifier(LogisticRegression(), threshold=0).fit(X, y), X, 0.1)
    with pytest.raises(ValueError, match="is not fitted"):
        rmm.certify(TunedThresholdClassifierCV(LinearSVC().fit(X, y)), X, 0.1)
