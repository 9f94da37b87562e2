"""Every model that can be certified, as duels between classes on the features of a chain."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from .._data.validation import as_text, check_labels, encode_labels, is_dask
from .._maps import Chain
from .._model.sets import Region
from .._support.types import Floats, Indices, Matrix


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    """It predicts the class of highest score. A class that wins all its duels has that score."""

    chain: Chain
    weights: Floats  # (k, chain.width)
    intercepts: Floats  # (k,)
    classes: Any  # an array;  None for plain weights, whose two classes are those of y
    norm: str = "l2"  # of a plain eps

    duels_decide = True  # whether a class that loses a duel cannot be the prediction

    @abstractmethod
    def duel(self, own: int, rival: int) -> tuple[Floats, float]:
        """The weights and the intercept of the function that is positive where ``own`` wins."""

    @abstractmethod
    def by_class(self, raw: Floats) -> Floats:
        """From a column for each row of ``weights`` to one for each class."""

    @abstractmethod
    def log_odds(self, scores: Floats) -> Floats:
        """Under the logistic loss, each class's log-probability, up to a constant for each row."""

    @abstractmethod
    def row_names(self) -> list[str]:
        """What each row of ``weights`` scores."""

    @property
    def n_classes(self) -> int:
        return 2 if self.classes is None else len(self.classes)

    def scores(self, X: Matrix) -> Any:
        """Shape (n, n_classes); lazy if X is on Dask."""
        raw = self.chain.scores(X, self.weights, self.intercepts)
        if not is_dask(raw):
            return self.by_class(raw)
        chunks = raw.chunks[0], (self.n_classes,)
        return raw.map_blocks(self.by_class, chunks=chunks, meta=np.empty((0, 0)))

    def duels(self, own: int) -> Iterator[tuple[int, Floats, float]]:
        return ((k, *self.duel(own, k)) for k in range(self.n_classes) if k != own)

    def least_leads(self, region: Region, own: int) -> Floats:
        """A lower bound on each duel of a class over each row's set: shape (n, n_classes − 1)."""
        return np.column_stack([region.least(w) + b for _, w, b in self.duels(own)])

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


class TwoClasses(Rule):
    """One score, positive for the second class. The first scores a constant zero."""

    def duel(self, own: int, rival: int) -> tuple[Floats, float]:
        return (own - rival) * self.weights[0], (own - rival) * self.intercepts[0]

    def by_class(self, raw: Floats) -> Floats:
        return np.column_stack([np.zeros(len(raw)), raw])

    def log_odds(self, scores: Floats) -> Floats:
        return scores

    def row_names(self) -> list[str]:
        return ["the positive class" if self.classes is None else str(as_text(self.classes)[1])]


class AgainstTheRest(Rule):
    """One score a class."""

    def duel(self, own: int, rival: int) -> tuple[Floats, float]:
        w, b = self.weights, self.intercepts
        return w[own] - w[rival], b[own] - b[rival]

    def by_class(self, raw: Floats) -> Floats:
        return raw

    def log_odds(self, scores: Floats) -> Floats:
        """Each class's own probability against the rest."""
        return -np.logaddexp(0, -scores)

    def row_names(self) -> list[str]:
        return [str(label) for label in as_text(self.classes)]


class AgainstEachOther(Rule):
    """One score a pair of classes, positive for the first. A class scores its worst duel."""

    duels_decide = False  # in a cycle, every class loses one

    def duel(self, own: int, rival: int) -> tuple[Floats, float]:
        first, second = sorted((own, rival))
        row = first * (2 * self.n_classes - first - 3) // 2 + second - 1
        sign = 1 if own < rival else -1
        return sign * self.weights[row], sign * self.intercepts[row]

    def by_class(self, raw: Floats) -> Floats:
        scores = np.full((self.n_classes, len(raw)), np.inf)
        for duel, (first, second) in zip(raw.T, pairs(self.n_classes), strict=True):
            scores[first] = np.minimum(scores[first], duel)
            scores[second] = np.minimum(scores[second], -duel)
        return scores.T

    def log_odds(self, scores: Floats) -> Floats:
        """If the duels are the log-odds of one softmax, this is that softmax."""
        return np.minimum(scores, 0)

    def row_names(self) -> list[str]:
        return [
            f"{first} over {second}" for first, second in combinations(as_text(self.classes), 2)
        ]


def rule_for(n_classes: int, pairwise: bool = False) -> type[Rule]:
    return TwoClasses if n_classes == 2 else AgainstEachOther if pairwise else AgainstTheRest


def pairs(n_classes: int) -> list[tuple[int, int]]:
    """In the order of ``SVC``'s ``coef_``."""
    return list(combinations(range(n_classes), 2))


def leads(scores: Floats, held: Indices) -> Floats:
    """How far each row's held class scores above the best other."""
    others, rows = scores.copy(), np.arange(len(scores))
    others[rows, held] = -np.inf
    return scores[rows, held] - others.max(axis=1)


def by_held_class(held: Indices) -> Iterator[tuple[int, Indices]]:
    return ((own, np.flatnonzero(held == own)) for own in np.unique(held).tolist())
