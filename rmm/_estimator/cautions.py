"""What a fit should tell its caller, although every problem in it was solved."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.validation import LARGEST
from .._maps.choices import Linear, check_maps
from .._maps.cures import RULES
from .._model.sets import Ellipsoid
from .._rows.dask_order import computed
from .._support.errors import ConstantClassifierWarning, RMWarning, SolverError, UnmappableError
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .design import is_pairwise, prepare
from .fitting import Fit, solve_all
from .training import TrainingSet

_TRIAL_ROWS = 4000  # cures are tried on about so many rows, so that they cost little


def reviewed(model: Any, data: TrainingSet, fit: Fit, cautions: list[RMWarning]) -> list[RMWarning]:
    """The solvers' warnings about a model that was just fitted, with those about it as a whole."""
    cautions = [*_ignored_correlations(model, data), *cautions]
    if (model.status_ != "optimal").any() or not (lost := _never_predicted(model, data, fit)):
        return cautions
    causes = [Message(c, " ") for c in cautions if isinstance(c, ConstantClassifierWarning)]
    others = [c for c in cautions if not isinstance(c, ConstantClassifierWarning)]
    which = f"the class {lost[0]!r}" if len(lost) == 1 else f"the classes {lost[:10]}"
    fault = f"The model predicts {which} for no training row. "
    return [*others, ConstantClassifierWarning(Message(*causes, fault, _cure(model, data, fit)))]


def _ignored_correlations(model: Any, data: TrainingSet) -> Iterator[RMWarning]:
    maps = check_maps(model.features)
    if not maps or isinstance(maps[0], Linear) or not isinstance(data.eps, Ellipsoid):
        return
    if not data.eps._about(data.X).sets.axes.diagonal:
        yield RMWarning(
            f"{type(maps[0]).__name__} trains on the least box about each Ellipsoid, and so "
            "ignores its correlations. Certificates still hold. To use the correlations, put "
            "Linear first, with the combinations of columns that are best measured."
        )


def _never_predicted(model: Any, data: TrainingSet, fit: Fit) -> list[Any]:
    """Among the classes that have any weight. X is read only if the multipliers leave a doubt."""
    present, weights = fit.design.reduction.present, fit.design.weights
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
    if is_dask(data.X):
        return "Fit a sample in memory, and this warning will name a setting that finds it."
    sample = _sample(data)
    for change in _changes(model, data, fit):
        trial = copy.copy(model)
        vars(trial).update({"C": fit.C, "eps_scale": fit.design.eps_scale} | change)
        try:
            trial_fit, _ = solve_all(trial, prepare(trial, sample, trial.eps_scale), trial.C)
        except (SolverError, UnmappableError):
            continue
        trial._adopt(trial_fit, data.eps, data.header)
        if not _never_predicted(trial, sample, trial_fit):
            return Message("A trial fit found every class with ", _spelt(model, change), ".")
    tried = "Balanced class weights, a larger C and a smaller eps did not help in trial fits. "
    return Message(tried, "Add columns that tell the classes apart, or try ", RULES, ".")


def _changes(model: Any, data: TrainingSet, fit: Fit) -> Iterator[dict[str, Any]]:
    """First those that keep the uncertainty as it was stated."""
    if model.threshold:
        yield {"threshold": 0}
    if fit.C is None:
        return
    if len(model.classes_) > 2 and not is_pairwise(model):
        yield {"multi_class": "ovo"}
    balanced: dict[str, Any] = {}
    if model.class_weight != "balanced":
        yield (balanced := {"class_weight": "balanced"})
    larger = {"C": 100.0 * max(fit.C, 1)}
    yield larger
    if model.monotonic_cst is not None:
        yield {"monotonic_cst": None}
    if fit.design.eps_scale and not data.eps._is_zero:
        for share in (0.25, 0):
            yield {"eps_scale": share * fit.design.eps_scale}
        larger["eps_scale"] = 0
    yield balanced | larger


def _spelt(model: Any, change: dict[str, Any]) -> Message:
    parts: list[Any] = []
    for name, value in change.items():
        if isinstance(value, float):
            value = int(value) if value.is_integer() else float(f"{value:g}")
        # A search takes a list of values, under the plural of the name.
        option = Option(name, value) if hasattr(model, name) else Option(f"{name}s", [value])
        parts += [" and ", option]
    return Message(*parts[1:], ", which shrinks eps in training" if "eps_scale" in change else "")


def _sample(data: TrainingSet) -> TrainingSet:
    """As many rows of each class, where it has them, weighted to stand for all."""
    if len(data.y) <= _TRIAL_ROWS:
        return data
    _, classes, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    shares = np.minimum(1, max(_TRIAL_ROWS / len(counts), 20) / counts)[classes]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(shares)) < shares)
    sample = data.take(rows)
    return replace(sample, weights=(1 if data.weights is None else sample.weights) / shares[rows])
