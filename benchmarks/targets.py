"""The speed targets, as a Markdown table. Each ratio is measured within one run.

python benchmarks/targets.py --data DIR --baseline CHECKOUT     # every row
python benchmarks/targets.py --only small tall svm --intercept no
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import race
from harness.judge import Judge
from harness.public_data import MissingData, add_data_option
from harness.report import (
    INTERCEPTS,
    Row,
    Table,
    add_intercept_option,
    figure,
    parser_for,
    positive,
    progress,
    size,
)
from harness.solvers import BACKENDS
from harness.speed.rivals import Setting
from harness.speed.target_rows import GROUPS, TARGETS, Target
from harness.worker import Worker
from harness.workloads import Instance

INTERCEPT_ALLOWANCE = 2.0  # for rows whose target was set without an intercept


def assess(
    target: Target, instance: Instance, ours: race.Ours, rival: race.Rival
) -> tuple[Row, Row]:
    """The row to show, and the record behind it."""
    eased = target.either_intercept and instance.fit_intercept and not target.needs_baseline
    allowance = INTERCEPT_ALLOWANCE if eased else 1.0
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
    if target.needs_baseline and args.baseline is None:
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


def checkout(text: str) -> Path:
    """An argparse type."""
    if not Path(text, "rmm", "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout: it has no rmm/__init__.py")
    return Path(text)


def make_parser() -> argparse.ArgumentParser:
    parser = parser_for(__doc__)
    parser.epilog = "groups and their rows:\n" + "\n".join(
        f"  {name}: {' '.join(rows)}" for name, rows in GROUPS.items()
    )
    add = parser.add_argument
    names = [*GROUPS, *TARGETS]
    add("--only", "--rows", nargs="+", choices=names, metavar="NAME", help="rows, or groups")
    add_data_option(parser)
    add("--baseline", type=checkout, metavar="DIR", help="another checkout of this project")
    add_intercept_option(parser)
    backends = "of cvxpy (default: all); likeliest is the one that usually wins each row"
    add("--backends", nargs="+", choices=[*BACKENDS, "likeliest"], default=BACKENDS, help=backends)
    add("--cap", type=positive, default=120.0, help="seconds for a rival's call (default: 120)")
    add("--budget", type=positive, help="seconds of repeats (default: 4)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser()
    args = parser.parse_args(argv)
    names = [row for name in args.only or GROUPS for row in GROUPS.get(name, [name])]
    table = Table(args.out, "targets")
    for name in progress(dict.fromkeys(names), unit="row"):
        try:
            for shown, record in measure(TARGETS[name], args):
                table.add(shown, {"row": name, **record})
        except MissingData as error:
            if args.only:
                parser.error(f"{name}: {error}")
            print(f"Skipped {name}: {error}", file=sys.stderr)
    print(table)


if __name__ == "__main__":
    main()
