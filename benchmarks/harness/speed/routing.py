"""Time method="auto" against every method that can be forced, on a grid of real problems.

python benchmarks/speed.py routing --data DIR --half tuning --record routing.csv

The record is resumed. After changing ``rmm/_solvers/costs.py``, pass ``--again`` to time "auto"
anew against the rivals already recorded.
"""

from __future__ import annotations

import argparse
import csv
import warnings
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numba.core import event
from scipy import sparse

import rmm
from harness import public_data
from harness.commands import UsageError, add_data_option, count
from harness.report import progress, tabulate
from harness.solvers import ALGORITHMS, CONIC_METHODS
from harness.speed import routing_grid as grid

FIELDS = ("half", "case", "method", "seconds", "outcome", "algorithm", "iterations", "tried")
PROVED = ("optimal", "infeasible")
AUTO_CAP = 60.0  # seconds
RIVAL_CAP = 2.0  # times the time of "auto": a rival that is slower still changes no ratio
SLOW = 0.1  # seconds, from which "auto" is held against cvxpy
REPEAT_FOR = 0.05  # seconds; a quicker solve is repeated, and its best time taken
ONCE_FROM = 1.0  # seconds; below this, a first call may still have loaded a kernel
CLIFF = 7272  # rows of MNIST 4 against 9, after which the route once changed


def timed(arguments: dict[str, Any], method: str, cap: float) -> dict[str, Any]:
    """The best time of one method, and how it ended. A call that compiles does not count."""
    times: list[float] = []
    while sum(times) < (ONCE_FROM if len(times) < 2 else REPEAT_FOR):
        start = perf_counter()
        with event.install_recorder("numba:compile") as compilations:
            ending = _solve(arguments, method, cap)
        if not compilations.buffer:
            times.append(perf_counter() - start)
        if ending["outcome"] == "refused":
            break
    return {"method": method, "seconds": min(times), **ending}


def race(arguments: dict[str, Any], rivals: list[str]) -> list[dict[str, Any]]:
    """The times of "auto" and its rivals. Of a quick problem's, the two that count are taken twice.

    A machine's speed drifts, and the least of many rivals would gain more from that than "auto".
    """
    rows = {"auto": timed(arguments, "auto", AUTO_CAP)}
    caps = {"auto": AUTO_CAP} | dict.fromkeys(rivals, RIVAL_CAP * rows["auto"]["seconds"])
    rows |= {method: timed(arguments, method, caps[method]) for method in rivals}
    proved = [method for method in rivals if rows[method]["outcome"] in PROVED]
    if proved and rows["auto"]["seconds"] < ONCE_FROM:
        for method in ("auto", min(proved, key=lambda method: rows[method]["seconds"])):
            if (again := timed(arguments, method, caps[method]))["outcome"] in PROVED:
                rows[method] = min(rows[method], again, key=lambda row: row["seconds"])
    return list(rows.values())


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
    """Load the kernels and import cvxpy, so that no time includes either."""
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
    recorded = set(pd.read_csv(record)["case"])
    with record.open("a", buffering=1, newline="") as file:
        writer = csv.DictWriter(file, FIELDS, lineterminator="\n")
        for case in progress(cases):
            if case.name in recorded and not options.again:
                continue
            data = load(case.data)
            rivals = [*ALGORITHMS, *(CONIC_METHODS if case.C is None else ["socp"])]
            rows = race(case.arguments(data.X, data.signs), [] if case.name in recorded else rivals)
            writer.writerows({"half": half, "case": case.name, **row} for row in rows)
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
    data = public_data.mnist(folder, (4, 9))
    X, y = data.X, data.signs
    options = {"eps": 0.1, "C": 1.0, "fit_intercept": True}
    sizes = (CLIFF, CLIFF + 1) * 5
    times = [timed({"X": X[:n], "y": y[:n], **options}, "auto", AUTO_CAP)["seconds"] for n in sizes]
    return float(min(times[1::2]) / min(times[::2]))


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser)
    parser.add_argument("--half", choices=list(grid.HALVES), default="reporting")
    parser.add_argument("--draws", type=count, default=6, help="problems for each size of each set")
    parser.add_argument("--first", type=int, default=0, help="the first of those draws")
    parser.add_argument("--only", default="", help="only the problems whose names hold this text")
    parser.add_argument("--record", type=Path, default=Path("routing.csv"), help="a CSV to resume")
    parser.add_argument("--again", action="store_true", help='time "auto" anew')


def main(args: argparse.Namespace) -> bool:
    drawn = dict.fromkeys(grid.cases(args.half, args.draws, args.first))
    cases = [case for case in drawn if args.only in case.name]
    if not cases:
        raise UsageError(f"no problem in the {args.half} half has {args.only!r} in its name")
    if args.toy:  # its times include compiling, so they must stay out of a real record
        args.out.mkdir(parents=True, exist_ok=True)
        cases, args.record = cases[:1], args.out / "routing-toy-record.csv"
    else:
        warm_up()
    by_case = ratios(run(args.half, cases, args))
    worst = by_case.sort_values("over fastest", ascending=False).head(15).round(3)
    tabulate(args.out, "routing-worst", worst.reset_index().to_dict("records"))
    print()

    usual = by_case["over fastest"].quantile(0.95, interpolation="higher")
    checks = [(f"95% of {len(cases)} problems ({args.half})", "the fastest method", usual, 2.0)]
    slow = by_case.loc[by_case["seconds"] > SLOW, "over socp"]
    if len(slow):
        checks.append((f"All {len(slow)} that take over {SLOW} s", "socp", slow.max(), 2.0))
    if not (args.only or args.toy):
        step = cliff(args.data)
        checks.append((f"MNIST 4 against 9, {CLIFF + 1:,} rows", f"{CLIFF:,} rows", step, 1.5))
    rows = [
        {"Workload": work, "Rival": rival, "Our time over its": f"{ratio:.2f}", "At most": most}
        for work, rival, ratio, most in checks
    ]
    tabulate(args.out, "routing", rows)
    return not args.toy and any(ratio > most for _, _, ratio, most in checks)
