"""What compare.py reports, from real runs at toy size and from records with planted times."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import compare
import numpy as np
import pytest
from harness import solvers
from harness.compare import plans
from harness.compare.own_solver import own_solvers
from harness.compare.plots import pictures, profile_ratios
from harness.compare.records import read_records
from harness.compare.summary import Summary
from harness.judge import Judge

import rmm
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
    ratios = profile_ratios(PLANTED)["w"]
    assert ratios["a"].tolist() == [1, 1, 2]
    assert ratios["b"].tolist() == [1, np.inf, np.inf]


def test_a_profile_holds_the_methods_that_take_its_problems_each_on_its_best_back_end():
    times = {"native": 1, "bisection/ecos": 8, "bisection/scs": 4, "max-margin baseline": 0.1}
    hard = [record(name, 0, "accurate", time, "hard") for name, time in times.items()]
    soft = [
        record(name, 0, outcome, time, workload)
        for workload in ("soft", "softer")
        for name, outcome, time in [
            ("native", "accurate", 2),
            ("newton", "accurate", 1),
            ("bisection/scs", "declined", None),
        ]
    ]
    taken_by_one = record("native", 0, "accurate", 1, "soft") | {"sweep": "p", "p": 1}
    profiles = profile_ratios([*hard, *soft, taken_by_one])
    assert {title: {m: list(r) for m, r in kind.items()} for title, kind in profiles.items()} == {
        "hard": {"native": [1], "bisection": [4]},
        "soft, softer": {"native": [2, 2], "newton": [1, 1]},
    }


def lines_of(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_run_without_a_time_counts_as_the_slowest_of_its_seeds():
    outcomes = {5: ["accurate", "accurate", "inaccurate"], 9: ["accurate", "failed", "infeasible"]}
    records = [
        record("a", seed, outcome, 3 - seed) | {"n": n, "sweep": "base" if n == 5 else "n"}
        for n, by_seed in outcomes.items()
        for seed, outcome in enumerate(by_seed)
    ]
    figure = dict(pictures(records))["time_against_size"]
    np.testing.assert_array_equal(lines_of(figure.axes[0])["a"], [[5, 3], [9, np.nan]])
    assert legend_of(figure) == ["a (1 of 6 inaccurate, 1 of 6 failed, 1 of 6 infeasible)"]


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    """The paper's program at toy size, with a solver that raises and one that is quickly wrong."""
    folder = tmp_path_factory.mktemp("default")
    (folder / "raises.py").write_text("def solve(X, y, eps, **options): raise KeyError")
    (folder / "_mean.py").write_text("def solve(X, y, eps, **options): return y @ X, 0")
    added = [f"--add-solver={folder / name}.py" for name in ("raises", "_mean")]
    compare.main(["--toy", "--workloads", "separable", "--out", str(folder), *added])
    return folder / "compare.csv"


def test_the_first_picture_has_each_method_on_each_back_end(default_run):
    stem, figure = next(pictures(read_records(default_run)))
    assert stem == "time_against_size" and len(figure.axes) == 6
    assert [axes.get_title() for axes in figure.axes[:3]] == ["Bisection", "Fixed norm", "One SOCP"]
    for axes in figure.axes:
        lines = lines_of(axes)
        assert "ecos" in lines  # which has no marks where it is not installed
        for name in ("scs", "clarabel", "native", "max-margin baseline"):
            assert lines[name].shape == (2, 2) and (lines[name] > 0).all()


def test_a_solver_that_raises_has_no_time(default_run):
    with default_run.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["solver"] == "raises"]
    assert {(r["outcome"], r["seconds"], r["first_call_seconds"]) for r in rows} == {
        ("failed", "", "")
    }
    drawn = dict(pictures(read_records(default_run)))
    sizes, distances = drawn["time_against_size"], drawn["distance_against_time"]
    for name in ("raises", "_mean"):
        assert all(np.isnan(lines_of(axes)[name][:, 1]).all() for axes in sizes.axes)
        assert not lines_of(drawn["profile"].axes[0])[name][:, 1].any()
    assert {"raises (failed)", "_mean (inaccurate)"} <= set(legend_of(sizes))
    assert "raises" not in lines_of(distances.axes[0]) and "raises (failed)" in legend_of(distances)


def test_distances_are_those_of_the_paper(default_run):
    instance = plans.MAKERS["separable"](*plans.TOY.shape, seed=0)
    X, y, eps = instance.X, instance.y, instance.eps
    target = solvers.CVXPY[2].solve(instance, 1e-10).w
    baseline = solvers.CVXPY[2].solve(instance.without_eps(), 1e-10).w
    figure = dict(pictures(read_records(default_run)))["distance_against_time"]
    least = {name: points[-1, 1] for name, points in lines_of(figure.axes[0]).items()}
    for name, normalize in [("gradient descent", False), ("normalised descent", True)]:
        path = rmm.gradient_descent(X, y, eps, n_steps=100, normalize=normalize)
        expected = path.distance_to(target)[[0, 2, 9, 31, 99]].min()
        assert least[name] == pytest.approx(expected, abs=1e-5)
    cosine = baseline @ target / np.linalg.norm(baseline) / np.linalg.norm(target)
    assert least["max-margin baseline"] == pytest.approx(np.sqrt(2 - 2 * cosine), abs=1e-5)
    assert least["native"] < 1e-6 and least["bisection"] < 1e-4


@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_the_hand_written_model_takes_bars_on_one_column(norm):
    instance = replace(plans.MAKERS["boxes"](30, 1, seed=0), norm=norm)
    judge = Judge(instance)
    assert judge.error(judge.hear(solvers.CVXPY[2].solve(instance, 1e-10))) < 1e-6


def test_a_file_of_release_0_3_is_redrawn(tmp_path):
    """That release recorded no distance, and gave a time to the solver that raised."""
    old = Path(__file__).parent / "compare-0.3.csv"
    (tmp_path / "time_against_size_2.png").write_text("of an earlier run")
    compare.main(["--redraw", str(old), "--out", str(tmp_path)])
    names = {path.stem for path in tmp_path.glob("*.png")}
    assert names == {"time_against_size", "gap_against_time", "profile"}
    lines = lines_of(next(pictures(read_records(old)))[1].axes[0])
    assert np.isnan(lines["raises"][:, 1]).all() and (lines["scs"] > 0).all()


def test_names_and_messages_stay_text():
    summary = Summary([record("_my_", 0, "failed", 1, r"5%&$\x", "a|b *c* {d}")])
    assert r"| \_my\_ | failed (note 1) |" in str(summary) and r"a\|b \*c\*" in str(summary)
    assert r"Solver & 5\%\&\$\textbackslash{}x \\" in summary.latex()
    assert r"\_my\_ & failed$^{1}$ \\" in summary.latex() and r"\{d\}" in summary.latex()


@pytest.mark.parametrize("name", plans.MAKERS)
def test_seeds_draw_other_data(name):
    first, again, other = (plans.MAKERS[name](30, 3, seed=seed).X for seed in (0, 0, 1))
    assert abs(first - again).max() == 0 < abs(first - other).max()


@pytest.mark.parametrize("seed", range(3))
def test_the_documented_solver_reaches_the_tolerance_at_the_default_size(seed, tmp_path):
    page = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1], "utf-8")
    instance = plans.MAKERS["separable"](*plans.DEFAULT.shape, seed=seed)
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
    for name in ("profile", "distance_against_time", "time_against_size"):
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
