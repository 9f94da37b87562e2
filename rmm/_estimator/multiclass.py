"""How several classes become problems of two, and how the answers become one model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from .._certify.fitted import pairs
from .._support.errors import ConstantClassifierWarning, RMWarning
from .._support.messages import Message, Option
from .._support.types import Floats, Indices

_OVER_ABSENT = 1e30  # the lead over an absent class, which must never be the least
MOST_CLASSES, MOST_PAIRED_CLASSES = 2_000, 200  # each class, or each pair, is a problem to solve


@dataclass(frozen=True)
class Task:
    """One problem: a class against another, or against all others."""

    row: int  # of the model's weights
    own: int
    rival: int | None = None

    def weights(self, indices: Indices, weights: Floats | None) -> Floats | None:
        """The rows' weights, with zero for the classes that take no part."""
        if self.rival is None:
            return weights
        return np.where(
            np.isin(indices, (self.own, self.rival)), 1.0 if weights is None else weights, 0.0
        )


@dataclass(frozen=True, eq=False)
class Reduction(ABC):
    """From a problem of several classes to tasks of two."""

    classes: np.ndarray
    present: Indices  # the classes that have any weight: a bootstrap may give a rare one none

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @property
    @abstractmethod
    def tasks(self) -> list[Task]:
        """Those that need a solver."""

    @abstractmethod
    def rule_out_the_absent(self, weights: Floats, intercepts: Floats) -> None:
        """Fill in the other rows, so that no absent class is ever predicted."""

    @abstractmethod
    def prefix(self, task: Task) -> str:
        """What an error from that problem begins with."""

    @abstractmethod
    def on_constant(self, cautions: dict[Task, RMWarning]) -> RMWarning:
        """One warning for all the problems whose optimum is w = 0."""

    def _label(self, index: int | None) -> object:
        return self.classes.tolist()[index]


class BinaryReduction(Reduction):
    n_rows = 1

    @property
    def tasks(self) -> list[Task]:
        return [Task(0, 1)] if len(self.present) == 2 else []

    def rule_out_the_absent(self, weights: Floats, intercepts: Floats) -> None:
        intercepts[0] = 1.0 if self.present[0] else -1.0

    def prefix(self, task: Task) -> str:
        return ""

    def on_constant(self, cautions: dict[Task, RMWarning]) -> RMWarning:
        return next(iter(cautions.values()))


class OneVsRestReduction(Reduction):
    @property
    def n_rows(self) -> int:
        return len(self.classes)

    @property
    def tasks(self) -> list[Task]:
        return [Task(k, k) for k in self.present.tolist() if len(self.present) > 1]

    def rule_out_the_absent(self, weights: Floats, intercepts: Floats) -> None:
        """Each scores one below the mean of the present ones: finite, and never highest."""
        absent = np.setdiff1d(np.arange(self.n_rows), self.present)
        weights[absent] = weights[self.present].mean(axis=0)
        intercepts[absent] = intercepts[self.present].mean() - 1

    def prefix(self, task: Task) -> str:
        return f"Class {self._label(task.own)!r} against the rest: "

    def on_constant(self, cautions: dict[Task, RMWarning]) -> RMWarning:
        named, first = [self._label(task.own) for task in cautions], next(iter(cautions.values()))
        fault = f"The classes {first_ten(named)} have a constant score against the rest. Pass "
        why = ", which fits each pair of classes on its own. For the first of them: "
        return ConstantClassifierWarning(Message(fault, Option("multi_class", "ovo"), why, first))


class OneVsOneReduction(Reduction):
    @property
    def n_rows(self) -> int:
        return comb(len(self.classes), 2)

    @property
    def tasks(self) -> list[Task]:
        present, every = set(self.present.tolist()), enumerate(pairs(len(self.classes)))
        return [Task(row, *pair) for row, pair in every if present.issuperset(pair)]

    def rule_out_the_absent(self, weights: Floats, intercepts: Floats) -> None:
        for row, (first, second) in enumerate(pairs(len(self.classes))):
            if first not in self.present or second not in self.present:
                intercepts[row] = _OVER_ABSENT if first in self.present else -_OVER_ABSENT

    def prefix(self, task: Task) -> str:
        return f"Class {self._label(task.own)!r} against {self._label(task.rival)!r}: "

    def on_constant(self, cautions: dict[Task, RMWarning]) -> RMWarning:
        named = [(self._label(task.own), self._label(task.rival)) for task in cautions]
        fault = f"The pairs of classes {first_ten(named)} are not told apart. "
        first = next(iter(cautions.values()))
        return ConstantClassifierWarning(Message(fault, "For the first of them: ", first))


def first_ten(labels: list[Any]) -> str:
    return f"{labels[:10]}" + f" and {len(labels) - 10:,} more" * (len(labels) > 10)


def check_class_count(n_classes: int, pairwise: bool) -> None:
    is_label = "Check that y holds labels, and not an identifier or a measurement"
    if n_classes > MOST_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes, and the limit is {MOST_CLASSES:,}. {is_label}, or merge "
            "rare classes."
        )
    if pairwise and n_classes > MOST_PAIRED_CLASSES:
        fault = f"y has {n_classes:,} classes, which make {comb(n_classes, 2):,} pairs. "
        cure = f"The limit for pairs is {MOST_PAIRED_CLASSES} classes. {is_label}, or pass "
        raise ValueError(Message(fault, cure, Option("multi_class", "ovr"), "."))


def reduction_for(classes: np.ndarray, present: Indices, pairwise: bool) -> Reduction:
    if len(classes) == 2:
        return BinaryReduction(classes, present)
    return (OneVsOneReduction if pairwise else OneVsRestReduction)(classes, present)
