"""Every claim, held against an oracle in 100-digit arithmetic that shares no code with rmm."""

import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))

from harness.claims import arguments, put_to_test
from harness.exact_sets import Stated
from harness.oracle import Linear, Task, refutations
from harness.proofs import exact as exact_proofs
from harness.random_problems import CONSTRAINED_FROM, draw
from support import sweep

import rmm

STAMPS = {"ms": (1.7e12, 3e10), "µs": (1.7e15, 3e13), "ns": (1.7e18, 3e16)}


def radius(size, order=2):
    return Stated(order, np.array([[size]]))


def labelled(rng, n, p, clear=0.3):
    """Gaussian rows that keep this far from a hyperplane through the origin."""
    X, w = rng.normal(size=(4 * n, p)), rng.normal(size=p)
    scores = X @ w / np.linalg.norm(w)
    kept = np.flatnonzero(np.abs(scores) > clear)[:n]
    return X[kept], np.sign(scores[kept])


def stamps(unit, seed):
    rng, (start, span) = np.random.default_rng(seed), STAMPS[unit]
    X = np.c_[rng.normal(size=(600, 5)), rng.random(600)]
    scores = X @ np.r_[rng.normal(size=5), 4] - 2
    kept = np.flatnonzero(np.abs(scores) > 0.3)[:200]
    X[:, 5] = start + span * X[:, 5]
    return X[kept], np.sign(scores[kept])


@pytest.mark.parametrize("count", sweep([30, 300], quick=1))
def test_no_claim_on_the_unkind_grid_is_refuted(count):
    rows = list(exact_proofs.run(range(count), jobs=1))
    assert [(seed, result.faults) for seed, _, result in rows if result.faults] == []
    mild = [result for _, traits, result in rows if "huge offset" not in traits]
    assert {result.outcome for result in mild} >= {"optimal", "infeasible"}
    assert sum(not result.proved for result in mild) <= 0.01 * len(mild)
    assert f"| all | {len(rows)} |" in exact_proofs.table(rows)


@pytest.mark.parametrize("count", sweep([60, 600], quick=1))
def test_no_claim_under_a_budget_is_refuted(count):
    """The grid's small symmetric boxes, each with a budget from near 0 to just over p."""
    rng, outcomes = np.random.default_rng(0), set()
    for drawn in map(draw, range(count)):
        task, sets = drawn.task, drawn.task.sets
        if "small" in drawn.traits and sets.order == np.inf and sets.above is None:
            sets = replace(sets, budget=rng.uniform(0, 1.1 * task.X.shape[1]))
            result = put_to_test(replace(task, sets=sets), drawn.sparse)
            assert result.faults == []
            # The conic back ends can lose digits on a hard margin whose columns differ in scale.
            excused = "huge offset" in drawn.traits or {"hard", "spread columns"} <= drawn.traits
            assert result.proved or excused
            outcomes.add(result.outcome)
    assert "optimal" in outcomes


@pytest.mark.parametrize("count", sweep([8, 80], quick=1))
def test_no_claim_under_a_singular_covariance_is_refuted(count):
    seeds = range(exact_proofs.SINGULAR_FROM, exact_proofs.SINGULAR_FROM + count)
    for seed in seeds:
        cov = exact_proofs.draw(seed).task.sets.cov[0]
        sizes = np.sqrt(cov.diagonal()) + (cov.diagonal() == 0)
        assert np.linalg.matrix_rank(cov / np.outer(sizes, sizes), 1e-12) < len(cov)
    rows = list(exact_proofs.run(seeds, jobs=1))
    assert [(seed, result.faults) for seed, _, result in rows if result.faults] == []
    mild = [result for _, traits, result in rows if "huge offset" not in traits]
    if count == 80:  # a handful of problems cannot measure a rate
        assert sum(not result.proved for result in mild) <= 0.05 * len(mild)
    assert "| all | 0 |" in exact_proofs.table(rows)
    assert f"| singular covariances | {count} |" in exact_proofs.table(rows)


@pytest.mark.parametrize("count", sweep([30, 300], quick=1))
def test_no_claim_under_linear_constraints_is_refuted(count):
    seeds = range(exact_proofs.CONSTRAINED_FROM, exact_proofs.CONSTRAINED_FROM + count)
    rows = list(exact_proofs.run(seeds, jobs=1))
    assert [(seed, result.faults) for seed, _, result in rows if result.faults] == []
    mild = [result for _, traits, result in rows if "huge offset" not in traits]
    assert {result.outcome for result in mild} >= {"optimal", "infeasible"}
    assert sum(not result.proved for result in mild) <= 0.02 * len(mild)
    assert f"| linear constraints | {count} |" in exact_proofs.table(rows)


HARD_CONSTRAINED = {
    "a contradiction under an l1 penalty": 277,
    "a contradiction in columns of unlike sizes": 156,
    "a huge cost through cvxpy": 334,
    "an objective far above that of w = 0": 364,
    "an offset that only centring removes": 93,
    "data that need no constraint to be infeasible, under an offset": 35,
}


@pytest.mark.parametrize("seed", HARD_CONSTRAINED.values(), ids=HARD_CONSTRAINED)
def test_awkward_constrained_problems_are_proved(seed):
    result = exact_proofs.run_one(exact_proofs.CONSTRAINED_FROM + seed)[2]
    assert (result.proved, result.faults) == (True, [])


def linear(A, low, high):
    return Linear(*(np.array(part, dtype=float) for part in (A, low, high)))


@pytest.mark.parametrize("C", [None, 3.0])
def test_the_oracle_refutes_forged_claims_under_constraints(C):
    X, y = labelled(np.random.default_rng(0), 30, 3)
    free = Task(X, y, radius(0.1), C, True)
    loose = put_to_test(free).claim
    row, level = [*loose.w, 1], 1.5 * (loose.w @ loose.w) + loose.b
    task = replace(free, constraints=(linear([row], [level], [np.inf]),))
    true = put_to_test(task).claim
    assert refutations(task, true) == []
    lies = [
        ("constraints", {"w": true.w * (1 - 1e-7)}),
        ("violation", {"violation": true.violation + 1e-11}),
        ("lower", {"multipliers": 0 * true.multipliers}),
        ("lower", {"multipliers": -true.multipliers}),
        ("upper", {"upper": loose.upper}),
        ("witness", {"status": "infeasible", "w": None}),
    ]
    for fault, lie in lies:
        assert fault in refutations(task, replace(true, **lie))


@pytest.mark.parametrize("cause", ["constraints", "constraints_and_data"])
def test_the_oracle_refutes_forged_contradictions(cause):
    def bounded(most):
        least = 1 if cause == "constraints" else -np.inf
        rows = linear([[1], [2]], [least, -np.inf], [np.inf, 2 * most])
        return Task(
            np.array([[1.0], [-1.0]]), np.array([1.0, -1.0]), radius(0), constraints=(rows,)
        )

    true = put_to_test(bounded(0.999)).claim
    assert (true.cause, refutations(bounded(0.999), true)) == (cause, [])
    assert "witness" in refutations(bounded(1.001), true)
    tilted = replace(true, multipliers=true.multipliers * [1, 1 + 1e-6])
    assert "margin bound" in refutations(bounded(0.999), tilted)
    assert "cause" in refutations(bounded(0.999), replace(true, cause="radii"))
    if cause == "constraints_and_data":
        assert "witness" in refutations(replace(bounded(0.999), C=1.0), true)


@pytest.mark.parametrize("C", [None, 1.0])
def test_an_offset_does_not_pass_for_a_contradiction(C):
    """Scores at two timestamps that are a few floats apart."""
    X, y = 1e15 + np.array([[-9.0], [-3], [3], [9]]), np.array([-1.0, -1, 1, 1])
    scores = linear([[1e15 - 1, 1], [1e15 + 1, 1]], [-np.inf, 1], [-1, np.inf])
    result = put_to_test(Task(X, y, radius(0), C, True, constraints=(scores,)))
    assert (result.outcome, result.faults) == ("inaccurate", [])


@pytest.mark.parametrize("method", ["socp", "fixed_norm", "bisection"])
def test_each_conic_method_proves_that_bounds_and_radii_leave_no_margin(method):
    X, y = labelled(np.random.default_rng(0), 30, 3)
    bounds = Linear(None, np.full(3, -0.5), np.full(3, 0.5))
    result = put_to_test(Task(X, y, radius(0.1), constraints=(bounds,)), method=method)
    assert (result.outcome, result.faults) == ("infeasible", [])


def test_a_solver_that_overflows_leaves_a_classifier():
    assert exact_proofs.run_one(11052)[2].faults == []


def test_a_run_resumes_from_its_record_even_after_a_cut_line(tmp_path):
    record = tmp_path / "proofs.jsonl"
    record.write_text('[1, ["small"], "inaccurate", ["planted"]]\n[2, ["sm')
    rows = list(exact_proofs.resume(range(3), 1, record))
    assert [(seed, result.faults) for seed, _, result in rows] == [
        (1, ["planted"]),
        (0, []),
        (2, []),
    ]
    assert list(exact_proofs.resume(range(3), 1, record)) == rows
    assert len(record.read_text().splitlines()) == 3


def test_the_oracle_and_the_generator_import_nothing_of_ours():
    code = "import sys, harness.oracle, harness.random_problems; sys.exit('rmm' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code], cwd=Path(exact_proofs.__file__).parents[2], check=True
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"C": 3.0}, {"C": 3.0, "loss": "logistic", "l1_ratio": 1.0}],
    ids=["hard", "hinge", "logistic"],
)
def test_the_oracle_refutes_claims_that_are_slightly_false(options):
    task = Task(*labelled(np.random.default_rng(0), 30, 3), radius(0.1), None, True)
    task = replace(task, **options)
    true = put_to_test(task).claim
    assert refutations(task, true) == []
    lies = {
        "lower": {"lower": true.upper},
        "upper": {"upper": true.lower},
        "objective": {"objective": true.objective * (1 + 1e-5)},
        "status": {"w": true.w + 0.02},
        "gap": {"alpha": np.roll(true.alpha, 1)},
        "witness": {"status": "infeasible", "w": None},
    }
    for fault, lie in lies.items():
        assert fault in refutations(task, replace(true, **lie))


@pytest.mark.parametrize("as_csr", [False, True], ids=["dense", "csr"])
@pytest.mark.parametrize("C", sweep([1.0, None], quick=1))
def test_timestamps_get_a_good_classifier_and_a_true_status(C, as_csr):
    for seed in range(10):
        results = {
            unit: put_to_test(Task(*stamps(unit, seed), radius(0.005), C, True), as_csr)
            for unit in STAMPS
        }
        assert results["ms"].outcome == "optimal"
        for result in results.values():
            assert result.faults == []
            # In any of these units the stamp's weight is too small to count in the penalty.
            assert result.claim.objective == pytest.approx(results["ms"].claim.objective, rel=1e-3)


def test_identifier_columns_cost_the_proof_but_not_the_classifier(public_data):
    X = pd.read_csv(public_data("sdss_skyserver.csv")).dropna()
    y = X.pop("class") == "QSO"
    with pytest.warns(rmm.InaccurateWarning, match="Column 'specobjid'.*standardize"):
        solution = rmm.solve_rm(X, y, 0.0, C=1, fit_intercept=True)
    assert solution.objective == pytest.approx(207.2, abs=0.05)
    assert solution.method == "native"
    assert rmm.verify(solution, X, y, 0.0).status == solution.status


@pytest.mark.parametrize("seed", range(6))
def test_a_tiny_objective_on_columns_over_twelve_orders(seed):
    rng = np.random.default_rng(seed)
    X, y = labelled(rng, 40, 5)
    X[:, 0] += 4 * y
    result = put_to_test(Task(X * np.logspace(6, -6, 5), y, radius(1e-7), 10.0**seed, True))
    assert result.faults == []
    assert result.claim.objective < 1e-9


@pytest.mark.parametrize("rows", [1, 30], ids=["features", "cells"])
@pytest.mark.parametrize("seed", range(4))
def test_l1_sets_just_over_the_limit_are_proved_infeasible(seed, rows):
    rng, scales = np.random.default_rng(seed), np.logspace(-3, 3, 4)
    X, y = labelled(rng, 30, 4)
    bars = rng.uniform(0.5, 1, (rows, 4))
    # Scaling the columns and their bars alike does not move the limit.
    limit = rmm.max_eps_scale(X, y, bars, norm="l1", fit_intercept=True)
    sets = Stated(1, bars * scales * limit * (1 + 1e-5))
    result = put_to_test(Task(X * scales, y, sets, fit_intercept=True))
    assert (result.outcome, result.faults) == ("infeasible", [])


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize(("C", "orders"), [(1e6, 0), (1e12, 0), (1.0, 6), (1e9, 9)])
def test_a_soft_margin_through_cvxpy_always_gives_a_classifier(C, orders, loss):
    X, y = labelled(np.random.default_rng(0), 40, 4)
    y[:5] *= -1
    task = Task(X * np.logspace(-orders, orders, 4), y, radius(1e-3), C, True, loss=loss)
    result = put_to_test(task, method="socp")
    assert result.faults == []  # among which are SolverError, and losing to the constant
    assert result.claim.w.any()


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("C", [1e5, 1e9])
def test_a_pure_l1_penalty_is_proved_under_a_huge_cost(C, loss):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = labelled(rng, 40, 4)
        y[:8] *= -1
        ellipsoids = Stated(2, rng.uniform(0, 0.2, X.shape))
        result = put_to_test(Task(X, y, ellipsoids, C, True, loss=loss, l1_ratio=1.0))
        assert (result.outcome, result.faults) == ("optimal", [])


@pytest.mark.parametrize("method", ["auto", "socp"])
def test_a_proved_answer_is_no_worse_than_the_constant(method):
    """Tiny columns leave the constant within ``tol`` of the optimum, and of inexact answers."""
    for seed in range(8):
        X, y = labelled(np.random.default_rng(seed), 7, 2)
        y[:2] = 1, -1
        task = Task(X * 1e-5, y, radius(3e-6), 9.0, True, tol=1e-3)
        assert put_to_test(task, method=method).faults == []


@pytest.mark.parametrize("method", ["auto", "socp"])
@pytest.mark.parametrize("as_csr", [False, True], ids=["dense", "csr"])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_huge_column_is_named_and_costs_the_classifier_nothing(loss, as_csr, method):
    X, y = stamps("ns", 0)
    options = {"C": 1, "fit_intercept": True, "loss": loss}
    tame = rmm.solve_rm(np.c_[X[:, :5], (X[:, 5] - 1.7e18) / 3e10], y, 0.005, **options)
    with pytest.warns(rmm.InaccurateWarning, match="Column 5 .*standardize"):
        solution = rmm.solve_rm(csr_array(X) if as_csr else X, y, 0.005, method=method, **options)
    assert solution.objective == pytest.approx(tame.objective, rel=1e-6)


@pytest.mark.parametrize("options", [{}, {"C": 1}, {"C": 1, "loss": "logistic"}], ids=str)
def test_timestamps_on_dask_get_the_same_classifier(options):
    da = pytest.importorskip("dask.array")
    X, y = stamps("ns", 0)
    tame = np.c_[X[:, :5], (X[:, 5] - 1.7e18) / 3e10]
    expected = rmm.solve_rm(tame, y, 0.005, fit_intercept=True, **options)
    with pytest.warns(rmm.InaccurateWarning, match="Column 5 "):
        solution = rmm.solve_rm(da.from_array(X, (100, 6)), y, 0.005, fit_intercept=True, **options)
    assert solution.objective == pytest.approx(expected.objective, rel=1e-5)


def test_an_identifier_too_coarse_to_use_is_left_out():
    rng = np.random.default_rng(0)
    X, y = labelled(rng, 60, 3)
    y[:6] *= -1
    without = rmm.solve_rm(X, y, 0.1, C=1, fit_intercept=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rmm.InaccurateWarning)
        ids = 2.0**60 + 256 * rng.integers(0, 3, 60)  # three neighbouring floats
        solution = rmm.solve_rm(np.c_[X, ids], y, 0.1, C=1, fit_intercept=True)
    assert solution.objective <= without.objective * (1 + 1e-6)


@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_either_answer_on_existence_agrees_with_cvxpy(order, fit_intercept):
    rng = np.random.default_rng(1)
    X, y = labelled(rng, 30, 3)
    for size, exists in [(0.1, True), (3.0, False)]:
        bars = size * rng.uniform(0.5, 1, X.shape)
        eps = rmm.sets.Ball(bars[:, 0], order) if order == 3 else bars
        norm = {1: "l1", np.inf: "linf"}.get(order, "l2")
        options = {"norm": norm, "fit_intercept": fit_intercept}
        if exists:
            own, conic = (rmm.solve_rm(X, y, eps, method=m, **options) for m in ("auto", "socp"))
            assert own.status == "optimal"
            assert own.objective == pytest.approx(conic.objective, rel=2e-6)
        else:
            with pytest.raises(rmm.InfeasibleError) as caught:
                rmm.solve_rm(X, y, eps, **options)
            assert rmm.verify(caught.value, X, y, eps)


def test_bisection_ends_by_itself_once_its_bounds_have_crossed():
    (X, y, eps), options = arguments(draw(CONSTRAINED_FROM + 230).task, as_csr=False)
    with pytest.raises(rmm.SolverError, match="Column 3 of X is too large"):
        rmm.solve_rm(X, y, eps, **options, method="bisection", max_iter=5000)
