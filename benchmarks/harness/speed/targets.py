"""The speed targets. Each ratio is measured within one run.

python benchmarks/speed.py targets --only small tall svm --intercept no
python benchmarks/speed.py targets --data DIR --baseline CHECKOUT

With --baseline no other rival runs, and the exit status is 1 if a row takes over a fifth longer.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator

from harness import race
from harness.commands import (
    INTERCEPTS,
    add_baseline_option,
    add_data_option,
    add_intercept_option,
    positive,
    skip_if_missing,
)
from harness.judge import Judge
from harness.public_data import MissingData
from harness.report import Row, Table, figure, progress, size
from harness.solvers import BACKENDS
from harness.speed.rivals import Setting
from harness.speed.target_rows import GROUPS, TARGETS, Target, against_baseline
from harness.worker import Worker
from harness.workloads import TWISTS, Instance


def assess(
    target: Target, instance: Instance, ours: race.Ours, rival: race.Rival
) -> tuple[Row, Row]:
    """The row to show, and the record behind it."""
    allowance = target.intercept_allowance if instance.fit_intercept else 1.0
    if target.speedup:
        must, aim = target.must / allowance, target.aim / allowance
        ratio, needed = rival.seconds / ours.run.seconds, (must, aim)
        form, limit_sign, bound_sign = "{}× faster", "", "≥ "
    else:
        must, aim = target.must * allowance, target.aim * allowance
        ratio = ours.run.seconds / rival.seconds if rival.seconds else float("inf")
        needed = (1 / must, 1 / aim)
        form, limit_sign, bound_sign = "{} of its time", "≤ ", "≤ "
    result, aim_result = (race.verdict(ours, rival, speedup) for speedup in needed)
    shown = {
        "Workload": instance.label,
        "rmm": str(ours),
        "Extra memory": size(ours.run.peak_bytes),
        "Rival": str(rival),
        "Ratio": ("" if rival.exact else bound_sign) + form.format(figure(ratio)),
        "Must reach": limit_sign + figure(must),
        "Aim": limit_sign + figure(aim),
    }
    if not ours.certified or not rival.seconds:
        shown["Ratio"] = "–"
    if target.memory is not None:
        shown["Must reach"] += f", in {size(target.memory)}"
        if result == "met" and (ours.run.peak_bytes or 0) > target.memory:
            result = aim_result = "missed: memory"
    shown["Result"] = "met, and the aim" if aim_result == "met" else result
    record = {"workload": instance.label, **ours.columns, **rival.columns}
    return shown, record | {"ratio": ratio, "must": must, "aim": aim, "result": shown["Result"]}


def measure(target: Target, args: argparse.Namespace) -> Iterator[tuple[Row, Row]]:
    if args.baseline is not None:
        target = against_baseline(target.make, target.solver, target.either_intercept)
    elif target.needs_baseline:
        raise MissingData("another checkout is needed: name it with --baseline")
    budget = args.budget or (0.01 if args.toy else 4.0)
    backends = () if "likeliest" in args.backends else args.backends
    setting = Setting(args.cap, budget, backends, args.baseline)
    data = target.make(args.data, args.toy)
    intercepts = INTERCEPTS[args.intercept] if target.either_intercept else [data.fit_intercept]
    for instance in map(data.with_intercept, intercepts):
        judge, start = Judge(instance), time.perf_counter()
        with Worker(instance) as worker:
            ours = race.time_ours(worker, judge, budget, target.solver)
            rival = target.rival(worker, judge, setting)
        shown, record = assess(target, instance, ours, rival)
        yield shown, {**record, "row_seconds": time.perf_counter() - start}


def add_options(parser: argparse.ArgumentParser) -> None:
    groups = [f"  {name}: {' '.join(rows)}" for name, rows in GROUPS.items()]
    twists = [f"  {name}: {text}" for name, text in TWISTS.items()]
    parser.epilog = "\n".join(["groups and their rows:", *groups, "", "twists:", *twists])
    add = parser.add_argument
    names = [*GROUPS, *TARGETS]
    add("--only", nargs="+", choices=names, metavar="NAME", help="rows, or groups")
    add_data_option(parser)
    add_baseline_option(parser)
    add_intercept_option(parser)
    backends = "of cvxpy (default: all); likeliest is the one that usually wins each row"
    add("--backends", nargs="+", choices=[*BACKENDS, "likeliest"], default=BACKENDS, help=backends)
    add("--cap", type=positive, default=120.0, help="seconds for a rival's call (default: 120)")
    add("--budget", type=positive, help="seconds of repeats (default: 4)")


def main(args: argparse.Namespace) -> bool:
    names = [row for name in args.only or GROUPS for row in GROUPS.get(name, [name])]
    table, missed = Table(args.out, "targets"), False
    for name in progress(dict.fromkeys(names), unit="row"):
        with skip_if_missing(name, asked_for=bool(args.only)):
            for shown, record in measure(TARGETS[name], args):
                table.add(shown, {"row": name, **record})
                missed |= not shown["Result"].startswith("met")
    print(table)
    return missed and args.baseline is not None
