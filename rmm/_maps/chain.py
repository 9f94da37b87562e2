"""All that stands between the caller's rows and the weights: missing cells, transforms, a basis."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, ClassVar

import numpy as np

from .._model.sets import Box, CentredSets, Region, Set
from .._model.sets.unknown import PartlyKnown, closed_and_sides, without_blanks
from .._rows.finite import check_finite
from .._support.kinds import is_sparse
from .._support.memory import require_memory
from .._support.messages import Cell, Message, Option
from .._support.types import Floats, Indices, Matrix
from .bases import Basis, Identity
from .cures import RAMPS
from .encoding import Encoding
from .missing import Fill
from .transforms import Names, Transform

_PIECE = 2**20  # cells
_NO_SHARE = 2.0**-100  # below this, a share only marks that a direction has the column
_SPARSE_FROM = 32  # times the caller's columns; with fewer, solvers do better on a dense copy


@dataclass(frozen=True, eq=False)
class Sample:
    """The training rows, as they reach a map."""

    region: Region
    names: Names
    X: Matrix  # as the caller gave them
    stated: Set  # their sets, complete
    classes: Indices  # of each row
    counted: Indices | slice  # the rows of positive weight


class Map(ABC):
    """The caller's choice of a map, which holds nothing that was learned."""

    _is_basis: ClassVar[bool] = False  # if so, it comes last, and takes sets of any shape or size

    @abstractmethod
    def _extend(self, chain: Chain, sample: Sample) -> tuple[Chain, Region]:
        """The chain with this map fitted at its end, and the region that its transforms give."""


@dataclass(frozen=True, eq=False)
class Chain:
    """If it is empty it does nothing, and then X may be sparse."""

    n_features: int
    fill: Fill | None = None
    transforms: tuple[Transform, ...] = ()
    basis: Basis = Identity()  # noqa: RUF009 (it is immutable)
    encoding: Encoding | None = None  # it comes first

    def __setstate__(self, state: dict[str, Any]) -> None:
        if stages := state.pop("stages", None):  # release 0.2 kept all maps in one tuple
            if isinstance(stages[-1], Basis):
                state["basis"], stages = stages[-1], stages[:-1]
            state["transforms"] = stages
        vars(self).update(state)

    @staticmethod
    def fit(
        maps: Sequence[Map],
        X: Matrix,
        classes: Indices,
        stated: Set,
        weights: Floats | None,
        names: Names,
        *,
        missing: str,
        categories: Mapping[int, list[Any]] | None,
    ) -> tuple[Chain, Region]:
        """The chain, and the region to which it carries the training rows."""
        chain, fills = Chain(X.shape[1]), missing != "error"
        counted = slice(None) if weights is None else np.flatnonzero(weights)
        if maps or fills:
            X = dense(X)
            check_finite(np.where(np.isnan(X), 0.0, X) if fills else X)
        if fills:
            chain = replace(chain, fill=Fill.fit(X, closed_and_sides(stated)[0], weights))
        medians = chain.fill.medians if chain.fill and missing == "indicator" else None
        if categories or medians is not None:
            chain = replace(chain, encoding=Encoding.fit(X, categories or {}, medians, counted))
        stated = chain.for_training(stated, X)
        needs_boxes = missing == "range" and not (maps and maps[-1]._is_basis)
        if needs_boxes and not chain._narrow.region(X, stated).is_box:
            why = " needs boxes, eps = 0 or Ramps, because a missing cell is an interval. "
            cure = Message("Pass ", Option("norm", "linf"), ", or ", RAMPS, ".")
            raise ValueError(Message(Option("missing", "range"), why, cure))
        region = chain.region(X, stated) if maps else chain.training_region(X, stated)
        for choice in maps:
            sample = Sample(region, chain.names(names), X, stated, classes, counted)
            count, (chain, region) = len(chain.transforms), choice._extend(chain, sample)
            if len(chain.transforms) > count:
                last = chain.transforms[-1].named(sample.names)
                chain, region = chain.head(count).then(last, sample.region)
        return chain, region

    def then(self, transform: Transform, region: Region) -> tuple[Chain, Region]:
        """The chain with one more transform, and the region carried through it."""
        transform.width(self.n_columns)
        return replace(self, transforms=(*self.transforms, transform)), transform.carry(region)

    @property
    def is_linear(self) -> bool:
        """Whether the weights multiply the caller's own columns."""
        return not (self.encoding or self.transforms) and isinstance(self.basis, Identity)

    @property
    def is_empty(self) -> bool:
        return self.fill is None and self.is_linear

    @property
    def n_columns(self) -> int:
        """How many columns reach the basis. ``ValueError`` if the parts do not fit together."""
        p = self.n_features if self.fill is None else self.fill.width(self.n_features)
        for step in self.steps:
            p = step.width(p)
        return p

    @property
    def steps(self) -> tuple[Encoding | Transform, ...]:
        """Whatever makes new columns, in order."""
        return self.transforms if self.encoding is None else (self.encoding, *self.transforms)

    @property
    def sources(self) -> Indices:
        """The caller's column behind each of those that reach the first transform."""
        return np.arange(self.n_features) if self.encoding is None else self.encoding.sources

    @property
    def rows_at_once(self) -> float:
        """How many rows may be encoded together. Only many categories set a limit."""
        width = len(self.sources) if self.encoding else 0
        return 1 + _PIECE // width if width > 4 * self.n_features else np.inf

    @property
    def zero_one(self) -> np.ndarray:
        """Which of the columns that reach the basis are the encoding's 0/1 features."""
        if self.encoding is not None and not self.n_mixed:
            return self.encoding.is_zero_one
        count = 0 if self.encoding is None else self.encoding.is_zero_one.sum()
        return np.arange(self.n_columns) >= self.n_columns - count  # Linear puts them last

    @property
    def n_own(self) -> int:
        """How many of those columns, from the first, the caller's positions refer to."""
        return int((~self.zero_one).sum()) if self.n_mixed else self.n_features

    def refuse_categories(self, columns: Any, owner: str | Option, names: Names) -> None:
        """``names`` are those of the columns that reach the basis."""
        for column in np.intersect1d(columns, np.flatnonzero(self.zero_one)).tolist():
            place = Cell(column=names[column] if names else column)
            cure = ", which is categorical. Leave it out: categories reach the model as they are."
            raise ValueError(Message(owner, " is given ", place, cure))

    @property
    def width(self) -> int:
        """How many weights a score has."""
        return self.basis.width(self.n_columns)

    def names(self, names: Names) -> Names:
        """The names of the columns that reach the basis, to which ``monotonic_cst`` refers."""
        for step in self.steps:
            names = step.names(names)
        return names

    @property
    def n_mixed(self) -> int:
        """How many transforms there are up to the last that mixes columns."""
        return max((i + 1 for i, step in enumerate(self.transforms) if step.mixes), default=0)

    def head(self, n_transforms: int) -> Chain:
        """The chain that stops after so many transforms."""
        return replace(self, transforms=self.transforms[:n_transforms], basis=Identity())

    def encoded(self, X: Matrix, stated: Set) -> tuple[Chain, Matrix, Set]:
        """The chain from after the encoding, with the rows and ``complete`` sets that it takes."""
        if self.encoding is None:
            return self, X, stated
        X = X.toarray() if is_sparse(X) else X
        return self._after(self.encoding), self.encoding.apply(X), self.encoding.sets(stated, X)

    def _after(self, encoding: Encoding) -> Chain:
        fill, p = encoding.ranges(self.fill), len(encoding.sources)
        return replace(self, n_features=p, fill=fill, encoding=None)

    def folded(self, weights: Floats) -> tuple[Chain, Floats]:
        """The same scores, with any linear maps at the end multiplied into the weights."""
        if not self.transforms or not isinstance(self.basis, Identity):
            return self, weights
        earlier = self.transforms[-1].folded(weights)
        return (self, weights) if earlier is None else self.head(-1).folded(earlier)

    def complete(self, stated: Set, X: Matrix) -> Set:
        """The sets to certify against: whatever is unknown about a row is left unbounded.

        That is a blank bar, all beyond a limit, an unseen category, and a gap with no indicator.
        """
        closed, sides = self._closed_and_sides(stated)
        if self.fill is not None:
            closed = self.fill.on_known_cells(closed, X := dense(X))
        if self.fill is not None or isinstance(stated, PartlyKnown):
            closed, blank = without_blanks(closed, X)
            if blank.any():  # a limit needs no bar
                sides = np.where(sides, sides, blank * ~np.isnan(X))
        if self.encoding is not None:
            sides = self.encoding.open_sides(sides, dense(X))
        if not sides.any():
            return closed
        low, high = closed._range(self.filled(X)) if isinstance(closed, Box) else (-np.inf, np.inf)
        low, high = np.atleast_2d(low).max(axis=0), np.atleast_2d(high).min(axis=0)
        return PartlyKnown(closed, sides, (np.maximum(low, self._least_inputs), high))

    def blank_rows(self, X: Matrix) -> np.ndarray:
        """Which rows have no known feature: only gaps, and categories that training never saw."""
        if self.fill is None and self.encoding is None:
            return np.zeros(X.shape[0], dtype=bool)
        is_unknown = np.isnan(X := dense(X))
        if self.encoding is not None:
            is_unknown |= self.encoding.unknown(X)
        return np.asarray(is_unknown.all(axis=1)) if is_unknown[:, 0].any() else is_unknown[:, 0]

    def outside_domain(self, X: Floats) -> np.ndarray:
        """The cells that cannot be predicted, since a line cannot take their logarithm."""
        takes_any = self.basis.saturates and not self.n_mixed
        return (-np.inf if takes_any else self._least_inputs) > X

    @property
    def _least_inputs(self) -> Floats:
        """The least value of each of the caller's columns that the first transforms take."""
        least = np.full(self.n_features, -np.inf)
        for transform in takewhile(lambda transform: not transform.mixes, self.transforms):
            least = np.maximum(least, transform.least_input(self.n_features))
        return least

    def for_training(self, stated: Set, X: Matrix) -> Set:
        """The sets to train on, which must be bounded.

        A blank bar is its column's largest. Under boxes, a limit reaches to its column's end.
        """
        closed, sides = self._closed_and_sides(stated)
        if self.fill is not None:
            closed = self.fill.with_bars(closed, dense(X))
        elif isinstance(stated, PartlyKnown):
            closed = without_blanks(closed, X)[0]
        if not (sides.any() and closed._scale and closed._norm.separable):
            return closed
        return PartlyKnown(closed, sides, (np.nanmin(X, axis=0), np.nanmax(X, axis=0)))

    def _closed_and_sides(self, stated: Set) -> tuple[Set, np.ndarray]:
        closed, sides = closed_and_sides(stated)
        if self.encoding is not None:
            closed = self.encoding.unclipped(closed, self.n_features)
        return closed, sides

    def region(self, X: Matrix, stated: Set, multiples: Floats | None = None) -> Region:
        """Where checked rows may lie when they reach the basis, given ``complete`` sets."""
        if self.encoding is not None:
            chain, X, stated = self.encoded(X, stated)
            return chain.region(X, stated, multiples)
        if self.is_empty:
            return stated._region(X, multiples)
        X = dense(X)
        region = stated._region(self.filled(X), multiples)
        region = region if self.fill is None else self.fill.widen(region, X)
        for transform in self.transforms:
            region = transform.carry(region)
        return region

    def training_region(self, X: Matrix, stated: Set) -> Region:
        """``region``, for sets ``for_training``. A line's many categories are held sparse."""
        encoding, p = self.encoding, self.n_features
        is_line = not self.transforms and isinstance(self.basis, Identity)
        is_vast = isinstance(X, np.ndarray) and len(X) > self.rows_at_once
        if not (encoding and is_line and is_vast and self.n_columns > _SPARSE_FROM * p):
            return self.region(X, stated)
        if encoding.medians is None and np.isnan(X[:, encoding.is_zero_one[:p]]).any():
            return self.region(X, stated)  # a missing category's box spans every one of them
        narrow = self._narrow.region(X, stated)
        placed = narrow.placed()
        sets = placed.sets.simplified().padded(self.n_columns)
        region = CentredSets(encoding.joined(placed.centres, X), sets)
        region.points = encoding.joined(narrow.points, X)
        return region

    @property
    def _narrow(self) -> Chain:
        """Without the 0/1 features that follow the caller's columns, none of which has a bar."""
        return replace(self, encoding=self.encoding and self.encoding.first(self.n_features))

    def require_bounded(self, region: Region) -> None:
        """Raise an error that names the cell, if a set has no end and the basis needs one."""
        if not self.basis.saturates:
            region.require_bounded()

    def apply(self, X: Matrix) -> Matrix:
        """Rows in memory, checked, as they reach the basis."""
        if self.encoding is not None:
            self.filled(X := dense(X))  # names a fault by the caller's column
            return self._after(self.encoding).apply(self.encoding.apply(X))
        X = self.filled(X if self.is_empty else dense(X))
        for count, transform in enumerate(self.transforms):
            if count < self.n_mixed or not self.basis.saturates:
                transform.require_finite(X)
            X = transform.apply(X)
        return X

    def filled(self, X: Floats) -> Floats:
        """X as it is predicted, in the caller's units."""
        X = X if self.fill is None else self.fill.apply(X)
        check_finite(X)
        return X

    def contributions(self, X: Matrix, w: Floats) -> Floats:
        """What each of the caller's columns adds to a score, apart from its intercept: (n, p).

        A term that depends on several columns is shared equally among them, but the columns of
        a direction count as one, and divide that share by their sizes in the sum.
        """
        parts, uses = self._terms(X, w)
        uses = uses * (uses > _NO_SHARE)
        return (parts / np.maximum(uses.sum(axis=1), 1)) @ uses

    def columns_used(self, X: Matrix, w: Floats) -> Indices:
        """The caller's columns on which a weighted sum may depend."""
        return np.flatnonzero(self._terms(X, w)[1].sum(axis=0))

    def _terms(self, X: Matrix, w: Floats) -> tuple[Floats, Any]:
        """As ``Basis.terms``, but on the caller's columns, each of which counts at most 1."""
        parts, uses = self.basis.terms(dense(self.apply(X)), w)
        for count in reversed(range(len(self.transforms))):
            uses = uses @ self.transforms[count].dependence(self.head(count).n_columns)
        if self.encoding is not None:
            uses = uses @ self.encoding.dependence(self.n_features)
        return parts, uses.astype(np.float64).minimum(1)


def dense(X: Matrix) -> Floats:
    """Maps move the zeros of a sparse X too."""
    if is_sparse(X) or X.dtype != np.float64:
        job = f"Holding X, of shape {X.shape}, dense and in float64 for features or missing"
        require_memory(8.0 * X.shape[0] * X.shape[1], job, "Use fewer rows, or leave those out.")
    return X.toarray() if is_sparse(X) else np.asarray(X, dtype=np.float64)
