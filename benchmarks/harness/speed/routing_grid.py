"""The routing grid: real data, cut to several sizes, crossed with sets, losses and penalties.

Thresholds are set on the tuning half, and judged on the reporting half. MNIST and the SMS messages
are in both, as other pairs of digits and under another weighting of the words.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from scipy import sparse

from harness import public_data
from harness.public_data import Data, mnist, sms

SETS = ("none", "l2", "l2-bars", "l2-cells", "linf", "linf-cells", "l1")
LOSSES = ("hinge", "hinge", "squared_hinge", "logistic")  # the default is drawn twice as often
COSTS = (0.01, 1.0, 100.0, 1e4, 1e5, None)
RADIUS = 0.03  # under ℓ2, as a share of a typical row's length


@dataclass(frozen=True)
class Case:
    """One problem of the grid."""

    data: str
    rows: int
    sets: str
    loss: str
    C: float | None
    l1_ratio: float = 0.0
    signs: bool = False

    @property
    def name(self) -> str:
        objective = "hard" if self.C is None else f"{self.loss} C={self.C:g}"
        penalty = f" l1_ratio={self.l1_ratio:g}" if self.l1_ratio else ""
        signs = " signs" if self.signs else ""
        return f"{self.data}[{self.rows}] {self.sets} {objective}{penalty}{signs}"

    def arguments(self, X: Any, y: np.ndarray) -> dict[str, Any]:
        """The keywords of ``solve_rm``, from the whole data set."""
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(len(y))[: self.rows])
        X, y = X[rows], y[rows]
        if sparse.issparse(X):
            X = X[:, np.unique(X.indices)]
        (n, p), (norm, _, kind) = X.shape, self.sets.partition("-")
        radius = RADIUS * np.sqrt((X * X).sum() / n) * (norm != "none")
        if norm == "linf":  # a box of about the ball's size, in the cells that a row uses
            radius /= np.sqrt((X != 0).sum() / n)
        shape = {"": n, "bars": (1, p), "cells": (n, p)}[kind]
        signs = np.sign(y @ X - y.mean() * X.sum(axis=0)) * (rng.random(p) < 0.5)
        return {
            "X": X,
            "y": y,
            "eps": radius * rng.uniform(0.5, 1.5, shape),
            "norm": "l2" if norm == "none" else norm,
            "C": self.C,
            "loss": self.loss,
            "l1_ratio": self.l1_ratio,
            "monotonic_cst": signs if self.signs else None,
            "fit_intercept": True,
        }


def _sparse(data: Data) -> Data:
    return Data(sparse.csr_array(data.X, dtype=float), data.y)


# For each data set: how it is read, and the numbers of rows to which it is cut.
HALVES: dict[str, dict[str, tuple[Callable[[Path | None], Data], tuple[int, ...]]]] = {
    "tuning": {
        "sonar": (lambda folder: public_data.sonar(folder).standardized(), (50, 208)),
        "diabetes": (lambda folder: public_data.diabetes(folder).standardized(), (200, 768)),
        "quasars": (lambda folder: public_data.quasars(folder).standardized(), (3000, 30_000)),
        "mnist-3-8": (lambda folder: mnist(folder, (3, 8)), (100, 600, 3000)),
        "sparse-mnist-1-7": (lambda folder: _sparse(mnist(folder, (1, 7))), (1500,)),
        "sms-tfidf": (lambda folder: _sparse(sms(folder)), (150, 700, 5574)),
    },
    "reporting": {
        "cancer": (lambda folder: public_data.breast_cancer().standardized(), (100, 569)),
        "golub": (lambda folder: public_data.golub(folder).standardized(2000), (72,)),
        "kepler": (lambda folder: public_data.kepler(folder).standardized(), (1500, 6000)),
        "mnist-4-9": (lambda folder: mnist(folder, (4, 9)), (200, 1000, 4000)),
        "sparse-mnist-2-6": (lambda folder: _sparse(mnist(folder, (2, 6))), (1000,)),
        "sms-counts": (lambda folder: _sparse(sms(folder, counts=True)), (300, 1000, 5574)),
    },
}
# Text at a large C, on which the sparse algorithms stall.
STALLING = [
    Case("sms-counts", 5574, sets, loss, C, l1_ratio, signs)
    for C in (1e4, 1e5)
    for sets, loss, l1_ratio, signs in [
        ("l2", "squared_hinge", 0.0, True),
        ("l2", "squared_hinge", 0.5, False),
        ("linf", "hinge", 0.5, False),
    ]
]


def cases(half: str, draws: int, first: int = 0) -> Iterator[Case]:
    """So many seeded draws from the cross for each size of each data set. More only add to them."""
    for data, (_, sizes) in HALVES[half].items():
        # A bar for every cell of sparse X would be the dense matrix that sparsity avoids.
        sets = [s for s in SETS if not (s.endswith("cells") and data.startswith(("sms", "sparse")))]
        for rows, draw in product(sizes, range(first, first + draws)):
            rng = np.random.default_rng([crc32(data.encode()), rows, draw])
            axes: list[Any] = [sets, LOSSES, COSTS, (0.0, 0.0, 0.5, 1.0), (False, False, True)]
            kind, loss, C, l1_ratio, signs = (axis[rng.integers(len(axis))] for axis in axes)
            loss, l1_ratio = ("hinge", 0.0) if C is None else (loss, l1_ratio)
            yield Case(data, rows, kind, loss, C, l1_ratio, signs)
    yield from (case for case in STALLING if case.data in HALVES[half])
