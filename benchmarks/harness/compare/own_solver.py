"""A user's own solver, from a Python file that defines ``solve``. See docs/benchmarks.md."""

from __future__ import annotations

import argparse
import runpy
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.compare.yardsticks import YARDSTICKS
from harness.solvers import SOLVERS, Answer, Solver, fine_ladder
from harness.workloads import Instance

SIGNATURE = "solve(X, y, eps, *, C, norm, fit_intercept, tol)"


def add_solver_option(parser: argparse.ArgumentParser) -> None:
    about = f"a Python file that defines {SIGNATURE}; may be repeated"
    parser.add_argument(
        "--add-solver", type=Path, action="append", default=[], metavar="FILE", help=about
    )


def own_solvers(paths: Sequence[Path]) -> list[Solver]:
    """A solver for each file, named after it."""
    taken = {solver.name.partition("/")[0].lower() for solver in (*SOLVERS, *YARDSTICKS)}
    for path in paths:
        if path.stem.lower() in taken:
            raise ValueError(f"there is a solver named {path.stem} already; rename {path}")
        taken.add(path.stem.lower())
        _load(path)  # so that a broken file stops the run before it begins
    return [
        Solver(path.stem, partial(_solve, path), ladder=fine_ladder, compile_allowance=60)
        for path in paths
    ]


@cache
def _load(path: Path) -> Callable[..., Any]:
    if not path.is_file():
        raise ValueError(f"--add-solver {path}: no such file")
    solve = runpy.run_path(str(path)).get("solve")
    if not callable(solve):
        raise ValueError(f"{path} must define {SIGNATURE}")
    return solve


def _solve(path: Path, instance: Instance, tol: float) -> Answer:
    try:
        found = _load(path)(instance.X, instance.y, instance.eps, **instance.options | {"tol": tol})
    except NotImplementedError as error:
        return Answer("declined", message=str(error) or "It raised NotImplementedError")
    p = instance.X.shape[1]
    if not (isinstance(found, tuple) and len(found) == 2 and np.size(found[0]) == p):
        raise ValueError(f"solve must return (w, b), with {p} weights in w")
    w, b = (np.asarray(part, dtype=np.float64) for part in found)
    return Answer("converged", w.ravel(), b.item())
