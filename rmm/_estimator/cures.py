"""Find a setting that mends a fit, by trial fits that cost a small share of it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from .._support.errors import InfeasibleError, SolverError, UnmappableError
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .design import Design, prepare
from .fitting import Fit, solve_all
from .training import TrainingSet

Change: TypeAlias = dict[str, Any]  # from a setting's name to its new value

_TRIAL_ROWS = 4000
# Work is counted in cells and not in seconds, so that a message is the same on every machine.
_WORK_OF_A_SOLVE = 25_000  # however small its problem
_UNNOTICED_WORK = 1_000_000
_SHARE_OF_THE_FIT = 0.1


def first_cure(
    model: Any,
    data: TrainingSet,
    sample: TrainingSet,
    fit: Fit,
    changes: list[Change],
    is_cured: Callable[[Any, Fit], bool],
) -> tuple[Change | None, list[Change]]:
    """The first change that works on the sample, if any; and those that were too dear to try."""
    affordable = _affordable_trials(data, sample, fit)
    for change in changes[:affordable]:
        trial = copy.copy(model)
        vars(trial).update({"C": fit.C, "eps_scale": fit.design.eps_scale} | change)
        rows = replace(sample, pairwise=sample.pairwise or "multi_class" in change)
        try:
            trial_fit, _ = solve_all(trial, prepare(trial, rows, trial.eps_scale), trial.C)
        except (InfeasibleError, SolverError, UnmappableError):
            continue
        trial._adopt(trial_fit, data.eps, data.header)
        if is_cured(trial, trial_fit):
            return change, []
    return None, changes[affordable:]


def smaller_sets(data: TrainingSet, design: Design, shares: tuple[float, ...]) -> Iterator[Change]:
    if design.eps_scale and (is_dask(data.X) or not data.eps._is_zero):
        yield from ({"eps_scale": share * design.eps_scale} for share in shares)


def spelt(model: Any, change: Change) -> Message:
    parts: list[Any] = []
    for name, value in change.items():
        if isinstance(value, float):
            value = int(value) if value.is_integer() else float(f"{value:g}")
        # A search takes a list of values, under the plural of the name.
        option = Option(name, value) if hasattr(model, name) else Option(f"{name}s", [value])
        parts += [" and ", option]
    return Message(*parts[1:], ", which shrinks eps in training" if "eps_scale" in change else "")


def sample_of(data: TrainingSet) -> TrainingSet:
    """As many rows of each class, where it has them, weighted to stand for all."""
    if len(data.y) <= _TRIAL_ROWS or is_dask(data.X):
        return data
    _, classes, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    shares = np.minimum(1, max(_TRIAL_ROWS / len(counts), 20) / counts)[classes]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(shares)) < shares)
    sample = data.take(rows)
    return replace(sample, weights=(1 if data.weights is None else sample.weights) / shares[rows])


def _affordable_trials(data: TrainingSet, sample: TrainingSet, fit: Fit) -> int:
    if is_dask(data.X):
        return 0
    chain = fit.design.chain
    width = max((len(answer.w) for answer in fit.answers.values()), default=chain.width)

    def work(rows: TrainingSet) -> float:
        cells = rows.X.size * max(width / chain.n_features, 1)
        return fit.design.reduction.n_rows * (_WORK_OF_A_SOLVE + cells)

    return int(max(_UNNOTICED_WORK, _SHARE_OF_THE_FIT * work(data)) // work(sample))
