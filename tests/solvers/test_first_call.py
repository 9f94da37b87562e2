"""A new process solves small problems without compiled code, until that would have been repaid."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import rmm
from rmm._certificate import compensated
from rmm._model.posing import pose
from rmm._solvers import costs, interior_point
from rmm._solvers.routing import routes
from rmm._support import jit

DATA = """
import sys, numpy as np, rmm
rng = np.random.default_rng(0)
y = np.resize([1, -1], 200)
X, bars = rng.normal(size=(200, 12)) + 1.2 * y[:, None], rng.uniform(0, 0.05, (200, 12))
"""
HEAVY = "\nprint('heavy:', *{'numba', 'cvxpy'} & set(sys.modules))"


def script(code, **variables):
    command, env = [sys.executable, "-c", DATA + code], os.environ | variables
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done


def data(n=100, p=10):
    y = np.resize([1, -1], n)
    return np.random.default_rng(0).normal(size=(n, p)) + 1.5 * y[:, None], y


def test_small_problems_import_neither_numba_nor_cvxpy():
    code = """
from scipy.sparse import csr_array
for rows in (X, csr_array(X * (abs(X) > 0.5))):
    for eps, norm in ((0.0, "l2"), (0.1, "l2"), (bars, "l2"), (bars, "linf"), (0.1, "l1")):
        for options in ({}, {"C": 1}, {"C": 1, "loss": "logistic"}, {"C": 1, "l1_ratio": 1}):
            solution = rmm.solve_rm(rows, y, eps, norm=norm, fit_intercept=True, **options)
            assert solution.status == rmm.verify(solution, rows, y, eps).status == "optimal"
assert rmm.solve_rm(X + 1e9, y, 0.1, C=1, fit_intercept=True).status == "optimal"
try:
    rmm.solve_rm(X, y, 10.0)
except rmm.InfeasibleError:
    print("infeasible")
"""
    assert script(code + HEAVY).stdout.split() == ["infeasible", "heavy:"]


def test_the_demo_and_a_fit_of_a_small_table_compile_nothing(tmp_path):
    code = f"""
import os
from rmm._cli import main
os.chdir({str(tmp_path)!r})
table = np.column_stack([X[:, :2], bars[:, :2], y])
np.savetxt("t.csv", table, delimiter=",", header="a,b,a_err,b_err,y", comments="")
assert not main("fit t.csv --label y --error-suffix _err --out m.json".split())
assert not main(["demo"])
"""
    assert script(code + HEAVY).stdout.endswith("heavy: cvxpy\n")  # which the demo races


@pytest.mark.slow
def test_a_script_gives_the_same_bits_whatever_the_cache_holds(tmp_path):
    code = """
from rmm._solvers import costs
costs.COMPILING /= 50
for _ in range(8):
    solution = rmm.solve_rm(X, y, 0.1)
    print(solution.algorithm, solution.w.tobytes().hex())
"""
    first, second = (script(code, NUMBA_CACHE_DIR=str(tmp_path)).stdout for _ in range(2))
    assert first == second
    assert first.split()[::2] == 2 * ["interior_point"] + 6 * ["active_set"]


def test_the_answers_before_and_after_compiling_agree(new_process):
    X, y = data()
    before = rmm.solve_rm(X, y, 0.1, C=1)
    rmm.solve_rm(*data(300, 30_000), 0.1)  # this alone repays it
    after = rmm.solve_rm(X, y, 0.1, C=1)
    assert (before.algorithm, after.algorithm) == ("interior_point", "coordinate_ascent")
    np.testing.assert_allclose(before.w, after.w, atol=1e-9)
    assert before.support.tolist() == after.support.tolist()


@pytest.mark.parametrize(
    ("n", "first"), [(5000, "interior_point"), (80_000, "augmented_lagrangian")]
)
def test_an_ellipsoid_for_each_row_repays_compiling_sooner(new_process, n, first):
    X, y = data(n, 12)
    assert next(routes(pose(X, y, abs(X) / 50, C=1).problem)).algorithm == first


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("norm", ["l2", "linf"])
@pytest.mark.parametrize("multiple", [1.001, 1.3, 10])
def test_a_proof_that_none_exists_names_few_rows(new_process, multiple, norm, fit_intercept):
    (X, y), options = data(), {"norm": norm, "fit_intercept": fit_intercept}
    with pytest.raises(rmm.InfeasibleError) as caught:
        rmm.solve_rm(X, y, multiple * rmm.max_eps_scale(X, y, 1.0, **options), **options)
    assert len(caught.value.rows) <= (2 if multiple == 10 else X.shape[1] + 2)


def test_an_algorithm_that_is_named_runs_at_once(new_process):
    assert rmm.solve_rm(*data(), 0.1, method="active_set").algorithm == "active_set"


def test_an_algorithm_without_kernels_keeps_its_place_and_repays_nothing(new_process):
    assert rmm.solve_rm(*data(), 0.1, C=1, loss="logistic").algorithm == "newton"
    assert costs.Process.work == 0


def test_a_stand_in_that_does_not_fit_in_memory_hands_over(new_process, monkeypatch):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr(interior_point.central_path, "require_memory", refuse)
    assert rmm.solve_rm(*data(), 0.1).algorithm == "active_set"


def both_ways(call, monkeypatch):
    """The results of compiled code, and of the interpreter."""
    compiled = call()
    monkeypatch.setattr(jit, "_MOST_INTERPRETED", np.inf)
    return compiled, call()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_judges_sums_are_the_same_bits_interpreted_and_compiled(form, monkeypatch):
    X, y = data()
    rows = pose(form(X * 10.0 ** np.arange(10) + 1e9), y, 0.0).problem.rows

    def sums():
        both = *compensated.column_sums(rows, y / 3), *compensated.row_scores(rows, X[0], 0.1)
        return np.hstack(both)

    np.testing.assert_array_equal(*both_ways(sums, monkeypatch))


@pytest.fixture(scope="module")
def rules():
    X = np.random.default_rng(0).normal(size=(300, 12))
    model = rmm.RMClassifier(features=rmm.features.Rules(12, random_state=0))
    return model.fit(X, X[:, 0] * X[:, 1] > X[:, 2], eps=rmm.sets.Box(0.05))


def test_rules_give_the_same_bits_interpreted_and_compiled(rules, monkeypatch):
    X, bars = data(150, 12)[0], np.random.default_rng(1).choice([0, 0.1, 0.3], (150, 12))

    def answers():
        radii = rmm.certified_radius(rules, X, rmm.sets.Box(bars))
        return np.hstack([rules.decision_function(X), radii])

    np.testing.assert_array_equal(*both_ways(answers, monkeypatch))


def test_saved_rules_predict_and_certify_a_few_rows_without_numba(rules, tmp_path):
    rmm.save_model(rules, tmp_path / "rules.json")
    code = f"""
model = rmm.load_model({str(tmp_path / "rules.json")!r})
model.predict(X), rmm.certify(model, X, rmm.sets.Box(bars))
"""
    assert script(code + HEAVY).stdout == "heavy:\n"


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_compilation_is_announced_once_and_only_to_a_person(tmp_path, is_watched):
    code = f"""
sys.stderr.isatty = lambda: {is_watched}
from rmm._certificate.compensated import _scores
_scores(X[0], np.arange(12), np.array([0, 12]), X[1], 0.0)
"""
    first, second = (script(code, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert first.count("rmm is compiling") == is_watched
    assert not second
