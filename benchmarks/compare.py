"""Compare the solvers: time, peak memory, and accuracy as judged independently.

python benchmarks/compare.py
python benchmarks/compare.py --add-solver my_solver.py
python benchmarks/compare.py --full --workloads boxes svm --solvers native newton cvxpy LinearSVC
python benchmarks/compare.py --file stars.csv --label kind --error-suffix _err --C 1 --intercept
python benchmarks/compare.py --redraw results/compare.csv --format pdf
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from harness import race
from harness.commands import add_data_option, count, parser_for, positive
from harness.compare.own_file import add_file_options, read_instance
from harness.compare.own_solver import add_solver_option, own_solvers
from harness.compare.plans import NAMES, Plan, Work, choose_work
from harness.compare.records import NOT_RUN, UNTIMED, label_of, read_records
from harness.compare.speedups import speedups
from harness.compare.summary import Summary
from harness.compare.yardsticks import DESCENTS, MAX_MARGIN, YARDSTICKS
from harness.judge import Judge
from harness.report import Row, Table, duration, progress, size
from harness.solvers import AUTO, BACKENDS, SOLVERS, Answer, Solver
from harness.worker import WARM_UP_ROWS, Run, Worker
from harness.workloads import Instance

from rmm._solvers.conic.backends import how_to_install

Shape = tuple[int, int]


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
    solvers = [*SOLVERS, *YARDSTICKS]
    if words is None:
        return solvers
    keys = {s: {s.name.lower(), *re.split("[/ ]", s.name.lower())} for s in solvers}
    for word in words:
        if not any(word.lower() in names for names in keys.values()):
            raise ValueError(f"no solver {word!r}; there are {', '.join(s.name for s in solvers)}")
    return [solver for solver in solvers if keys[solver] & {word.lower() for word in words}]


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


def measure_descent(worker: Worker, solver: Solver, plan: Plan) -> list[Run]:
    """Runs of 1, 3, 10, 32, ... steps, each from the start, until the next might reach the cap."""
    runs: list[Run] = []
    for steps in np.geomspace(1, plan.most_steps, round(2 * np.log10(plan.most_steps)) + 1):
        run = worker.measure(solver, 1 / round(steps), plan.cap, warm_up=None if runs else "full")
        runs.append(worker.repeat(run, plan.budget))
        if not run.returned or 4 * runs[-1].seconds > plan.cap:
            break
    return runs


def missing_package(solver: Solver) -> str | None:
    """The optional package that a built-in solver is named for, if it is not installed."""
    package = solver.name.lower().rpartition("/")[2]
    is_optional = solver in SOLVERS and package in (*BACKENDS, "rehline")
    return package if is_optional and find_spec(package) is None else None


def excuse(instance: Instance, solver: Solver, capped_at: Sequence[Shape]) -> Answer | None:
    """Why this solver is not to run, if it is not."""
    n, p = shape = instance.X.shape
    if not solver.takes(instance):
        return Answer("declined", message=f"It needs {solver.needs}")
    if package := missing_package(solver):
        return Answer("not installed", message=how_to_install(package))
    if any(n >= rows and p >= columns for rows, columns in set(capped_at) - {shape}):
        return Answer("skipped", message="Capped on a smaller problem")
    return None


def outcome(run: Run, error: float) -> str:
    if run.answer.w is not None:
        return "accurate" if error <= race.RIVAL_GOAL else "inaccurate"
    claim = run.answer.claim
    return claim if claim in ("capped", "infeasible", *NOT_RUN) else "failed"


def distance(answer: Answer, best: Answer, instance: Instance) -> float | None:
    """The paper's eq. (12), between the directions of two classifiers; None if either has none."""
    directions = []
    for classifier in (answer, best):
        if classifier.w is None:
            return None
        weights = np.append(classifier.w, classifier.b if instance.fit_intercept else 0.0)
        if not 0 < (length := np.linalg.norm(weights)) < np.inf:
            return None
        directions.append(weights / length)
    return float(np.linalg.norm(directions[0] - directions[1]))


def kind_of(instance: Instance) -> str:
    if instance.has_hard_margin():
        return "hard margin"
    return "soft margin" if instance.eps.any() else "plain SVM"


def record_of(run: Run, sweep: str, seed: int, judge: Judge, best: Answer) -> Row:
    instance = judge.instance
    error = judge.error(judge.hear(run.answer))
    result = outcome(run, error)
    timed = result not in UNTIMED
    return {
        "workload": instance.name,
        "n": instance.X.shape[0],
        "p": instance.X.shape[1],
        "intercept": instance.fit_intercept,
        "sweep": sweep,
        "seed": seed,
        "solver": run.solver.name,
        "tol": run.tol,
        "outcome": result,
        "seconds": run.seconds if timed else None,
        "calls": run.calls,
        "first_call_seconds": run.first_call if timed else None,
        "peak_bytes": run.peak_bytes,
        "error": None if run.answer.w is None else error,
        "claim": run.answer.claim,
        "message": run.answer.message,
        "kind": kind_of(instance),
        "distance": distance(run.answer, best, instance),
    }


def as_shown(record: Row) -> Row:
    return {
        "Workload": label_of(record),
        "Seed": record["seed"],
        "Solver": record["solver"],
        "Tolerance": f"{record['tol']:.0e}",
        "Time": ("> " if record["outcome"] == "capped" else "") + duration(record["seconds"]),
        "First call": duration(record["first_call_seconds"]),
        "Extra memory": size(record["peak_bytes"]),
        "Error": "–" if record["error"] is None else f"{record['error']:.0e}",
        "Outcome": record["outcome"],
    }


def run_workload(work: Work, workers: Workers, bar: Any) -> Iterator[list[Row]]:
    """The records of each problem in turn."""
    plan = work.plan
    capped_at: dict[Solver, list[Shape]] = {solver: [] for solver in workers.solvers}
    for (sweep, (n, p)), seed in product(work.points(), range(plan.seeds)):
        instance = work.instance(n, p, seed)
        judge = Judge(instance)
        with workers.on(instance, AUTO) as worker:
            reference = race.hear_reference(worker, judge)
        # The baseline solves the program at eps = 0, so that is the one that it is judged on.
        judges = {solver.name: judge for solver in workers.solvers}
        judges[MAX_MARGIN.name] = Judge(instance.without_eps())
        is_traced = work.swept and (sweep, seed) == ("base", 0)  # at every tolerance
        runs: list[tuple[str, Run]] = []
        for solver in workers.solvers:
            bar.set_description(f"{instance.label}: {solver.name}")
            bar.update()
            if solver in DESCENTS and not is_traced:
                continue
            if answer := excuse(instance, solver, capped_at[solver]):
                run = Run(solver, instance.tol, answer, 0.0, calls=0)
                runs.append(("tol" if solver in DESCENTS else sweep, run))
                continue
            with workers.on(instance, solver) as worker:
                if solver in DESCENTS:
                    runs += [("tol", run) for run in measure_descent(worker, solver, plan)]
                    continue
                runs.append((sweep, run := measure(worker, solver, plan, judges[solver.name])))
                if is_traced and run.answer.claim != "declined" and solver != MAX_MARGIN:
                    for tol in plan.tolerances:
                        other = worker.measure(solver, tol, plan.cap, memory=True)
                        runs.append(("tol", worker.repeat(other, plan.budget)))
            if run.capped:
                capped_at[solver].append(instance.X.shape)
        # Finding the best answer also lets the judge hear every bound before any is judged.
        best = min([reference, *(run.answer for _, run in runs)], key=judge.hear)
        if judge.error(judge.best) > race.RIVAL_GOAL:  # then RM is not known, if it exists
            best = Answer("unproved")
        yield [record_of(run, varied, seed, judges[run.solver.name], best) for varied, run in runs]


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
        "--solvers",
        nargs="+",
        help="such as native newton socp/scs cvxpy ecos max-margin descent",
    )
    add_solver_option(parser)
    sweep = "the workloads on which n, p and the tolerance vary (default: the first)"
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
        if set(solvers) <= set(DESCENTS):
            raise ValueError("descent only races beside a solver: add one, such as native")
        works = choose_work(args, read_instance(args, others))
        table = Table(args.out, "compare")
    except (ValueError, TypeError, OSError) as error:
        parser.error(str(error))

    steps = len(solvers) * sum(len(list(work.points())) * work.plan.seeds for work in works)
    records: list[Row] = []
    with progress(total=steps, unit="run") as bar, Workers(solvers) as workers:
        for work in works:
            for measured in run_workload(work, workers, bar):
                table.extend([as_shown(record) for record in measured], measured)
                records += measured
    report(records, args.out, args.format, ["compare.csv", "compare.md"])


def report(records: Sequence[Row], folder: Path, format: str, written: list[str]) -> None:
    """Write the tables and the pictures, and print the tables."""
    # Imported here, or every worker process would import matplotlib.
    from harness.compare.plots import draw_all

    folder.mkdir(parents=True, exist_ok=True)
    summary, ratios, saved = Summary(records), speedups(records), folder / "speedups.md"
    written = [*draw_all(records, folder, format), *written, *summary.write(folder)]
    print(f"{summary}\n")
    saved.unlink(missing_ok=True)
    if ratios:
        saved.write_text(f"{ratios}\n", encoding="utf-8")
        written.append(saved.name)
        print(f"{ratios}\n")
    print(f"Written to {folder}: {', '.join(written)}")


if __name__ == "__main__":
    main()
