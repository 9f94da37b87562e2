"""Seeded problems over the whole grid of options, on badly scaled data. Nothing here is rmm's.

Every choice is drawn independently, with the shares written beside it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.exact_sets import Stated
from harness.oracle import Linear, Task

HUGE_OFFSET = 1e4  # times the scale of its column
SINGULAR_FROM = 10**9  # seeds from here on draw only singular covariances, many of them large
CONSTRAINED_FROM = 2 * 10**9  # and those from here on draw as the first do, with linear constraints
SIZES = {"small": 0.994, "tall": 0.003, "wide": 0.002, "many columns": 0.001}
# Shares of the sets. Large problems draw from the first six, which have solvers of their own.
SETS = {
    "l2 radii": 6, "linf radii": 2, "l2 features": 2, "linf features": 2, "linf cells": 2,
    "lopsided box": 2, "clipped box": 2, "l2 cells": 2, "l1 radii": 1, "l1 features": 1,
    "l1 cells": 1, "ellipsoid": 1, "ellipsoids": 1, "ball": 1, "none": 2,
}  # fmt: skip
LOSSES = {"hinge": 2, "squared_hinge": 1, "logistic": 1}
BACKENDS = {"clarabel": 8, "ecos": 1, "scs": 1}
_NATIVE_ONLY = 0.05  # of the problems that are not given to a conic method
_CUSTOM = 0.04  # of those with radii


@dataclass(frozen=True)
class Drawn:
    """A task, how it is to be solved, and the words by which results are counted."""

    task: Task
    sparse: bool
    method: str
    backend: str | None
    traits: frozenset[str]


def draw(seed: int) -> Drawn:
    rng = np.random.default_rng(seed)
    size = _pick(rng, SIZES)
    kind = _pick(rng, SETS if size == "small" else dict(list(SETS.items())[:6]))
    if singular := SINGULAR_FROM <= seed < CONSTRAINED_FROM:
        size, kind = "small", _pick(rng, {"ellipsoid": 1, "ellipsoids": 1})
    n, p = _shape(rng, size)
    if singular:
        p += 1  # a single feature leaves no direction to be flat in
    shares = {
        "sparse": 0.3, "hard": 0.4, "intercept": 0.6, "weights": 0.25, "signs": 0.15,
        "spread columns": 0.35, "offset": 0.25, "heavy tails": 0.25, "duplicates": 0.2,
        "at the limit": 0.2 * (kind != "none"), "label noise": 0.4,
        "conic": 0.06 * (size == "small"),
    }  # fmt: skip
    has = {name for name, share in shares.items() if rng.random() < share}

    # Rows, sets and a true classifier w are drawn in units of each column's scale.
    Z = rng.standard_t(1.5, (n, p)) if "heavy tails" in has else rng.normal(size=(n, p))
    if "sparse" in has:
        Z *= rng.random((n, p)) < 0.5
    scales = 10.0 ** rng.uniform(-6, 6, p if "spread columns" in has else 1) * np.ones(p)
    scales = scales if "spread columns" in has else scales ** (1 / 3)
    w = rng.normal(size=p)
    y = np.where(Z @ w > 0, 1.0, -1.0)
    y[:2] = 1, -1
    Z[:2] *= np.where(y[:2] * (Z[:2] @ w) < 0, -1, 1)[:, None]
    sets = _flat_sets(rng, kind, n, scales) if singular else _sets(rng, kind, n, scales, w)
    X, w = Z * scales, w / scales
    if "at the limit" in has:
        X, sets = _at_the_limit(rng, X, y, sets, w, scales)
    else:  # a margin, made by moving one column so that sparse rows stay sparse
        lead = np.abs(w * scales).argmax()
        X[:, lead] += y * rng.uniform(0, 0.5) * np.linalg.norm(w * scales) / w[lead]
        if "label noise" in has:
            y[2:] *= np.where(rng.random(n - 2) < 0.15, -1, 1)
    if "duplicates" in has:
        copies = rng.integers(n // 2, n, max(1, n // 4))
        originals = rng.integers(0, n, len(copies))
        X[copies], y[copies] = X[originals], y[originals]
        sets = _with_rows_copied(sets, copies, originals)
    origin = np.zeros(p)
    if "offset" in has:
        column = rng.integers(p)
        offset = min(1e18, scales[column] * 10 ** rng.uniform(0, 18))
        X[:, column] += offset
        origin[column] = offset
        has |= {"huge offset"} if offset > HUGE_OFFSET * scales[column] else set()
    if kind == "clipped box":
        room = scales * ("at the limit" in has) * 10  # clipping must not move a planted limit
        sets = replace(sets, clip=(X.min(axis=0) - room, X.max(axis=0) + room))

    task = Task(X, y, sets, fit_intercept="intercept" in has)
    if "hard" not in has:
        C, loss = 10 ** rng.uniform(-3, 9), _pick(rng, LOSSES)
        l1_ratio = rng.choice([0.0, rng.random(), 1.0], p=[0.7, 0.2, 0.1])
        task = replace(task, C=C, loss=loss, l1_ratio=float(l1_ratio))
        has |= {loss} | ({"l1_ratio = 1" if l1_ratio == 1 else "l1_ratio"} if l1_ratio else set())
    if "weights" in has:
        weights = 10 ** rng.uniform(-2, 2, n) * ((rng.random(n) < 0.9) | (np.arange(n) < 2))
        task = replace(task, sample_weight=weights)
    if "signs" in has:  # most agree with the true classifier
        task = replace(
            task, monotonic_cst=np.sign(w) * rng.choice([1, 0, -1], p, p=[0.5, 0.4, 0.1])
        )
    method, backend = "auto", None
    if "conic" in has:
        method = str(rng.choice(["socp", "fixed_norm", "bisection"])) if "hard" in has else "socp"
        has.add(backend := _pick(rng, BACKENDS))
    elif rng.random() < _NATIVE_ONLY:
        method = "native"
        has.add("native where possible")
    if size == "small" and kind.endswith("radii") and method != "native" and rng.random() < _CUSTOM:
        task, kind = replace(task, sets=replace(task.sets, custom=True)), "custom"
    if seed >= CONSTRAINED_FROM:
        constraints, kinds = _constraints(rng, task, w, scales, origin)
        task, has = replace(task, constraints=constraints), has | kinds
    return Drawn(task, "sparse" in has, method, backend, frozenset(has | {size, kind}))


def _constraints(
    rng: np.random.Generator, task: Task, w: Any, scales: Any, origin: Any
) -> tuple[tuple[Linear, ...], set[str]]:
    """Constraints and their traits. But for a contradiction, a classifier near w meets them."""
    shares = {
        "equalities": 0.35, "redundant rows": 0.3, "excludes zero": 0.5, "bounds": 0.3,
        "intercept column": 0.4 * task.fit_intercept, "spread rows": 0.3, "unitless rows": 0.25,
        "contradiction": 0.15,
    }  # fmt: skip
    has = {name for name, share in shares.items() if rng.random() < share}
    p, k = len(w), int(rng.integers(1, 5))
    w = w * 10 ** rng.uniform(-0.5, 1.5) * (1 + 10 ** rng.uniform(-3, 0) * rng.normal(size=p))
    if task.monotonic_cst is not None:
        w = np.where(task.monotonic_cst * w < 0, 0, w)
    point = np.append(w, -origin @ w * task.fit_intercept)

    # A row is a difference between two points, a sum of weights, or the score of one point.
    A = rng.normal(size=(k, p + 1)) * (rng.random((k, p + 1)) < 0.8)
    A *= np.append(np.ones(p) if "unitless rows" in has else scales, 0)
    sizes = np.abs(A) @ np.abs(point)
    if "intercept column" in has:
        A[0], sizes[0] = np.append(origin + scales * rng.normal(size=p), 1), abs(w) @ scales
        if rng.random() < 0.3:
            A[0, :p] = 0
    values = A @ point
    slack = sizes * 10 ** rng.uniform(-3, 0, (2, k))
    slack[rng.integers(2, size=k), np.arange(k)] *= rng.choice([1, np.inf], k) ** (sizes > 0)
    low, high = values - slack[0], values + slack[1]
    if "excludes zero" not in has:
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    if "equalities" in has:
        equal = rng.permutation(k)[: rng.integers(1, k + 1)]
        low[equal] = high[equal] = values[equal]
    if "redundant rows" in has:  # a copy, and a sum
        A, low, high = (np.concatenate([v, v[:1], v[:1] + 3 * v[-1:]]) for v in (A, low, high))
    if "contradiction" in has:  # a mixture of the rows must exceed what each row's ceiling allows
        mixture = rng.random(k) * np.isfinite(high[:k])
        excess = 10 ** rng.uniform(-12, -5) if rng.random() < 0.5 else rng.random()
        has |= {"slight contradiction"} if excess < 1e-5 else set()
        ceilings = np.where(mixture > 0, high[:k], 0)
        floor = mixture @ ceilings + excess * (mixture @ (abs(ceilings) + sizes) or 1)
        A, low, high = (
            np.vstack([A, mixture @ A[:k]]),
            np.append(low, floor),
            np.append(high, np.inf),
        )
    if "spread rows" in has:
        factors = 10 ** rng.uniform(-8, 8, len(A))
        A, low, high = A * factors[:, None], low * factors, high * factors
    width = p + ("intercept column" in has)
    constraints = [Linear(A[:, :width], low, high)]
    if "bounds" in has:
        room = np.abs(point) * 10 ** rng.uniform(-2, 0.5, (2, p + 1))
        room[rng.random(room.shape) < 0.3] = np.inf
        low, high = (point - room[0])[:width], (point + room[1])[:width]
        if "excludes zero" not in has:
            low, high = np.minimum(low, 0), np.maximum(high, 0)
        constraints.append(Linear(None, low, high))
    return tuple(constraints), has


def _pick(rng: np.random.Generator, shares: dict[str, Any]) -> str:
    return str(rng.choice(list(shares), p=np.divide(list(shares.values()), sum(shares.values()))))


def _shape(rng: np.random.Generator, size: str) -> tuple[int, int]:
    least, most = {
        "small": ((4, 1), (60, 12)),
        "tall": ((1200, 3), (3000, 8)),
        "wide": ((55, 90), (90, 150)),
        "many columns": ((20, 300), (40, 500)),
    }[size]
    n, p = np.exp(rng.uniform(np.log(least), np.log(np.add(most, 1)))).astype(int)
    return int(n), int(p)


def _sets(rng: np.random.Generator, kind: str, n: int, scales: Any, w: Any) -> Stated:
    """Bars are 0.1% to 50% of their column's scale. A radius is as harmful as such bars."""
    p, level = len(scales), 10 ** rng.uniform(-3, -0.3)
    name, _, layout = kind.partition(" ")

    def bars(rows: int) -> Any:
        return level * scales * rng.random((rows, p)) * (rng.random((rows, p)) < 0.9)

    if layout == "box":
        rows = rng.choice([1, n])
        return Stated(np.inf, bars(rows), bars(rows))
    if name.startswith("ellipsoid"):
        # Few binary digits make the product exact, so that a singular one is exactly singular.
        roots = rng.integers(-64, 65, (n if name == "ellipsoids" else 1, p, rng.integers(1, p + 3)))
        roots = roots * 2.0 ** np.round(np.log2(level * scales / 64))[:, None]
        return Stated(cov=roots @ roots.mT)
    order = {"l1": 1, "l2": 2, "linf": np.inf, "none": 2}.get(name) or rng.choice([1.5, 3, 7])
    if layout in ("features", "cells"):
        return Stated(order, bars(n if layout == "cells" else 1))
    radius = level * np.linalg.norm(w) / np.linalg.norm(w / scales) * (name != "none")
    return Stated(float(order), radius * rng.random((rng.choice([1, n]), 1)))


def _flat_sets(rng: np.random.Generator, kind: str, n: int, scales: Any) -> Stated:
    """Errors along fewer directions than there are columns, of up to ten times their scale.

    The larger ones make the optimum ignore those directions. Half of the time that rows have
    covariances of their own, the directions are shared, as those of a systematic error are.
    """
    p, level, rows = len(scales), 10 ** rng.uniform(-1.5, 1), n if kind == "ellipsoids" else 1
    rank = rng.integers(1, p)
    roots = rng.integers(-64, 65, (rng.choice([1, rows]), p, rank))
    roots = roots * rng.integers(1, 5, (rows, 1, rank))
    roots = roots * 2.0 ** np.round(np.log2(level * scales / 256))[:, None]
    return Stated(cov=roots @ roots.mT)


def _at_the_limit(
    rng: np.random.Generator, X: Any, y: Any, sets: Stated, w: Any, scales: Any
) -> tuple[Any, Stated]:
    """Plant the existence limit, then go a share of 10⁻⁷ to 10⁻² under or over it.

    No set crosses the boundary of w, and those of the first few rows touch it in points that
    balance. So a hard margin exists just if the sets are made smaller.
    """
    (n, p), across = X.shape, w * scales**2 / ((w * scales) @ (w * scales))
    count = int(rng.integers(2, min(n // 2, p + 1) + 1))
    X[:count] -= np.outer(X[:count] @ w, across)
    weights = rng.uniform(0.2, 1, count)
    weights /= np.where(y[:count] > 0, weights @ (y[:count] > 0), -weights @ (y[:count] < 0))
    X[0] -= weights @ X[:count] / weights[0]
    X -= _worst_steps(sets, -y[:, None] * w)
    closeness = rng.choice([-1, 1]) * 10 ** rng.uniform(-7, -2)
    if sets.cov is not None:
        # A full-length factor would round the products, and make a singular one indefinite.
        return X, replace(sets, cov=sets.cov * (np.round((1 + closeness) ** 2 * 2**30) / 2**30))
    above = None if sets.above is None else sets.above * (1 + closeness)
    return X, replace(sets, below=sets.below * (1 + closeness), above=above)


def _worst_steps(sets: Stated, pull: Any) -> Any:
    """The point of each row's set that lies furthest along that row of ``pull``."""
    if sets.cov is not None:
        steps = (sets.cov @ pull[:, :, None])[:, :, 0]
        return steps / np.sqrt(np.maximum(np.vecdot(steps, pull), 1e-300))[:, None]
    if sets.order == np.inf:
        return np.where(pull > 0, sets.below if sets.above is None else sets.above, -sets.below)
    sizes = np.abs(sets.below * pull)
    sizes /= np.maximum(sizes.max(axis=1, keepdims=True), 1e-300)
    z = 1.0 * (sizes == 1) if sets.order == 1 else sizes ** (1 / (sets.order - 1))
    lengths = np.maximum(np.linalg.norm(z, sets.order, axis=1, keepdims=True), 1)
    return sets.below * np.sign(pull) * z / lengths


def _with_rows_copied(sets: Stated, copies: Any, originals: Any) -> Stated:
    for values in (sets.below, sets.above, sets.cov):
        if values is not None and len(values) > 1:
            values[copies] = values[originals]
    return sets
