"""The one model that every solver and the judge see."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._rows.rows import ArrayRows, Rows
from .._support.messages import Message, Option
from .._support.types import Floats, Indices, Matrix
from .constraints import Constraints
from .losses import MarginLoss
from .penalty import Penalty
from .sets import Uncertainty


@dataclass(frozen=True)
class Problem:
    """Minimise the penalty on w plus the loss of the margins m_i = y_i (x_i·w + b) − h_i(w)."""

    rows: Rows
    signs: Floats
    sets: Uncertainty
    loss: MarginLoss
    fit_intercept: bool
    penalty: Penalty = field(default_factory=Penalty)
    constraints: Constraints | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape

    @property
    def costs(self) -> Floats:
        """The C_i, which are infinite under the hard margin."""
        return self.loss.costs

    @property
    def is_round(self) -> bool:
        """Whether rotating the features changes nothing, as in the paper's problem."""
        return self.sets.is_round and self.penalty.is_round and self.constraints is None

    @property
    def kinked(self) -> np.ndarray:
        """For each feature, whether its weight meets a corner or a bound at zero."""
        (n, p), penalty = self.shape, self.penalty
        kinked = np.full(p, penalty.lasso > 0)
        if self.sets.is_separable:
            kinked |= self.sets.total_extent(np.ones(n)) > 0
        return kinked if penalty.signs is None else kinked | (penalty.signs != 0)

    @property
    def summary(self) -> Message:
        """The problem's kind, for a message that refuses it."""
        parts: list[Any] = ["sparse X with ", self.sets.summary, " and "]
        if not self.rows.sparse:
            parts = [self.sets.summary, " with "]
        if self.loss.smooth:
            parts.append(Option("loss", self.loss.name))
        else:
            parts.append("the hard margin" if self.loss.hard else "a soft margin")
        if self.penalty.lasso:
            parts += [" and ", Option("l1_ratio")]
        if self.penalty.signs is not None:
            parts += [" and ", Option("monotonic_cst")]
        if self.constraints is not None:
            parts += [" and ", Option("constraints")]
        return Message(*parts)

    def margins(self, w: Floats, b: float = 0.0) -> Floats:
        """Each row's worst-case margin m_i."""
        sets = self.sets
        if b:
            margins = self.rows.dot(w) + b
            margins *= self.signs
        else:
            margins = self.rows.dot(w) * self.signs
        if not sets.is_zero:
            margins -= sets.radii * math.sqrt(w.dot(w)) if sets.is_round else sets.reach(w)
        return margins

    def best_intercept(self, w: Floats, margins: Floats | None = None, b: float = 0.0) -> float:
        """The best that is allowed. ``margins`` are those of (w, b), if they are at hand."""
        if not self.fit_intercept:
            return 0.0
        b += self.loss.best_intercept(self.margins(w) if margins is None else margins, self.signs)
        return b if self.constraints is None else self.constraints.nearest_intercept(w, b)

    def part(self, ids: Indices, block: Matrix | None = None) -> Problem:
        """The problem on some rows, held in memory; ``block`` is those rows, if at hand."""
        rows = ArrayRows(self.rows.take(ids) if block is None else block)
        return self._on(rows, self.sets.held(ids), ids)

    def subset(self, ids: Indices) -> Problem:
        """The problem on some rows, held as X is."""
        return self._on(self.rows.surveyed_subset(ids), self.sets.take(ids), ids)

    def columns(self, ids: Indices) -> Problem:
        """The problem on some columns."""
        rows, sets = self.rows.columns(ids), self.sets.columns(ids)
        return replace(self, rows=rows, sets=sets, penalty=self.penalty.columns(ids))

    def with_eps_times(self, factor: float) -> Problem:
        return replace(self, sets=self.sets.scaled(factor).simplified())

    def _on(self, rows: Rows, sets: Uncertainty, ids: Indices) -> Problem:
        rest = self.fit_intercept, self.penalty, self.constraints
        return Problem(rows, self.signs[ids], sets, self.loss.take(ids), *rest)
