"""What compare.py reports, from real runs at toy size and from records with planted times."""

import csv
import re
from pathlib import Path

import compare
import numpy as np
import pytest
from harness import solvers
from harness.compare import plans
from harness.compare.own_solver import own_solvers
from harness.compare.plots import profile_ratios
from harness.compare.summary import Summary
from harness.judge import Judge

from rmm._model import methods

pytestmark = pytest.mark.slow


def record(solver, seed, outcome, seconds, workload="w", message=""):
    problem = {"workload": workload, "n": 5, "p": 2, "intercept": False, "sweep": "base"}
    run = {"outcome": outcome, "seconds": seconds, "claim": outcome, "message": message}
    return problem | run | {"solver": solver, "seed": seed}


PLANTED = [
    *(record("a", seed, "accurate", time) for seed, time in enumerate([0.002, 0.001, 0.008])),
    record("b", 0, "accurate", 0.001),
    record("b", 1, "capped", 2),
    record("b", 2, "inaccurate", 1e-9),
]


def test_every_algorithm_and_method_of_the_package_races():
    assert solvers.ALGORITHMS == methods.ALGORITHMS
    assert solvers.CONIC_METHODS == methods.CONIC_METHODS


def test_the_summary_shows_the_spread_and_counts_only_accurate_runs():
    text = str(Summary(PLANTED))
    assert "| a | 2 (1–8) |" in text and "| b | 1 (note 1) |" in text
    assert "1. Leaves out 2 of 3 seeds. Stopped at the cap of 2 s. Its answer was not" in text


def test_the_profile_counts_only_accurate_runs():
    ratios = profile_ratios(PLANTED)
    assert ratios["a"].tolist() == [1, 1, 2]
    assert ratios["b"].tolist() == [1, np.inf, np.inf]


def test_names_and_messages_stay_text():
    summary = Summary([record("_my_", 0, "failed", 1, r"5%&$\x", "a|b *c* {d}")])
    assert r"| \_my\_ | failed (note 1) |" in str(summary) and r"a\|b \*c\*" in str(summary)
    assert r"Solver & 5\%\&\$\textbackslash{}x \\" in summary.latex()
    assert r"\_my\_ & failed$^{1}$ \\" in summary.latex() and r"\{d\}" in summary.latex()


@pytest.mark.parametrize("name", plans.MAKERS)
def test_seeds_draw_other_data(name):
    first, again, other = (plans.MAKERS[name](30, 3, seed=seed).X for seed in (0, 0, 1))
    assert abs(first - again).max() == 0 < abs(first - other).max()


@pytest.mark.parametrize("name", ["overlapping", "text-like", "svm"])
def test_the_documented_solver_reaches_the_tolerance_at_the_default_size(name, tmp_path):
    page = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1], "utf-8")
    instance = plans.MAKERS[name](*plans.DEFAULT.shape, seed=0)
    judge, (mine,) = Judge(instance), own_solvers([tmp_path / "mine.py"])
    judge.hear(solvers.CVXPY[2].solve(instance, 1e-10))
    assert judge.error(judge.hear(mine.solve(instance, 1e-6))) < 1e-6


def test_no_solver_vanishes_and_a_redraw_runs_nothing(tmp_path, monkeypatch, capsys):
    broken, first, second = tmp_path / "=$x^$.py", tmp_path / "first", tmp_path / "second"
    broken.write_text("def solve(X, y, eps, **options): raise KeyError('no luck')")
    asked = ["--solvers", "active_set", "cvxpy/clarabel", "SVC", "--add-solver", str(broken)]
    compare.main(["--toy", "--seeds", "2", "--workloads", "boxes", "--out", str(first), *asked])
    with (first / "summary.csv").open(encoding="utf-8", newline="") as file:
        rows = {row["solver"]: row for row in csv.DictReader(file)}
    assert rows["active_set"]["reason"].startswith("It does not take")
    assert rows["SVC"]["reason"] == "It needs eps = 0 and an intercept."
    assert rows["'=$x^$"]["reason"] == "KeyError: 'no luck'."
    assert rows["cvxpy/clarabel"]["accurate"] == "2"

    saved = first / "compare.csv"
    saved.write_text(saved.read_text("utf-8").replace(np.__version__, "0.0.7"), "utf-8")
    monkeypatch.setattr(compare, "Worker", None)
    compare.main(["--redraw", str(saved), "--out", str(second), "--format", "pdf"])
    for name in ("summary.md", "summary.tex", "summary.csv"):
        expected = (first / name).read_text("utf-8").replace(np.__version__, "0.0.7")
        assert (second / name).read_text("utf-8") == expected
    for name in ("profile", "gap_against_time", "time_against_n"):
        picture = (second / f"{name}.pdf").read_bytes()
        assert picture.startswith(b"%PDF") and b"/Type3" not in picture

    saved.write_text(saved.read_text("utf-8").replace("boxes,20", "boxes,many"), "utf-8")
    for options, words in [
        ([saved], "row 1"),
        ([first / "summary.csv"], "no column 'sweep'"),
        ([saved, "--seeds", "2"], "only --out and --format"),
    ]:
        with pytest.raises(SystemExit):
            compare.main(["--redraw", *map(str, options)])
        assert words in capsys.readouterr().err
