"""Exact 0/1 features: one for each category, and one that says that a cell is missing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.labelled import LabelledArray
from .._model.sets import Ball, Box, Budget, Ellipsoid, Set
from .._model.sets.base import shaped
from .._model.sets.spelling import Bars
from .._model.sets.streamed import in_blocks
from .._model.sets.unknown import OPEN, PartlyKnown, closed_and_sides
from .._support.kinds import is_dask
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .missing import Fill
from .transforms import Names

NUMBER, IS_MISSING = -1, -2  # codes that are no category's


@dataclass(frozen=True, eq=False)
class Encoding:
    """It comes before the transforms, since it alone sees which cells were missing.

    The first p new columns keep the caller's positions, and a categorical one then holds its
    first category. The other 0/1 features follow.
    """

    sources: Indices  # the caller's column that each new one comes from
    codes: Indices  # the category that it marks, or NUMBER or IS_MISSING
    conditions: np.ndarray  # what a 1 means, such as "== 'F'"; "" for a number
    medians: Floats | None = None  # (p,): what a missing cell becomes; None if it stays missing

    @staticmethod
    def fit(
        X: Matrix,
        categories: Mapping[int, list[Any]],
        medians: Floats | None,
        counted: Indices | slice,
    ) -> Encoding:
        """Given medians, each column that has a gap among the counted rows gets an indicator."""
        new = [(column, NUMBER, "") for column in range(X.shape[1])]
        for column, values in sorted(categories.items()):
            new[column], *others = _features(column, values)
            new += others
        if medians is not None:
            gappy = np.flatnonzero(np.isnan(X[counted]).any(axis=0)).tolist()
            new += [(column, IS_MISSING, "is missing") for column in gappy]
        sources, codes, conditions = map(np.array, zip(*new, strict=True))
        return Encoding(sources, codes, conditions, medians)

    @property
    def is_zero_one(self) -> np.ndarray:
        return self.codes != NUMBER

    def width(self, p: int) -> int:
        fits = self.sources.shape == self.codes.shape == self.conditions.shape
        if not (
            fits
            and self.sources.dtype.kind == "i"
            and self.sources[:p].tolist() == list(range(p))
            and np.isin(self.sources, range(p)).all()
            and (self.medians is None or self.medians.shape == (p,))
        ):
            raise ValueError(f"The categories and indicators are not those of {p} features.")
        return len(self.sources)

    def names(self, names: Names) -> Names:
        """The first p are kept, so that a map which names a categorical column can be told so."""
        later = zip(self.sources.tolist(), self.conditions.tolist(), strict=True)
        return names and (*names, *[f"{names[at]} {text}" for at, text in later][len(names) :])

    def dependence(self, p: int) -> Any:
        from scipy.sparse import eye_array

        return eye_array(p, format="csr")[self.sources]

    def apply(self, X: Matrix) -> Matrix:
        """The new columns, of dense rows or of a Dask array."""
        n, width = X.shape[0], len(self.sources)
        if is_dask(X):
            X = X.rechunk({1: -1})
            return X.map_blocks(self.apply, chunks=(X.chunks[0], (width,)), meta=np.empty((0, 0)))
        job = f"Holding {n:,} rows with a column for each category, {width:,} in all,"
        require_memory(8.0 * n * width, job, "Merge the rare categories, or use fewer rows.")
        new, X = np.zeros((n, width)), np.asarray(X, dtype=np.float64)
        new[:, : X.shape[1]] = self._in_place(X)
        new[self._later_ones(X)] = 1
        if self.medians is None and (gaps := np.isnan(X)).any():
            new[gaps[:, self.sources]] = np.nan
        return new

    def _in_place(self, X: Floats) -> Floats:
        """The first p new columns."""
        is_category = self.is_zero_one[: X.shape[1]]
        numbers = X if self.medians is None else np.where(np.isnan(X), self.medians, X)
        return np.where(is_category, self.codes[: X.shape[1]] == X, numbers)

    def _later_ones(self, X: Floats) -> tuple[Indices, Indices]:
        """The row and the column of each 1 in the other new columns."""
        p, rows, columns = X.shape[1], [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
        for source in np.unique(self.sources[p:]).tolist():
            group = p + np.flatnonzero(self.sources[p:] == source)
            group = group[np.argsort(self.codes[group])]
            cells = np.where(X[:, source] < 0, NUMBER, np.nan_to_num(X[:, source], nan=IS_MISSING))
            places = group[np.searchsorted(self.codes[group[:-1]], cells)]
            rows.append(np.flatnonzero(self.codes[places] == cells))
            columns.append(places[rows[-1]])
        return np.concatenate(rows), np.concatenate(columns)

    def first(self, p: int) -> Encoding:
        """The encoding that makes only the first p new columns."""
        return Encoding(self.sources[:p], self.codes[:p], self.conditions[:p], self.medians)

    def joined(self, first: Floats, X: Floats) -> Matrix:
        """A sparse matrix of these first p new columns, and then of X's others."""
        from scipy.sparse import csr_array

        (rows, columns), shape = self._later_ones(X), (len(X), len(self.sources))
        start = csr_array(first)
        start.resize(shape)
        return start + csr_array((np.ones(len(rows)), (rows, columns)), shape)

    def undone(self, new: Floats, X: Floats) -> Floats:
        """Rows in the caller's columns, from ``apply(X)`` once it has been moved."""
        p, unknown = X.shape[1], self.unknown(X)
        rows = np.where(self._exact(X)[:, :p] & ~(unknown & ~self.is_zero_one[:p]), X, new[:, :p])
        for column, group in self._categories().items():
            is_gap = np.isnan(X[:, column]) & (self.medians is None)
            chosen = is_gap | (unknown[:, column] & new[:, group].any(axis=1))
            rows[chosen, column] = self.codes[group][new[chosen][:, group].argmax(axis=1)]
        return rows

    def ranges(self, fill: Fill | None) -> Fill | None:
        """Those of the new columns. A missing category is predicted as none, and may be any."""
        if fill is None or self.medians is not None:
            return None
        parts = fill.medians, fill.ranges, fill.largest_bars
        stand_ins: tuple[Any, ...] = 0.0, np.array([[0.0], [1.0]]), 0.0
        return Fill(
            *(
                np.where(self.is_zero_one, stand_in, part[..., self.sources])
                for part, stand_in in zip(parts, stand_ins, strict=True)
            )
        )

    def sets(self, stated: Set, X: Matrix) -> Set:
        """The sets about ``apply(X)``: as they were stated, but with no move in an exact cell."""
        if isinstance(stated, PartlyKnown):
            return self._partly_known(stated, X)
        exact, p = self._exact(X), X.shape[1]
        if not exact.any():
            return stated
        if isinstance(stated, Ellipsoid):
            stated._check(X)
            held = stated._holding(exact[:, :p])
            if not (sets := held._about(X).sets).axes.diagonal:
                return held
            stated = Bars(sets.extents(), sets.norm)
        inner = getattr(stated, "_stated", stated)  # on Dask, a set is wrapped
        if not isinstance(inner, Bars | Ball | Box | Budget):
            raise ValueError(
                f"A {type(inner).__name__} set cannot hold a category or a missing cell still. Use "
                'bars or another set from rmm.sets with categorical_features and "indicator".'
            )
        sizes = {}
        for name, given in stated._sizes.items():
            if is_dask(X) and given.shape[:1] not in ((), (1,)):
                bars = in_blocks(given, name, X, p)
            else:
                bars = shaped(given, name, X.shape)
                bars = bars if bars.ndim == 2 else bars.reshape(-1, 1)
            sizes[name] = np.where(
                exact, 0.0, bars if bars.shape[1] == 1 else bars[:, self.sources]
            )
        return self.unclipped(stated, len(self.sources))._resized(sizes)

    def open_sides(self, sides: np.ndarray, X: Floats) -> np.ndarray:
        """The sides that are open, with those of the cells for which it has no feature."""
        is_category = self.is_zero_one[: X.shape[1]]
        return np.where(self.unknown(X), np.int8(OPEN), sides * ~is_category)

    def unknown(self, X: Floats) -> np.ndarray:
        """The categories that training never saw, and the gaps in columns that had none."""
        p = X.shape[1]
        unseen = (X < 0) & self.is_zero_one[:p]
        has_indicator = np.isin(np.arange(p), self.sources[self.codes == IS_MISSING])
        return unseen if self.medians is None else unseen | (np.isnan(X) & ~has_indicator)

    def _partly_known(self, stated: PartlyKnown, X: Floats) -> Set:
        """A category that is not known may be any one, or none."""
        closed, sides = closed_and_sides(stated)
        sides = np.broadcast_to(sides, X.shape)[:, self.sources] * (self.codes != IS_MISSING)
        low, high = (np.broadcast_to(end, X.shape[1])[self.sources] for end in stated._ends)
        ends = np.where(self.is_zero_one, 0.0, low), np.where(self.is_zero_one, 1.0, high)
        return PartlyKnown(self.sets(closed, X), sides, ends, list(self._categories().values()))

    def _categories(self) -> dict[int, Indices]:
        """For each categorical column, the new columns of its categories."""
        columns = np.unique(self.sources[self.codes >= 0]).tolist()
        return {at: np.flatnonzero((self.sources == at) & (self.codes >= 0)) for at in columns}

    def unclipped(self, stated: Set, width: int) -> Set:
        """A box's clip says nothing of a category. Its ends, for the first so many new columns."""
        box, p = getattr(stated, "_stated", stated), self.sources.max() + 1
        if not isinstance(box, Box) or box._ends is None:
            return stated
        ends = []
        for end, unbounded in zip(box._ends, (-np.inf, np.inf), strict=True):
            if end.values.size not in (1, p):
                raise ValueError(f"An end of clip has {end.values.size} values. Pass 1, or {p}.")
            by_column = np.broadcast_to(end.values, (1, p))[:, self.sources]
            ends.append(LabelledArray(np.where(self.is_zero_one, unbounded, by_column)[:, :width]))
        box = box._with(_ends=tuple(ends))
        return box if isinstance(stated, Box) else stated._with(_stated=box)

    def _exact(self, X: Matrix) -> np.ndarray:
        """Which new cells cannot move: shape (1, width), or (n, width) if some were filled."""
        if self.medians is None or not (gaps := np.isnan(X)).any():
            return self.is_zero_one[None]
        return self.is_zero_one | gaps[:, self.sources]


def _features(column: int, categories: list[Any]) -> list[tuple[int, int, str]]:
    """The source, code and condition of each category's feature."""
    return [(column, code, f"== {value!r}") for code, value in enumerate(categories)]
