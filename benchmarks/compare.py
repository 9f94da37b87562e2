"""Compare the solvers: time, peak memory, and accuracy as judged independently.

python benchmarks/compare.py --quick
python benchmarks/compare.py --quick --data DIR --add-solver my_solver.py
python benchmarks/compare.py --workloads boxes svm --solvers native cvxpy LinearSVC
python benchmarks/compare.py --file stars.csv --label kind --error-suffix _err --C 1 --intercept
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness import race
from harness.judge import Judge
from harness.own_file import add_file_options, read_instance
from harness.own_solver import add_solver_option, own_solvers
from harness.plans import NAMES, Plan, Work, choose_work
from harness.public_data import add_data_option
from harness.report import Row, Table, count, duration, parser_for, positive, progress, size
from harness.solvers import NATIVE, SOLVERS, Answer, Solver
from harness.speedups import speedups
from harness.worker import Run, Worker
from harness.workloads import Instance


def choose_solvers(words: Sequence[str] | None) -> list[Solver]:
    """Each word is a solver's name, or either half of one: ``socp/scs``, ``socp`` or ``scs``."""
    if words is None:
        return list(SOLVERS)
    keys = {solver: {solver.name.lower(), *solver.name.lower().split("/")} for solver in SOLVERS}
    for word in words:
        if not any(word.lower() in names for names in keys.values()):
            raise ValueError(f"no solver {word!r}; there are {', '.join(s.name for s in SOLVERS)}")
    return [solver for solver in SOLVERS if keys[solver] & {word.lower() for word in words}]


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


def run_workload(work: Work, solvers: Sequence[Solver], table: Table, bar: Any) -> Iterator[Row]:
    plan = work.plan
    capped_at: dict[Solver, list[tuple[int, int]]] = {solver: [] for solver in solvers}
    for sweep, (n, p) in work.points():
        instance = work.instance(n, p)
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
                if work.swept and sweep == "base":
                    runs += [("tol", attempt(tol)) for tol in plan.tolerances]
            bar.update()
        for _, run in runs:  # every bound is heard before any answer is judged
            judge.hear(run.answer)
        for kind, run in runs:
            if run.answer.claim != "declined":
                yield add_row(table, instance, kind, run, judge)


def make_parser() -> argparse.ArgumentParser:
    parser = parser_for(__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes: a few minutes")
    parser.add_argument("--workloads", nargs="+", choices=NAMES, help="default: all at hand")
    add_data_option(parser)
    parser.add_argument("--solvers", nargs="+", help="such as native socp/scs cvxpy ecos SVC")
    add_solver_option(parser)
    sweep = "the workloads on which n, p and the tolerance vary (default: the first)"
    parser.add_argument("--sweep", nargs="*", choices=NAMES, help=sweep)
    parser.add_argument("--rows", nargs="+", type=count, metavar="N", help="the sweep over n")
    parser.add_argument("--columns", nargs="+", type=count, metavar="P", help="the sweep over p")
    parser.add_argument("--intercept", action="store_true", help="fit one on every workload")
    parser.add_argument("--cap", type=positive, help="seconds for one call (10; 1 if quick)")
    add_file_options(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser()
    args, others = parser.parse_known_args(argv)
    try:
        solvers = [*choose_solvers(args.solvers), *own_solvers(args.add_solver)]
        works = choose_work(args, read_instance(args, others))
    except (ValueError, TypeError, OSError) as error:
        parser.error(str(error))

    table = Table(args.out, "compare")
    steps = len(solvers) * sum(len(list(work.points())) for work in works)
    records: list[Row] = []
    with progress(total=steps, unit="run") as bar:
        for work in works:
            records += run_workload(work, solvers, table, bar)
    if not records:
        parser.error("none of these solvers takes these problems; see docs/benchmarks.md")
    report(records, table, args.out, brief=args.quick)


def report(records: Sequence[Row], table: Table, folder: Path, brief: bool) -> None:
    """Draw the plots, and print the speed-ups: after every run's row, unless ``brief``."""
    from harness.plots import draw_all  # here, or every worker process would import matplotlib

    written = ["compare.csv", "compare.md", *draw_all(records, folder)]
    summary, saved = speedups(records), folder / "speedups.md"
    saved.unlink(missing_ok=True)
    if not (brief and summary):
        print(f"{table}\n")
    if summary:
        saved.write_text(f"{summary}\n", encoding="utf-8")
        written.append(saved.name)
        print(f"{summary}\n")
    print(f"Written to {folder}: {', '.join(written)}")


if __name__ == "__main__":
    main()
