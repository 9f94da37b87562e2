"""Which problems ``compare.py`` runs, and at which sizes."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.real_workloads import BUNDLED, REAL
from harness.workloads import WORKLOADS, Instance, svm

Maker = Callable[..., Instance]  # of n, p and a keyword, seed


@dataclass(frozen=True)
class Plan:
    """Every workload runs at ``shape``. A swept one also varies n, p and the tolerance, in turn.

    Real data run at their own shape, or on a sample if they have more than ``most_cells``.
    Gradient descent takes at most ``most_steps``.
    """

    shape: tuple[int, int]
    rows: Sequence[int]
    columns: Sequence[int]
    tolerances: Sequence[float]
    cap: float
    budget: float
    most_cells: float = math.inf
    seeds: int = 1
    most_steps: int = 10**7


DEFAULT = Plan((400, 20), (100, 1000, 3000), (5, 60, 200), (1e-1, 1e-3, 1e-5), 2.0, 0.02, seeds=3)
FULL = Plan(
    (1000, 30), (100, 10_000, 100_000), (10, 100, 1000), (1e-2, 1e-4, 1e-6, 1e-9), 10, 0.5, seeds=3
)
QUICK = Plan((400, 20), (100, 3000), (5, 100), (1e-2, 1e-5), 1.0, 0.05, 50_000)
TOY = Plan((20, 3), (40,), (6,), (1e-2,), 20.0, 0.001, 0, most_steps=100)
FEWEST_ROWS = 40  # of a sample of real data
TEXT_WIDTH = 20  # a vocabulary is this many times as wide as the dense workloads


MAKERS: dict[str, Maker] = {
    **WORKLOADS,
    "text-like": lambda n, p, seed: WORKLOADS["text-like"](n, TEXT_WIDTH * p, seed=seed),
    "svm": svm,
    "svm-intercept": lambda n, p, seed: replace(
        svm(n, p, seed=seed).with_intercept(), name="svm-intercept"
    ),
}
NAMES = [*MAKERS, *REAL]


def part_of(whole: Instance, n: int, p: int, seed: int) -> Instance:
    """A sample of the rows, and the first p columns. Any seed but 0 shuffles the rows first."""
    if seed:
        whole = whole.take(np.random.default_rng(seed).permutation(len(whole.y)))
    part = whole.sample(n)
    return replace(part, X=part.X[:, :p], eps=part.eps if part.eps.ndim == 1 else part.eps[:, :p])


@dataclass(frozen=True)
class Work:
    """One workload, with its sizes. ``intercept`` adds one where the workload has none."""

    make: Maker
    plan: Plan
    swept: bool
    intercept: bool

    def instance(self, n: int, p: int, seed: int) -> Instance:
        made = self.make(n, p, seed=seed)
        return made.with_intercept() if self.intercept else made

    def points(self) -> Iterator[tuple[str, tuple[int, int]]]:
        n, p = self.plan.shape
        yield "base", (n, p)
        if self.swept:
            yield from (("n", (rows, p)) for rows in sorted(set(self.plan.rows) - {n}))
            yield from (("p", (n, columns)) for columns in sorted(set(self.plan.columns) - {p}))


def choose_work(args: argparse.Namespace, own_file: Instance | None) -> list[Work]:
    plan = TOY if args.toy else QUICK if args.quick else FULL if args.full else DEFAULT
    brief = plan is DEFAULT  # real data run only if asked for
    plan = replace(plan, cap=args.cap or plan.cap, seeds=args.seeds or plan.seeds)
    if own_file is not None:
        if args.workloads or args.sweep:
            raise ValueError("--file replaces the workloads: leave out --workloads and --sweep")
        return [_real_work(own_file, plan, args, swept=args.sweep is None)]
    real = REAL if args.data else {} if brief else BUNDLED
    names = args.workloads or args.sweep or [*MAKERS, *real]
    swept = names[:1] if args.sweep is None else args.sweep
    drawn = replace(plan, rows=args.rows or plan.rows, columns=args.columns or plan.columns)
    return [
        Work(MAKERS[name], drawn, name in swept, args.intercept)
        if name in MAKERS
        else _real_work(_at_most(REAL[name](args.data), plan.most_cells), plan, args, name in swept)
        for name in dict.fromkeys([*names, *swept])
    ]


def _at_most(whole: Instance, cells: float) -> Instance:
    stored = whole.X.size  # of a sparse X, the non-zeros
    if stored <= cells:
        return whole
    return whole.sample(max(FEWEST_ROWS, round(len(whole.y) * cells / stored)))


def _real_work(whole: Instance, plan: Plan, args: argparse.Namespace, swept: bool) -> Work:
    n, p = whole.X.shape
    rows = [min(k, n) for k in args.rows or [k for k in (n // 16, n // 4) if k >= 10]]
    columns = [min(k, p) for k in args.columns or [k for k in (p // 4, p // 2) if k >= 1]]
    plan = replace(plan, shape=(n, p), rows=rows, columns=columns)
    return Work(partial(part_of, whole), plan, swept, args.intercept)
