"""The dual side of a certificate: what weights α on the rows prove the optimum to be at least.

It rests on u = Σ α_i y_i (x_i + z_i), for the allowed moves z_i that leave shrink(u) shortest.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._model.losses import MarginLoss
from .._model.losses.hard_margin import hard_bound
from .._model.problem import Problem
from .._rows.rows import ArrayRows
from .._support.types import ROUNDOFF, Floats, Indices, greatest, least, length_of, sum_error
from .cancel import SummedMoves, best_moves
from .candidate import Candidate, spread
from .compensated import ColumnSums, column_sums

# In an infeasibility certificate, an offset counts toward the rounding allowance only up to this
# many times its column's spread. Beyond that, an intercept could separate rows that it calls equal.
_MOST_OFFSET = 1e3
_PAIRWISE = 64  # roundings that a term meets in NumPy's pairwise sum of a vector, at the most


class Residual(NamedTuple):
    """The vector u, and how far rounding may have moved it."""

    excess: Floats  # ``Penalty.excess`` of u
    error: float | Floats  # in each coordinate
    sizes: Floats  # the most that each entry of shrink(u) can then be, in size
    error_length: float = 0.0  # and besides that, in the ℓ2 norm
    imbalance: float = 0.0  # the share of one class's weights that must go to make y·α = 0

    @property
    def length(self) -> float:
        """A bound on ‖shrink(u)‖₂."""
        return length_of(self.sizes) + self.error_length


class Dual:
    """Weights on some rows, in rising order, as they stand. Its bounds hold in exact arithmetic.

    ``moves`` and the worst case against ``w`` are tried only for sets in which the best moves have
    no closed form. Any moves within the sets give a valid bound.
    """

    given_multipliers: Floats | None = None  # of the linear constraints: see ``ConstrainedDual``
    multipliers: Floats | None = None  # and as they are once balanced

    def __init__(
        self,
        problem: Problem,
        ids: Indices,
        weights: Floats,
        w: Floats | None = None,
        moves: Floats | None = None,
    ) -> None:
        self.problem, self.ids, self.given, self._w = problem, ids, weights, w
        self.sets = problem.sets if len(ids) == len(problem.signs) else problem.sets.take(ids)
        self.given_moves = moves if moves is not None and self.sets.needs_moves else None
        self.weights = self._feasible(weights)
        self.total = float(np.add.reduce(self.weights))
        self._signed = self.weights * problem.signs[ids]
        self._rows, self._spread = problem.rows, self._signed
        if problem.rows.gathers(len(ids)):
            self._rows = ArrayRows(problem.rows.take(ids))
        elif len(ids) < (n := len(problem.signs)):
            self._spread = spread(ids, self._signed, n)

    def _feasible(self, weights: Floats) -> Floats:
        return feasible(self.problem, self.ids, weights)

    def _support(self, spare: float) -> float:
        """What linear constraints take from the bound, and the share ``spare`` of its terms."""
        return 0.0

    @property
    def _n_terms(self) -> int:
        return len(self.ids)

    @property
    def _imbalance(self) -> float:
        """The share of α that y·α = 0 may cost."""
        if not (self.problem.fit_intercept and self.total):
            return 0.0
        return 2 * (abs(float(self._signed.sum())) / self.total + sum_error(_PAIRWISE))

    @cached_property
    def _loss(self) -> MarginLoss:
        return self.problem.loss.take(self.ids)

    @cached_property
    def _plain(self) -> tuple[Floats, SummedMoves]:
        v = self._correlation()
        return v, self._best_moves(v, precise=False)

    def _correlation(self) -> Floats:
        """v = Σ α_i y_i x_i. On streamed rows the pass is the cost, so it is made accurate."""
        return self._sums.total if self._rows.streamed else self._rows.weighted_sum(self._spread)

    @property
    def moves(self) -> Floats:
        """The z_i in use: shape (len(ids), k), or (1, k) if one serves all."""
        return self._plain[1].moves

    @property
    def moved(self) -> float:
        """The length of the terms that the moves add to u."""
        return length_of(self._plain[1].gross)

    @property
    def moves_to_state(self) -> Floats | None:
        """``moves``, if a proof cannot do without them."""
        return self.moves if self.sets.needs_moves else None

    def as_candidate(self) -> Candidate:
        """The proof, to be judged again beside another classifier or on another problem."""
        n = self.problem.shape[0]
        return Candidate.on_rows(self.ids, self.weights, self.moves_to_state, n, self.multipliers)

    @cached_property
    def nominal(self) -> Residual:
        """With rounding left out of account."""
        v, summed = self._plain
        penalty = self.problem.penalty
        excess = penalty.excess(v - summed.total)
        return Residual(excess, 0.0, excess if penalty.is_round else np.maximum(excess, 0.0))

    @cached_property
    def rough(self) -> Residual:
        """The plain sums, under a bound that needs no further look at the rows."""
        rows, error = self.problem.rows, sum_error(self._n_terms)
        terms = min(self.total * rows.longest, length_of(self.weights) * rows.size)
        moved, imbalance = self.moved, self._imbalance
        length = (error + imbalance) * (terms + moved) + self.sets.precision * moved
        return Residual(self.nominal.excess, 0.0, self.nominal.sizes, length, imbalance)

    @property
    def sharp(self) -> Residual:
        """The sums in compensated arithmetic, about the rows' own centre under an intercept."""
        return self._sharp[0]

    @property
    def sharp_moves(self) -> Floats:
        return self._sharp[1].moves

    @property
    def sharp_sum(self) -> Floats:
        """u itself, as ``sharp`` has it."""
        return self._sharp[2]

    def _precise_correlation(self) -> tuple[Floats, Floats, float]:
        """v, a bound on each entry's error, and the share of α that y·α = 0 costs."""
        sums, imbalance = self._sums, 0.0
        v, terms = sums.total, sums.terms
        error = ROUNDOFF * (2 * np.abs(v) + self.sets.rounded_centres * terms)
        error += sum_error(len(self.ids)) ** 2 * terms
        if self.problem.fit_intercept and self.total:
            # Weights that balance exactly, which are near these, see no offset at all.
            tilt, spans = math.fsum(self._signed), self.total * (sums.most - sums.least) / 2
            shift = tilt * np.where(spans < terms, sums.most / 2 + sums.least / 2, 0.0)
            v, imbalance = v - shift, 2 * abs(tilt) / self.total
            error += 3 * ROUNDOFF * np.abs(shift)
            if tilt:
                error += imbalance * np.minimum(terms, spans + ROUNDOFF * terms)
        return v, error, imbalance

    @cached_property
    def _sharp(self) -> tuple[Residual, SummedMoves, Floats]:
        (v, error, imbalance), penalty = self._precise_correlation(), self.problem.penalty
        if self.sets.needs_moves:
            summed = self._best_moves(v, precise=True)
            excess = penalty.excess(v - summed.total)
        else:
            # These sets can shorten any one coordinate of a move. So aim at the worst v that the
            # error allows: where they reach that far, rounding costs nothing.
            beyond = 2 * (error + (self.sets.precision + 16 * ROUNDOFF + imbalance) * np.abs(v))
            summed = self._best_moves(v + np.copysign(beyond, v), precise=True)
            excess = penalty.excess(v) - summed.gross
        error += (summed.precision + imbalance) * summed.gross
        sizes = np.maximum(excess + error, 0.0)
        return Residual(excess, error, sizes, 0.0, imbalance), summed, v - summed.total

    @cached_property
    def estimate(self) -> float:
        """The lower bound with rounding left out of account."""
        return self._bound(self.nominal, 0.0)

    @property
    def may_be_positive(self) -> bool:
        """Whether more accurate sums could give a bound above 0. A solve cut short seldom does."""
        rough = self.rough
        shortest = np.maximum(rough.sizes - rough.error_length, 0.0)
        return not rough.length < np.inf or self._bound(Residual(shortest, 0.0, shortest), 0.0) > 0

    def lower(self, residual: Residual) -> float:
        """No optimum is below this."""
        # The dual is concave and zero at α = 0, so weights cut by a share lose at most that share.
        return self._bound(residual, residual.imbalance + sum_error(len(residual.excess) + 32))

    def _bound(self, residual: Residual, spare: float) -> float:
        penalty, largest, support = self.problem.penalty, 0.0, self._support(spare)
        length = residual.length * (1 + spare)
        if self.problem.loss.hard:
            bound = hard_bound(max(0.0, self.total * (1 - spare) - support), length)
            return bound if bound > 0 and length >= 0 else 0.0  # a NaN proves nothing
        if penalty.lasso:
            slip = 4 * ROUNDOFF * penalty.lasso if spare else 0.0  # in subtracting the threshold
            largest = (float(residual.sizes.max()) + residual.error_length + slip) * (1 + spare)
            length += slip * np.sqrt(len(residual.excess))
        bound = self._loss.lower_bound(penalty, self.weights, length, largest, spare)
        if support:  # λ is scaled down as α is
            bound -= penalty.conjugate(length, largest)[0] * support
        return bound if bound > 0 else 0.0

    @property
    def terms(self) -> Floats:
        """Σ α_i (|x_i| + e_i): the size of what is summed, and so of its rounding error."""
        return self._sums.terms + self.sets.total_extent(self.weights)

    @property
    def centred_terms(self) -> Floats:
        """``terms``, less the offsets that an intercept absorbs."""
        if not self.problem.fit_intercept:
            return self.terms
        spans = self.total * (self._sums.most - self._sums.least) / 2
        return np.minimum(self._sums.terms, spans) + self.sets.total_extent(self.weights)

    @property
    def precision(self) -> float:
        """Four times the standard bound on the relative error of a sum of this many products.

        That leaves a solver, whose weights are themselves rounded, room to meet it.
        """
        return 4 * sum_error(self._n_terms)

    @cached_property
    def proves_infeasibility(self) -> bool:
        """Whether shrink(u) = 0 but for rounding, so that no hard margin exists.

        Neither a huge column nor a huge row of tiny weight may loosen the test of the others.
        """
        if not self.problem.loss.hard:
            return False
        extent = self.sets.total_extent(self.weights)
        loosest = self.precision * (self.total * self.problem.rows.longest + extent.max())
        if not self.total > 0 or not self.nominal.excess.max() <= 4 * loosest:
            return False
        return bool((self.sharp.excess <= self.precision * self._column_sizes).all())

    @property
    def _column_sizes(self) -> Floats:
        """Against these, an entry of u counts as rounding error or does not."""
        sums, sizes = self._sums, self._sums.sizes(self.total)
        if self.problem.fit_intercept:
            spans = _MOST_OFFSET * (sums.most - sums.least)
            sizes = np.minimum(sizes, self.total * spans + 8 * ROUNDOFF * sizes)
        return sizes + self.sets.total_extent(self.weights)

    @property
    def margin_bound(self) -> float:
        """No hard margin exceeds this."""
        lower = self.lower(self.sharp)
        return 1 / lower if lower else np.inf

    @cached_property
    def _sums(self) -> ColumnSums:
        return column_sums(self._rows, self._spread)

    def _best_moves(self, v: Floats, precise: bool) -> SummedMoves:
        penalty = self.problem.penalty
        return best_moves(self.sets, penalty, self.weights, v, self._w, self.given_moves, precise)


def feasible(problem: Problem, ids: Indices, weights: Floats) -> Floats:
    """Restore α's range and, under an intercept, y·α = 0 up to rounding."""
    if len(weights) and least(weights) > 0 and greatest(weights) < np.inf:
        weights = weights.astype(np.float64)
    else:
        weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)
    if not problem.loss.hard:
        weights = np.minimum(weights, problem.loss.most_alpha[ids])
    if problem.fit_intercept:
        positive = problem.signs[ids] > 0
        plus, minus = weights.compress(positive).sum(), weights.compress(~positive).sum()
        if abs(plus - minus) > 2 * ROUNDOFF * (plus + minus):
            weights[positive == (plus > minus)] *= min(plus, minus) / max(plus, minus)
    return weights
