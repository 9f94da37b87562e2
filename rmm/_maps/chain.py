"""All that stands between the caller's rows and the weights: missing cells, then maps in turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._data.containers import plain_block
from .._data.scores import check_width, linear_scores
from .._data.validation import check_finite, is_dask, is_sparse
from .._model.sets import Region, Set
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .missing import Fill
from .stage import Map, Names, Stage


@dataclass(frozen=True, eq=False)
class Chain:
    """With no fill and no stages it does nothing, and then X may be sparse or on Dask."""

    n_features: int
    fill: Fill | None = None
    stages: tuple[Stage, ...] = ()

    @staticmethod
    def fit(
        maps: Sequence[Map],
        X: Matrix,
        stated: Set,
        weights: Floats | None,
        names: Names,
        *,
        fills: bool,
    ) -> tuple[Chain, Region]:
        """The chain, and the region to which it carries the training rows."""
        chain = Chain(X.shape[1])
        if not maps and not fills:
            return chain, stated._region(X)
        X = dense(X)
        check_finite(np.where(np.isnan(X), 0.0, X) if fills else X)
        if fills:
            chain = replace(chain, fill=Fill.fit(X, stated, weights))
        region = chain.region(X, chain.complete(stated, X))
        if fills and not region.is_box and not (maps and maps[-1]._saturates):
            raise ValueError(
                'missing="range" needs boxes, eps = 0 or Ramps, because a missing cell is an '
                'interval. Pass norm="linf", a rmm.sets.Box, or features=rmm.features.Ramps().'
            )
        counted = slice(None) if weights is None else np.flatnonzero(weights)
        for each in maps:
            stage = each._fit(region, names, counted)
            stage.width(region.points.shape[1])
            region, names = stage.carry(region), stage.names(names)
            chain = replace(chain, stages=(*chain.stages, stage))
        return chain, region

    @property
    def is_empty(self) -> bool:
        return self.fill is None and not self.stages

    @property
    def width(self) -> int:
        """How many features come out. ``ValueError`` if the parts do not fit together."""
        p = self.n_features if self.fill is None else self.fill.width(self.n_features)
        for stage in self.stages:
            p = stage.width(p)
        return p

    def names(self, names: Names) -> Names:
        """The names of the columns to which effects and ``monotonic_cst`` refer."""
        for stage in self.stages:
            names = stage.names(names)
        return names

    @property
    def sources(self) -> Indices:
        """For each feature that comes out, which of those columns it rises with."""
        if not self.stages:
            return np.arange(self.n_features)
        return self.stages[-1].sources(self.without_last.width)

    @property
    def mixes(self) -> bool:
        """Whether some feature depends on more than one of the caller's columns."""
        return any(stage.mixes for stage in self.stages)

    @property
    def without_last(self) -> Chain:
        return replace(self, stages=self.stages[:-1])

    def folded(self, weights: Floats) -> tuple[Chain, Floats]:
        """The same scores, with any linear maps at the end multiplied into the weights."""
        if not self.stages or (earlier := self.stages[-1].folded(weights)) is None:
            return self, weights
        return self.without_last.folded(earlier)

    def complete(self, stated: Set, X: Matrix) -> Set:
        """The sets, with unknown bars filled in if missing values are allowed."""
        return stated if self.fill is None else self.fill.complete(stated, dense(X))

    def region(self, X: Matrix, stated: Set, multiples: Floats | None = None) -> Region:
        """Where the features of checked rows may lie, given ``complete`` sets."""
        if self.is_empty:
            return stated._region(X, multiples)
        X = dense(X)
        region = stated._region(self.filled(X), multiples)
        region = region if self.fill is None else self.fill.widen(region, X)
        for stage in self.stages:
            region = stage.carry(region)
        return region

    def apply(self, X: Matrix) -> Floats:
        """The features of rows in memory."""
        X = self.filled(dense(X))
        for stage in self.stages:
            X = stage.apply(X)
        return X

    def scores(self, X: Matrix, weights: Floats, intercepts: Floats) -> Any:
        """Shape (n, k), for weights of shape (k, width). Lazy if X is on Dask."""
        if self.is_empty:
            return linear_scores(X, weights.T, intercepts)
        check_width(X, self.n_features)
        if is_dask(X):
            X = X.rechunk({1: -1})
            on_block = partial(self._block_scores, weights=weights, intercepts=intercepts)
            chunks = X.chunks[0], (len(weights),)
            return X.map_blocks(on_block, chunks=chunks, meta=np.empty((0, 0)))
        if not self.stages:
            return self.apply(X) @ weights.T + intercepts
        return self.stages[-1].scores(self.without_last.apply(X), weights) + intercepts

    def _block_scores(self, block: Any, weights: Floats, intercepts: Floats) -> Floats:
        try:
            return self.scores(plain_block(block), weights, intercepts)
        except ValueError as error:
            raise ValueError(f"Counting rows within one Dask block: {error}") from None

    def filled(self, X: Floats) -> Floats:
        """X as it is predicted, in the caller's units."""
        X = X if self.fill is None else self.fill.apply(X)
        check_finite(X)
        return X


def dense(X: Matrix) -> Floats:
    """Maps move the zeros of a sparse X too."""
    if is_sparse(X) or X.dtype != np.float64:
        job = f"Holding X, of shape {X.shape}, dense and in float64 for features or missing"
        require_memory(8.0 * X.shape[0] * X.shape[1], job, "Use fewer rows, or leave those out.")
    return X.toarray() if is_sparse(X) else np.asarray(X, dtype=np.float64)
