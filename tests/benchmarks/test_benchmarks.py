"""The benchmark scripts at toy size, and the fairness of their method. Nothing here is timed."""

import csv
import ctypes
import mmap
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import accuracy
import compare
import numpy as np
import proofs
import pytest
import speed
from harness import measuring, race, solvers, workloads
from harness.compare.yardsticks import MAX_MARGIN
from harness.judge import Judge
from harness.proofs import hard_cases, hard_inputs
from harness.solvers import Answer
from harness.speed import models, target_rows, targets
from harness.worker import Run, Worker

import rmm

pytestmark = pytest.mark.slow

CLARABEL = solvers.CVXPY[2]


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def run_toy(script, folder, *options):
    script.main(["--toy", "--out", str(folder), *options])
    return read(folder / f"{script.__name__}.csv")


def run_subcommand(script, name, folder, *options):
    assert script.main([name, "--toy", "--out", str(folder), *options]) == 0
    return read(folder / f"{name}.csv")


def is_certified(row, tol=1e-6):
    return row["claim"] == "optimal" and float(row["judged_error"]) <= tol


def by_hand(instance):
    return CLARABEL.solve(instance, 1e-10)


def test_separable_rows_keep_their_margin_under_every_twist():
    for twist in (None, *set(workloads.TWISTS) - {"squeezed"}):
        data = workloads.separable(500, 6, twist=twist)
        assert (data.y * (data.X @ data.truth) - data.eps).min() > 0.01 - 1e-6


@pytest.mark.parametrize("make", [workloads.separable, workloads.overlapping, workloads.boxes])
def test_twists_are_what_they_say(make):
    data = {twist: make(20_000, 20, twist=twist) for twist in workloads.TWISTS}
    for twist in ("correlated", "squeezed"):
        assert 5e5 < np.linalg.cond(data[twist].X) < 2e6
    assert np.mean(data["rare"].y > 0) == pytest.approx(0.01, abs=0.002)
    assert (np.diff(data["by-class"].y) >= 0).all()
    for twist, sign in (("by-margin", 1), ("by-margin-reversed", -1)):
        rows = data[twist]
        assert (sign * np.diff(rows.y * (rows.X @ rows.truth)) >= 0).all()
    assert data["float32"].X.dtype == np.float32
    assert np.isfortran(data["fortran"].X)


SETS = [("l2", (60,)), ("linf", (60,)), ("l1", (60,)), ("linf", (60, 4)), ("l2", (60, 4))]


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize(("norm", "shape"), [*SETS, ("linf", (1, 4)), ("l2", (1, 4))])
def test_judge_accepts_the_optimum_and_rejects_spoiled_answers(norm, shape, C, intercept):
    rng = np.random.default_rng(0)
    eps = rng.uniform(0, 0.04, shape)
    instance = replace(workloads.separable(60, 4), eps=eps, norm=norm, C=C, fit_intercept=intercept)
    good, judge = by_hand(instance), Judge(instance)
    optimum = judge.hear(good)
    assert judge.error(optimum) < 1e-7

    spoiled = [good.w + 0.01 * rng.standard_normal(4), -good.w, 0 * good.w, np.nan * good.w, None]
    for w in spoiled:
        objective = judge.hear(replace(good, w=w))
        assert judge.error(objective) > 1e-6
        assert not judge.may_be_within(objective, 1e-6)
    one_sided = good.alpha * np.where(instance.y > 0, 1.5, 1)
    for alpha in (10 * good.alpha, -good.alpha, good.alpha - 0.01, one_sided, rng.random(60)):
        judge.hear(replace(good, alpha=alpha))
        assert judge.bound <= optimum * (1 + 1e-12)


def test_judge_proves_nothing_without_multipliers():
    judge = Judge(hard_cases.planted())
    objective = judge.hear(Answer("optimal", np.array([2.0, 0, 0, 0, 0, 0]), gap=0.0))
    assert objective == pytest.approx(2)
    assert judge.error(objective) == 1


def test_a_cap_kills_the_solver_and_the_worker_carries_on():
    instance = workloads.overlapping(50_000, 50)
    with Worker(instance) as worker:
        worker.measure(solvers.ONE_SCAN, 0, 60)
        process = worker._process
        run = worker.measure(CLARABEL, 1e-8, 0.01, warm_up=None)
        assert run.capped and run.seconds == 0.01
        assert not process.is_alive()
        assert worker.measure(solvers.ONE_SCAN, 0, 60).returned


def test_errors_and_crashes_are_results():
    with Worker(hard_cases.planted()) as worker:
        run = worker.measure(solvers.NATIVE, -1.0, 60)
        assert run.answer.claim == "error" and "tol" in run.answer.message
        worker._process.kill()
        assert worker.measure(CLARABEL, 1e-8, 60).answer.claim == "crashed"
        assert worker.measure(CLARABEL, 1e-8, 60).answer.claim == "optimal"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere memory is sampled")
def test_peak_memory_sees_what_python_did_not_allocate_and_has_freed():
    with measuring.PeakMemory() as peak, mmap.mmap(-1, 60_000_000) as block:
        ctypes.memset(ctypes.addressof(ctypes.c_char.from_buffer(block)), 1, len(block))
    assert 55e6 < peak.extra < 80e6
    with measuring.PeakMemory() as peak:
        pass
    assert peak.extra < 5e6


def test_peak_memory_by_sampling(monkeypatch):
    monkeypatch.setattr(measuring, "_reset_high_water_mark", lambda: False)
    with measuring.PeakMemory() as peak:
        block = np.ones(8_000_000)
    assert peak.extra > 0.9 * block.nbytes


class Scripted:
    """Stands in for a worker: each back end needs so many seconds, and so tight a tolerance."""

    instance = hard_cases.planted()
    best = np.array([2.0, 0, 0, 0, 0, 0])

    def __init__(self, *needs):
        self.needs = dict(zip(solvers.CVXPY, needs, strict=True))

    def measure(self, solver, tol, cap, warm_up):
        seconds, enough = self.needs[solver]
        if seconds > cap:
            return Run(solver, tol, Answer("capped"), cap)
        return Run(solver, tol, Answer("optimal", self.best + (tol > enough) * 1e-3), seconds)

    def repeat(self, run, budget):
        return run

    def fastest(self):
        judge = Judge(self.instance)
        judge.hear(Answer("optimal", self.best))
        return race.fastest(self, judge, solvers.CVXPY, 30, 1)


def ours(seconds, error=0.0, peak=0):
    return race.Ours(Run(solvers.AUTO, 1e-8, Answer("optimal"), seconds, peak_bytes=peak), error)


def test_an_inaccurate_rival_is_tried_again_more_tightly():
    rival = Scripted((9, 1), (3, 1e-8), (20, 1)).fastest()
    assert (rival.name, rival.seconds, rival.exact) == ("cvxpy/scs", 3, True)
    assert "cvxpy/clarabel at tol 1e-06: capped, 3 s" in rival.attempts


def test_rivals_that_never_finish_give_only_a_lower_bound():
    capped = Scripted((99, 1), (99, 1), (99, 1)).fastest()
    assert (capped.seconds, capped.exact) == (30, False)
    assert race.verdict(ours(1), capped, 30) == "met"
    assert race.verdict(ours(1), capped, 31) == "undecided"
    inaccurate = Scripted((99, 1), (2, 0), (99, 1)).fastest()
    assert (inaccurate.seconds, inaccurate.exact) == (2, False)


@pytest.mark.parametrize(
    ("row", "intercept", "run", "expected"),
    [
        ("small", False, ours(1 / 9), "missed"),
        ("small", True, ours(1 / 9), "met"),
        ("small", False, ours(1 / 60), "met, and the aim"),
        ("small", False, ours(1 / 60, error=1e-7), "missed: no certificate"),
        ("mnist-1000", True, ours(1 / 14), "missed"),
        ("boxes-rare", True, ours(1.5), "missed"),
        ("very-tall", False, ours(16), "missed"),
        ("very-tall", True, ours(16), "met"),
        ("very-tall", False, ours(4, peak=10**9), "missed: memory"),
    ],
)
def test_targets_are_met_or_missed(row, intercept, run, expected):
    instance = hard_cases.planted().with_intercept(intercept)
    shown, _ = targets.assess(targets.TARGETS[row], instance, run, race.Rival("rival", 1.0))
    assert shown["Result"] == expected


@pytest.mark.parametrize(("seconds", "expected"), [(1.19, "met"), (1.21, "missed")])
def test_a_row_may_take_a_fifth_longer_than_the_baseline(seconds, expected):
    target = target_rows.against_baseline(targets.TARGETS["small"].make, solvers.AUTO, True)
    instance = hard_cases.planted().with_intercept()
    shown, _ = targets.assess(target, instance, ours(seconds), race.Rival("baseline", 1.0))
    assert shown["Result"] == expected


@pytest.mark.parametrize("script", [speed, accuracy, proofs], ids=lambda script: script.__name__)
def test_every_subcommand_has_help_and_is_documented(script, capsys):
    page = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text(encoding="utf-8")
    for name in script.SUBCOMMANDS:
        with pytest.raises(SystemExit, match="0"):
            script.main([name, "--help"])
        assert f"benchmarks/{script.__name__}.py {name}" in capsys.readouterr().out
        assert f"`{script.__name__}.py {name}`" in page


def test_compare_runs_every_solver(tmp_path):
    options = ["--workloads", "separable", "svm", "svm-intercept", "--sweep"]
    rows = run_toy(compare, tmp_path, *options)
    assert {row["solver"] for row in rows} == {
        solver.name for solver in (*solvers.SOLVERS, MAX_MARGIN)
    }
    ran = [row for row in rows if row["outcome"] != "declined"]
    assert len({row["solver"] for row in ran}) == 22
    for row in ran:
        if "ecos" in row["solver"] and row["ecos"] == "not installed":
            assert row["outcome"] == "not installed"
            continue
        assert row["outcome"] == "accurate", row
        assert float(row["seconds"]) > 0 and float(row["first_call_seconds"]) > 0
        assert int(row["peak_bytes"]) >= 0
        assert row["numpy"] == np.__version__ and row["cpu"]


def test_compare_says_what_is_not_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(compare, "find_spec", lambda package: None)
    rows = run_toy(compare, tmp_path, "--workloads", "separable", "--solvers", "ecos")
    assert {row["outcome"] for row in rows} == {"not installed"}
    assert "C compiler" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    compare.main(["--redraw", str(tmp_path / "compare.csv"), "--out", str(tmp_path)])


def test_compare_on_a_file_keeps_its_name_as_text(tmp_path):
    data, path = workloads.boxes(48, 2), tmp_path / "=$x^$.csv"
    lines = [
        ",".join([*map(str, x), *map(str, bars), "star" if label > 0 else "galaxy"])
        for x, bars, label in zip(data.X, data.eps, data.y, strict=True)
    ]
    path.write_text("\n".join(["u,g,u_err,g_err,kind", *lines]))
    options = ["--file", str(path), "--label", "kind", "--error-suffix", "_err", "--norm", "linf"]
    rows = run_toy(compare, tmp_path, *options, "--C", "1", "--solvers", "cvxpy/clarabel")
    assert {row["workload"] for row in rows} == {"'=$x^$.csv"}
    assert [(row["sweep"], row["n"], row["p"]) for row in rows] == [
        ("base", "48", "2"),
        ("tol", "48", "2"),
        ("n", "12", "2"),
        ("p", "48", "1"),
    ]
    assert rows[0]["outcome"] == "accurate"
    for name in ("time_against_size", "distance_against_time"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_compare_shows_capped_and_skipped_runs(tmp_path, capsys):
    options = ["--workloads", "boxes", "--solvers", "cvxpy/scs", "--cap", "1e-6"]
    rows = run_toy(compare, tmp_path, *options, "--rows", "20000", "40000", "--columns", "3")
    assert [row["outcome"] for row in rows if row["sweep"] == "n"][-1] == "skipped"
    assert any(row["outcome"] == "capped" and not row["error"] for row in rows)
    assert "| > 0.001 ms |" in (tmp_path / "compare.md").read_text(encoding="utf-8")
    assert "| cvxpy/scs | capped (note 1) |" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--solvers", "mosek"], "no solver 'mosek'"),
        (["--solvers", "descent"], "beside a solver"),
        (["--file", "absent.csv"], "absent.csv"),
        (["--C", "1"], "needs --file"),
        (["--quikc"], "--quikc is unknown"),
        (["--cap", "0"], "positive"),
        (["--workloads", "sonar"], "name its folder with --data"),
        (["--add-solver", "absent.py"], "no such file"),
        (["--add-solver", "cvxpy.py"], "rename cvxpy.py"),
        (
            ["--add-solver", workloads.__file__.replace("workloads", "__init__")],
            "must define solve",
        ),
    ],
)
def test_compare_refuses_bad_options(options, words, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run_toy(compare, tmp_path, *options)
    assert words in capsys.readouterr().err


def test_targets_as_a_command(tmp_path):
    rows = ["--only", "small", "very-tall", "very-wide", "text-like"]
    command = [sys.executable, speed.__file__, "targets", "--toy", *rows]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout == (tmp_path / "results" / "targets.md").read_text(encoding="utf-8")
    records = read(tmp_path / "results" / "targets.csv")
    assert [row["workload"].endswith("+b") for row in records] == [False, True] * 4
    assert all(is_certified(row) and row["rival_exact"] == "True" for row in records)
    assert records[-1]["rival_name"] == "LinearSVC at eps = 0"


def test_targets_on_awkward_data(tmp_path):
    names = [f"{workload}-float32" for workload in ("separable", "overlapping", "boxes")]
    rows = run_subcommand(speed, "targets", tmp_path, "--only", *names, "--intercept", "yes")
    assert [row["row"] for row in rows] == names
    assert all(is_certified(row) and row["rival_exact"] == "True" for row in rows)


@pytest.mark.parametrize("workload", ["separable", "logistic"])
def test_growth(workload, tmp_path):
    small, large = run_subcommand(
        speed, "growth", tmp_path, "--workloads", workload, "--intercept", "no"
    )
    assert int(large["x_bytes"]) == 10 * int(small["x_bytes"])
    assert is_certified(small) and is_certified(large)


def test_startup(tmp_path):
    (row,) = run_subcommand(speed, "startup", tmp_path)
    assert (row["row"], row["rival"]) == ("hard", "cvxpy")
    assert float(row["ratio"]) == pytest.approx(float(row["seconds"]) / float(row["rival_seconds"]))


def test_conic(tmp_path):
    rows = run_subcommand(speed, "conic", tmp_path)
    accurate = {row["rival_name"] for row in rows if row["rival_exact"] == "True"}
    assert {"qoco", "clarabel"} <= accurate and is_certified(rows[0])


def test_a_process_that_imports_the_harness_runs_compiled_code():
    def algorithm(pool):
        problem = workloads.separable(30, 5)
        return pool.submit(rmm.solve_rm, problem.X, problem.y, problem.eps).result().algorithm

    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert algorithm(pool) == "interior_point"
        pool.submit(exec, "import harness.worker").result()
        assert algorithm(pool) == "active_set"


def test_hard_inputs(tmp_path, capsys):
    rows = run_subcommand(proofs, "hard-inputs", tmp_path)
    assert {row["Grade"] for row in rows} == {"right"}
    assert f"{len(rows)} right, 0 wrong, 0 no answer" in capsys.readouterr().out


def test_false_claims_are_graded_wrong():
    instance = hard_cases.planted()
    case, best = hard_cases.Case("planted", instance, optimum=2.0), Scripted.best

    def grade(answer, **changes):
        return hard_inputs.mark(replace(case, **changes), answer, Judge(instance))[0]

    assert grade(Answer("optimal", best)) == "right"
    for w in (best / 2, best * 2, best + 1e-3, -best):
        assert grade(Answer("optimal", w)) == "wrong"
    assert grade(Answer("infeasible")) == "wrong"
    assert grade(Answer("optimal", best), expected="error") == "wrong"
    assert grade(Answer("inaccurate", best + 1e-3)) == "no answer"
    assert grade(Answer("inaccurate", best + 1e-3), expected="honest status") == "right"
    assert grade(Answer("error", message="IndexError: 5"), expected="error") == "no answer"


def test_a_solver_that_changes_its_input_is_caught():
    def vandal(instance, tol):
        instance.X[0, 0] += 1
        return Answer("optimal")

    assert hard_inputs.watching_input(vandal, hard_cases.planted(), 0).claim == "changed its input"


def test_exact_proofs(tmp_path, capsys):
    assert proofs.main(["exact", "--toy", "--out", str(tmp_path)]) == 0
    assert "| all | 10 |" in capsys.readouterr().out
    assert "| singular covariances | 1 |" in (tmp_path / "exact.md").read_text(encoding="utf-8")


def test_descent_needs_more_steps_to_come_closer(tmp_path):
    steps = [float(row["Plain steps"]) for row in run_subcommand(speed, "descent", tmp_path)]
    assert steps == sorted(steps) and steps[0] < 1e6 < steps[-1]


def test_the_numpy_yardstick_takes_the_same_steps_as_gradient_descent():
    steps = next(models.races_of_descent(None, toy=True))
    np.testing.assert_allclose(steps.ours().weights[-1], steps.theirs(), rtol=0, atol=1e-10)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")  # a tenth of a toy is tiny
def test_models_on_public_data(public_data, tmp_path):
    for name in ("mnist.npz", "cod-rna.zip", "sdss_quasars.tab.gz"):
        folder = public_data(name).parent
    rows = run_subcommand(speed, "models", tmp_path, "--data", str(folder), "--repeats", "1")
    assert len(rows) == 14
    assert all(float(row["seconds"]) > 0 < float(row["yardstick_seconds"]) for row in rows)


def test_scaling_skips_the_cases_whose_data_are_absent(tmp_path, capsys):
    rows = run_subcommand(speed, "scaling", tmp_path)
    assert [row["yardstick"] for row in rows[:3]] == ["no limit", "no limit", "1,000 columns"]
    assert all(float(row["ours"]) > 0 < float(row["theirs"]) for row in rows)
    assert "Skipped warm-start" in capsys.readouterr().err


def test_models_runs_the_baseline_from_the_other_checkout(tmp_path):
    (tmp_path / "rmm").mkdir()
    (tmp_path / "rmm/__init__.py").write_text("raise SystemExit(print('the other checkout'))")
    options = ["--toy", "--only", "descent", "--baseline", tmp_path, "--out", tmp_path]
    done = subprocess.run([sys.executable, speed.__file__, "models", *options], capture_output=True)
    assert b"the other checkout" in done.stdout and done.returncode


def test_dask(tmp_path):
    options = ["--toy", "--intercept", "yes", "--out", tmp_path]
    subprocess.run([sys.executable, speed.__file__, "dask", *options], check=True)
    hard, soft, boxes = read(tmp_path / "dask.csv")
    assert hard["status"] == soft["status"] == boxes["status"] == "optimal"
    assert 2 <= float(hard["passes"]) <= 6
    assert all(2 <= float(row["passes"]) <= 30 for row in (soft, boxes))
