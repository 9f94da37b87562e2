"""Read whatever stands for a classifier as a ``FittedModel``. Nothing later probes a model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.header import header_of
from .._maps import Chain
from .._model.hyperplane import check_hyperplanes, is_plain
from .._model.solution import Solution
from .._support.kinds import is_a, is_sparse
from .._support.types import Floats
from .calibration import as_calibrated, inner_model, is_calibrated
from .fitted import FittedModel, model_class
from .threshold_wrappers import as_named, is_threshold_wrapper, read_threshold, require_sigmoid


def read_model(model: Any, *, thresholded: bool = True) -> FittedModel:
    """A ``FittedModel`` comes back as it is. Unless ``thresholded``, any threshold is ignored."""
    if isinstance(model, FittedModel):
        return model if thresholded else model.uncut()
    model = best_of(model)
    if is_threshold_wrapper(model):
        return _read_wrapper(model, thresholded)
    if is_calibrated(model):
        if not thresholded:
            raise TypeError("A CalibratedClassifierCV takes no threshold. Pass its inner model.")
        return as_calibrated(model, _read_classifier(_unwrapped(inner_model(model)), True))
    return _read_classifier(model, thresholded)


def best_of(model: Any) -> Any:
    """What a search chose, or what is frozen; any other model is itself."""
    if is_a(model, "sklearn.frozen", "FrozenEstimator"):
        return best_of(model.estimator)
    return best_of(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _unwrapped(model: Any) -> Any:
    """The model that gives the scores, which pass through a threshold's wrapper unchanged."""
    model = best_of(model)
    if is_threshold_wrapper(model):
        return _unwrapped(getattr(model, "estimator_", model.estimator))
    return model


def _read_wrapper(wrapper: Any, thresholded: bool) -> FittedModel:
    model = _unwrapped(wrapper)
    fitted = _read_classifier(model, thresholded=True)
    threshold, scale = read_threshold(wrapper, fitted.classes)
    if scale.is_probability:
        if not fitted.has_probabilities:
            require_sigmoid(model, fitted)
        fitted = fitted.uncut()  # our probabilities ignore our own threshold
    fitted = replace(
        fitted, has_probabilities=scale.is_probability, uncut_intercepts=None, threshold_scale=scale
    )
    return fitted.cut_at(scale.score_at(threshold)) if thresholded else fitted


def _read_classifier(model: Any, thresholded: bool) -> FittedModel:
    if hasattr(model, "_fitted") and model.__sklearn_is_fitted__():  # one of our estimators
        return model._fitted(thresholded=thresholded)
    if is_plain(model):
        weights, intercepts = check_hyperplanes(model, "model")
        classes = getattr(model, "classes", getattr(model, "_classes", None))
    else:
        weights, intercepts, classes = _read_estimator(model)
    if is_numbered := classes is None and len(weights) > 1:
        classes = np.arange(len(weights))
    if len(weights) == 2:  # two classes have one score: the second's lead
        weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
    norm = getattr(model, "_norm", getattr(model, "norm", None))
    return model_class(2 if classes is None else len(classes))(
        Chain(weights.shape[1]),
        weights,
        intercepts,
        classes,
        norm or "l2",
        header_of(model),
        states_norm=norm is not None,
        is_numbered=is_numbered,
        has_probabilities=isinstance(model, Solution) and model._settings.loss == "logistic",
    )


def _read_estimator(model: Any) -> tuple[Floats, Floats, np.ndarray]:
    name = type(model).__name__
    if is_calibrated(model):
        raise TypeError(
            "A CalibratedClassifierCV inside another wrapper cannot be certified. Put the "
            "threshold on the model inside it, or certify the CalibratedClassifierCV alone."
        )
    if hasattr(model, "steps") and hasattr(model, "fit"):
        raise TypeError(
            "model is a Pipeline, whose steps change X but not eps. Pass model[-1] with "
            "model[:-1].transform(X) and eps in those units, or scale inside the model, with "
            "RMClassifier(standardize=True)."
        )
    if not all(hasattr(model, key) for key in ("coef_", "intercept_", "classes_")):
        if hasattr(model, "cv_results_") and not getattr(model, "refit", True):
            raise ValueError(f"This {name} kept no model. Fit it with refit=True.")
        if hasattr(model, "fit") and not hasattr(model, "n_features_in_"):
            raise ValueError(f"This {name} is not fitted. Call its fit method first.")
        raise TypeError(
            f"model is a {name}, not a linear classifier. Pass a Solution, an RMClassifier, or a "
            "fitted classifier that has coef_, intercept_ and classes_. Weights w, or a pair "
            "(w, b), or (W, b) with a row of W for each class, will do too."
        )
    classes = np.asarray(model.classes_)
    if len(classes) > 2 and hasattr(model, "support_vectors_"):
        raise TypeError(
            f"A multiclass {name} votes one against one, so its coef_ certifies nothing. Use "
            "LinearSVC or RMClassifier, which predict the class of highest score."
        )
    coef = model.coef_.toarray() if is_sparse(model.coef_) else model.coef_
    weights = np.atleast_2d(np.asarray(coef, dtype=np.float64))
    one_score_a_class = len(weights) == len(classes) or (len(weights), len(classes)) == (1, 2)
    if len(classes) < 2 or not one_score_a_class or _is_multilabel(model, weights):
        raise TypeError(
            f"This {name} does not pick one of two or more classes by sign or by highest score. "
            "Fit it on one label per row."
        )
    intercepts = np.broadcast_to(np.ravel(model.intercept_).astype(np.float64), len(weights))
    if not (np.isfinite(weights).all() and np.isfinite(intercepts).all()):
        raise ValueError(f"This {name} has NaN or inf in coef_ or intercept_. Fit it again.")
    return weights, intercepts, classes


def _is_multilabel(model: Any, weights: Floats) -> bool:
    """A multilabel RidgeClassifier has a multiclass one's attributes; only ``predict`` tells."""
    if len(weights) == 1 or not hasattr(model, "predict"):
        return False
    return np.ndim(model.predict(as_named(np.zeros_like(weights[:1]), model))) != 1
