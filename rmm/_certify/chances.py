"""Under Gaussian errors, the chance that each row is put in each class."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from tqdm import tqdm

from .._maps import Identity, RampBasis
from .._maps.chain import dense
from .._maps.cures import RAMPS
from .._model.sets import Box, Set
from .._model.sets.euclidean import Euclidean
from .._model.sets.spelling import Bars
from .._model.sets.unknown import PartlyKnown, bars_of, closed_and_sides
from .._support.errors import UnmappableError
from .._support.kinds import is_dask
from .._support.types import Floats, Indices, Matrix
from .counts import placement
from .fitted import FittedModel, winners
from .noise import CELLS, Draws, Noise, require_distribution
from .ratios import has_ratios
from .verdicts import NO_CLASSES, NO_NUMBERS, certified_multiples, on_rows, score_bounds

_PATIENCE = 2  # seconds, after which a progress bar appears


class Chances(NamedTuple):
    predicted: Indices  # (n,): the class of the row as recorded
    flip: Floats  # (n,): the chance that the row is not proved to stay in that class
    flip_high: Floats  # (n,)
    # These two have shape (n, n_classes), and differ only where a cell is unknown.
    surely: Floats  # the chance that the row is proved to be in each class
    possibly: Floats  # the chance that it is not proved to be out of it


def chances(
    fitted: FittedModel, X: Matrix, stated: Set, *, draws: Draws, by_class: bool = True
) -> Chances:
    """Lazy if X is. Unless ``by_class``, the last two fields have no columns, which saves work."""
    require_distribution(stated)
    no_rows = np.empty((0, fitted.n_classes * by_class))
    like = Chances(NO_CLASSES, NO_NUMBERS, NO_NUMBERS, no_rows, no_rows)
    return on_rows(_Simulation(draws, by_class, is_dask(X)), fitted, X, stated, like=like)


def blocks(n: int, size: int, is_quiet: bool) -> Iterator[slice]:
    """Slices of n rows. In a terminal or a notebook, a long loop over them shows its progress."""
    is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    options = {"delay": _PATIENCE, "leave": False, "disable": is_quiet or not is_watched}
    with tqdm(desc="Drawing errors", total=n, unit="row", **options) as bar:
        for start in range(0, n, size):
            yield slice(start, start + size)
            bar.update(min(size, n - start))


def rows_at_once(width: int, draws: Draws) -> int:
    """Few enough for memory and for a lively progress bar."""
    return max(min(CELLS, 128 * CELLS // draws.size) // width, 1)


@dataclass(frozen=True)
class _Simulation:
    """``chances`` for rows in memory."""

    draws: Draws
    by_class: bool
    is_quiet: bool

    def __call__(self, fitted: FittedModel, X: Matrix, stated: Set) -> Chances:
        chain, scores = fitted.chain, fitted.scores(X)
        is_endless = isinstance(stated, Box) and np.isinf(stated._sizes["below"]).any()
        if fitted.n_classes == 2 and has_ratios(fitted, stated) and not is_endless:
            # A sparse X stays sparse here.
            axes, radii = (sets := stated._about(X).sets).axes, sets.radii
            deviations = radii * axes.reach(Euclidean(), fitted.weights[0])
            return self._kept(_of_a_line(winners(scores), scores[:, 1], scores[:, 1], deviations))
        # Faults are named here, by the caller's row numbers.
        chain.complete(stated, X)._check(X if chain.is_empty else chain.filled(dense(X)))
        columns = chain.columns_used(X[:1], reduce(np.maximum, map(np.abs, fitted.weights)))
        size = rows_at_once(max(X.shape[1], fitted.n_classes), self.draws)
        parts = [
            self._kept(self._of_block(fitted, dense(X[rows]), stated[rows], scores[rows], columns))
            for rows in blocks(X.shape[0], size, self.is_quiet)
        ]
        return Chances(*map(np.concatenate, zip(*parts, strict=True)))

    def _kept(self, whole: Chances) -> Chances:
        none = np.empty((len(whole.flip), 0))
        return whole if self.by_class else whole._replace(surely=none, possibly=none)

    def _of_block(
        self, fitted: FittedModel, X: Floats, stated: Set, scores: Floats, columns: Indices
    ) -> Chances:
        chain, predicted = fitted.chain, winners(scores)
        stated = chain.complete(_with_blanks_for_endless_bars(stated, X), X)
        closed, sides = closed_and_sides(stated)
        is_exact = np.isnan(X)
        if chain.encoding is not None:
            is_exact |= chain.encoding.is_zero_one[: X.shape[1]]
        noise = Noise.of(X, closed, is_exact, columns)
        is_open = _is_open(fitted, X, sides)
        # Where a row may lie after its errors are drawn: anywhere in the cells that are unknown.
        unknown = PartlyKnown(Box(0.0, clip=noise.clip), np.broadcast_to(sides, X.shape))
        w = _weights_of_a_line(fitted)
        is_drawn = np.ones(len(X), bool) if w is None else ~noise.is_gaussian

        multiples = np.full((len(X), 2), np.inf)
        if len(rows := np.flatnonzero(is_drawn)):
            for at, shape in enumerate(_shapes(fitted, noise, stated, sides)):
                certified = (
                    None if shape is None else certified_multiples(fitted, X[rows], shape[rows])
                )
                multiples[rows, at] = 0 if certified is None else certified.multiple
        try:
            surely, possibly = self._counts(fitted, noise, unknown, is_open, multiples, predicted)
        except UnmappableError:
            raise ValueError(
                "A drawn error takes a sum of columns to zero or below, where the model cannot "
                f"take its logarithm. Leave that sum unlogged, or add {RAMPS}."
            ) from None
        flips = self.draws.size - surely[np.arange(len(X)), predicted]
        estimates = self.draws.estimate(flips, noise.chance_beyond(multiples))
        found = Chances(predicted, *estimates, surely / self.draws.size, possibly / self.draws.size)

        if w is not None:
            low, high = np.where(is_open, score_bounds(fitted, X, unknown), scores[:, 1])
            exact = _of_a_line(predicted, low, high, noise.deviations(w))
            for field, values in zip(found, exact, strict=True):
                field[~is_drawn] = values[~is_drawn]
        return found

    def _counts(
        self,
        fitted: FittedModel,
        noise: Noise,
        unknown: Set,
        is_open: np.ndarray,
        multiples: Floats,
        predicted: Indices,
    ) -> tuple[Floats, Floats]:
        """How many of each row's draws are surely in each class, and how many possibly."""
        n, k = len(predicted), fitted.n_classes
        surely, in_doubt, tried = np.zeros((n, k)), np.zeros((n, k)), np.zeros(n)
        for are_open in (False, True):
            rows = np.flatnonzero((is_open == are_open) & (multiples < np.inf).all(axis=1))
            for owners, moved in noise.beyond(multiples, rows, self.draws):
                np.add.at(tried, owners, 1.0)
                if fitted.chain.transforms:  # at zero and below, a logarithm is at its limit
                    moved[fitted.chain.outside_domain(moved)] = np.finfo(np.float64).tiny
                if are_open:
                    placed = placement(fitted, moved, unknown[owners], by_class=self.by_class)
                    classes, is_sure = placed.predicted, placed.surely.any(axis=1)
                    np.add.at(in_doubt, owners[~is_sure], placed.possibly[~is_sure])
                    owners, classes = owners[is_sure], classes[is_sure]
                else:
                    classes = winners(fitted.scores(moved))
                np.add.at(surely.reshape(-1), owners * k + classes, 1.0)
        surely[np.arange(n), predicted] += self.draws.size - tried
        return surely, surely + in_doubt


def count_open_rows(fitted: FittedModel, X: Floats, stated: Set) -> int:
    """How many rows have a cell that is unknown, so that their chances are only bounds."""
    stated = fitted.chain.complete(_with_blanks_for_endless_bars(stated, X), X)
    return int(_is_open(fitted, X, closed_and_sides(stated)[1]).sum())


def _is_open(fitted: FittedModel, X: Floats, sides: np.ndarray) -> np.ndarray:
    has_range = np.isnan(X).any(axis=1) & fitted.gaps_are_ranges
    return np.asarray(sides.any(axis=1) | fitted.chain.blank_rows(X) | has_range)


def _shapes(
    fitted: FittedModel, noise: Noise, stated: Set, sides: np.ndarray
) -> tuple[Set | None, Set | None]:
    """The box and the ellipsoid of the errors, or None for one that is not worth certifying.

    A box holds more draws than the ellipsoid within it. But the ellipsoid can grow further, if the
    model adds columns up and was trained against such sets.
    """
    if noise.axes is not None:
        return None, stated
    box = PartlyKnown(Box(noise.below, noise.above, clip=noise.clip), sides)
    if fitted.norm != "l2" or isinstance(fitted.chain.basis, RampBasis):  # slow under ellipsoids
        return box, None
    return box, PartlyKnown(Bars(np.maximum(noise.below, noise.above), Euclidean()), sides)


def _weights_of_a_line(fitted: FittedModel) -> Floats | None:
    """The slope of a two-class model in each of the caller's numbers, if it has constant ones."""
    chain, weights = fitted.chain.folded(fitted.weights)
    is_line = fitted.n_classes == 2 and not chain.transforms and isinstance(chain.basis, Identity)
    return weights[0, : chain.n_features] if is_line else None


def _of_a_line(predicted: Indices, low: Floats, high: Floats, deviations: Floats) -> Chances:
    """``low`` and ``high`` bound the score over the cells that are unknown."""
    leads = np.column_stack([-high, low])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratios = leads / deviations[:, None]
    # A row on the boundary that cannot move keeps its prediction.
    is_predicted = predicted[:, None] == np.arange(2)
    ratios = np.where(np.isnan(ratios), np.where(is_predicted, np.inf, -np.inf), ratios)
    flip = ndtr(-ratios[is_predicted])
    return Chances(predicted, flip, flip, ndtr(ratios), ndtr(-ratios[:, ::-1]))


def _with_blanks_for_endless_bars(stated: Set, X: Floats) -> Set:
    """An infinite bar is no standard deviation. Like a blank one, it leaves its side open."""
    closed, sides = closed_and_sides(stated)
    sizes = {
        name: np.where(np.isinf(bars), np.nan, bars) for name, bars in bars_of(closed, X).items()
    }
    return PartlyKnown(closed._resized(sizes), sides) if closed._scale else stated
