"""A model that has been read stands for the one that the caller passed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV

import rmm
from rmm._certify.model import read_model

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(60, 2)), columns=["a", "b"])
y = np.where(X.a + random.normal(size=60) > 0, "in", "out")
OURS = rmm.RMClassifier(eps=0.1, norm="linf", loss="logistic", threshold=0.4)
MODELS = {
    "ours": lambda: OURS.fit(X, y),
    "solution": lambda: rmm.solve_rm(X, y, 0.1, C=1, norm="l1"),
    "search": lambda: GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2).fit(X, y),
    "wrapper": lambda: FixedThresholdClassifier(OURS, threshold=0.3, pos_label="in").fit(X, y),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_predicts_certifies_and_chooses_a_threshold_as_the_model_does(name):
    model = MODELS[name]()
    fitted = read_model(model)
    assert read_model(fitted) is fitted
    np.testing.assert_array_equal(fitted.predictions(X.to_numpy()), model.predict(X))
    pd.testing.assert_frame_equal(rmm.certify(fitted, X, 0.2), rmm.certify(model, X, 0.2))
    ours, theirs = (rmm.choose_threshold(given, X, y, recall=0.8) for given in (fitted, model))
    assert ours == theirs


def test_it_keeps_its_eps_and_probabilities_under_other_names():
    model = MODELS["ours"]()
    fitted = read_model(model)
    renamed = replace(fitted, header=replace(fitted.header, names=("u", "v")))
    table = X.set_axis(["u", "v"], axis=1)
    pd.testing.assert_frame_equal(rmm.certify(renamed, table), rmm.certify(model, X, 0.1))
    log_odds = X.to_numpy() @ model.coef_[0] + model.intercept_[0]  # with no threshold
    probabilities = renamed.probabilities(X.to_numpy())
    np.testing.assert_allclose(probabilities[:, 1], 1 / (1 + np.exp(-log_odds)))
