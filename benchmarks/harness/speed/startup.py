"""Start-up: a new process imports rmm and solves 100 × 40, with numba's cache empty, then warm.

The cache is a temporary folder, named in NUMBA_CACHE_DIR, so the usual one is left alone.
With --toy the usual one is used, and only the warm start is run.

python benchmarks/speed.py startup --workloads separable overlapping boxes text-like
"""

from __future__ import annotations

import argparse
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness.commands import count
from harness.judge import Judge
from harness.report import Table, duration, progress
from harness.solvers import Answer
from harness.workloads import RELATIVES, WORKLOADS, Instance

MAKERS = WORKLOADS | RELATIVES
COMPILE_LIMIT = 15.0  # seconds, for the process that finds the cache empty

# Loading the problem imports NumPy, and SciPy if it is sparse, so it counts as importing.
PROGRAM = """
import json, pickle, sys, time
start = time.perf_counter()
import rmm
solve = rmm.solve_rm
X, y, eps, options = pickle.load(sys.stdin.buffer)
imported = time.perf_counter()
found = solve(X, y, eps, **options)
times = [imported - start, time.perf_counter() - imported]
print(json.dumps([times, found.status, found.w.tolist(), found.b, found.alpha.tolist()]))
"""


def start_once(instance: Instance, cache: Path | None) -> tuple[float, float, float, bool]:
    """Seconds for the whole process, its imports and its solve; and whether it was certified."""
    problem = pickle.dumps((instance.X, instance.y, instance.eps, instance.options))
    env = os.environ | ({} if cache is None else {"NUMBA_CACHE_DIR": str(cache)})
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], input=problem, env=env, stdout=subprocess.PIPE, check=True
    )
    whole = time.perf_counter() - start
    (imports, solve), status, w, b, alpha = json.loads(done.stdout)
    judge = Judge(instance)
    error = judge.error(judge.hear(Answer(status, np.array(w), b, np.array(alpha))))
    return whole, imports, solve, status == "optimal" and error <= instance.tol


def add_row(table: Table, instance: Instance, state: str, cache: Path | None, repeats: int) -> None:
    *times, certified = zip(*(start_once(instance, cache) for _ in range(repeats)), strict=True)
    whole, imports, solve = map(statistics.median, times)
    if not all(certified):
        result = "no certificate"
    elif state == "empty" and whole >= COMPILE_LIMIT:
        result = f"certified, but over {duration(COMPILE_LIMIT)}"
    else:
        result = "certified"
    shown = {
        "Workload": instance.label,
        "Cache": state,
        "Whole process": duration(whole),
        "Imports": duration(imports),
        "Solve": duration(solve),
        "Result": result,
    }
    record = {"workload": instance.label, "cache": state, "processes": repeats, "seconds": whole}
    table.add(shown, record | {"import_seconds": imports, "solve_seconds": solve, "result": result})


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workloads", nargs="+", choices=MAKERS, default=["separable"])
    parser.add_argument("--repeats", type=count, default=7, help="warm starts (default: 7)")


def main(args: argparse.Namespace) -> None:
    table = Table(args.out, "startup")
    for name in progress(args.workloads, unit="workload"):
        instance = MAKERS[name](100, 40)
        if args.toy:
            start_once(instance, None)
            add_row(table, instance, "warm", None, 1)
            continue
        with tempfile.TemporaryDirectory() as cache:
            add_row(table, instance, "empty", Path(cache), 1)
            add_row(table, instance, "warm", Path(cache), args.repeats)
    print(table)
