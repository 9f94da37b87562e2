"""What RMClassifier and RMClassifierCV share: validation, one fit, and prediction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from .._api.verify import Certificate
from .._certify.fitted import FittedModel, model_class
from .._certify.inputs import is_shared, shape_of
from .._data.gate import admit, for_prediction, spelt_as
from .._data.header import Header, header_of
from .._data.labelled import LabelledArray
from .._data.numbers import AS_CATEGORIES, as_labelled
from .._data.typed import TypedTable
from .._data.validation import as_text, check_flag, check_labels, check_weights
from .._files.options import FileLayout
from .._maps import Chain
from .._maps.choices import check_maps
from .._model.sets import Set, as_set, chosen
from .._model.sets.streamed import in_memory, in_step_with
from .._model.streamable import check_streamable
from .._rows.dask_order import computed
from .._support.errors import warn
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .._support.types import Floats, Matrix
from .._table.inputs import learn_header, read_features, read_table
from .._table.stating import Statement
from .cautions import reviewed
from .design import fills, is_pairwise, prepare
from .fitting import Fit, solve_all
from .multiclass import check_class_count
from .pickles import up_to_date
from .proofs import verify_estimator
from .training import TrainingSet, check_class_weight, check_not_bars, check_threshold


def _is_logistic(model: BaseRM) -> bool:
    if model.loss != "logistic":
        raise AttributeError('Probabilities need loss="logistic". Fit with that.')
    return True


class BaseRM(ClassifierMixin, BaseEstimator):
    """A linear model needs only ``classes_``, ``coef_``, ``intercept_`` and ``n_features_in_``."""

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

    # Pickles of earlier releases lack these settings.
    loss: str = "hinge"
    l1_ratio: float = 0.0
    monotonic_cst: Any = None
    features: Any = None
    multi_class: str = "auto"
    missing: str = "error"
    n_jobs: int | None = None
    progress: bool = False
    threshold: float = 0.0
    errors: Any = None
    categorical_features: Any = None
    clip: Any = None
    na_values: Any = None

    _model: FittedModel | None = None  # read it through ``_fitted``
    _set_norm: str | None = None  # that of the set in training, if ``norm`` does not say it
    _proofs: Fit | None = None
    _file_layout: FileLayout | None = None  # from ``rmm fit``

    @cached_property
    def coef_(self) -> Floats:
        """Set by ``fit``, where the model is linear in X."""
        raise AttributeError(
            "coef_ exists only on a fitted model that is linear in X. To see what another "
            "learned, use rmm.terms or rmm.plotting.plot_effects."
        )

    def decision_function(self, X: Any) -> Any:
        """The scores of each row. The highest wins.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n, p)

        Returns
        -------
        ndarray of shape (n,) for two classes, else (n, n_classes)
            Lazy if X is on Dask. Of two classes, it is the score minus ``threshold``, and
            a value above 0 means ``classes_[1]``.
        """
        fitted, rows = self._model_and_rows(X)
        scores = fitted.scores(rows)
        return scores[:, 1] if len(self.classes_) == 2 else scores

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
        fitted, rows = self._model_and_rows(X)
        return fitted.predictions(rows)

    @available_if(_is_logistic)
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, under ``loss="logistic"``. It ignores ``threshold``.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n, p)

        Returns
        -------
        ndarray of shape (n, n_classes)
            Lazy if X is on Dask.

        Examples
        --------
        >>> import rmm
        >>> model = rmm.RMClassifier(loss="logistic").fit([[-1.0], [1.0]], ["no", "yes"])
        >>> model.predict_proba([[0.0], [1.0]]).round(2).tolist()
        [[0.5, 0.5], [0.34, 0.66]]
        """
        fitted, rows = self._model_and_rows(X, thresholded=False)
        return fitted.probabilities(rows)

    @available_if(_is_logistic)
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of ``predict_proba``, shape (n, n_classes), without its underflow.

        Examples
        --------
        >>> import rmm
        >>> model = rmm.RMClassifier(loss="logistic").fit([[-1.0], [1.0]], ["no", "yes"])
        >>> model.predict_log_proba([[2000.0]]).round().tolist()
        [[-1350.0, 0.0]]
        """
        fitted, rows = self._model_and_rows(X, thresholded=False)
        return fitted.probabilities(rows, log=True)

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
        check_is_fitted(self)
        given = read_features(X, header_of(self), y, sample_weight)
        table, y, _, sample_weight = admit(*given, check=self._check_array)
        predicted, y, sample_weight = computed(self.predict(table), y, sample_weight)
        labels = as_text(check_labels(y, len(predicted)))
        return float(accuracy_score(labels, as_text(predicted), sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return not vars(self).keys().isdisjoint(("coef_", "_model"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.errors is None and self.categorical_features is None
        tags.input_tags.allow_nan = self.missing in ("range", "indicator")
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(up_to_date(state))

    @property
    def _norm(self) -> str:
        return self._set_norm or self.norm

    @property
    def _header(self) -> Header:
        if self._model is None:
            return Header()
        return replace(self._model.header, allows_missing=self._model.chain.fill is not None)

    def _fitted(self, *, thresholded: bool = True) -> FittedModel:
        """The model, with whatever the caller has since assigned to its public attributes."""
        model = self._model
        weights = np.asarray(
            self.coef_ if model is None or "coef_" in vars(self) else model.weights
        )
        kind = model_class(len(self.classes_)) if model is None else type(model)
        fitted = kind(
            Chain(weights.shape[1]) if model is None else model.chain,
            weights,
            np.asarray(self.intercept_),
            self.classes_,
            self._norm,
            header_of(self),
            eps=self.eps,
            has_probabilities=self.loss == "logistic",
        )
        threshold = check_threshold(self.threshold, len(self.classes_)) if thresholded else 0
        return fitted.cut_at(threshold) if threshold else fitted

    def _model_and_rows(self, X: Any, *, thresholded: bool = True) -> tuple[FittedModel, Matrix]:
        check_is_fitted(self)
        fitted = self._fitted(thresholded=thresholded)
        table = spelt_as(read_features(X, fitted.header).X, fitted.header)
        table = self._check_features(table, reset=False)
        return fitted, for_prediction(table, fitted.header)

    def _verify(self, X: Any, y: Any, eps: Any) -> Certificate:
        return verify_estimator(self, X, y, eps)

    def _check_features(self, X: Any, *, reset: bool) -> LabelledArray:
        """X's record, once scikit-learn has set or checked the names and the number of features."""
        table = as_labelled(X)
        if len(table.shape) == 2 and table.shape[1]:
            validate_data(self, _stand_in(table), reset=reset, skip_check_array=True)
        return replace(table, values=self._check_array(table.values))

    def _check_array(self, X: Any) -> Any:
        """Refuse in scikit-learn's words. NaN is left to later checks, which name the row."""
        if is_dask(X):
            return X
        try:
            return check_array(
                X, accept_sparse="csr", ensure_all_finite=False, estimator=self, input_name="X"
            )
        except ValueError as error:
            if "string" in str(error):
                raise ValueError(f"{error}. {AS_CATEGORIES}") from None
            raise

    @contextmanager
    def _replacing_the_fit(self) -> Iterator[None]:
        """Forget the last fit, but bring it back whole if this one fails or is interrupted."""
        before = dict(vars(self))
        try:
            fitted = [name for name in before if name.endswith("_") and name[0] != "_"]
            for name in before.keys() & {*fitted, "_model", "_set_norm", "_proofs", "_file_layout"}:
                delattr(self, name)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _learn_header(self, X: Any, eps: Any) -> Header:
        """What the settings say of X's columns. ``eps`` is the argument of ``fit``."""
        stated = Statement(*(getattr(self, name) for name in Statement._fields))
        if stated.is_empty and not isinstance(X, TypedTable):
            return Header()
        header = learn_header(X, stated, needs_bars=eps is None)
        has_eps = self.eps is not None and not in_memory(as_set(self.eps, None))._is_zero
        if header.states_errors and has_eps:
            raise ValueError(
                "errors and the constructor's eps both say how far the rows may move. Leave eps "
                "at 0, and give errors a constant for any column that needs one."
            )
        is_a_set = isinstance(self.eps if eps is None else eps, Set)
        if self.clip is not None and (is_a_set or self.norm == "l1"):
            other = "a set, which has its own shape" if is_a_set else Option("norm", "l1")
            raise ValueError(
                Message(
                    Option("clip"), " makes a box, so it cannot go with ", other, ". Choose one."
                )
            )
        return replace(header, allows_missing=fills(self))

    def _check_training_set(self, X: Any, y: Any, sample_weight: Any, eps: Any) -> TrainingSet:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        check_not_bars(sample_weight)
        given, header = X, self._learn_header(X, eps)
        has_errors = header.states_errors
        from_constructor, bars_replaced = (
            eps is None and not has_errors,
            has_errors and eps is not None,
        )
        eps = self.eps if from_constructor else eps
        if eps is None and not has_errors:
            raise TypeError("eps is None. Pass a radius, an array of them, or 0 for exact data.")
        norms = {"norm": chosen(self.norm), "default_norm": self.norm}
        table, y, stated, sample_weight = read_table(
            X, y, eps, sample_weight, header, check=self._check_array, **norms
        )
        self._check_features(table, reset=True)
        X = table.values
        if is_dask(X) and (check_maps(self.features) or fills(self)):
            raise ValueError(
                'features, missing="range" and "indicator" are not available on Dask. Fit on a '
                "sample in memory; that model can predict and certify on Dask."
            )
        check_streamable(X, stated, vars(self))
        X, y, sample_weight, stated = in_step_with(X, y, sample_weight, stated)
        column_or_1d(y, warn=True)
        n = X.shape[0]
        labels = check_labels(y, n)
        check_classification_targets(as_text(labels))
        if from_constructor and not is_shared(eps) and len(stated) != n:
            raise ValueError(
                f"The constructor's eps has shape {shape_of(stated)}, but X has {n} rows. Pass "
                "per-row and per-cell eps to fit, so that folds slice them; for a bar per "
                "feature, use eps.reshape(1, -1)."
            )
        classes = np.unique(labels)
        check_class_count(len(classes), is_pairwise(self))
        check_class_weight(self.class_weight, classes)
        check_threshold(self.threshold, len(classes))
        weights = None if sample_weight is None else check_weights(sample_weight, n)
        # Otherwise the sets are checked later, once cells are filled and categories encoded.
        if not fills(self) and not (header.schema and header.schema.categories):
            stated._check(X)
        whole = None if header.schema is None else given
        header = replace(Header.of(table), schema=header.schema)
        return TrainingSet(X, labels, stated, weights, header, whole, bars_replaced)

    def _fit(self, data: TrainingSet, C: float | None, eps_scale: float) -> None:
        progress = check_flag(self.progress, "progress")
        prepared = prepare(self, data, eps_scale)
        fit, cautions = solve_all(self, prepared, C, n_jobs=self.n_jobs, progress=progress)
        self._adopt(fit, data.eps, data.header)
        if data.bars_replaced and self._model and (fill := self._model.chain.fill):
            # That eps says nothing of how large a bar that is missing from a later table may be.
            fill = replace(fill, largest_bars=np.full_like(fill.largest_bars, np.nan))
            self._model = replace(self._model, chain=replace(self._model.chain, fill=fill))
        for caution in reviewed(self, data, fit, cautions):
            warn(caution)

    def _adopt(self, fit: Fit, stated: Set, header: Header) -> None:
        classes = fit.design.reduction.classes
        kind = model_class(len(classes), is_pairwise(self))
        self._keep(kind(*fit.model(), classes, stated._norm.name, replace(header, names=None)))
        self.objective_, self.gap_ = fit.figure("objective"), fit.figure("gap")
        self.status_, self.n_iter_ = fit.figure("status"), fit.figure("n_iter")
        self._proofs = fit

    def _keep(self, model: FittedModel) -> None:
        """Store the model, and show its parts under scikit-learn's names."""
        self._model, self._set_norm = model, None if model.norm == self.norm else model.norm
        self.classes_, self.intercept_ = model.classes, model.intercepts
        self.n_features_in_ = model.chain.n_features
        if model.chain.is_linear:
            self.coef_ = model.weights


def _stand_in(X: LabelledArray) -> Any:
    """A table of one row with the columns of X, in a container that scikit-learn knows."""
    row = np.zeros((1, X.shape[1]))
    if X.columns is None:
        return row
    import pandas as pd

    return pd.DataFrame(row, columns=list(X.columns))
