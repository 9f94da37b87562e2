"""Read whatever stands for a classifier as a ``FittedModel``."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.gate import header_of
from .._maps import Chain
from .._model.hyperplane import check_hyperplane, is_plain
from .._support.kinds import is_a, is_sparse
from .._support.types import Floats
from .fitted import FittedModel, model_class
from .threshold_wrappers import Cut, as_named, is_cut, require_sigmoid


def read_model(model: Any, *, thresholded: bool = True) -> FittedModel:
    """Its intercepts include the threshold, unless that is left out."""
    outer, model = _chosen(model), unwrapped(model)
    if not is_cut(outer):
        return _read_classifier(model, thresholded)
    fitted = _read_classifier(model, thresholded=True)
    cut = Cut.of(outer, fitted.classes)
    if cut.on_probability and our_estimator(model) is None:
        require_sigmoid(model, fitted)
    elif cut.on_probability:  # our probabilities ignore our own threshold
        fitted = model._fitted(thresholded=False)
    return cut.applied(fitted) if thresholded else fitted


def as_threshold(model: Any, score: float) -> float:
    """The model's ``threshold`` that cuts its unthresholded score there."""
    if not is_cut(outer := _chosen(model)):
        return score
    return Cut.of(outer, unwrapped(model).classes_).response(score)


def unwrapped(model: Any) -> Any:
    """The classifier inside any searches and threshold wrappers."""
    model = _chosen(model)
    return unwrapped(getattr(model, "estimator_", model.estimator)) if is_cut(model) else model


def our_estimator(model: Any) -> Any:
    """The RMClassifier or RMClassifierCV that a model is or wraps; None if there is none."""
    model = unwrapped(model)
    return model if hasattr(model, "_fitted") else None


def own_norm(model: Any) -> str | None:
    """The name of the norm under which a model was fitted, if it is one of ours."""
    model = unwrapped(model)
    return getattr(model, "_norm", getattr(model, "norm", None))


def _chosen(model: Any) -> Any:
    """What a search chose, or what is frozen; any other model is itself."""
    if is_a(model, "sklearn.frozen", "FrozenEstimator"):
        return _chosen(model.estimator)
    return _chosen(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _read_classifier(model: Any, thresholded: bool) -> FittedModel:
    if hasattr(model, "_fitted") and model.__sklearn_is_fitted__():
        return model._fitted(thresholded=thresholded)
    if is_plain(model):
        w, b = check_hyperplane(model, "model")
        weights, intercepts = w[None], np.array([b])
        classes = getattr(model, "classes", getattr(model, "_classes", None))
    else:
        weights, intercepts, classes = _read_estimator(model)
    kind = model_class(2 if classes is None else len(classes))
    chain, norm = Chain(weights.shape[1]), own_norm(model) or "l2"
    return kind(chain, weights, intercepts, classes, norm, header_of(model))


def _read_estimator(model: Any) -> tuple[Floats, Floats, np.ndarray]:
    name = type(model).__name__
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
            "(w, b), will do too."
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
