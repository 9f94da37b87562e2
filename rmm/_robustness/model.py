"""Every model that can be certified, read as one linear score per class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.scores import linear_scores
from .._data.validation import check_choice, check_labels, is_sparse
from .._model.sets import NORMS
from .._model.solution import Solution
from .._support.types import Floats, Indices


@dataclass(frozen=True)
class LinearModel:
    """Predicts the class of highest score. Of two classes, the first scores a constant zero."""

    weights: Floats  # (k, p)
    intercepts: Floats  # (k,)
    classes: np.ndarray
    norm: str

    def scores(self, X: Any) -> Any:
        """Shape (n, k); lazy if X is on Dask."""
        return linear_scores(X, self.weights.T, self.intercepts)

    def class_indices(self, y: Any, n: int, allow_unseen: bool = False) -> Indices:
        """Each label's place in ``classes``, or -1 for an allowed label that is not there."""
        labels = check_labels(y, n)
        indices = np.full(n, -1, dtype=np.intp)
        for index, label in enumerate(self.classes):
            indices[labels == label] = index
        if not allow_unseen and indices.min() < 0:
            row = int(indices.argmin())
            raise ValueError(
                f"y is {labels[[row]].tolist()[0]!r} in row {row}, but the model's classes are "
                f"{self.classes.tolist()}. Use the labels that it was fitted on, or drop that row."
            )
        return indices

    def contests(self, scores: Floats, held: Indices) -> Iterator[tuple[Indices, Floats, Floats]]:
        """For each class against each rival: its rows, their lead, and the lead's gradient."""
        for own in range(len(self.classes)):
            rows = np.flatnonzero(held == own)
            for rival in range(len(self.classes)) if len(rows) else ():
                if rival != own:
                    lead = scores[rows, own] - scores[rows, rival]
                    yield rows, lead, self.weights[own] - self.weights[rival]


def read_model(model: Any, norm: str | None) -> LinearModel:
    """The linear form of a Solution or a fitted classifier; ``norm=None`` means its own."""
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Solution):
        weights, intercepts, classes = model.w[None], np.array([model.b]), model.classes
    else:
        weights, intercepts, classes = _read_estimator(model)
    if len(weights) == 1:
        weights, intercepts = np.vstack([np.zeros_like(weights), weights]), np.r_[0.0, intercepts]
    norm = getattr(model, "norm", "l2") if norm is None else norm
    return LinearModel(weights, intercepts, classes, check_choice(norm, "norm", tuple(NORMS)))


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
            "fitted classifier that has coef_, intercept_ and classes_."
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
