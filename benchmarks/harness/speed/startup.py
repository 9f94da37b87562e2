"""Whole processes: a short script with rmm, against the same script with its rival.

python benchmarks/speed.py startup --baseline CHECKOUT

numba's cache is a temporary folder, so the usual one is left alone. It is empty for each process,
except in the row `many`, whose rival is the baseline. The exit status is 1 if a row is missed.
"""

from __future__ import annotations

import argparse
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import rmm
from harness.commands import add_baseline_option, count, skip_if_missing
from harness.public_data import MissingData
from harness.report import Table, duration, figure, progress
from harness.workloads import Instance, boxes, overlapping, separable

LOAD = "import pickle, sys\nproblems = pickle.load(sys.stdin.buffer)\n"
SOLVE = """
import rmm
for X, y, eps, C, norm in problems:
    assert rmm.solve_rm(X, y, eps, C=C, norm=norm).status == "optimal"
"""
CVXPY = """
import cvxpy as cp
for X, y, eps, C, norm in problems:
    w = cp.Variable(X.shape[1])
    margins = cp.multiply(y, X @ w) - (eps * cp.norm(w) if norm == "l2" else eps @ cp.abs(w))
    if C is None:
        problem = cp.Problem(cp.Minimize(cp.norm(w)), [margins >= 1])
    else:
        problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - margins))))
    problem.solve()
    assert problem.status.startswith("optimal")
"""
RULES = """
import rmm
(X, y, eps, _, _), = problems
model = rmm.RMClassifier(features=rmm.features.Rules(5)).fit(X, y, eps=rmm.sets.Box(eps))
assert model.status_ == "optimal" and len(rmm.certify(model, X, rmm.sets.Box(eps))) == len(y)
"""
BOOSTING = """
from sklearn.ensemble import HistGradientBoostingClassifier
(X, y, _, _, _), = problems
HistGradientBoostingClassifier().fit(X, y).predict(X)
"""
RIVALS = {"cvxpy": CVXPY, "boosting": BOOSTING, "baseline": SOLVE}
_SEEDS = 10  # a longer script goes round these problems again


class Script(NamedTuple):
    """``must`` and ``aim`` are multiples of the rival's time."""

    make: Callable[..., Instance]
    fits: int
    must: float
    aim: float
    rival: str = "cvxpy"
    program: str = SOLVE


_SMALL = {
    "hard": partial(separable, 100, 40),
    "soft": partial(overlapping, 700, 20),
    "boxes": partial(boxes, 500, 25),
}
SCRIPTS = {
    **{name: Script(make, 1, 1.2, 0.5) for name, make in _SMALL.items()},
    **{f"ten-{name}": Script(make, 10, 2, 0.5) for name, make in _SMALL.items()},
    "rules": Script(_SMALL["boxes"], 1, 6, 2, "boosting", RULES),
    "many": Script(_SMALL["hard"], 3000, 2, 1, "baseline"),
}


def seconds_of_process(
    program: str, problems: bytes, checkout: Path, cache: Path, bytecode: str
) -> float:
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(checkout)}
    # An installed package has its bytecode, and so must a checkout, whatever the user's setting.
    env |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    command = [sys.executable, "-P", "-c", LOAD + program]  # -P: no rmm from the current folder
    start = time.perf_counter()
    subprocess.run(command, input=problems, env=env, check=True)
    return time.perf_counter() - start


def measure(script: Script, baseline: Path | None, repeats: int, scratch: str) -> list[float]:
    """The median seconds of our script and the rival's, which take turns after an untimed run."""
    here, is_cached = Path(rmm.__file__).parents[1], script.rival == "baseline"
    if is_cached and baseline is None:
        raise MissingData("another checkout is needed: name it with --baseline")
    drawn = [script.make(seed=seed) for seed in range(min(script.fits, _SEEDS))]
    parts = [(one.X, one.y, one.eps, one.C, one.norm) for one in drawn]
    problems = pickle.dumps(parts * (script.fits // len(parts)))
    sides = (
        (script.program, here),
        (RIVALS[script.rival], baseline if is_cached and baseline else here),
    )
    times: list[list[float]] = [[], []]
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(1 + repeats):
            cache = Path(folder, "kept" if is_cached else str(turn))
            for seconds, (program, checkout) in zip(times, sides, strict=True):
                seconds.append(seconds_of_process(program, problems, checkout, cache, scratch))
    return [statistics.median(seconds[1:]) for seconds in times]


def add_options(parser: argparse.ArgumentParser) -> None:
    add_baseline_option(parser)
    parser.add_argument("--only", nargs="+", choices=SCRIPTS)
    parser.add_argument("--repeats", type=count, default=3, help="timed runs (default: 3)")


def main(args: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        return run_rows(args, scratch)


def run_rows(args: argparse.Namespace, scratch: str) -> bool:
    table, missed = Table(args.out, "startup"), False
    for name in progress(args.only or (["hard"] if args.toy else SCRIPTS), unit="row"):
        with skip_if_missing(name, asked_for=bool(args.only)):
            script = SCRIPTS[name]
            ours, theirs = measure(script, args.baseline, 1 if args.toy else args.repeats, scratch)
            ratio = ours / theirs
            result = "met, and the aim" if ratio <= script.aim else "met"
            if ratio > script.must:
                result, missed = "missed", True
            shown = {
                "Row": name,
                "Workload": f"{script.fits:,} of {script.make().label}",
                "rmm": duration(ours),
                "Rival": f"{script.rival} {duration(theirs)}",
                "Our time over its": figure(ratio),
                "At most": figure(script.must),
                "Aim": figure(script.aim),
                "Result": result,
            }
            record = {"row": name, "seconds": ours, "rival": script.rival, "rival_seconds": theirs}
            table.add(shown, record | {"ratio": ratio, "result": result})
    print(table)
    return missed and not args.toy
