"""A fitted model as one object, which prediction, certification, plots and files all read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from .._data.containers import plain_block
from .._data.gate import Header
from .._data.scores import check_block, check_width
from .._data.validation import as_text, check_labels, encode_labels
from .._maps import Chain
from .._model.sets import Region
from .._support.kinds import is_dask
from .._support.types import Floats, Indices, Matrix


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """It predicts the class of highest score. A subclass says how weights give those scores.

    For each two classes there is one weighted sum, the *lead* of one over the other. A class whose
    leads are all positive is the prediction.
    """

    chain: Chain
    weights: Floats  # (k, chain.width)
    intercepts: Floats  # (k,)
    classes: Any  # an array; None for plain weights, whose two classes are those of y
    norm: str = "l2"  # of a plain eps
    header: Header = Header()  # noqa: RUF009 (it is immutable)

    leads_decide = True  # whether a class with a negative lead cannot be the prediction

    @abstractmethod
    def lead(self, own: int, rival: int) -> tuple[Floats, float]:
        """The weights and the intercept of the lead of ``own`` over ``rival``."""

    @abstractmethod
    def log_odds(self, scores: Floats) -> Floats:
        """Under the logistic loss, each class's log-probability, up to a constant for each row."""

    @abstractmethod
    def row_names(self) -> list[str]:
        """What each row of ``weights`` scores."""

    @abstractmethod
    def _by_class(self, columns: Matrix) -> Floats:
        """Each class's score, from rows as they reach the basis."""

    @property
    def n_classes(self) -> int:
        return 2 if self.classes is None else len(self.classes)

    def scores(self, X: Matrix) -> Any:
        """Shape (n, n_classes); lazy if X is on Dask."""
        check_width(X, self.chain.n_features)
        if not is_dask(X):
            return self._by_class(self.chain.apply(X))
        X = X.rechunk({1: -1})
        chunks = X.chunks[0], (self.n_classes,)
        return X.map_blocks(self._block_scores, chunks=chunks, meta=np.empty((0, 0)))

    def leads(self, own: int) -> Iterator[tuple[int, Floats, float]]:
        return ((k, *self.lead(own, k)) for k in range(self.n_classes) if k != own)

    def least_leads(self, region: Region, own: int) -> Floats:
        """A lower bound on each lead of a class over each row's set: shape (n, n_classes − 1)."""
        return np.column_stack([self.least(region, w, b) for _, w, b in self.leads(own)])

    def least(self, region: Region, w: Floats, b: float) -> Floats:
        """A lower bound on one weighted sum, with its intercept, over each row's set."""
        return self._tied(self.chain.basis.least(region, w) + b, w)

    def class_indices(self, y: Any, n: int, allow_unseen: bool = False) -> Indices:
        """Each label's place in ``classes``, or -1 for an allowed label that is not there."""
        if self.classes is None:
            return (encode_labels(y, n)[0] > 0).astype(np.intp)
        labels = check_labels(y, n)
        indices = np.full(n, -1, dtype=np.intp)
        for index, label in enumerate(self.classes):
            indices[labels == label] = index
        if not allow_unseen and indices.min() < 0:
            row = int(indices.argmin())
            raise ValueError(
                f"y is {labels[[row]].tolist()[0]!r} in row {row}, but the model's classes are "
                f"{self.classes.tolist()}. Use the labels that it was fitted on, or drop that row."
            )
        return indices

    def _sums(self, columns: Matrix, rows: slice = slice(None)) -> Floats:
        """A column for each of these rows of the weights."""
        weights = self.weights[rows]
        return self._tied(
            self.chain.basis.scores(columns, weights) + self.intercepts[rows], weights
        )

    def _tied(self, sums: Floats, weights: Floats) -> Floats:
        """The sums, with exact zeros where their sign would depend on the units."""
        rounding = self.chain.basis.rounding(weights)
        return np.where(abs(sums) <= rounding, 0.0, sums) if np.any(rounding) else sums

    def _block_scores(self, block: Any, block_info: Any = None) -> Floats:
        block = plain_block(block)
        if self.chain.fill is None:
            check_block(block, block_info)
        try:
            return self.scores(block)
        except ValueError as error:
            raise ValueError(f"Counting rows within one Dask block: {error}") from None


class BinaryModel(FittedModel):
    """One score, positive for the second class. The first scores a constant zero."""

    def lead(self, own: int, rival: int) -> tuple[Floats, float]:
        return (own - rival) * self.weights[0], (own - rival) * self.intercepts[0]

    def log_odds(self, scores: Floats) -> Floats:
        return scores

    def row_names(self) -> list[str]:
        return ["the positive class" if self.classes is None else str(as_text(self.classes)[1])]

    def _by_class(self, columns: Matrix) -> Floats:
        return np.column_stack([np.zeros(columns.shape[0]), self._sums(columns)])


class OneVsRestModel(FittedModel):
    """One score a class."""

    def lead(self, own: int, rival: int) -> tuple[Floats, float]:
        w, b = self.weights, self.intercepts
        return w[own] - w[rival], b[own] - b[rival]

    def log_odds(self, scores: Floats) -> Floats:
        """Each class's own probability against the rest."""
        return -np.logaddexp(0, -scores)

    def row_names(self) -> list[str]:
        return [str(label) for label in as_text(self.classes)]

    def _by_class(self, columns: Matrix) -> Floats:
        return self._sums(columns)


class OneVsOneModel(FittedModel):
    """A row of weights a pair of classes, positive for the first. A class scores its least lead."""

    leads_decide = False  # in a cycle, every class has a negative one

    def lead(self, own: int, rival: int) -> tuple[Floats, float]:
        first, second = sorted((own, rival))
        row = self._first_row(first) + second - first - 1
        sign = 1 if own < rival else -1
        return sign * self.weights[row], sign * self.intercepts[row]

    def log_odds(self, scores: Floats) -> Floats:
        """If the leads are the log-odds of one softmax, this is that softmax."""
        return np.minimum(scores, 0)

    def row_names(self) -> list[str]:
        return [
            f"{first} over {second}" for first, second in combinations(as_text(self.classes), 2)
        ]

    def _by_class(self, columns: Matrix) -> Floats:
        """One class's pairs at a time, so that memory grows with the classes and not the pairs."""
        scores = np.full((columns.shape[0], self.n_classes), np.inf)
        for own in range(self.n_classes - 1):
            leads = self._sums(columns, slice(self._first_row(own), self._first_row(own + 1)))
            scores[:, own] = np.minimum(scores[:, own], leads.min(axis=1))
            np.minimum(scores[:, own + 1 :], -leads, out=scores[:, own + 1 :])
        return scores

    def _first_row(self, own: int) -> int:
        """Where the pairs of a class with the later ones begin."""
        return own * (2 * self.n_classes - own - 1) // 2


def model_class(n_classes: int, pairwise: bool = False) -> type[FittedModel]:
    return BinaryModel if n_classes == 2 else OneVsOneModel if pairwise else OneVsRestModel


def pairs(n_classes: int) -> list[tuple[int, int]]:
    """In the order of ``SVC``'s ``coef_``."""
    return list(combinations(range(n_classes), 2))


def score_leads(scores: Floats, held: Indices) -> Floats:
    """How far each row's held class scores above the best other."""
    others, rows = scores.copy(), np.arange(len(scores))
    others[rows, held] = -np.inf
    return scores[rows, held] - others.max(axis=1)


def by_held_class(held: Indices) -> Iterator[tuple[int, Indices]]:
    return ((own, np.flatnonzero(held == own)) for own in np.unique(held).tolist())
