"""What RMClassifier and RMClassifierCV share: validation, one fit, and prediction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from .._api.solve import solve_quietly
from .._data.containers import as_table
from .._data.dask_order import in_step
from .._data.gate import Header, admit, for_prediction
from .._data.scores import linear_scores
from .._data.table import Table
from .._data.validation import (
    as_text,
    check_flag,
    check_labels,
    check_weights,
    computed,
    is_dask,
)
from .._model.solution import Solution
from .._robustness.inputs import (
    eps_table,
    is_per_cell,
    is_shared,
    shape_of,
)
from .._support.errors import (
    ConstantClassifierWarning,
    InfeasibleError,
    RMWarning,
    SolverError,
    warn,
)
from .._support.types import Floats, Indices
from .training import TrainingSet, check_class_weight, row_weights

# Where all rows of positive weight are on one side, a constant has no loss and needs no solver.
_UNSOLVED: Any = SimpleNamespace(w=0.0, b=0.0, objective=0.0, gap=0.0, status="optimal", n_iter=0)


class BaseRM(ClassifierMixin, BaseEstimator):
    """Prediction needs only ``classes_``, ``coef_``, ``intercept_`` and ``n_features_in_``."""

    # Under metadata routing, eps reaches fit with no call to set_fit_request.
    __metadata_request__fit: ClassVar = {"eps": True}

    eps: Any
    norm: str
    fit_intercept: bool
    standardize: bool
    class_weight: Any
    method: str
    backend: Any
    tol: float
    max_iter: int | None
    time_limit: float | None

    def decision_function(self, X: Any) -> Any:
        """The linear scores of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n, p)

        Returns
        -------
        ndarray of shape (n,) for two classes, else (n, n_classes)
            Lazy if X is on Dask. Of two classes, a score above 0 means ``classes_[1]``.
        """
        check_is_fitted(self, "coef_")
        X = for_prediction(self._check_features(X, reset=False), self)
        if len(self.coef_) == 1:
            return linear_scores(X, self.coef_[0], self.intercept_[0])
        return linear_scores(X, self.coef_.T, self.intercept_)

    def predict(self, X: Any) -> Any:
        """The class of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n, p)

        Returns
        -------
        ndarray of shape (n,)
            Lazy if X is on Dask.
        """
        scores = self.decision_function(X)
        if not is_dask(scores):
            return _winners(scores, self.classes_)
        return scores.map_blocks(
            _winners,
            classes=self.classes_,
            drop_axis=list(range(1, scores.ndim)),
            meta=self.classes_[:0],
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Clean accuracy. For certified accuracy, see ``rmm.robust_accuracy``.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n, p)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional

        Returns
        -------
        float
        """
        check_is_fitted(self, "coef_")
        table, y, _, sample_weight = admit(
            X, y, sample_weight=sample_weight, check=self._check_array
        )
        predicted, y, sample_weight = computed(self.predict(table), y, sample_weight)
        labels = as_text(check_labels(y, len(predicted)))
        return float(accuracy_score(labels, as_text(predicted), sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_features(self, X: Any, *, reset: bool) -> Table:
        """X's record, once scikit-learn has set or checked the names and the number of features."""
        table = as_table(X)
        if len(table.shape) == 2 and table.shape[1]:
            validate_data(self, _stand_in(table), reset=reset, skip_check_array=True)
        return replace(table, values=self._check_array(table.values))

    def _check_array(self, X: Any) -> Any:
        """Refuse in scikit-learn's words. NaN is left to later checks, which name the row."""
        if is_dask(X):
            return X
        return check_array(
            X, accept_sparse="csr", ensure_all_finite=False, estimator=self, input_name="X"
        )

    def _check_training_set(self, X: Any, y: Any, sample_weight: Any, eps: Any) -> TrainingSet:
        # A fit that fails must not leave the last fit's weights under the new feature names.
        fitted = [name for name in vars(self) if name.endswith("_") and name[0] != "_"]
        for name in vars(self).keys() & {*fitted, "_header"}:
            delattr(self, name)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        from_constructor, eps = eps is None, self.eps if eps is None else eps
        table, y, eps, sample_weight = admit(X, y, eps, sample_weight, check=self._check_array)
        self._check_features(table, reset=True)
        X = table.values
        if table.units:  # the names are in feature_names_in_
            self._header = Header(units=Header.of(table).units)
        if is_dask(X) and is_dask(eps) and is_per_cell(eps):
            raise ValueError(
                "eps has a bar per cell, but on Dask only l2 radii can be solved. Pass a radius "
                "per row, or load X into memory."
            )
        X, y, sample_weight, eps = in_step(X, y, sample_weight, eps)
        column_or_1d(y, warn=True)
        n = X.shape[0]
        labels = check_labels(y, n)
        check_classification_targets(as_text(labels))
        if from_constructor and not is_shared(eps) and shape_of(eps)[0] != n:
            raise ValueError(
                f"The constructor's eps has shape {shape_of(eps)}, but X has {n} rows. Pass "
                "per-row and per-cell eps to fit, so that folds slice them; for a bar per "
                "feature, use eps.reshape(1, -1)."
            )
        check_class_weight(self.class_weight, np.unique(labels))
        weights = None if sample_weight is None else check_weights(sample_weight, n)
        return TrainingSet(X, labels, eps_table(eps, (n, X.shape[1]), self.norm), weights)

    def _fit(self, data: TrainingSet, C: float | None, eps_scale: float) -> None:
        for caution in self._fit_quietly(data, C, eps_scale):
            warn(caution)

    def _fit_quietly(self, data: TrainingSet, C: float | None, eps_scale: float) -> list[RMWarning]:
        """Solve one problem for two classes, else one for each class against the rest."""
        classes, indices = np.unique(data.y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}. Pass rows of two or more."
            )
        weights = row_weights(self.class_weight, classes, indices, data.weights)
        data = data.with_eps_scale(eps_scale)
        shift, scale = np.zeros(data.X.shape[1]), np.ones(data.X.shape[1])
        if check_flag(self.standardize, "standardize"):
            data, shift, scale = data.standardized(centre=self.fit_intercept)
        solve = partial(self._solve, data, C=C, weights=weights)
        # A bootstrap may give a rare class no weight at all.
        present = np.flatnonzero(np.bincount(indices, weights))
        solutions: dict[int, Solution] = {}
        cautions: list[RMWarning] = []
        if len(classes) == len(present) == 2:
            solutions[0], cautions = solve(indices == 1)
        elif len(present) > 1:
            solutions, cautions = _each_against_the_rest(solve, classes, indices, present)
        own = [solutions.get(k, _UNSOLVED) for k in range(1 if len(classes) == 2 else len(classes))]
        self.classes_ = classes
        self.n_features_in_ = len(scale)
        self.coef_ = np.array([solution.w / scale for solution in own])
        self.intercept_ = np.array([solution.b for solution in own]) - self.coef_ @ shift
        self.objective_ = np.array([solution.objective for solution in own])
        self.gap_ = np.array([solution.gap for solution in own])
        self.status_ = np.array([solution.status for solution in own])
        self.n_iter_ = np.array([solution.n_iter for solution in own])
        if len(present) < len(classes):
            _never_predict_the_rest(present, self.coef_, self.intercept_)
        return cautions

    def _solve(
        self, data: TrainingSet, positive: np.ndarray, C: float | None, weights: Floats | None
    ) -> tuple[Solution, list[RMWarning]]:
        return solve_quietly(
            data.X,
            positive,
            data.eps.item() if data.eps.size == 1 else data.eps,
            C=C,
            fit_intercept=self.fit_intercept,
            norm=self.norm,
            sample_weight=weights,
            method=self.method,
            backend=self.backend,
            tol=self.tol,
            max_iter=self.max_iter,
            time_limit=self.time_limit,
        )


def _each_against_the_rest(
    solve: Callable[[np.ndarray], tuple[Solution, list[RMWarning]]],
    classes: np.ndarray,
    indices: Indices,
    present: Indices,
) -> tuple[dict[int, Solution], list[RMWarning]]:
    """A solution for each present class; whatever goes wrong is told with the class's name."""
    labels, solutions, cautions = classes.tolist(), {}, []
    for index in present.tolist():
        try:
            solutions[index], own = solve(indices == index)
        except (InfeasibleError, SolverError) as error:
            error.args = (f"Class {labels[index]!r} against the rest: {error}",)
            raise
        cautions += [each for each in own if not isinstance(each, ConstantClassifierWarning)]
    constant = [labels[index] for index, solution in solutions.items() if not solution.w.any()]
    if constant:
        cautions.append(
            ConstantClassifierWarning(
                f"The classes {constant} have a constant score against the rest: w = 0. Shrink "
                "eps, or give those classes more class_weight."
            )
        )
    return solutions, cautions


def _never_predict_the_rest(present: Indices, coef: Floats, intercept: Floats) -> None:
    """Score each other class one below the mean of the present ones: finite, and never highest."""
    if len(coef) == 1:
        intercept[0] = 1.0 if present[0] else -1.0
        return
    absent = np.setdiff1d(np.arange(len(coef)), present)
    coef[absent], intercept[absent] = coef[present].mean(axis=0), intercept[present].mean() - 1


def _winners(scores: Floats, classes: np.ndarray) -> np.ndarray:
    return classes[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]


def _stand_in(X: Table) -> Any:
    """A table of one row with the columns of X, in a container that scikit-learn knows."""
    row = np.zeros((1, X.shape[1]))
    if X.columns is None:
        return row
    import pandas as pd

    return pd.DataFrame(row, columns=list(X.columns))
