"""Warm rmm against each conic solver alone, without the time that cvxpy takes to pose the problem.

python benchmarks/speed.py conic
"""

from __future__ import annotations

import argparse

from harness import race
from harness.commands import positive
from harness.judge import Judge
from harness.report import Table, figure, progress
from harness.solvers import ALONE
from harness.worker import Worker
from harness.workloads import boxes, overlapping, separable

PROBLEMS = [
    (separable, 100, 40),
    (overlapping, 700, 20),
    (boxes, 500, 25),
    *((make, 5000, 40) for make in (separable, overlapping, boxes)),
]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--cap", type=positive, default=10.0, help="seconds for a rival's call (default: 10)")
    add("--budget", type=positive, default=0.5, help="seconds of repeats (default: 0.5)")


def main(args: argparse.Namespace) -> None:
    table, budget = Table(args.out, "conic"), 0.01 if args.toy else args.budget
    for make, n, p in progress([(separable, 30, 5)] if args.toy else PROBLEMS, unit="row"):
        instance = make(n, p)
        judge = Judge(instance)
        with Worker(instance) as worker:
            ours = race.time_ours(worker, judge, budget)
            rivals = [race.fastest(worker, judge, [solver], args.cap, budget) for solver in ALONE]
        ranked = sorted(rivals, key=lambda rival: (not rival.exact, rival.seconds))
        speedup = ranked[0].seconds / ours.run.seconds
        shown = {
            "Workload": instance.label,
            "rmm": str(ours),
            "Quickest rival": str(ranked[0]),
            "Speed-up": f"{figure(speedup)}×" if ours.certified and ranked[0].exact else "–",
            "Others": "; ".join(map(str, ranked[1:])),
        }
        records = ({"workload": instance.label, **ours.columns, **one.columns} for one in ranked)
        table.add(shown, *records)
    print(table)
