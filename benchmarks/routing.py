"""Time method="auto" against every method that can be forced, on a grid of real problems.

python benchmarks/routing.py --data DIR --half tuning --record routing.csv
python benchmarks/routing.py --data DIR --half reporting --record routing.csv --baseline OLD

The record is resumed. After changing ``rmm/_solvers/costs.py``, pass ``--again`` to time "auto"
anew against the rivals already recorded.
"""

from __future__ import annotations

import argparse
import csv
import os
import subprocess
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from harness.public_data import MissingData, add_data_option
from harness.report import count, markdown, progress
from harness.speed import routing_grid as grid
from scipy import sparse

import rmm
from rmm._model.methods import ALGORITHMS, CONIC_METHODS

FIELDS = ("half", "case", "method", "seconds", "outcome", "algorithm", "iterations", "tried")
PROVED = ("optimal", "infeasible")
AUTO_CAP = 60.0  # seconds
RIVAL_CAP = 2.0  # times the time of "auto": a rival that is slower still changes no ratio
SLOW = 0.1  # seconds, from which "auto" is held against cvxpy
REPEAT_FOR = 0.05  # seconds; a quicker solve is repeated, and its best time taken
ONCE_FROM = 1.0  # seconds; below this, a first call may still have loaded a kernel
CLIFF = 7272  # rows of MNIST 4 against 9, after which the route once changed

_SMALL = """
import timeit, numpy as np, rmm
rng = np.random.default_rng(0)
X, truth = rng.standard_normal((100, 40)), rng.standard_normal(40)
y, eps = np.sign(X @ truth), rng.uniform(0, 0.09, 100)
X += 0.1 * np.outer(y, truth / np.linalg.norm(truth))
print(min(timeit.repeat(lambda: rmm.solve_rm(X, y, eps, tol=1e-8), number=100, repeat=20)))
"""


def timed(arguments: dict[str, Any], method: str, cap: float) -> dict[str, Any]:
    """The best time of one method, and how it ended."""
    times: list[float] = []
    while sum(times) < (ONCE_FROM if len(times) < 2 else REPEAT_FOR):
        start = perf_counter()
        ending = _solve(arguments, method, cap)
        times.append(perf_counter() - start)
        if ending["outcome"] == "refused":
            break
    return {"method": method, "seconds": min(times), **ending}


def _solve(arguments: dict[str, Any], method: str, cap: float) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(action="ignore", category=rmm.RMWarning):
            found = rmm.solve_rm(**arguments, method=method, time_limit=cap)
    except rmm.InfeasibleError:
        return {"outcome": "infeasible"}
    except (rmm.SolverError, MemoryError) as error:
        return {"outcome": type(error).__name__}
    except ValueError:
        if method == "auto":
            raise
        return {"outcome": "refused"}
    tried = " ".join(dict.fromkeys(found.history["algorithm"]))
    ending = (found.status, found.algorithm, found.n_iter, tried)
    return dict(zip(FIELDS[4:], ending, strict=True))


def warm_up() -> None:
    """Compile the kernels and import cvxpy, so that no time includes either."""
    X, y = np.random.default_rng(0).normal(size=(150, 70)), np.tile([1.0, -1.0], 75)
    for form in (X + y[:, None], X[:, :5] + 3 * y[:, None], sparse.csr_array(X * (X > 2))):
        for sets in grid.SETS:
            for loss, C in (("hinge", None), ("hinge", 1.0), ("squared_hinge", 100.0)):
                arguments = grid.Case("", 150, sets, loss, C).arguments(form, y)
                for method in (*ALGORITHMS, "socp"):
                    with warnings.catch_warnings(action="ignore"):
                        _solve(arguments | {"max_iter": 30}, method, AUTO_CAP)
    large = sparse.random_array((2000, 2000), density=0.003, random_state=0, format="csr")
    for norm in ("l2", "linf"):
        arguments = grid.Case("", 2000, norm, "hinge", 1.0).arguments(large, np.resize(y, 2000))
        _solve(arguments, "auto", AUTO_CAP)


def run(half: str, cases: list[grid.Case], options: argparse.Namespace) -> pd.DataFrame:
    """The last record of each method on each case, timing those that the file lacks."""
    record, load = options.record, cache(lambda data: grid.HALVES[half][data][0](options.data))
    if not record.exists():
        record.write_text(",".join(FIELDS) + "\n")
    seconds = {(row.case, row.method): row.seconds for row in pd.read_csv(record).itertuples()}
    with record.open("a", buffering=1, newline="") as file:
        writer = csv.DictWriter(file, FIELDS, lineterminator="\n")
        for case in progress(cases):
            methods = ["auto", *ALGORITHMS, *(CONIC_METHODS if case.C is None else ["socp"])]
            for method in methods:
                if (case.name, method) in seconds and not (options.again and method == "auto"):
                    continue
                cap = AUTO_CAP if method == "auto" else RIVAL_CAP * seconds[case.name, "auto"]
                row = timed(case.arguments(*load(case.data)), method, cap)
                seconds[case.name, method] = row["seconds"]
                writer.writerow({"half": half, "case": case.name, **row})
    table = pd.read_csv(record).drop_duplicates(["case", "method"], keep="last")
    return table[table["case"].isin([case.name for case in cases])]


def ratios(table: pd.DataFrame) -> pd.DataFrame:
    """For each case, the time of "auto" over the fastest rival's and over that of "socp".

    A rival that proved nothing is not the fastest. An "auto" that proved nothing took for ever.
    """
    time = table["seconds"].where(table["outcome"].isin(PROVED), np.inf)
    times = table.assign(time=time).pivot(index="case", columns="method", values="time")
    auto, rivals = times["auto"], times.drop(columns="auto").fillna(np.inf)
    own = table[table["method"] == "auto"].set_index("case")
    # A rival that ran into its cap would have taken at least as long as it did.
    capped = table[table["method"] == "socp"].set_index("case")["seconds"]
    socp = times["socp"].where(times["socp"] < np.inf, np.maximum(capped, own["seconds"]))
    best = rivals.min(axis=1)
    return pd.DataFrame(
        {
            "seconds": own["seconds"],
            "auto ran": own["tried"].fillna(own["outcome"]),
            "fastest": rivals.idxmin(axis=1).where(best < np.inf, "none"),
            "over fastest": auto / best.where(best < np.inf, own["seconds"]),
            "over socp": auto / socp,
        }
    )


def cliff(folder: Path | None) -> float:
    """The time for one more row, over that without it."""
    X, y = grid.mnist(folder, (4, 9))
    options = {"eps": 0.1, "C": 1.0, "fit_intercept": True}
    sizes = (CLIFF, CLIFF + 1) * 5
    times = [timed({"X": X[:n], "y": y[:n], **options}, "auto", AUTO_CAP)["seconds"] for n in sizes]
    return float(min(times[1::2]) / min(times[::2]))


def small(baseline: Path) -> float:
    """The time for a separable 100 × 40 problem, over that of another checkout."""

    def seconds(checkout: Path) -> float:
        environment = os.environ | {"PYTHONPATH": str(checkout)}
        command = [sys.executable, "-c", _SMALL]
        return float(subprocess.check_output(command, cwd=checkout, env=environment))

    checkouts = (Path(rmm.__file__).parents[1], baseline.resolve()) * 3
    times = [seconds(checkout) for checkout in checkouts]
    return min(times[::2]) / min(times[1::2])


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_option(parser)
    parser.add_argument("--half", choices=list(grid.HALVES), default="reporting")
    parser.add_argument("--draws", type=count, default=6, help="problems for each size of each set")
    parser.add_argument("--first", type=int, default=0, help="the first of those draws")
    parser.add_argument("--only", default="", help="only the problems whose names hold this text")
    parser.add_argument("--record", type=Path, default=Path("routing.csv"), help="a CSV to resume")
    parser.add_argument("--again", action="store_true", help='time "auto" anew')
    parser.add_argument("--baseline", type=Path, help="an older checkout, for the 100 × 40 row")
    options = parser.parse_args(argv)
    if options.baseline and not (options.baseline / "rmm").is_dir():
        parser.error(f"--baseline {options.baseline} is not a checkout: it has no folder rmm")
    cases = dict.fromkeys(grid.cases(options.half, options.draws, options.first))
    if not (chosen := [case for case in cases if options.only in case.name]):
        parser.error(f"no problem in the {options.half} half has {options.only!r} in its name")
    warm_up()
    try:
        found = ratios(run(options.half, chosen, options))
        step = None if options.only else cliff(options.data)
    except MissingData as error:
        parser.error(str(error))
    slow = found.loc[found["seconds"] > SLOW, "over socp"]
    usual = found["over fastest"].quantile(0.95, interpolation="higher")
    rows = [
        (f"MNIST 4 against 9, {CLIFF + 1:,} rows", f"{CLIFF:,} rows", step, 1.5),
        (f"95% of {len(found)} problems ({options.half})", "the fastest method", usual, 2),
        (f"All {len(slow)} that take over {SLOW} s", "socp", slow.max() if len(slow) else None, 2),
        ("Separable, 100 × 40", "--baseline", options.baseline and small(options.baseline), 1),
    ]
    worst = found.sort_values("over fastest", ascending=False).head(15).round(3)
    print(markdown(worst.reset_index().to_dict("records")), end="\n\n")
    shown = [(*row[:2], "not run" if row[2] is None else f"{row[2]:.2f}", row[3]) for row in rows]
    heads = ("Workload", "Rival", "Our time over its", "At most")
    print(markdown([dict(zip(heads, row, strict=True)) for row in shown]))
    return int(any(ratio is not None and ratio > most for *_, ratio, most in rows))


if __name__ == "__main__":
    sys.exit(main())
