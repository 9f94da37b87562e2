"""Certified accuracy, F1 and recall as scikit-learn scorers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from .._certify.accuracy import certified_accuracy
from .._certify.counts import certified_counts
from .._certify.inputs import check_multiple, is_shared, read_inputs, shape_of
from .._certify.model import best_of, read_model
from .._data.containers import typed_table
from .._data.validation import check_choice
from .._model.sets import Set, as_set
from .._rows import computed

BY_CLASS = ("certified_f1", "certified_balanced")
_HOW_TO_ROUTE = (
    "call sklearn.set_config(enable_metadata_routing=True), and pass eps to the search's fit or "
    "in cross_validate's params; or use RMClassifierCV, which needs no routing."
)


def robust_scorer(
    eps: Any = None, *, norm: str | None = None, metric: str = "certified", scale: float = 1
) -> Callable[..., float]:
    """A certified score, as ``scoring`` for ``GridSearchCV`` or ``cross_validate``.

    In a ``Pipeline``, eps applies to what the last step receives, as it does in ``fit``. If
    that step has ``errors``, the earlier ones may only select columns.

    Parameters
    ----------
    eps : float, array-like of shape (1, p), or a set of one row, optional
        The same for every row. By default each held-out row is scored against its own: the ``eps``
        that arrives by metadata routing, or else the model's ``errors``. The ``eps`` of the model's
        constructor is never used, since a search over it would then choose 0.
    norm : {"l2", "linf", "l1"}, optional
        The shape of the perturbation sets. By default the model's own, else "l2".
    metric : {"certified", "certified_f1", "certified_balanced"}, default="certified"
        Certified accuracy, or the mean over classes of certified F1 or of certified recall, as in
        ``robust_report``. A class with no row in y is left out, unless rows may be put in it, which
        gives it an F1 of 0.
    scale : float, default=1
        Multiplies the sets, wherever they came from.

    Returns
    -------
    callable
        ``scorer(estimator, X, y, *, eps=None, sample_weight=None)``.

    Examples
    --------
    >>> import rmm
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = [[-3.0], [-1.0], [-2.0], [-2.0], [3.0], [1.0], [2.0], [2.0]], [0] * 4 + [1] * 4
    >>> cross_val_score(rmm.RMClassifier(), X, y, cv=2, scoring=rmm.robust_scorer(1.5))
    array([0.5, 1. ])
    """
    check_choice(metric, "metric", ("certified", *BY_CLASS))
    if not is_shared(eps):
        raise ValueError(
            f"A fixed eps must be a scalar or of shape (1, p), not {shape_of(eps)}, because folds "
            f"cannot slice it. To score each row against its own eps, {_HOW_TO_ROUTE}"
        )
    (eps,) = computed(eps)
    stated = as_set(0.0 if eps is None else eps, norm)
    if not isinstance(eps, Set):  # a set has checked what it can without X
        stated._check(np.zeros((1, stated.shape[-1])))
    return RobustScorer(eps, norm, metric, check_multiple(scale))


@dataclass(frozen=True, eq=False)
class RobustScorer:
    """Not built by ``make_scorer``, whose functions see predictions but not the model."""

    eps: Any
    norm: str | None
    metric: str = "certified"
    scale: float = 1

    def __call__(
        self, estimator: Any, X: Any, y: Any, *, eps: Any = None, sample_weight: Any = None
    ) -> float:
        eps = self.eps if eps is None else eps
        given, (estimator, X) = X, _last_step(estimator, X)
        fitted = read_model(estimator)
        if eps is None and not fitted.header.states_errors:
            raise ValueError(
                "robust_scorer has no eps. Give it a fixed one, or give the model errors, or "
                + _HOW_TO_ROUTE
            )
        if eps is None and X is not given and not _cells_of(X) <= _cells_of(given):
            raise ValueError(
                "The Pipeline's earlier steps change the columns, so the model's errors no longer "
                "say how far a row may move. Let them only select columns, and transform inside "
                "the model, with standardize=True or features."
            )
        # A training fold may lack a rare class: its held-out rows are then simply wrong.
        inputs = read_inputs(fitted, X, y, eps, self.norm, sample_weight, scale=self.scale)
        if self.metric not in BY_CLASS:
            return certified_accuracy(inputs, allow_unseen=True)
        counts = certified_counts(inputs)
        if self.metric == "certified_f1":
            return float(counts.f1[counts.rows + counts.intruders > 0].mean())
        return float(counts.recall[counts.rows > 0].mean())

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner="robust_scorer")
        request.score.add_request(param="eps", alias=self.eps is None)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def __getattr__(self, name: str) -> Any:
        # Searches and tuners take every scorer for one of ``make_scorer``, so one of those answers.
        if name.startswith("_") and not name.startswith("__"):
            return getattr(make_scorer(_score_without_the_model), name)
        raise AttributeError(f"{self.__class__.__name__} has no attribute {name!r}")

    def __repr__(self) -> str:
        metric = f", metric={self.metric!r}" if self.metric in BY_CLASS else ""
        scale = f", scale={self.scale:g}" * (self.scale != 1)
        return f"robust_scorer(eps={self.eps!r}, norm={self.norm!r}{metric}{scale})"


def _score_without_the_model(y: Any, predicted: Any, sample_weight: Any = None) -> NoReturn:
    raise TypeError(
        "TunedThresholdClassifierCV scores predictions alone, and robust_scorer needs the "
        "model. Use rmm.choose_threshold, which finds a threshold for certified scores."
    )


def _cells_of(X: Any) -> set[bytes]:
    """What each column holds, whatever its name, its place and its type of number."""
    table, contents = typed_table(X), set()
    for column in range(table.width):
        try:
            cells = np.ma.filled(table.cells(column).astype(np.float64), np.nan)
            contents.add(np.nan_to_num(cells, nan=np.inf).tobytes())
        except (TypeError, ValueError):  # categories
            contents.add(repr(table.texts(column)).encode())
    return contents


def _last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The classifier inside any searches and pipelines, and X as it arrives there."""
    estimator = best_of(estimator)
    if not isinstance(estimator, Pipeline):
        return estimator, X
    for _, step in estimator.steps[:-1]:
        if step is not None and step != "passthrough":
            X = step.transform(X)
    return _last_step(estimator[-1], X)
