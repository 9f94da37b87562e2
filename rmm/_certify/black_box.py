"""A classifier that has no certificates, and can only be asked to predict."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data.gate import admit
from .._data.header import Header
from .._maps.chain import dense
from .._model.sets import Box, Set, as_set
from .._model.sets.streamed import map_sets
from .._model.sets.unknown import bars_of
from .._rows.partitions import empty_partition
from .._support.kinds import is_a, is_dask, is_dask_frame, is_sparse
from .._support.messages import Cell, Message
from .._support.types import Floats, Matrix
from .chances import blocks, rows_at_once
from .noise import Draws, Noise
from .verdicts import NO_NUMBERS


class Flips(NamedTuple):
    prediction: np.ndarray  # (n,): the labels
    flip: Floats
    flip_high: Floats


@dataclass(frozen=True, eq=False)
class BlackBox:
    model: Any
    columns: Any  # the labels of the frame that the model is shown; None to show it an array
    categories: dict[int, Any]  # for each column that holds no numbers, the value of each code

    def predict(self, X: Matrix) -> np.ndarray:
        if self.columns is not None:
            import pandas as pd

            X = pd.DataFrame(codes := dense(X), columns=self.columns)
            for at, values in self.categories.items():
                X.isetitem(at, values.take(codes[:, at].astype(np.intp)))
        labels = np.asarray(self.model.predict(X))
        has_fractions = labels.dtype.kind == "f" and bool((labels % 1).any())
        if labels.size != X.shape[0] or (has_fractions and not len(labels_of(self.model))):
            raise TypeError(
                f"This {type(self.model).__name__} does not predict one class for each row. Pass a "
                "classifier."
            )
        return labels.ravel()


def labels_of(model: Any) -> np.ndarray:
    """Empty if the model does not list its classes."""
    return np.asarray(getattr(model, "classes_", np.empty(0, object)))


def read_rows(model: Any, X: Any, y: Any, eps: Any, norm: str | None) -> tuple[Any, ...]:
    """The ``BlackBox``, X as numbers, y and the sets. What was lazy is still lazy."""
    frame, categories = empty_partition(X) if is_dask_frame(X) else X, {}
    is_frame = is_a(frame, "pandas", "DataFrame")
    if is_frame and (others := [at for at, t in enumerate(frame.dtypes) if t.kind not in "biuf"]):
        if is_dask(X):
            raise ValueError(
                "X has columns that hold no numbers, so on Dask eps must be the same for every "
                "row, or a Dask frame that is partitioned as X is."
            )
        X = X.copy()
        for at in others:
            codes, categories[at] = X.iloc[:, at].factorize(use_na_sentinel=False)
            X.isetitem(at, codes)
    kept = Header(tuple(map(str, frame.columns))) if is_frame else None  # even a saved index
    table, y, eps, _ = admit(X, y, eps, header=kept)
    is_named = is_frame or (hasattr(model, "feature_names_in_") and not is_sparse(table.values))
    names = (
        frame.columns if is_frame else table.columns or getattr(model, "feature_names_in_", None)
    )
    box = BlackBox(model, names if is_named else None, categories)
    return box, table.values, y, as_set(eps, norm)


def flips(box: BlackBox, X: Matrix, stated: Set, draws: Draws) -> Flips:
    """Lazy if X is."""
    job = partial(_flips, box, draws, is_dask(X))
    return map_sets(job, X, stated, like=Flips(labels_of(box.model)[:0], NO_NUMBERS, NO_NUMBERS))


def _flips(box: BlackBox, draws: Draws, is_quiet: bool, X: Matrix, stated: Set) -> Flips:
    (n, p), predicted = X.shape, box.predict(X)
    stated = _finite(stated, X)
    flip, flip_high = np.empty(n), np.empty(n)
    for rows in blocks(n, rows_at_once(p, draws), is_quiet):
        points = dense(X[rows])
        is_exact = np.isnan(points) | np.isin(np.arange(p), list(box.categories))
        noise = Noise.of(points, stated[rows], is_exact, np.arange(p))
        counts, uncertified = np.zeros(len(points)), np.zeros((len(points), 2))
        can_move = noise.chance_beyond(uncertified)
        for owners, moved in noise.beyond(uncertified, np.flatnonzero(can_move), draws):
            np.add.at(counts, owners[box.predict(moved) != predicted[rows][owners]], 1.0)
        flip[rows], flip_high[rows] = draws.estimate(counts, can_move)
    return Flips(predicted, flip, flip_high)


def _finite(stated: Set, X: Matrix) -> Set:
    """The checked sets. A gap needs no bar, since it reaches the model as it is."""
    gaps = np.zeros((1, 1), bool) if is_sparse(X) else np.isnan(X)
    for name, bars in bars_of(stated, X).items():
        if not (is_finite := np.isfinite(bars)).all():
            if (is_unbounded := ~(is_finite | gaps)).any():
                cell = Cell(*np.argwhere(is_unbounded)[0].tolist())
                cure = ". This model has no certificate for an unbounded cell, so give it a bar."
                raise ValueError(Message("eps is not finite in ", cell, cure))
            stated = stated._resized({name: np.where(is_finite, bars, 0.0)})
    if isinstance(stated, Box) and stated._ends is not None and gaps.any():
        X = np.where(gaps, np.clip(0.0, *(end.values for end in stated._ends)), X)
    stated._check(X)
    return stated
