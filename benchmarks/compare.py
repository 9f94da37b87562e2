"""Compare the solvers: time, peak memory, and accuracy as judged independently.

python benchmarks/compare.py --quick
python benchmarks/compare.py --workloads boxes svm --solvers native cvxpy LinearSVC
python benchmarks/compare.py --file stars.csv --label kind --error-suffix _err --C 1 --intercept
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from harness import race
from harness.judge import Judge
from harness.own_file import add_file_options, read_instance
from harness.report import Row, Table, count, duration, parser_for, positive, progress, size
from harness.solvers import NATIVE, SOLVERS, Answer, Solver
from harness.worker import Run, Worker
from harness.workloads import WORKLOADS, Instance, overlapping

Maker = Callable[[int, int], Instance]


@dataclass(frozen=True)
class Plan:
    """Every workload runs at ``shape``. A swept one also varies n, p and the tolerance, in turn."""

    shape: tuple[int, int]
    rows: Sequence[int]
    columns: Sequence[int]
    tolerances: Sequence[float]
    cap: float
    budget: float


FULL = Plan((1000, 30), (100, 10_000, 100_000), (10, 100, 1000), (1e-2, 1e-4, 1e-6, 1e-9), 10, 0.5)
QUICK = Plan((400, 20), (100, 3000), (5, 100), (1e-2, 1e-5), 1.0, 0.05)
TOY = Plan((20, 3), (40,), (6,), (1e-2,), 20.0, 0.001)
TEXT_WIDTH = 20  # a vocabulary is this many times as wide as the dense workloads


def svm(n: int, p: int) -> Instance:
    """The overlapping rows at eps = 0, where LinearSVC competes."""
    return replace(overlapping(n, p).without_eps(), name="svm")


MAKERS: dict[str, Maker] = {
    **WORKLOADS,
    "text-like": lambda n, p: WORKLOADS["text-like"](n, TEXT_WIDTH * p),
    "svm": svm,
    "svm-intercept": lambda n, p: replace(svm(n, p).with_intercept(), name="svm-intercept"),
}


def part_of(whole: Instance, n: int, p: int) -> Instance:
    """A sample of a file's rows, and its first p columns."""
    part = whole.sample(n)
    return replace(part, X=part.X[:, :p], eps=part.eps if part.eps.ndim == 1 else part.eps[:, :p])


def choose_solvers(words: Sequence[str] | None) -> list[Solver]:
    """Each word is a solver's name, or either half of one: ``socp/scs``, ``socp`` or ``scs``."""
    if words is None:
        return list(SOLVERS)
    keys = {solver: {solver.name.lower(), *solver.name.lower().split("/")} for solver in SOLVERS}
    for word in words:
        if not any(word.lower() in names for names in keys.values()):
            raise ValueError(f"no solver {word!r}; there are {', '.join(s.name for s in SOLVERS)}")
    return [solver for solver in SOLVERS if keys[solver] & {word.lower() for word in words}]


def points(plan: Plan, swept: bool) -> Iterator[tuple[str, tuple[int, int]]]:
    n, p = plan.shape
    yield "base", (n, p)
    if swept:
        yield from (("n", (rows, p)) for rows in sorted(set(plan.rows) - {n}))
        yield from (("p", (n, columns)) for columns in sorted(set(plan.columns) - {p}))


def measure(instance: Instance, solver: Solver, plan: Plan, tol: float) -> Run:
    """In a new process, so that the first call and the memory owe nothing to another solver."""
    with Worker(instance) as worker:
        return worker.repeat(worker.measure(solver, tol, plan.cap, memory=True), plan.budget)


def outcome(run: Run, error: float) -> str:
    if run.answer.w is not None:
        return "accurate" if error <= race.RIVAL_GOAL else "inaccurate"
    return run.answer.claim if run.answer.claim in ("capped", "skipped", "infeasible") else "failed"


def add_row(table: Table, instance: Instance, sweep: str, run: Run, judge: Judge) -> Row:
    error = judge.error(judge.hear(run.answer))
    result = outcome(run, error)
    answered, skipped = run.answer.w is not None, result == "skipped"
    record = {
        "workload": instance.name,
        "n": instance.X.shape[0],
        "p": instance.X.shape[1],
        "intercept": instance.fit_intercept,
        "sweep": sweep,
        "solver": run.solver.name,
        "tol": run.tol,
        "outcome": result,
        "seconds": None if skipped else run.seconds,
        "calls": run.calls,
        "first_call_seconds": run.first_call,
        "peak_bytes": run.peak_bytes,
        "error": error if answered else None,
        "claim": run.answer.claim,
        "message": run.answer.message,
    }
    shown = {
        "Workload": instance.label,
        "Solver": run.solver.name,
        "Tolerance": f"{run.tol:.0e}",
        "Time": "–" if skipped else ("> " if run.capped else "") + duration(run.seconds),
        "First call": duration(run.first_call),
        "Extra memory": size(run.peak_bytes),
        "Error": f"{error:.0e}" if answered else "–",
        "Outcome": result,
    }
    table.add(shown, record)
    return record


def run_workload(
    make: Maker, swept: bool, solvers: Sequence[Solver], plan: Plan, table: Table, bar: Any
) -> Iterator[Row]:
    capped_at: dict[Solver, list[tuple[int, int]]] = {solver: [] for solver in solvers}
    for sweep, (n, p) in points(plan, swept):
        instance = make(n, p)
        judge = Judge(instance)
        if NATIVE not in solvers or instance.tol >= race.RIVAL_GOAL:
            with Worker(instance) as worker:
                race.hear_reference(worker, judge)
        runs = []
        for solver in solvers:
            bar.set_description(f"{instance.label}: {solver.name}")
            if solver.takes(instance):
                attempt = partial(measure, instance, solver, plan)
                if any(n >= rows and p >= columns for rows, columns in capped_at[solver]):
                    why = Answer("skipped", message="capped on a smaller problem")
                    run = Run(solver, instance.tol, why, 0.0, calls=0)
                elif solver.ladder is None:
                    run = attempt(instance.tol)
                else:
                    run = race.climb(attempt, solver.ladder(instance), judge)[-1]
                judge.hear(run.answer)
                if run.capped:
                    capped_at[solver].append((n, p))
                runs.append((sweep, run))
                if swept and sweep == "base":
                    runs += [("tol", attempt(tol)) for tol in plan.tolerances]
            bar.update()
        for _, run in runs:  # every bound is heard before any answer is judged
            judge.hear(run.answer)
        for kind, run in runs:
            yield add_row(table, instance, kind, run, judge)


def make_parser() -> argparse.ArgumentParser:
    parser = parser_for(__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes: about a minute")
    parser.add_argument("--workloads", nargs="+", choices=MAKERS, help="default: all")
    parser.add_argument("--solvers", nargs="+", help="such as native socp/scs cvxpy ecos SVC")
    sweep = "the workloads on which n, p and the tolerance vary (default: the first)"
    parser.add_argument("--sweep", nargs="*", choices=MAKERS, help=sweep)
    parser.add_argument("--rows", nargs="+", type=count, metavar="N", help="the sweep over n")
    parser.add_argument("--columns", nargs="+", type=count, metavar="P", help="the sweep over p")
    parser.add_argument("--intercept", action="store_true", help="fit one on every workload")
    parser.add_argument("--cap", type=positive, help="seconds for one call (10; 1 if quick)")
    add_file_options(parser)
    return parser


def choose_work(
    args: argparse.Namespace, whole: Instance | None
) -> tuple[Plan, list[tuple[Maker, bool]]]:
    """The plan, and each workload with whether it is swept."""
    plan = TOY if args.toy else QUICK if args.quick else FULL
    plan = replace(plan, cap=args.cap or plan.cap)
    if whole is None:
        plan = replace(plan, rows=args.rows or plan.rows, columns=args.columns or plan.columns)
        names = args.workloads or args.sweep or list(MAKERS)
        swept = names[:1] if args.sweep is None else args.sweep
        return plan, [(MAKERS[name], name in swept) for name in dict.fromkeys([*names, *swept])]
    if args.workloads or args.sweep:
        raise ValueError("--file replaces the workloads: leave out --workloads and their --sweep")
    n, p = whole.X.shape
    rows = [min(k, n) for k in args.rows or [k for k in (n // 16, n // 4) if k >= 10]]
    columns = [min(k, p) for k in args.columns or [k for k in (p // 4, p // 2) if k >= 1]]
    plan = replace(plan, shape=(n, p), rows=rows, columns=columns)
    return plan, [(partial(part_of, whole), args.sweep is None)]


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser()
    args, others = parser.parse_known_args(argv)
    try:
        solvers = choose_solvers(args.solvers)
        plan, work = choose_work(args, read_instance(args, others))
    except (ValueError, TypeError, OSError) as error:
        parser.error(str(error))
    if args.intercept:
        work = [(partial(_with_intercept, make), swept) for make, swept in work]

    table = Table(args.out, "compare")
    steps = len(solvers) * sum(len(list(points(plan, swept))) for _, swept in work)
    records: list[Row] = []
    with progress(total=steps, unit="run") as bar:
        for make, swept in work:
            records += run_workload(make, swept, solvers, plan, table, bar)
    if not records:
        parser.error("none of these solvers takes these problems; see docs/benchmarks.md")
    print(table)

    from harness.plots import draw_all  # here, or every worker process would import matplotlib

    written = ["compare.csv", "compare.md", *draw_all(records, args.out)]
    print(f"\nWritten to {args.out}: {', '.join(written)}")


def _with_intercept(make: Maker, n: int, p: int) -> Instance:
    return make(n, p).with_intercept()


if __name__ == "__main__":
    main()
