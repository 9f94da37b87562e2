"""Fit a clone of any estimator, so that neither it nor anything inside it has seen other rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._data.validation import as_text
from .._support.kinds import is_a
from .._support.messages import Message, Option
from .._support.types import Indices
from .groups import splitter
from .inputs import states_error


def require_refittable(model: Any) -> None:
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise TypeError(
            f"Cross-validation fits the model again, which a {type(model).__name__} does not "
            "allow. Pass an estimator, such as RMClassifier."
        )
    for part in _parts(model):
        name, cv = type(part).__name__, getattr(part, "cv", None)
        is_prefit = isinstance(cv, str) and cv == "prefit"
        if is_prefit or is_a(part, "sklearn.frozen", "FrozenEstimator"):
            raise ValueError(
                f"This {name} keeps a model that is already fitted, and may have seen the rows "
                "that it would judge. Pass an estimator that is fitted anew."
            )
        if not (cv is None or isinstance(cv, Real) or hasattr(cv, "split")):
            raise ValueError(
                f"The cv of this {name} lists rows, which differ in each fold. Give it a number "
                "of folds, or a splitter."
            )
        if getattr(part, "_threshold_at_fit", None) not in (None, getattr(part, "threshold", None)):
            fault = "The threshold was set after the fit, perhaps by the rows that it would judge. "
            cure = "Cross-validate the model as it was fitted, or fit it again with "
            raise ValueError(Message(fault, cure, Option("threshold", part.threshold), "."))


def states_own_errors(model: Any) -> bool:
    """Whether a setting, or a search over one, says what the model is trained against."""
    for part in _parts(model):
        grids = getattr(part, "param_grid", getattr(part, "param_distributions", ()))
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            if any(name.split("__")[-1] in ("eps", "errors") for name in grid):
                return True
        if hasattr(part, "_fitted") and (part.errors is not None or states_error(part.eps)):
            return True
    return False


def fit_clone(model: Any, X: Any, y: Any, eps: Any, groups: Indices | None) -> Any:
    """scikit-learn's routing takes eps and the groups to whichever parts have a use for them."""
    from sklearn import clone, config_context
    from sklearn.model_selection import GroupShuffleSplit
    from sklearn.utils.metadata_routing import get_routing_for_object

    model = clone(model)
    for part in _parts(model) if groups is not None else ():
        cv = part.get_params(deep=False).get("cv", ...)
        if cv is None or isinstance(cv, Integral):
            part.set_params(cv=splitter(cv, groups))
        elif isinstance(cv, Real):  # the share that a threshold is tuned on
            part.set_params(cv=GroupShuffleSplit(1, test_size=cv, random_state=0))
    # CalibratedClassifierCV routes no groups to its folds, so the outermost ones are listed.
    if groups is not None and hasattr(getattr(model, "cv", None), "split"):
        model.set_params(cv=list(model.cv.split(np.zeros((len(y), 1)), as_text(y), groups)))
    given = {name: value for name, value in (("eps", eps), ("groups", groups)) if value is not None}
    with config_context(enable_metadata_routing=True):
        wanted = get_routing_for_object(model).consumes("fit", given)
        return model.fit(X, y, **{name: given[name] for name in wanted})


def _parts(model: Any) -> Iterator[Any]:
    """The model, and every estimator inside it."""
    settings = model.get_params(deep=True).values()
    return (part for part in (model, *settings) if hasattr(part, "fit"))
