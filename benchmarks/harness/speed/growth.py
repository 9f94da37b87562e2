"""How time and extra memory grow at ten times the rows.

python benchmarks/speed.py growth --workloads text-like --intercept no

The larger text-like problem is the sparse 100,000 × 50,000 solve.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from itertools import product

from harness import race
from harness.commands import INTERCEPTS, add_intercept_option
from harness.judge import Judge
from harness.report import Table, figure, progress, size
from harness.worker import Worker
from harness.workloads import RELATIVES, WORKLOADS, Instance

SHAPES = {
    "separable": (100_000, 100),
    "overlapping": (20_000, 100),
    "boxes": (20_000, 30),
    "text-like": (10_000, 50_000),
    "logistic": (20_000, 100),
    "ellipsoids": (20_000, 30),
    "text-linf": (10_000, 50_000),
}
MOST_GROWTH = 12.0  # ten times, and a fifth more for noise
MEMORY_RESOLUTION = 1e6  # bytes; less than this is the allocator's noise


def add_row(table: Table, instances: Sequence[Instance], budget: float) -> None:
    timed = []
    for instance in instances:
        with Worker(instance) as worker:
            timed.append(race.time_ours(worker, Judge(instance), budget))
    small, large = timed
    before, after = (max(ours.run.peak_bytes or 0, MEMORY_RESOLUTION) for ours in timed)
    slower, larger = large.run.seconds / small.run.seconds, after / before
    certified = small.certified and large.certified
    over = [name for name, by in (("time", slower), ("memory", larger)) if by > MOST_GROWTH]
    misses = over if certified else ["no certificate"]
    result = f"missed: {', '.join(misses)}" if misses else "met"
    shown = {
        "Workload": instances[1].label,
        "Time, from a tenth of the rows": f"{small} → {large}",
        "Time growth": f"{figure(slower)}×" if certified else "–",
        "Extra memory": f"{size(small.run.peak_bytes)} → {size(large.run.peak_bytes)}",
        "Memory growth": f"{figure(larger)}×" if certified else "–",
        "Size of X": size(instances[1].nbytes),
        "Result": result,
    }
    records = [
        {"workload": instance.label, "x_bytes": instance.nbytes, **ours.columns, "result": result}
        for instance, ours in zip(instances, timed, strict=True)
    ]
    table.add(shown, *records)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workloads", nargs="+", choices=SHAPES, default=list(SHAPES))
    add_intercept_option(parser)


def main(args: argparse.Namespace) -> None:
    intercepts = INTERCEPTS[args.intercept]
    table = Table(args.out, "growth")
    for name, intercept in progress(list(product(args.workloads, intercepts))):
        n, p = (40, 10) if args.toy else SHAPES[name]
        make = (WORKLOADS | RELATIVES)[name]
        instances = [make(rows, p).with_intercept(intercept) for rows in (n, 10 * n)]
        add_row(table, instances, 0.01 if args.toy else 3.0)
    print(table)
