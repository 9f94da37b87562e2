"""A fitted model as one object, which prediction, certification, plots and files all read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, log_softmax, logit

from .._data.header import Header
from .._data.scores import check_width
from .._data.validation import as_text, check_labels, encode_labels
from .._maps import Chain
from .._maps.bases.padded import PaddedRegion
from .._maps.chain import dense
from .._rows import map_rows
from .._support.messages import Cell, Message
from .._support.types import Floats, Indices, Matrix
from .surroundings import roundoff


class ThresholdScale(NamedTuple):
    """What one of scikit-learn's threshold classifiers compares with its threshold."""

    sign: int  # 1 if its positive class, which wins a tie, is the second; else -1
    is_probability: bool

    def score_at(self, threshold: float) -> float:
        score = self.sign * (logit(threshold) if self.is_probability else threshold)
        if not np.isfinite(score):
            wanted = "a probability between 0 and 1" if self.is_probability else "a finite score"
            raise ValueError(
                f"The threshold is {threshold}, but must be {wanted}. Choose another, or another "
                "response_method."
            )
        return score

    def threshold_at(self, score: float) -> float:
        return float(expit(self.sign * score)) if self.is_probability else self.sign * score


class Leads(NamedTuple):
    """One class's leads over its k rivals, which are all the other classes, in order."""

    rivals: Indices  # (k,)
    weights: Floats  # (k, width)
    intercepts: Floats  # (k,)
    # The sizes of the numbers that those two are differences of, which set their rounding.
    gross_weights: Floats
    gross_intercepts: Floats


@dataclass(frozen=True, eq=False)
class FittedModel(ABC):
    """It predicts the class of highest score. A subclass says how weights give those scores.

    For each two classes there is one weighted sum, the *lead* of one over the other. A class whose
    leads are all positive is the prediction.

    Users' pickles hold these objects, so a new field needs a default.
    """

    chain: Chain
    weights: Floats  # (k, chain.width); for pairs of classes under rules, ``TrimmedRows``
    intercepts: Floats  # (k,), with any threshold taken off
    classes: Any  # an array; None for plain weights, whose two classes are those of y
    norm: str = "l2"  # of a plain eps
    header: Header = Header()  # noqa: RUF009 (it is immutable)
    eps: Any = None  # that of our estimator's constructor; see ``inputs.states_errors``
    states_norm: bool = True  # if not, ``norm`` is only the default
    is_numbered: bool = False  # whether ``classes`` only count the rows of a plain (W, b)
    has_probabilities: bool = False
    uncut_intercepts: Floats | None = None  # before the threshold; None if there is none
    threshold_scale: ThresholdScale | None = None  # None if a threshold is simply a score

    leads_decide = True  # whether a class with a negative lead cannot be the prediction

    @abstractmethod
    def leads(self, leader: int) -> Leads:
        """The weighted sums by which this class leads each other one."""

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

    @property
    def labels(self) -> np.ndarray:
        """The classes as they are predicted: plain weights predict -1 or 1."""
        return np.array([-1, 1]) if self.classes is None else self.classes

    @property
    def needs_finite_rows(self) -> bool:
        return self.chain.fill is None

    @property
    def gaps_are_ranges(self) -> bool:
        """Whether a missing cell may lie anywhere in a range, as under ``missing="range"``."""
        encoding = self.chain.encoding
        return self.chain.fill is not None and (encoding is None or encoding.medians is None)

    def cut_at(self, score: float) -> Self:
        """The model that changes its prediction where this one has that score."""
        return replace(self, intercepts=self.intercepts - score, uncut_intercepts=self.intercepts)

    def uncut(self) -> Self:
        """The model without its threshold."""
        if self.uncut_intercepts is None:
            return self
        return replace(self, intercepts=self.uncut_intercepts, uncut_intercepts=None)

    def check_width(self, X: Matrix) -> None:
        check_width(X, self.chain.n_features)

    def scores(self, X: Matrix) -> Any:
        """Shape (n, n_classes). Like the next two, it is lazy if X is."""
        return self._from_scores(np.asarray, X, np.empty((0, self.n_classes)))

    def predictions(self, X: Matrix) -> Any:
        """The label of each row."""
        return self._from_scores(self._winners, X, self.labels[:0])

    def probabilities(self, X: Matrix, *, log: bool = False) -> Any:
        """Shape (n, n_classes), if the model ``has_probabilities``. They ignore the threshold."""

        def softmax(scores: Floats) -> Floats:
            logs = log_softmax(self.log_odds(scores), axis=1)
            values, winners = logs if log else np.exp(logs), scores.argmax(axis=1)
            # Scores that differ can round to one probability.
            rows = np.flatnonzero(values.argmax(axis=1) != winners)
            values[rows, winners[rows]] = np.nextafter(values[rows].max(axis=1), np.inf)
            return values

        return self.uncut()._from_scores(softmax, X, np.empty((0, self.n_classes)))

    def least(self, region: PaddedRegion, leads: Leads) -> Floats:
        """A lower bound on each lead over each row's set, despite rounding: shape (n, k)."""
        least = self.chain.basis.least(region, leads.weights) + leads.intercepts
        return np.subtract(least, self.error(region, leads), order="F")  # quick to reduce by row

    def error(self, region: PaddedRegion, leads: Leads) -> Floats:
        """What ``least`` takes off for rounding. It broadcasts to (n, k)."""
        of_terms = self.chain.basis.error(region, leads.gross_weights)
        return of_terms + roundoff(self.chain) * leads.gross_intercepts

    def lead_when_still(self, region: PaddedRegion, scores: Floats) -> Floats:
        """Positive if the prediction of a row that cannot move holds though a lead is negative."""
        return np.zeros(len(scores))

    def class_indices(self, y: Any, n: int, allow_unseen: bool = False) -> Indices:
        """Each label's place in ``classes``, or -1 for an allowed label that is not there."""
        if self.classes is None:
            return (encode_labels(y, n)[0] > 0).astype(np.intp)
        labels = check_labels(y, n)
        indices = np.full(n, -1, dtype=np.intp)
        for index, label in enumerate(self.classes_for(y, n)):
            indices[labels == label] = index
        if not allow_unseen and indices.min() < 0:
            row = int(indices.argmin())
            raise ValueError(
                Message(
                    f"y is {labels[[row]].tolist()[0]!r} in ",
                    Cell(row),
                    f", but the model's classes are {self.classes.tolist()}. Use the labels that "
                    "it was fitted on, or drop that row.",
                )
            )
        return indices

    def classes_for(self, y: Any, n: int) -> np.ndarray:
        """The classes that ``class_indices`` counts: plain weights take those of y."""
        if self.is_numbered and len(labels := np.unique(check_labels(y, n))) == self.n_classes:
            return labels
        return encode_labels(y, n)[1] if self.classes is None else self.classes

    def _rivals(self, leader: int) -> Indices:
        return np.flatnonzero(np.arange(self.n_classes) != leader)

    def _from_scores(self, function: Callable[[Floats], Any], X: Matrix, like: np.ndarray) -> Any:
        def job(rows: Matrix) -> Any:
            return function(self._by_class(self.chain.apply(rows)))

        self.check_width(X)
        return map_rows(
            partial(in_pieces, self.chain, job), X, like=like, finite=self.needs_finite_rows
        )

    def _winners(self, scores: Floats) -> np.ndarray:
        return self.labels[winners(scores)]

    def _sums(self, columns: Matrix, rows: slice = slice(None)) -> Floats:
        """A column for each of these rows of the weights."""
        weights = self.weights[rows]
        sums = self.chain.basis.scores(columns, weights) + self.intercepts[rows]
        rounding = self.chain.basis.rounding(weights)  # within which a sign depends on the units
        return np.where(abs(sums) <= rounding, 0.0, sums) if np.any(rounding) else sums


class BinaryModel(FittedModel):
    """One score, positive for the second class. The first scores a constant zero."""

    def leads(self, leader: int) -> Leads:
        w, b, sign = self.weights, self.intercepts, 2 * leader - 1
        gross = abs(b) + abs(self.uncut().intercepts - b)
        return Leads(self._rivals(leader), sign * w, sign * b, abs(w), gross)

    def log_odds(self, scores: Floats) -> Floats:
        return scores

    def row_names(self) -> list[str]:
        return ["the positive class" if self.classes is None else str(as_text(self.classes)[1])]

    def _by_class(self, columns: Matrix) -> Floats:
        scores = np.column_stack([np.zeros(columns.shape[0]), self._sums(columns)])
        if self.threshold_scale and self.threshold_scale.sign > 0:  # the second wins a tie
            scores[scores[:, 1] == 0, 0] = np.nextafter(0, -1)
        return scores


class OneVsRestModel(FittedModel):
    """One score a class."""

    def leads(self, leader: int) -> Leads:
        rivals = self._rivals(leader)
        w, b = self.weights[leader], self.intercepts[leader]
        W, B = self.weights[rivals], self.intercepts[rivals]
        return Leads(rivals, w - W, b - B, abs(w) + abs(W), abs(b) + abs(B))

    def log_odds(self, scores: Floats) -> Floats:
        """Each class's probability against the rest."""
        return -np.logaddexp(0, -scores)

    def row_names(self) -> list[str]:
        return [str(label) for label in as_text(self.classes)]

    def _by_class(self, columns: Matrix) -> Floats:
        return self._sums(columns)


class OneVsOneModel(FittedModel):
    """A row of weights a pair of classes, positive for the first. A class scores its least lead."""

    leads_decide = False  # in a cycle, every class has a negative one

    def leads(self, leader: int) -> Leads:
        rivals = self._rivals(leader)
        first, second = np.minimum(leader, rivals), np.maximum(leader, rivals)
        rows, signs = self._first_row(first) + second - first - 1, np.sign(rivals - leader)
        w, b = signs[:, None] * self.weights[rows], signs * self.intercepts[rows]
        return Leads(rivals, w, b, abs(w), abs(b))

    def lead_when_still(self, region: PaddedRegion, scores: Floats) -> Floats:
        """How far its score is above the next. Each of the two may come from any pair."""
        error = np.ravel(self.chain.basis.error(region, self._largest_weights))
        error = 2 * error + roundoff(self.chain) * abs(scores.max(axis=1))
        return score_leads(scores, scores.argmax(axis=1)) - 2 * error

    @cached_property
    def _largest_weights(self) -> Floats:
        return reduce(np.maximum, map(np.abs, self.weights))[None]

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
        for leader in range(self.n_classes - 1):
            leads = self._sums(columns, slice(self._first_row(leader), self._first_row(leader + 1)))
            scores[:, leader] = np.minimum(scores[:, leader], leads.min(axis=1))
            np.minimum(scores[:, leader + 1 :], -leads, out=scores[:, leader + 1 :])
        return scores

    def _first_row(self, leader: Any) -> Any:
        """Where the pairs of a class with the later ones begin."""
        return leader * (2 * self.n_classes - leader - 1) // 2


def in_pieces(chain: Chain, job: Callable[..., Any], X: Matrix, *tables: Any) -> Any:
    """``job(X, *tables)``, on some rows at a time if categories would make X far wider.

    The first table, if any, is the rows' sets. The result is an array, or a named tuple of them.
    """
    if X.shape[0] <= chain.rows_at_once:
        return job(X, *tables)
    X, step = dense(X), int(chain.rows_at_once)
    for stated in tables[:1]:  # a piece could not tell that the sets are for other rows
        chain.complete(stated, X)._check(chain.filled(X))
    results = []
    for start in range(0, len(X), step):
        try:
            results.append(job(*(table[start : start + step] for table in (X, *tables))))
        except ValueError as error:
            raise ValueError(Message(f"Counting rows from row {start}: ", error)) from None
    if not isinstance(results[0], tuple):
        return np.concatenate(results)
    return type(results[0])(*map(np.concatenate, zip(*results, strict=True)))


def model_class(n_classes: int, pairwise: bool = False) -> type[FittedModel]:
    return BinaryModel if n_classes == 2 else OneVsOneModel if pairwise else OneVsRestModel


def pairs(n_classes: int) -> list[tuple[int, int]]:
    """In the order of ``SVC``'s ``coef_``."""
    return list(combinations(range(n_classes), 2))


def winners(scores: Floats) -> Indices:
    """The first class of highest score in each row."""
    if scores.shape[1] == 2:  # quicker than argmax
        return (scores[:, 1] > scores[:, 0]).astype(np.intp)
    return scores.argmax(axis=1)


def score_leads(scores: Floats, held: Indices) -> Floats:
    """How far each row's held class scores above the best other."""
    others, rows = scores.copy(order="F"), np.arange(len(scores))
    others[rows, held] = -np.inf
    return scores[rows, held] - others.max(axis=1)


def rows_by_class(classes: Indices) -> Iterator[tuple[int, Indices]]:
    present = np.flatnonzero(np.bincount(classes)).tolist()
    return ((k, np.flatnonzero(classes == k)) for k in present)
