"""``CalibratedClassifierCV`` is certified as it predicts, or refused with the cure."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB

import rmm
from rmm.features import Ramps

random = np.random.default_rng(0)
X, NEW = random.normal(size=(300, 2)), 2 * random.normal(size=(2000, 2))
y = np.where(X[:, 0] + random.normal(size=300) > 1, "rare", "usual")
INNER = {
    "ours": rmm.RMClassifier(eps=0.1, class_weight="balanced"),
    "with a threshold": rmm.RMClassifier(eps=0.1, loss="logistic", threshold=0.7),
    "ramps": rmm.RMClassifier(eps=0.1, norm="linf", class_weight="balanced", features=Ramps(3)),
    "another's": LogisticRegression(class_weight="balanced"),
    "search": GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
    "cut": FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
}


def assert_certified_as_it_predicts(wrapper):
    verdicts, predicted = rmm.certify(wrapper, NEW, 0.3, norm="linf"), wrapper.predict(NEW)
    assert verdicts.prediction.tolist() == predicted.tolist()
    attacked = rmm.attack(wrapper, NEW, predicted, 0.3, norm="linf")
    assert verdicts.safe.tolist() == (wrapper.predict(attacked) == predicted).tolist()
    return verdicts


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("name", INNER)
def test_one_model_and_a_monotone_map(name, method):
    wrapper = CalibratedClassifierCV(INNER[name], method=method, cv=2, ensemble=False).fit(X, y)
    assert 0.5 < assert_certified_as_it_predicts(wrapper).safe.mean() < 1


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("labels", [y, y[::-1], np.where(y == "rare", "usual", "rare")])
def test_a_frozen_model_whose_map_rises_is_level_or_falls(labels, method):
    frozen = FrozenEstimator(rmm.RMClassifier(eps=0.1, class_weight="balanced").fit(X, y))
    wrapper = CalibratedClassifierCV(frozen, method=method).fit(X, labels)
    assert (wrapper.predict(NEW) != frozen.predict(NEW)).any()
    assert_certified_as_it_predicts(wrapper)


def test_a_threshold_is_not_chosen_on_the_hidden_score():
    wrapper = CalibratedClassifierCV(LogisticRegression(), cv=2, ensemble=False).fit(X, y)
    with pytest.raises(TypeError, match="takes no threshold"):
        rmm.choose_threshold(wrapper, X, y, 0.1, recall=0.9)


@pytest.mark.parametrize(
    ("wrapper", "labels", "cure"),
    [
        (CalibratedClassifierCV(LogisticRegression(), cv=2), y, "ensemble=False"),
        (
            CalibratedClassifierCV(LogisticRegression(), ensemble=False),
            np.arange(300) % 3,
            "inside",
        ),
        (CalibratedClassifierCV(GaussianNB(), ensemble=False), y, "not a linear classifier"),
        (FixedThresholdClassifier(CalibratedClassifierCV(ensemble=False)), y, "alone"),
    ],
)
def test_any_other_is_refused_with_the_cure(wrapper, labels, cure):
    with pytest.raises(TypeError, match=cure):
        rmm.certify(wrapper.fit(X, labels), NEW, 0.1)


def test_before_its_fit():
    with pytest.raises(ValueError, match="not fitted"):
        rmm.certify(CalibratedClassifierCV(), NEW, 0.1)
