"""scikit-learn's classifiers that cut another's score, or its probability, at a threshold."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from scipy.special import expit

from .._support.kinds import is_a
from .._support.types import Floats
from .fitted import FittedModel, ThresholdScale


def is_threshold_wrapper(model: Any) -> bool:
    kinds = "FixedThresholdClassifier", "TunedThresholdClassifierCV"
    return is_a(model, "sklearn.model_selection", *kinds)


def read_threshold(wrapper: Any, classes: np.ndarray) -> tuple[float, ThresholdScale]:
    """A row goes to the positive class if its response is at least this threshold."""
    name, method = type(wrapper).__name__, wrapper.response_method
    if len(classes) != 2:
        raise ValueError(f"A {name} needs two classes, but its estimator has {len(classes)}.")
    is_probability = method != "decision_function" and hasattr(wrapper, "predict_proba")
    if method == "predict_proba" and not is_probability:
        raise TypeError(f"This {name} cuts a probability, but its estimator gives none.")
    if hasattr(wrapper, "threshold"):
        threshold, label = wrapper.threshold, wrapper.pos_label
    elif hasattr(wrapper, "best_threshold_"):
        threshold, label = wrapper.best_threshold_, _tuned_label(wrapper, classes)
    else:
        raise ValueError(f"This {name} is not fitted. Call its fit method first.")
    if label is not None and label not in classes.tolist():
        raise ValueError(f"pos_label is {label!r}, but the classes are {classes.tolist()}.")
    if threshold == "auto":
        threshold = 0.5 if is_probability else 0.0
    return float(threshold), ThresholdScale(-1 if label == classes[0] else 1, is_probability)


def require_sigmoid(model: Any, fitted: FittedModel) -> None:
    """Refuse another library's linear model unless its probability is its score's sigmoid."""
    w, b = fitted.weights[0], fitted.intercepts[0]
    rows = np.outer(np.linspace(-4, 4, 9) - b, w / (w @ w or 1))
    probabilities = model.predict_proba(as_named(rows, model))[:, 1]
    if not np.allclose(probabilities, expit(rows @ w + b), rtol=0, atol=1e-6):
        raise TypeError(
            f"The probability of this {type(model).__name__} is not the sigmoid of its score, so a "
            'threshold on it certifies nothing. Pass response_method="decision_function".'
        )


def as_named(rows: Floats, model: Any) -> Any:
    """Under the model's feature names, without which it would warn."""
    if not hasattr(model, "feature_names_in_"):
        return rows
    import pandas as pd

    return pd.DataFrame(rows, columns=model.feature_names_in_)


def _tuned_label(wrapper: Any, classes: np.ndarray) -> Any:
    """It is hidden in the scorer, but it is what a threshold that every row passes predicts."""
    from sklearn.dummy import DummyClassifier

    probe, rows = copy.copy(wrapper).set_params(response_method="auto"), np.zeros((2, 1))
    probe.estimator_, probe.best_threshold_ = DummyClassifier().fit(rows, classes), -np.inf
    return probe.predict(rows)[0]
