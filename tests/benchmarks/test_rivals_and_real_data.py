"""Rivals, baselines, real data and a user's own solver. Nothing here is timed."""

import csv
import os
import re
from dataclasses import replace
from pathlib import Path

import compare
import numpy as np
import pytest
import speed
from harness import race, real_workloads, solvers, workloads
from harness.compare.own_solver import own_solvers
from harness.compare.plots import pictures
from harness.compare.records import read_records
from harness.compare.speedups import speedups
from harness.judge import Judge
from harness.speed import variants
from harness.speed.target_rows import GROUPS
from harness.worker import Worker

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_documented_solver_is_compared_and_plotted(tmp_path, capsys):
    page = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    mine = tmp_path / "mine.py"
    mine.write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    work = ["--workloads", "separable", "digits", "--solvers", "native"]
    compare.main(["--toy", "--quick", "--out", str(tmp_path), *work, "--add-solver", str(mine)])
    rows = [row for row in read(tmp_path / "compare.csv") if row["solver"] == "mine"]
    assert (rows[0]["outcome"], rows[-1]["outcome"]) == ("accurate", "declined")  # ℓ∞ digits
    table = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")][4:]
    assert table[0] == "| Workload | rmm's time | mine |" and len(table) == 4
    assert table[2].endswith("× |") and table[3].endswith("– |")
    drawn = dict(pictures(read_records(tmp_path / "compare.csv")))
    assert list(drawn) == ["time_against_size", "distance_against_time", "profile"]
    for figure in drawn.values():
        (line,) = (line for line in figure.axes[0].lines if line.get_label() == "mine")
        assert np.isfinite(line.get_xydata()).all() and len(line.get_xydata())


def test_an_own_solver_is_told_what_to_return(tmp_path):
    (tmp_path / "mine.py").write_text("def solve(X, y, eps, **options): return X[0]")
    (mine,) = own_solvers([tmp_path / "mine.py"])
    with pytest.raises(ValueError, match=r"must return \(w, b\), with 2 weights"):
        mine.solve(workloads.overlapping(10, 2), 1e-3)


def test_speedups_count_only_accurate_answers():
    def run(solver, outcome, seconds):
        problem = {"workload": "w", "n": 5, "p": 2, "intercept": False, "sweep": "base"}
        return problem | {"solver": solver, "outcome": outcome, "seconds": seconds}

    records = [
        run("native", "accurate", 2),
        run("socp/scs", "accurate", 1),
        run("cvxpy/scs", "inaccurate", 3),
        run("cvxpy/ecos", "accurate", 8),
        run("cvxpy/clarabel", "accurate", 6),
        run("SVC", "capped", 10),
        run("ReHLine", "inaccurate", 1),
    ]
    assert "| w 5 × 2 | 2 s | 3× | ≥ 5× | inaccurate |" in speedups(records)
    assert speedups(records[:2]) == speedups(records[1:]) == ""


def test_the_judge_holds_every_solver_to_the_constraints():
    free = workloads.svm(60, 4)
    instance = workloads.fair(free, 2)
    judge = Judge(instance)
    assert judge.error(judge.hear(solvers.AUTO.solve(instance, 1e-9))) <= 1e-9
    assert judge.bound <= judge.best * (1 + 1e-9)
    assert judge.hear(solvers.AUTO.solve(free, 1e-9)) == float("inf")


@pytest.mark.parametrize("rival", [solvers.REHLINE, *solvers.LOGISTIC_REGRESSION])
def test_rivals_solve_the_problem_that_is_judged(rival):
    loss = "hinge" if rival is solvers.REHLINE else "logistic"
    instance = replace(workloads.overlapping(60, 4).without_eps(), C=3.0, loss=loss)
    judge, ours = Judge(instance), solvers.AUTO.solve(instance, 1e-9)
    optimum = judge.hear(ours)
    assert judge.error(judge.hear(rival.solve(instance, 1e-8))) < 1e-7
    assert judge.error(judge.hear(replace(ours, w=1.01 * ours.w, alpha=1.1 * ours.alpha))) > 1e-6
    assert judge.bound <= optimum * (1 + 1e-12)


@pytest.mark.parametrize(
    ("solver", "norm"), [(variants.LOPSIDED_BOXES, "linf"), (variants.TILTED_ELLIPSOIDS, "l2")]
)
def test_set_objects_restate_the_same_problem(solver, norm):
    instance = replace(workloads.boxes(60, 4), norm=norm)
    judge = Judge(instance)
    assert judge.error(judge.hear(solver.solve(instance, 1e-8))) < 1e-7


def test_a_baseline_runs_the_other_checkout(tmp_path):
    (tmp_path / "rmm").mkdir()
    (tmp_path / "rmm/__init__.py").write_text(
        "class InfeasibleError(Exception): ...\n"
        "def solve_rm(*data, **options): raise RuntimeError('the other checkout')\n"
    )
    instance = workloads.overlapping(20, 2)
    with Worker(instance, checkout=tmp_path) as other, Worker(instance) as own:
        assert "the other checkout" in other.measure(solvers.AUTO, 1e-6, 60).answer.message
        assert race.time_ours(own, Judge(instance), 0).certified


@pytest.mark.parametrize(
    ("options", "rivals"),
    [
        (["--only", "svm-cancer"], ["ReHLine"]),
        (["--only", "constraints", "--backends", "likeliest"], ["ReHLine", "cvxpy/ecos"]),
        (["--only", "svm-cancer", "lopsided", "--baseline", str(ROOT)], ["baseline"] * 2),
    ],
)
def test_targets_against_rehline_or_a_baseline(options, rivals, tmp_path):
    status = speed.main(["targets", "--toy", "--out", str(tmp_path), *options])
    rows = read(tmp_path / "targets.csv")
    assert [row["rival_name"] for row in rows] == rivals
    assert status == any(r["rival_name"] == "baseline" and float(r["ratio"]) > 1.2 for r in rows)
    for row in rows:
        assert row["rival_exact"] == "True" and float(row["judged_error"]) <= 1e-6
        assert float(row["ratio"]) == float(row["seconds"]) / float(row["rival_seconds"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--only", "mnist"], "name its folder with --data"),
        (["--only", "search"], "name it with --baseline"),
        (["--baseline", str(ROOT / "docs")], "is not a checkout"),
    ],
)
def test_targets_say_what_a_row_needs(options, words, tmp_path, capsys):
    with pytest.raises(SystemExit):
        speed.main(["targets", "--toy", "--out", str(tmp_path), *options])
    assert words in capsys.readouterr().err


def test_every_target_is_documented():
    page = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    rows = [row for group, rows in GROUPS.items() if group != "awkward" for row in rows]
    assert not [name for name in [*GROUPS, *rows, *workloads.TWISTS] if f"`{name}`" not in page]


@pytest.mark.parametrize("name", real_workloads.REAL)
def test_real_workloads_are_solved(name):
    folder = os.environ.get("RMM_TEST_DATA")
    if folder is None and name not in real_workloads.BUNDLED:
        pytest.skip("RMM_TEST_DATA does not name the folder of public data")
    instance = real_workloads.REAL[name](folder and Path(folder)).sample(30)
    judge, answer = Judge(instance), solvers.AUTO.solve(instance, instance.tol)
    assert judge.error(judge.hear(answer)) <= instance.tol and np.any(answer.w)
