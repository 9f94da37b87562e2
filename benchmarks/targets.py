"""The table of speed targets, as Markdown: each workload, without and with an intercept.

python benchmarks/targets.py                               # every row
python benchmarks/targets.py --rows small tall --intercept no
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness import race
from harness.judge import Judge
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
from harness.solvers import BACKENDS, CVXPY, LINEAR_SVC, Solver, one_gram, one_scan
from harness.worker import Worker
from harness.workloads import Instance, boxes, overlapping, separable, text_like

INTERCEPT_ALLOWANCE = 2.0
YARDSTICKS = {"scan": Solver("one X @ w", one_scan), "gram": Solver("one X @ X.T", one_gram)}


@dataclass(frozen=True)
class Target:
    """Against cvxpy, ``must`` and ``aim`` are speed-ups; otherwise, multiples of the rival's time.

    ``memory`` limits the extra memory, as a share of X. The back end named ``first`` is a guess
    at the fastest: it caps the others, so a good guess shortens the run, and changes nothing else.
    """

    make: Callable[[int, int], Instance]
    shape: tuple[int, int]
    toy_shape: tuple[int, int]
    rival: str
    must: float
    aim: float
    memory: float | None = None
    first: str = "ecos"


TARGETS = {
    "small": Target(separable, (100, 40), (30, 5), "cvxpy", 10, 50),
    "tall": Target(separable, (20_000, 100), (100, 5), "cvxpy", 200, 1000),
    "square": Target(separable, (2000, 500), (40, 10), "cvxpy", 30, 200, first="scs"),
    "wide": Target(separable, (300, 5000), (10, 40), "cvxpy", 300, 1000, first="scs"),
    "very-tall": Target(separable, (1_000_000, 100), (1000, 5), "scan", 15, 5, memory=0.25),
    "very-wide": Target(separable, (2000, 20_000), (20, 200), "gram", 1.6, 1.1),
    "overlapping": Target(overlapping, (20_000, 100), (100, 5), "cvxpy", 50, 300),
    "boxes": Target(boxes, (20_000, 30), (100, 3), "cvxpy", 15, 100),
    "text-like": Target(text_like, (100_000, 50_000), (200, 100), "LinearSVC", 1.5, 0.7),
}


def time_linear_svc(instance: Instance, cap: float, budget: float) -> race.Rival:
    """LIBLINEAR has neither eps nor a free intercept, so it gets the problem without them."""
    plain = instance.without_eps().with_intercept(False)
    judge = Judge(plain)
    with Worker(plain) as worker:
        race.hear_reference(worker, judge)
        return race.fastest(worker, judge, [LINEAR_SVC], cap, budget)


def time_rival(
    target: Target, worker: Worker, judge: Judge, backends: Sequence[str], cap: float, budget: float
) -> race.Rival:
    if target.rival in YARDSTICKS:
        run = worker.repeat(worker.measure(YARDSTICKS[target.rival], 0, race.OUR_CAP), budget)
        return race.Rival(run.solver.name, run.seconds, exact=run.returned)
    order = sorted(backends, key=lambda backend: backend != target.first)
    return race.fastest(worker, judge, [CVXPY[BACKENDS.index(b)] for b in order], cap, budget)


def assess(
    target: Target, instance: Instance, ours: race.Ours, rival: race.Rival
) -> tuple[Row, Row]:
    """The row to show, and the record behind it."""
    allowance = INTERCEPT_ALLOWANCE if instance.fit_intercept else 1.0
    if target.rival == "cvxpy":
        must, aim = target.must / allowance, target.aim / allowance
        ratio, needed = rival.seconds / ours.run.seconds, (must, aim)
        form, limit_sign, bound_sign = "{}×", "", "≥ "
    else:
        must, aim = target.must * allowance, target.aim * allowance
        ratio, needed = ours.run.seconds / rival.seconds, (1 / must, 1 / aim)
        form, limit_sign, bound_sign = "{} times", "≤ ", "≤ "
    result, aim_result = (race.verdict(ours, rival, speedup) for speedup in needed)
    shown = {
        "Workload": instance.label,
        "rmm": str(ours),
        "Extra memory": size(ours.run.peak_bytes),
        "Rival": str(rival),
        "Ratio": ("" if rival.exact else bound_sign) + form.format(figure(ratio)),
        "Must reach": limit_sign + form.format(figure(must)),
        "Aim": limit_sign + form.format(figure(aim)),
    }
    if not ours.certified:
        shown["Ratio"] = "–"
    if target.memory is not None:
        most = target.memory * instance.nbytes
        shown["Must reach"] += f"; extra memory ≤ {size(most)}"
        if result == "met" and (ours.run.peak_bytes or 0) > most:
            result = aim_result = "missed: memory"
    shown["Result"] = "met, and the aim" if aim_result == "met" else result
    record = {"workload": instance.label, **ours.columns, **rival.columns}
    return shown, record | {"ratio": ratio, "must": must, "aim": aim, "result": shown["Result"]}


def main(argv: Sequence[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--rows", nargs="+", choices=TARGETS, default=list(TARGETS))
    add_intercept_option(parser)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--cap", type=positive, default=30.0, help="seconds for a rival's call")
    parser.add_argument("--budget", type=positive, help="seconds of repeats (default: 4)")
    args = parser.parse_args(argv)
    budget = args.budget or (0.01 if args.toy else 4.0)
    intercepts = INTERCEPTS[args.intercept]

    table = Table(args.out, "targets")
    for name in progress(args.rows, unit="workload"):
        target = TARGETS[name]
        data = target.make(*(target.toy_shape if args.toy else target.shape))
        shared = time_linear_svc(data, args.cap, budget) if target.rival == "LinearSVC" else None
        for instance in map(data.with_intercept, intercepts):
            judge = Judge(instance)
            with Worker(instance) as worker:
                ours = race.time_ours(worker, judge, budget)
                rival = shared or time_rival(target, worker, judge, args.backends, args.cap, budget)
            table.add(*assess(target, instance, ours, rival))
    print(table)


if __name__ == "__main__":
    main()
