"""Compare the solvers: time, peak memory, and accuracy as judged independently.

python benchmarks/compare.py --add-solver my_solver.py
python benchmarks/compare.py --full --workloads boxes svm --solvers native newton cvxpy LinearSVC
python benchmarks/compare.py --file stars.csv --label kind --error-suffix _err --C 1 --intercept
python benchmarks/compare.py --redraw results/compare.csv --format pdf
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, Literal

from harness import race
from harness.commands import add_data_option, count, parser_for, positive
from harness.compare.own_file import add_file_options, read_instance
from harness.compare.own_solver import add_solver_option, own_solvers
from harness.compare.plans import NAMES, Plan, Work, choose_work
from harness.compare.records import NOT_RUN, read_records
from harness.compare.speedups import speedups
from harness.compare.summary import Summary
from harness.judge import Judge
from harness.report import Row, Table, duration, progress, size
from harness.solvers import AUTO, BACKENDS, SOLVERS, Answer, Solver
from harness.worker import WARM_UP_ROWS, Run, Worker
from harness.workloads import Instance

from rmm._solvers.conic.backends import how_to_install


class Workers(ExitStack):
    """A process for each solver, so that its memory and its caches owe nothing to another's."""

    def __init__(self, solvers: Sequence[Solver]) -> None:
        super().__init__()
        self.solvers = solvers
        self._workers: dict[Solver, Worker] = {}

    @contextmanager
    def on(self, instance: Instance, solver: Solver) -> Iterator[Worker]:
        if solver not in self._workers:
            self._workers[solver] = self.enter_context(Worker(instance))
        worker = self._workers[solver]
        worker.hold(instance)
        yield worker
        worker.hold(instance.sample(WARM_UP_ROWS))  # so that one copy of X exists at a time


def choose_solvers(words: Sequence[str] | None) -> list[Solver]:
    """Each word is a solver's name, or either half of one: ``socp/scs``, ``socp`` or ``scs``."""
    if words is None:
        return list(SOLVERS)
    keys = {solver: {solver.name.lower(), *solver.name.lower().split("/")} for solver in SOLVERS}
    for word in words:
        if not any(word.lower() in names for names in keys.values()):
            raise ValueError(f"no solver {word!r}; there are {', '.join(s.name for s in SOLVERS)}")
    return [solver for solver in SOLVERS if keys[solver] & {word.lower() for word in words}]


def measure(worker: Worker, solver: Solver, plan: Plan, judge: Judge) -> Run:
    """After one warm-up, at the loosest tolerance that is accurate."""
    instance = worker.instance
    firsts: list[float | None] = []

    def attempt(tol: float) -> Run:
        warm_up: Literal["full", None] = None if firsts else "full"
        run = worker.measure(solver, tol, plan.cap, warm_up=warm_up, memory=True)
        firsts.append(run.first_call)
        return replace(run, first_call=firsts[0])

    ladder = [instance.tol] if solver.ladder is None else solver.ladder(instance)
    return worker.repeat(race.climb(attempt, ladder, judge)[-1], plan.budget)


def missing_package(solver: Solver) -> str | None:
    """The optional package that a built-in solver is named for, if it is not installed."""
    package = solver.name.lower().rpartition("/")[2]
    is_optional = solver in SOLVERS and package in (*BACKENDS, "rehline")
    return package if is_optional and find_spec(package) is None else None


def not_run(instance: Instance, solver: Solver, claim: str, why: str) -> Run:
    return Run(solver, instance.tol, Answer(claim, message=why), 0.0, calls=0)


def outcome(run: Run, error: float) -> str:
    if run.answer.w is not None:
        return "accurate" if error <= race.RIVAL_GOAL else "inaccurate"
    claim = run.answer.claim
    return claim if claim in ("capped", "infeasible", *NOT_RUN) else "failed"


def add_row(table: Table, instance: Instance, sweep: str, seed: int, run: Run, judge: Judge) -> Row:
    error = judge.error(judge.hear(run.answer))
    result = outcome(run, error)
    answered, skipped = run.answer.w is not None, result in NOT_RUN
    record = {
        "workload": instance.name,
        "n": instance.X.shape[0],
        "p": instance.X.shape[1],
        "intercept": instance.fit_intercept,
        "sweep": sweep,
        "seed": seed,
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
        "Seed": seed,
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


def run_workload(work: Work, workers: Workers, table: Table, bar: Any) -> Iterator[Row]:
    plan = work.plan
    capped_at: dict[Solver, list[tuple[int, int]]] = {solver: [] for solver in workers.solvers}
    for (sweep, (n, p)), seed in product(work.points(), range(plan.seeds)):
        instance = work.instance(n, p, seed)
        judge, runs = Judge(instance), []
        with workers.on(instance, AUTO) as worker:
            race.hear_reference(worker, judge)
        for solver in workers.solvers:
            bar.set_description(f"{instance.label}: {solver.name}")
            smaller = [shape for shape in capped_at[solver] if shape != (n, p)]
            if not solver.takes(instance):
                runs.append(
                    (sweep, not_run(instance, solver, "declined", f"It needs {solver.needs}"))
                )
            elif package := missing_package(solver):
                cure = how_to_install(package)
                runs.append((sweep, not_run(instance, solver, "not installed", cure)))
            elif any(n >= rows and p >= columns for rows, columns in smaller):
                runs.append(
                    (sweep, not_run(instance, solver, "skipped", "Capped on a smaller problem"))
                )
            else:
                with workers.on(instance, solver) as worker:
                    runs.append((sweep, run := measure(worker, solver, plan, judge)))
                    if (
                        work.swept
                        and (sweep, seed) == ("base", 0)
                        and run.answer.claim != "declined"
                    ):
                        for tol in plan.tolerances:
                            other = worker.measure(solver, tol, plan.cap, memory=True)
                            runs.append(("tol", worker.repeat(other, plan.budget)))
                if run.capped:
                    capped_at[solver].append((n, p))
            bar.update()
        for _, run in runs:  # every bound is heard before any answer is judged
            judge.hear(run.answer)
        for kind, run in runs:
            yield add_row(table, instance, kind, seed, run, judge)


def make_parser() -> argparse.ArgumentParser:
    parser = parser_for(__doc__)
    sizes = parser.add_mutually_exclusive_group()
    sizes.add_argument("--quick", action="store_true", help="one seed, with sweeps and real data")
    sizes.add_argument("--full", action="store_true", help="larger, with sweeps and real data")
    parser.add_argument("--seeds", type=count, metavar="N", help="draws of each problem (3)")
    parser.add_argument("--format", choices=("png", "pdf"), default="png", help="of the pictures")
    parser.add_argument("--redraw", type=Path, metavar="CSV", help="report on an earlier run")
    parser.add_argument("--workloads", nargs="+", choices=NAMES, help="default: the synthetic ones")
    add_data_option(parser)
    parser.add_argument(
        "--solvers", nargs="+", help="such as native newton socp/scs cvxpy ecos SVC"
    )
    add_solver_option(parser)
    sweep = "the workloads on which n, p and the tolerance vary (default: the first's tolerance)"
    parser.add_argument("--sweep", nargs="*", choices=NAMES, help=sweep)
    parser.add_argument("--rows", nargs="+", type=count, metavar="N", help="the sweep over n")
    parser.add_argument("--columns", nargs="+", type=count, metavar="P", help="the sweep over p")
    parser.add_argument("--intercept", action="store_true", help="fit one on every workload")
    parser.add_argument("--cap", type=positive, help="seconds for one call (2; 10 if full)")
    add_file_options(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser()
    args, others = parser.parse_known_args(argv)
    try:
        if args.redraw is not None:
            plain = vars(parser.parse_args([])) | {
                k: vars(args)[k] for k in ("redraw", "out", "format")
            }
            if others or vars(args) != plain:
                raise ValueError("--redraw runs nothing, so it takes only --out and --format")
            report(read_records(args.redraw), args.out, args.format, [])
            return
        solvers = [*choose_solvers(args.solvers), *own_solvers(args.add_solver)]
        works = choose_work(args, read_instance(args, others))
        table = Table(args.out, "compare")
    except (ValueError, TypeError, OSError) as error:
        parser.error(str(error))

    steps = len(solvers) * sum(len(list(work.points())) * work.plan.seeds for work in works)
    records: list[Row] = []
    with progress(total=steps, unit="run") as bar, Workers(solvers) as workers:
        for work in works:
            records += run_workload(work, workers, table, bar)
    report(records, args.out, args.format, ["compare.csv", "compare.md"])


def report(records: Sequence[Row], folder: Path, format: str, written: list[str]) -> None:
    """Write the tables and the pictures, and print the tables."""
    # Imported here, or every worker process would import matplotlib.
    from harness.compare.plots import draw_all

    summary, ratios, saved = Summary(records), speedups(records), folder / "speedups.md"
    written = [*written, *summary.write(folder), *draw_all(records, folder, format)]
    print(f"{summary}\n")
    saved.unlink(missing_ok=True)
    if ratios:
        saved.write_text(f"{ratios}\n", encoding="utf-8")
        written.append(saved.name)
        print(f"{ratios}\n")
    print(f"Written to {folder}: {', '.join(written)}")


if __name__ == "__main__":
    main()
