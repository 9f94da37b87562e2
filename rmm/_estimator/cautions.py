"""What a fit should tell its caller, beyond what the solvers say of each problem."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._data.validation import LARGEST
from .._maps.chain import dense
from .._maps.choices import Linear, Rules, check_maps
from .._maps.cures import RULES
from .._model.sets import Ellipsoid
from .._rows.dask_order import computed
from .._support.errors import ConstantClassifierWarning, RMWarning
from .._support.kinds import is_dask, is_sparse
from .._support.messages import Message, Option
from .cures import Change, first_cure, sample_of, smaller_sets, spelt
from .design import Design
from .fitting import Fit
from .multiclass import MOST_PAIRED_CLASSES, first_ten
from .training import TrainingSet

_NEGLIGIBLE = 1e-7  # of the largest effect on a score; conic solvers leave no exact zeros
_ROWS_SEEN = 2000  # in looking for a column's effect


def reviewed(model: Any, data: TrainingSet, fit: Fit, cautions: list[RMWarning]) -> list[RMWarning]:
    """The solvers' warnings about a model that was just fitted, with those about it as a whole."""
    cautions = [*_ignored_correlations(model, data), *cautions]
    if (model.status_ != "optimal").any():
        return cautions
    if not (lost := _never_predicted(model, data, fit)):
        return [*cautions, *_ignored_bars(model, data)]
    causes = [Message(c, " ") for c in cautions if isinstance(c, ConstantClassifierWarning)]
    others = [c for c in cautions if not isinstance(c, ConstantClassifierWarning)]
    which = f"the class {lost[0]!r}" if len(lost) == 1 else f"the classes {first_ten(lost)}"
    fault = f"The model predicts {which} for no training row. "
    return [*others, ConstantClassifierWarning(Message(*causes, fault, _cure(model, data, fit)))]


def hard_margin_cure(model: Any, data: TrainingSet, design: Design) -> str:
    """A setting under which the enlarged sets leave a margin. A sample could not show that."""
    changes: list[Change] = [] if model.fit_intercept else [{"fit_intercept": True}]
    changes += smaller_sets(data, design, (0.75, 0.5, 0.25, 0))
    changes += [{"missing": "indicator"}] if model.missing == "range" else []
    unsolved = Fit(design, None, {}, len(data.y))
    change, _ = first_cure(model, data, data, unsolved, changes, lambda *_: True)
    return Message(" A trial fit found a margin with ", spelt(model, change), ".") if change else ""


def _ignored_correlations(model: Any, data: TrainingSet) -> Iterator[RMWarning]:
    maps = check_maps(model.features)
    if not maps or isinstance(maps[0], Linear) or not isinstance(data.eps, Ellipsoid):
        return
    if isinstance(maps[0], Rules) and maps[0].max_columns != 1:  # its sums use them
        return
    if not data.eps._about(data.X).sets.axes.diagonal:
        yield RMWarning(
            f"{type(maps[0]).__name__} trains on the least box about each Ellipsoid, and so "
            "ignores its correlations. Certificates still hold. To use the correlations, put "
            "Linear first, with the combinations of columns that are best measured."
        )


def _ignored_bars(model: Any, data: TrainingSet) -> Iterator[RMWarning]:
    """The hinge loss gives up a column altogether once its errors cost more than it gains."""
    uncertain = _uncertain_columns(data)
    if uncertain.all() or not uncertain.any():
        return
    fitted, X = model._fitted(), data.X
    for w in fitted.weights:
        if fitted.chain.is_linear and (is_dask(X) or is_sparse(X)):
            effects = abs(w)
        elif is_dask(X):  # the features of categories follow the caller's columns
            effects = np.bincount(fitted.chain.encoding.sources, abs(w))
        else:
            # Filled in, since the indicator of a gap is no use of the column's value.
            rows = fitted.chain.filled(dense(X[:: 1 + X.shape[0] // _ROWS_SEEN]))
            effects = np.ptp(fitted.chain.contributions(rows, w), axis=0)
        if effects[uncertain].max() > _NEGLIGIBLE * effects.max():
            return
    yield RMWarning(
        Message(
            "The model uses no column that has an error bar, so every row is safe from its bars, "
            "however large they are. To use those columns, try ",
            *(Option("loss", "logistic"), " or a smaller ", Option("eps_scale"), "."),
        )
    )


def _uncertain_columns(data: TrainingSet) -> np.ndarray:
    """Shape (p,). Bars on Dask are not read: the header may name them, or else all count."""
    p, schema = data.X.shape[1], data.header.schema
    uncertain = np.zeros(p, dtype=bool)
    for bars in (table.values for table in data.eps._tables.values()):
        if is_dask(bars):
            named = [bar.feature for bar in schema.bars] if schema else []
            uncertain[named or slice(None)] = True
        elif np.ndim(bars) < 2:
            uncertain |= np.any(bars)
        else:
            uncertain |= np.ravel(abs(bars).reshape(-1, bars.shape[-1]).sum(axis=0)) != 0
    uncertain[list(schema.categories) if schema else []] = False
    return uncertain


def _never_predicted(model: Any, data: TrainingSet, fit: Fit) -> list[Any]:
    """Among the classes that have any weight. X is read only if the multipliers leave a doubt."""
    present = fit.design.reduction.present
    weights = fit.design.row_weights(np.searchsorted(model.classes_, data.y))
    if not fit.design.basis.merges_rows and not model.threshold:
        # Under every loss, a row whose multiplier is below half its cost is on its own side.
        costs = (fit.C or LARGEST) * (np.ones(fit.n_rows) if weights is None else weights)
        right = costs > 0
        for answer in fit.answers.values():
            right[answer.rows] &= answer.multipliers < 0.49 * costs[answer.rows]
        if all((data.y[right] == label).any() for label in model.classes_[present]):
            return []
    (predicted,) = computed(model._fitted().scores(data.X).argmax(axis=1))
    return model.classes_[np.setdiff1d(present, predicted)].tolist()


def _cure(model: Any, data: TrainingSet, fit: Fit) -> str:
    sample, changes = sample_of(data), list(_changes(model, data, fit))

    def finds_every_class(trial: Any, trial_fit: Fit) -> bool:
        return not _never_predicted(trial, sample, trial_fit)

    change, untried = first_cure(model, data, sample, fit, changes, finds_every_class)
    if change:
        return Message("A trial fit found every class with ", spelt(model, change), ".")
    # The mildest change of each single setting.
    if usual := {name: c for c in reversed(untried) for name in c if len(c) == 1}:
        options = [
            part for change in reversed(usual.values()) for part in ("; or ", spelt(model, change))
        ]
        return Message("The usual cures, untried because of their cost, are ", *options[1:], ".")
    tried = "Balanced class weights, a larger C and a smaller eps did not help in trial fits. "
    return Message(tried, "Add columns that tell the classes apart, or try ", RULES, ".")


def _changes(model: Any, data: TrainingSet, fit: Fit) -> Iterator[Change]:
    """First those that keep the uncertainty as it was stated."""
    if model.threshold:
        yield {"threshold": 0}
    if fit.C is None:
        return
    together: Change = {}
    if not model.fit_intercept:
        yield (together := {"fit_intercept": True})
    if not data.pairwise and 2 < len(model.classes_) <= MOST_PAIRED_CLASSES:
        yield {"multi_class": "ovo"}
    if model.class_weight != "balanced":
        yield {"class_weight": "balanced"}
        together = together | {"class_weight": "balanced"}
    larger = {"C": 100.0 * max(fit.C, 1)}
    yield larger
    if model.monotonic_cst is not None:
        yield {"monotonic_cst": None}
    if model.constraints:
        yield {"constraints": None}
    smaller = list(smaller_sets(data, fit.design, (0.25, 0)))
    yield from smaller
    yield together | larger | (smaller[-1] if smaller else {})
