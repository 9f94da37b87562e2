"""The toolkit against cvxpy on unkind data: it must be no slower, and keep its certificate.

python benchmarks/unkind.py
python benchmarks/unkind.py --workloads separable --twists by-margin --size 200000 50 --cap 1
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from harness import race
from harness.judge import Judge
from harness.report import (
    INTERCEPTS,
    Table,
    add_intercept_option,
    count,
    figure,
    parser_for,
    positive,
    progress,
)
from harness.solvers import CVXPY
from harness.worker import Worker
from harness.workloads import TWISTS, WORKLOADS, Instance

DENSE = ("separable", "overlapping", "boxes")


def add_row(table: Table, instance: Instance, twist: str, cap: float, budget: float) -> None:
    judge = Judge(instance)
    with Worker(instance) as worker:
        ours = race.time_ours(worker, judge, budget)
        # A cap below our own time could decide nothing.
        cap = max(cap, 1.5 * ours.run.seconds) if ours.certified else cap
        rival = race.fastest(worker, judge, CVXPY, cap, budget)
    gap, result = ours.run.answer.gap, race.verdict(ours, rival, 1.0)
    speedup = f"{'' if rival.exact else '≥ '}{figure(rival.seconds / ours.run.seconds)}×"
    shown = {
        "Workload": instance.label,
        "Twist": twist,
        "rmm": str(ours),
        "Status": ours.run.answer.claim,
        "Gap": "–" if gap is None else f"{gap:.0e}",
        "Judged error": f"{ours.error:.0e}",
        "Rival": str(rival),
        "Speed-up": speedup if ours.certified else "–",
        "Result": result,
    }
    record = {"workload": instance.label, "twist": twist, **ours.columns, **rival.columns}
    table.add(shown, record | {"result": result})


def main(argv: Sequence[str] | None = None) -> None:
    twists = ["none", *TWISTS]
    parser = parser_for(__doc__)
    parser.epilog = "twists:\n" + "\n".join(f"  {name}: {text}" for name, text in TWISTS.items())
    parser.add_argument("--workloads", nargs="+", choices=DENSE, default=DENSE)
    parser.add_argument("--twists", nargs="+", choices=twists, default=twists, metavar="TWIST")
    add_intercept_option(parser)
    parser.add_argument("--size", nargs=2, type=count, metavar=("N", "P"), help="default: 5000 40")
    parser.add_argument("--cap", type=positive, default=2.0, help="seconds for a rival's call")
    args = parser.parse_args(argv)
    shape = args.size or ((300, 4) if args.toy else (5000, 40))
    intercepts = INTERCEPTS[args.intercept]

    table = Table(args.out, "unkind")
    for name, twist, intercept in progress(list(product(args.workloads, args.twists, intercepts))):
        data = WORKLOADS[name](*shape, twist=None if twist == "none" else twist)
        add_row(table, data.with_intercept(intercept), twist, args.cap, 0.01 if args.toy else 0.3)
    print(table)


if __name__ == "__main__":
    main()
