"""What RMClassifier and RMClassifierCV share: one fit, and prediction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._api.verify import Certificate
from .._certify.digest import digest_of, row_keys
from .._certify.fitted import FittedModel, model_class
from .._data.gate import admit, for_prediction, spelt_as
from .._data.header import Header, header_of
from .._data.scores import accuracy
from .._data.validation import check_flag
from .._files.options import FileLayout
from .._maps import Chain
from .._model.sets import Set
from .._support.errors import InfeasibleError, warn
from .._support.kinds import is_dask
from .._support.messages import Message
from .._support.types import Floats, Matrix
from .._table.inputs import read_features
from .cautions import hard_margin_cure, reviewed
from .changes import refuse_changes, settings_as_text
from .design import prepare
from .early import check_plain_array
from .fitting import Fit, solve_all
from .multiclass import OneVsOneReduction
from .pickles import up_to_date
from .proofs import verify_estimator
from .reading import are_constants, check_features, check_values
from .training import TrainingSet, check_threshold

# What a fit leaves, besides the public attributes.
_OF_THE_FIT = (
    *("_model", "_set_norm", "_proofs", "_file_layout"),
    *("_digest", "_eps_replaced", "_fitted_with", "_threshold_at_fit"),
)


def _is_logistic(model: BaseRM) -> bool:
    if model.loss != "logistic":
        raise AttributeError('Probabilities need loss="logistic". Fit with that.')
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class SharedParameters:
    """The constructor's parameters that both estimators have. ``RMClassifier`` describes them.

    A default also stands in for a parameter that a pickle of an earlier release lacks.
    """

    eps: Any = 0.0
    norm: str = "l2"
    fit_intercept: bool = True
    standardize: bool = False
    class_weight: Any = None
    method: str = "auto"
    backend: Any = None
    tol: float = 1e-6
    max_iter: int | None = None
    time_limit: float | None = None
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
    constraints: Any = None


class BaseRM(SharedParameters, ClassifierMixin, BaseEstimator):
    """A linear model needs only ``classes_``, ``coef_``, ``intercept_`` and ``n_features_in_``."""

    # Under metadata routing, eps reaches fit with no call to set_fit_request.
    __metadata_request__fit: ClassVar = {"eps": True}

    _model: FittedModel | None = None  # read it through ``_fitted``
    _set_norm: str | None = None  # that of the set in training, if ``norm`` does not say it
    _proofs: Fit | None = None
    _file_layout: FileLayout | None = None  # from ``rmm fit``
    _digest: str | None = None  # of the training rows; none is kept on Dask
    _eps_replaced: bool = False  # whether ``fit`` was given other errors than the constructor
    _threshold_at_fit: float | None = None  # None if the release that fitted it kept no record
    _fitted_with: Mapping[str, str] = MappingProxyType({})  # see ``settings_as_text``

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
        self._check_before_reading(X)
        given = read_features(X, header_of(self), y, sample_weight)
        table, y, _, sample_weight = admit(*given, check=partial(check_values, self))
        return accuracy(self.predict(table), y, sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return not vars(self).keys().isdisjoint(("coef_", "_model"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = self.categorical_features is not None
        lists_categories = np.ndim(self.categorical_features) and len(self.categorical_features)
        tags.input_tags.sparse = not lists_categories and are_constants(self.errors)
        tags.input_tags.allow_nan = self.missing in ("range", "indicator")
        signs = self.monotonic_cst
        has_signs = np.any(list(signs.values()) if isinstance(signs, Mapping) else signs)
        tags.classifier_tags.multi_class = not (has_signs or self.threshold or self.constraints)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        proofs = {"_proofs": self._proofs.without_multipliers()} if self._proofs else {}
        return super().__getstate__() | proofs

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(up_to_date(state))
        if self._model and not self._fitted_with:  # earlier releases kept no record
            self._fitted_with = settings_as_text(self)

    @property
    def _norm(self) -> str:
        return self._set_norm or self.norm

    @property
    def _header(self) -> Header:
        if self._model is None:
            return Header()
        return replace(self._model.header, allows_missing=self._model.chain.fill is not None)

    def _fitted(self, *, thresholded: bool = True) -> FittedModel:
        """The model, to be certified or explained."""
        refuse_changes(self)
        return self._predictor(thresholded=thresholded)

    def _predictor(self, *, thresholded: bool = True) -> FittedModel:
        """The model, with whatever the caller has since assigned to its public attributes."""
        model = self._model
        weights = (
            np.asarray(self.coef_) if model is None or "coef_" in vars(self) else model.weights
        )
        kind = model_class(len(self.classes_)) if model is None else type(model)
        fitted = kind(
            Chain(weights.shape[1]) if model is None else model.chain,
            weights,
            np.asarray(self.intercept_),
            self.classes_,
            self._norm,
            header_of(self),
            eps=None if self._eps_replaced else self.eps,
            has_probabilities=self.loss == "logistic",
        )
        threshold = check_threshold(self.threshold, len(self.classes_)) if thresholded else 0
        return fitted.cut_at(threshold) if threshold else fitted

    def _model_and_rows(self, X: Any, *, thresholded: bool = True) -> tuple[FittedModel, Matrix]:
        self._check_before_reading(X)
        fitted = self._predictor(thresholded=thresholded)
        table = spelt_as(read_features(X, fitted.header).X, fitted.header)
        table = check_features(self, table, reset=False)
        return fitted, for_prediction(table, fitted.header)

    def _check_before_reading(self, X: Any) -> None:
        check_is_fitted(self)
        if self._header.schema is not None:
            check_plain_array(self, X, self.n_features_in_)

    def _verify(self, X: Any, y: Any, eps: Any) -> Certificate:
        return verify_estimator(self, X, y, eps)

    @contextmanager
    def _replacing_the_fit(self) -> Iterator[None]:
        """Forget the last fit, but bring it back whole if this one fails or is interrupted."""
        before = dict(vars(self))
        try:
            fitted = [name for name in before if name.endswith("_") and name[0] != "_"]
            for name in before.keys() & {*fitted, *_OF_THE_FIT}:
                delattr(self, name)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _fit(self, data: TrainingSet, C: float | None, eps_scale: float) -> None:
        progress = check_flag(self.progress, "progress")
        prepared = prepare(self, data, eps_scale)
        try:
            fit, cautions = solve_all(self, prepared, C, n_jobs=self.n_jobs, progress=progress)
        except InfeasibleError as error:
            if prepared.enlargement:
                error.args = (Message(error, hard_margin_cure(self, data, prepared.design)),)
            raise
        self._adopt(fit, data.eps, data.header)
        self._digest = None if is_dask(data.X) else digest_of(row_keys(data.X))
        self._fitted_with, self._threshold_at_fit = settings_as_text(self), float(self.threshold)
        for caution in reviewed(self, data, fit, cautions):
            warn(caution)

    def _adopt(self, fit: Fit, stated: Set, header: Header) -> None:
        classes = fit.design.reduction.classes
        kind = model_class(len(classes), isinstance(fit.design.reduction, OneVsOneReduction))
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
