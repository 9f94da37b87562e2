"""Verdicts on rows that the model never saw: each is judged by a clone fitted without it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._data.alignment import check_row_order
from .._data.arrays import row_index
from .._data.containers import table_rows, typed_table
from .._data.gate import label_column
from .._data.validation import as_text, check_labels
from .._rows import computed
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .._support.types import Indices
from .chances import chances
from .groups import group_codes, read_groups, splitter, without_groups
from .inputs import Inputs, check_multiple, is_shared, read_inputs, shape_of
from .noise import Draws
from .refitting import fit_clone, require_refittable, states_own_errors
from .verdict_table import verdict_columns, verdict_table
from .verdicts import certified_multiples

# From a fitted model, some rows and their sets to a named tuple of arrays, with an entry for each
# row. The first is the predicted class, and any of two dimensions has a column for each class.
Job = Callable[..., Any]


def cross_val_certify(
    model: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    scale: float = 1,
    n_jobs: int | None = None,
    norm: str | None = None,
    draws: int = 0,
) -> Any:
    """``certify``'s table, with each row judged by a clone of the model that never saw it.

    All that the model learns is learned anew in each fold. A search, such as ``RMClassifierCV``,
    tunes on that fold's training rows alone, and its own number of folds keeps groups whole too.

    Parameters
    ----------
    model : estimator
        One that ``certify`` takes once it is fitted. It may be fitted already, and is not changed.
    X : array-like, table or sparse matrix of shape (n, p)
    y : array-like of shape (n,)
    eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
        As in ``robust_accuracy``. It is also passed to ``fit``, if that takes it and the model
        states no ``errors`` or ``eps`` of its own.
    cv : int, splitter or iterable of splits, default=5
        A number of folds is stratified, and shuffled with a fixed seed. Other splits must hold out
        each row once.
    groups : array-like of shape (n,), or the name of a column of X, optional
        Rows that are held out together, such as one patient's visits. A column of X that holds the
        groups is no feature.
    scale, norm
        As in ``robust_accuracy``. They apply to the verdicts, and not to training.
    n_jobs : int, optional
        How many folds are fitted at once; -1 means one for each core.
    draws : int, default=0
        If above 0, the table also has ``flip`` and ``flip_high``, as from ``flip_probability``.

    Returns
    -------
    pandas.DataFrame
        The columns of ``certify``, on X's index, and then ``fold``, counted from 0.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[-3.0], [-2.0], [-0.5], [-2.5], [3.0], [2.0], [1.5], [2.5]], [0] * 4 + [1] * 4
    >>> patients = ["a", "a", "b", "b", "c", "c", "d", "d"]
    >>> verdicts = rmm.cross_val_certify(rmm.RMClassifier(eps=1.0), X, y, cv=2, groups=patients)
    >>> verdicts.safe.tolist()
    [True, True, False, True, True, True, True, True]
    """
    how = {"norm": norm, "scale": scale, "cv": cv, "groups": groups, "n_jobs": n_jobs}
    simulation = Draws.if_any(draws, confidence=0.95)
    folds = cross_validated(model, X, y, eps, **how)
    table = verdict_table(folds.classes, folds.verdict_columns(), row_index(X))
    if simulation is not None:
        noisy = folds.gather(partial(chances, draws=simulation))
        table = table.assign(flip=noisy.flip, flip_high=noisy.flip_high)
    return table.assign(fold=folds.fold)


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows in memory, with the models that are to judge them."""

    classes: np.ndarray  # of all the rows; a fold's model may lack some
    truth: Indices  # (n,): each row's class
    groups: Indices | None  # (n,)
    fold: Indices  # (n,): which part each row is in
    parts: Sequence[Inputs]

    def gather(self, job: Job, scale: float = 1) -> Any:
        """The job's result for all rows, in their own order, in terms of all the classes."""
        results = []
        for fitted, X, _, stated, _ in self.parts:
            predicted, *others = result = job(fitted, X, scale * stated)
            places = np.arange(len(self.classes))
            if fitted.n_classes < len(self.classes):
                places = np.searchsorted(self.classes, fitted.classes)
                others = [self._widened(field, places) for field in others]
            results.append([places[predicted], *others])
        order = np.argsort(np.argsort(self.fold, kind="stable"))
        fields = zip(*results, strict=True)
        return type(result)._make(np.concatenate(field)[order] for field in fields)

    def verdict_columns(self) -> Any:
        """Scores are bounded only if there are two classes in all."""
        return self.gather(verdict_columns if len(self.classes) == 2 else certified_multiples)

    def _widened(self, field: np.ndarray, places: Indices) -> np.ndarray:
        if field.ndim == 1:
            return field
        wide = np.zeros((len(field), len(self.classes)), field.dtype)
        wide[:, places] = field
        return wide


def held_out(inputs: Inputs, jobs: Sequence[Job], groups: Any) -> tuple[Any, ...]:
    """The classes, each row's class, each job's result and the groups, from one pass over X."""
    fitted = inputs.fitted
    lazy = [job(fitted, inputs.X, inputs.sets) for job in jobs]
    y, groups, *fields = computed(inputs.y, groups, *(field for result in lazy for field in result))
    n, remaining = len(fields[0]), iter(fields)
    results = [result._make(next(remaining) for _ in result) for result in lazy]
    return fitted.classes_for(y, n), fitted.class_indices(y, n), results, groups


def cross_validated(
    model: Any,
    X: Any,
    y: Any,
    eps: Any,
    *,
    norm: str | None,
    scale: float,
    cv: Any,
    groups: Any,
    n_jobs: int | None = None,
    training_eps: Any = ...,
) -> Folds:
    """Fit a clone for each fold. By default, ``fit`` is given eps if the model states none."""
    from sklearn.utils.parallel import Parallel, delayed

    if is_dask(X):
        raise TypeError(
            "Cross-validation takes no Dask X, which every fold would read again. Pass "
            "X.compute(), or fit on some rows and certify the others."
        )
    require_refittable(model)
    scale, (y, eps, groups) = check_multiple(scale), computed(y, eps, read_groups(X, groups))
    X, n = without_groups(X, groups), typed_table(X).n_rows
    check_row_order(row_index(y), row_index(X), "y")
    labels, groups = check_labels(label_column(y), n), group_codes(groups, n)
    if not is_shared(eps) and (shape := shape_of(eps))[0] != n:
        raise ValueError(
            f"eps has shape {shape}, but X has {n} rows. Pass one radius or one line of bars for "
            "each row, or eps.reshape(1, -1) for a bar per feature."
        )
    if training_eps is ...:
        training_eps = None if states_own_errors(model) else eps
    splits = splitter(cv, groups, shuffle=True).split(np.zeros((n, 1)), as_text(labels), groups)
    splits = [tuple(np.unique(np.arange(n)[rows]) for rows in split) for split in splits]
    splits = [(train, test) for train, test in splits if len(test)]
    fold = _fold_of_each_row(splits, n, groups)

    def judge(number: int, train: Indices, test: Indices) -> Inputs:
        try:
            seen = table_rows(X, train), labels[train], _rows_of(training_eps, train)
            clone = fit_clone(model, *seen, None if groups is None else groups[train])
            inputs = read_inputs(clone, table_rows(X, test), None, _rows_of(eps, test), norm)
            return inputs._replace(sets=scale * inputs.sets)
        except ValueError as error:
            error.add_note(f"This was in fold {number}, and rows count within the fold.")
            raise

    parts = Parallel(n_jobs)(delayed(judge)(number, *split) for number, split in enumerate(splits))
    classes, truth = np.unique(labels, return_inverse=True)
    return Folds(classes, truth, groups, fold, parts)


def _rows_of(eps: Any, rows: Indices) -> Any:
    return eps if is_shared(eps) else table_rows(eps, rows)


def _fold_of_each_row(splits: list[Any], n: int, groups: Indices | None) -> Indices:
    """Refuse splits under which a row would have no verdict, or one from a model that saw it."""
    fold, times_held = np.zeros(n, np.intp), np.zeros(n, np.intp)
    members = np.arange(n) if groups is None else groups
    for number, (train, test) in enumerate(splits):
        fold[test], times_held[test] = number, times_held[test] + 1
        if np.isin(members[test], members[train]).any():
            what = "a row" if groups is None else "rows of a group"
            cure = ", or a splitter such as GroupKFold."
            fault = f"Fold {number} trains on {what} that it holds out. Pass a number as "
            raise ValueError(Message(fault, Option("cv"), cure))
    if (times_held != 1).any():
        row = int((times_held != 1).argmax())
        raise ValueError(
            f"cv holds out row {row} {times_held[row]} times, but each row needs one verdict. Pass "
            "a number of folds, or a splitter such as KFold."
        )
    return fold
