"""Read whatever stands for a classifier as a ``FittedModel``."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.gate import header_of
from .._data.validation import is_sparse
from .._fitted import FittedModel, model_class
from .._maps import Chain
from .._model.hyperplane import check_hyperplane, is_plain
from .._support.types import Floats


def read_model(model: Any) -> FittedModel:
    model = getattr(model, "best_estimator_", model)
    if hasattr(model, "_fitted") and model.__sklearn_is_fitted__():
        return model._fitted()
    if is_plain(model):
        w, b = check_hyperplane(model, "model")
        weights, intercepts = w[None], np.array([b])
        classes = getattr(model, "classes", getattr(model, "_classes", None))
    else:
        weights, intercepts, classes = _read_estimator(model)
    kind = model_class(2 if classes is None else len(classes))
    chain, norm = Chain(weights.shape[1]), own_norm(model) or "l2"
    return kind(chain, weights, intercepts, classes, norm, header_of(model))


def our_estimator(model: Any) -> Any:
    """The RMClassifier or RMClassifierCV that a model is or wraps; None if there is none."""
    model = getattr(model, "best_estimator_", model)
    return model if hasattr(model, "_fitted") else None


def own_norm(model: Any) -> str | None:
    """The name of the norm under which a model was fitted, if it is one of ours."""
    return getattr(model, "_norm", getattr(model, "norm", None))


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
    probe = np.zeros_like(weights[:1])
    if hasattr(model, "feature_names_in_"):  # it would warn of a probe without them
        import pandas as pd

        probe = pd.DataFrame(probe, columns=model.feature_names_in_)
    return np.ndim(model.predict(probe)) != 1
