"""scikit-learn's ``CalibratedClassifierCV``, which moves the score at which classes change."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._support.kinds import is_a
from .._support.types import Floats
from .fitted import FittedModel

_FARTHEST = 1e30  # of the scores that are tried; a calibrator may work in single precision
_POINTS, _ROUNDS = 1025, 16  # which narrow the cut to the last bit, or to 1e-18


def is_calibrated(model: Any) -> bool:
    return is_a(model, "sklearn.calibration", "CalibratedClassifierCV")


def inner_model(wrapper: Any) -> Any:
    """The one classifier whose score the wrapper maps to a probability."""
    if not hasattr(wrapper, "calibrated_classifiers_"):
        raise ValueError("This CalibratedClassifierCV is not fitted. Call its fit method first.")
    if (count := len(wrapper.classes_)) != 2:
        raise TypeError(
            f"A CalibratedClassifierCV of {count} classes compares curved functions of the scores, "
            "so it cannot be certified. Predict and certify with the model inside it, and take "
            "only probabilities from the wrapper. Or calibrate one class against the rest."
        )
    if (count := len(wrapper.calibrated_classifiers_)) != 1:
        raise TypeError(
            f"This CalibratedClassifierCV averages {count} models, so it cannot be certified. Fit "
            "it with ensemble=False, or round a FrozenEstimator."
        )
    return wrapper.calibrated_classifiers_[0].estimator


def as_calibrated(wrapper: Any, fitted: FittedModel) -> FittedModel:
    """The inner model, cut where the wrapper's prediction changes.

    Each of scikit-learn's maps is monotone. The cut is found by asking the map itself, so a level
    stretch at one half, and the map's own rounding, count just as they do in ``predict``.
    """
    (calibrator,) = wrapper.calibrated_classifiers_[0].calibrators

    def is_second(scores: Floats) -> np.ndarray:
        chances = np.reshape(calibrator.predict(scores), (len(scores), -1))
        return chances[:, -1] > (chances[:, 0] if chances.shape[1] == 2 else 1 - chances[:, 0])

    ends = np.array([-_FARTHEST, _FARTHEST])
    at_low, at_high = is_second(ends)
    fitted = replace(fitted, has_probabilities=False)
    if at_low == at_high:
        constant = np.array([1.0 if at_high else -1.0])
        return replace(
            fitted, weights=0 * fitted.weights, intercepts=constant, uncut_intercepts=None
        )
    sign = 1 if at_high else -1  # a map may fall, if held-out rows contradict the model
    for _ in range(_ROUNDS):
        grid = np.linspace(ends[0], ends[1], _POINTS)
        first = is_second(sign * grid).argmax()
        ends = grid[first - 1 : first + 1]
    rising = replace(fitted, weights=sign * fitted.weights, intercepts=sign * fitted.intercepts)
    return rising.cut_at(ends[0])
