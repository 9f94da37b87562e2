"""Inputs on which solvers go wrong, each with an answer that no solver here supplied."""

from __future__ import annotations

import copy
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, Literal

import numpy as np
from scipy import sparse

import rmm
from harness.solvers import Answer, toolkit
from harness.workloads import Instance, overlapping


@dataclass(frozen=True)
class Case:
    """An input and its right result.

    ``optimum`` is a closed form; where an optimum has none, a duality bound stands in. ``rows``
    must be in the proof of infeasibility, and ``words`` in the toolkit's error. ``prepare`` gives
    the instance its awkward form in the worker process, since pickling would undo that.
    ``only`` is a call to make in place of the plain solve.
    """

    name: str
    instance: Instance
    expected: Literal["optimum", "infeasible", "error", "honest status"] = "optimum"
    optimum: float | None = None
    rows: tuple[int, ...] = ()
    words: str = ""
    prepare: Callable[[Instance], Instance] = copy.deepcopy
    only: Callable[[Instance, float], Answer] | None = None


def planted(n: int = 60, p: int = 6) -> Instance:
    """Integer rows whose RM classifier, with or without an intercept, is w = (2, 0, ..., 0).

    Every row has y·x₁ ≥ 1 and eps ≤ ½, so that w is feasible. Each class has two rows with
    y·x₁ = 1 and eps = ½ whose other entries cancel, so no margin exceeds ½. By the same argument
    the margin for k·eps is 1 − k/2, and the existence limit is k = 2.
    """
    rng = np.random.default_rng(0)
    y = np.resize([1.0, 1.0, -1.0, -1.0], n)
    X, eps = rng.integers(-9, 10, (n, p)).astype(float), rng.uniform(0, 0.5, n)
    X[:, 0] = y * rng.integers(1, 6, n)
    X[:4, 0], X[[1, 3], 1:], eps[:4] = y[:4], -X[[0, 2], 1:], 0.5
    return Instance("planted", X, y, eps)


def rotated() -> Instance:
    """The planted problem, turned so that no axis is special; ‖w‖ is still 2."""
    base = planted()
    turn = np.linalg.qr(np.random.default_rng(1).standard_normal((6, 6)))[0]
    return replace(base, X=base.X @ turn)


def all_cases() -> list[Case]:
    groups = (_scales, _limits, _degenerate, _soft, _layouts, _bad_input)
    return [case for group in groups for case in group()]


def _small(X: Any, y: Any, eps: float, **options: Any) -> Instance:
    return Instance(
        "small", np.array(X, float), np.array(y, float), np.full(len(y), eps), **options
    )


def _changed(values: np.ndarray, at: Any, value: Any) -> np.ndarray:
    values = values.astype(np.result_type(values, value))
    values[at] = value
    return values


def _scales() -> Iterator[Case]:
    base = rotated()
    yield Case("well scaled (a control)", base, optimum=2.0)
    for text in ("1e-8", "1e9"):
        scaled = replace(base, X=base.X * float(text), eps=base.eps * float(text))
        yield Case(f"X and eps both × {text}", scaled, optimum=2 / float(text))


def _limits() -> Iterator[Case]:
    base = rotated()
    under, over = (replace(base, eps=base.eps * 2 * (1 + step)) for step in (-1e-6, 1e-6))
    yield Case("eps 1e-6 under the existence limit", under, optimum=1 / (1 - under.eps[0]))
    yield Case("eps 1e-6 over the existence limit", over, "infeasible")
    pair = partial(_small, [[1], [-1]], [1, -1])
    yield Case("x = ±1, eps = 1 − 1e-8", pair(1 - 1e-8), optimum=1 / (1 - (1 - 1e-8)))
    yield Case("x = ±1, eps = 1", pair(1.0), "infeasible")
    yield Case("x = ±1, eps = 1 + 1e-8", pair(1 + 1e-8), "infeasible")
    exact = base.without_eps()
    zero = replace(exact, X=_changed(base.X, 7, 0.0))
    yield Case("a zero row, no intercept", zero, "infeasible", rows=(7,))
    twin = replace(exact, X=_changed(base.X, 6, base.X[5]), fit_intercept=True)
    yield Case("one point with both labels", twin, "infeasible", rows=(5, 6))


def _degenerate() -> Iterator[Case]:
    base = planted()
    X, ones = base.X, np.ones((len(base.y), 1))
    yield Case("a zero column", replace(base, X=np.hstack([X, 0 * ones])), optimum=2.0)
    yield Case("a constant column", replace(base, X=np.hstack([X, 5 * ones])), optimum=2.0)
    # Doubling the columns stretches each row by √2, so the margin is √2 − ½.
    yield Case("repeated columns", replace(base, X=np.hstack([X, X])), optimum=1 / (2**0.5 - 0.5))
    grid = np.array(list(product([-2, -1, 1, 2], *[range(-2, 3)] * 2)))
    lattice = _small(grid, np.sign(grid[:, 0]), 0.25, fit_intercept=True)
    yield Case("a lattice with 50 tied supports", lattice, optimum=4 / 3)
    yield Case("n = 1", _small([[3, 4]], [1], 1.0), optimum=1 / 4)
    line = _small([[1], [2], [5], [7]], [-1, -1, 1, 1], 0.5, fit_intercept=True)
    yield Case("p = 1", line, optimum=1.0)


def _soft() -> Iterator[Case]:
    noisy = overlapping(200, 8).with_intercept()
    for text in ("1e-4", "1e-2", "1", "1e2", "1e4"):
        yield Case(f"noisy data, C = {text}", replace(noisy, C=float(text)))
    yield Case(
        "three rows × 1000", replace(noisy, X=_changed(noisy.X, [0, 1, 2], noisy.X[:3] * 1e3))
    )
    X = noisy.X[:20].astype(np.float32)
    twins = np.vstack([X, np.nextafter(X, np.float32(np.inf))])
    close = Instance("close", twins, np.repeat([1.0, -1.0], 20), np.zeros(40), C=1e8)
    yield Case("float32 near-duplicates, C = 1e8", close.with_intercept(), "honest status")


def _in_layout(layout: str, instance: Instance) -> Instance:
    X = instance.X.copy()
    match layout:
        case "read-only":
            X.flags.writeable = False
        case "Fortran-ordered":
            X = np.asfortranarray(X)
        case "strided":
            X = np.repeat(X, 2, axis=1)[:, ::2]
        case "integer":
            X = X.astype(np.int8)
        case "memory-mapped":
            with tempfile.TemporaryFile() as file:  # the mapping outlives it
                X.tofile(file)
                X = np.memmap(file, X.dtype, "r", shape=X.shape)
        case "64-bit CSR":
            X = sparse.csr_array(X)
            X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
        case "unsorted CSR":
            flip = sparse.csr_array(X[:, ::-1])
            X = sparse.csr_array((flip.data, X.shape[1] - 1 - flip.indices, flip.indptr), X.shape)
        case _:
            X = sparse.coo_array(X).asformat(layout.lower())
    return replace(instance, X=X)


def _as_column(name: str, instance: Instance) -> Instance:
    return replace(instance, **{name: getattr(instance, name)[:, None]})


def _layouts() -> Iterator[Case]:
    dense = ("read-only", "Fortran-ordered", "strided", "integer", "memory-mapped")
    for layout in (*dense, "64-bit CSR", "unsorted CSR", "CSC", "COO"):
        yield Case(f"{layout} X", planted(), optimum=2.0, prepare=partial(_in_layout, layout))
    for name in ("y", "eps"):
        column = partial(_as_column, name)
        yield Case(f"{name} of shape (n, 1)", planted(), optimum=2.0, prepare=column)


def _with_weightless_class(instance: Instance, tol: float) -> Answer:
    """The estimators take this, for the sake of bootstraps. One problem has no optimum."""
    options: dict[str, Any] = {"C": 1, "fit_intercept": True, "sample_weight": instance.y > 0}
    return Answer("solved", rmm.solve_rm(instance.X, instance.y, instance.eps, **options).w)


def _without_ecos(instance: Instance, tol: float) -> Answer:
    sys.modules["ecos"] = None  # type: ignore[assignment]  # makes the import fail
    return toolkit(instance, tol, method="socp", backend="ecos")


def _bad_input() -> Iterator[Case]:
    base = planted()
    X, y, eps = base.X, base.y, base.eps
    faults: dict[str, tuple[str, dict[str, Any]]] = {
        "NaN in X": ("row 5", {"X": _changed(X, (5, 1), np.nan)}),
        "inf in X": ("row 5", {"X": _changed(X, (5, 1), np.inf)}),
        "NaN in y": ("row 5", {"y": _changed(y, 5, np.nan)}),
        "NaN in eps": ("row 5", {"eps": _changed(eps, 5, np.nan)}),
        "inf in eps": ("row 5", {"eps": _changed(eps, 5, np.inf)}),
        "negative eps": ("row 5", {"eps": _changed(eps, 5, -0.1)}),
        "y too short": ("59", {"y": y[:-1]}),
        "eps too short": ("59", {"eps": eps[:-1]}),
        "three labels": ("row 5", {"y": _changed(y, 5, 2.0)}),
        "no rows": ("row", {"X": X[:0], "y": y[:0], "eps": eps[:0]}),
        "complex X": ("complex", {"X": _changed(X, (5, 1), 1j)}),
    }
    for name, (words, fault) in faults.items():
        yield Case(name, replace(base, **fault), "error", words=words)
    weightless = "a class whose weights are all zero"
    yield Case(weightless, base, "error", words="weight", only=_with_weightless_class)
    yield Case("ECOS not installed", base, "error", words="pip install", only=_without_ecos)
