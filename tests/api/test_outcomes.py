"""What callers get back: solutions, proofs, limits, warnings and fallbacks."""

import dataclasses
import pickle
import signal
import subprocess
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import BACKENDS, NORMS, certified, margins, overlapping, separable, sweep
from threadpoolctl import threadpool_info

import rmm
from rmm._certificate.candidate import Candidate


def test_solution_is_frozen_small_and_picklable():
    X, y, eps = separable(300, 200)
    solution = pickle.loads(pickle.dumps(rmm.solve_rm(X, y, eps)))
    assert rmm.verify(solution, X, y, eps)
    assert len(pickle.dumps(solution)) < X.nbytes / 20
    assert_array_equal(np.asarray(solution), solution.w)
    assert "optimal" in repr(solution)
    assert (solution.method, solution.backend, solution.norm, solution.b) == (
        "native",
        None,
        "l2",
        0,
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.b = 1
    with pytest.raises(ValueError, match="read-only"):
        solution.w[0] = 1


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (False, True), ("cat", "dog"), (2.5, 7.0)])
@pytest.mark.parametrize("flip", [1, -1])
def test_the_larger_label_is_positive(labels, flip):
    X, signs, eps = separable(20, 3)
    y = [labels[int(sign > 0)] for sign in flip * signs]
    solution = rmm.solve_rm(X, y, eps)
    assert solution.classes.tolist() == list(labels)
    assert solution.predict(X).tolist() == y
    assert solution.predict(np.zeros((1, 3))).tolist() == [labels[0]]
    assert_allclose(solution.w, flip * rmm.solve_rm(X, signs, eps).w)


@pytest.mark.parametrize("weights", [None, [1, 3, 2, 2]])
def test_an_intercept_that_is_not_unique_is_the_midpoint(weights):
    X, y = np.array([[1.0], [2], [4], [7]]), [0, 0, 1, 1]
    solution = certified(X, y, 0, C=1e-3, fit_intercept=True, sample_weight=weights)
    # Every row is inside the margin for b from −1 − w·1 to 1 − w·7.
    assert solution.b == pytest.approx(-4 * solution.w[0], abs=1e-12)


@pytest.mark.parametrize("method", ["native", "socp"])
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("shape", [(40,), (1, 3), (40, 3), (3000,)], ids=str)
def test_large_radii_give_exactly_zero_and_a_warning(method, norm, shape):
    X, y, _ = overlapping(max(shape[0], 40), 3)
    eps = np.random.default_rng(0).uniform(5, 9, shape)
    method = "auto" if (norm, shape, method) == ("l1", (40, 3), "native") else method
    with pytest.warns(rmm.ConstantClassifierWarning, match="radii") as caught:
        solution = rmm.solve_rm(X, y, eps, C=1, fit_intercept=True, norm=norm, method=method)
    assert caught[0].filename == __file__
    assert not solution.w.any()
    assert solution.margin == np.inf
    assert solution.objective == 2 * min((y > 0).sum(), (y < 0).sum())
    assert rmm.verify(solution, X, y, eps)


def test_a_tiny_cost_is_not_mistaken_for_a_collapse():
    X, y, _ = overlapping(40, 3)
    assert_allclose(rmm.solve_max_margin(X, y, C=1e-12).w, 1e-12 * y @ X, rtol=1e-9)


@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("norm", NORMS)
def test_verify_rejects_a_spoiled_solution(C, norm):
    X, y, eps = separable(40, 4)
    good = rmm.solve_rm(X, y, eps, C=C, norm=norm, fit_intercept=True)
    for spoil in (
        {"w": good.w * 1.001},
        {"w": good.w * 0.99},
        {"w": good.w + 0.01},
        {"w": good.w * np.nan},
        {"b": good.b + 0.1},
        {"alpha": np.roll(good.alpha, 1)},
        {"alpha": -good.alpha},
        {"alpha": good.alpha * np.where(y > 0, 1, 0)},
    ):
        assert not rmm.verify(dataclasses.replace(good, **spoil), X, y, eps), spoil
    assert not rmm.verify(good, X, y, eps * 1.1)
    assert not rmm.verify(good, X, -y, eps)
    with pytest.raises(ValueError, match="shape"):
        rmm.verify(good, X[1:], y[1:], eps[1:])


def test_the_infeasibility_certificate_can_be_checked_by_hand_and_cannot_be_forged():
    X, y, eps = separable(40, 4)
    with pytest.raises(rmm.InfeasibleError, match="max_eps_scale") as caught:
        rmm.solve_rm(X, y, 10 * eps)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.cause, str(error)) == ("radii", str(caught.value))
    rows, weights = error.rows, error.weights
    assert weights.min() > 0
    assert weights.sum() == pytest.approx(1)
    assert np.linalg.norm(weights * y[rows] @ X[rows]) <= weights @ (10 * eps[rows])
    assert rmm.verify(error, X, y, 10 * eps)
    assert rmm.verify(error, X, y, eps).status == "invalid"
    error.weights = 0 * weights
    assert not rmm.verify(error, X, y, 10 * eps)


def test_inseparable_data_are_blamed_even_when_the_radii_are_large_too():
    X, y, eps = overlapping(200, 3)
    with pytest.raises(rmm.InfeasibleError, match="not separable") as caught:
        rmm.solve_rm(X, y, 50 * eps, fit_intercept=True)
    assert rmm.verify(caught.value, X, y, 0)
    assert "fit_intercept" not in str(caught.value)


def test_another_front_end_can_word_the_proof_and_the_cures():
    with pytest.raises(rmm.InfeasibleError) as caught:
        rmm.solve_rm([[1.0], [-1.0]], [1, -1], [0, 1.5], monotonic_cst=[1])
    message = pickle.loads(pickle.dumps(caught.value)).args[0]
    text = message.worded(lambda cell: f"line {cell.row + 2}", lambda option: f"--{option.name}")
    lines = "".join(f"line {row + 2}, " for row in caught.value.rows)
    assert 1 in caught.value.rows
    assert f"radii are too large. The proof is in {lines}which leave" in text
    for name in ("C", "fit_intercept", "monotonic_cst", "eps_scale"):
        assert f" --{name}" in text


def test_the_limit_is_zero_or_infinite_where_it_should_be():
    X, y, _ = overlapping(100, 2)
    assert rmm.max_eps_scale(X, y, 0.1) == 0
    assert rmm.max_eps_scale(*separable(30, 2)[:2], 0) == np.inf
    X, y = np.array([[1.0, 1], [0, -1]]), [1, -1]
    assert rmm.max_eps_scale(X, y, [[1, 0]], norm="linf") == np.inf  # the exact column suffices
    # No column is exact throughout and separates, yet w = (1, δ) does for a small enough δ.
    assert rmm.max_eps_scale(X, y, [[0, 1], [0, 0]]) == np.inf
    assert rmm.max_eps_scale(X, y, [[0, 1], [0, 0.5]]) == pytest.approx(2, rel=1e-8)


SOLVERS = {
    "interior point": (overlapping(200, 5), {}),
    "Newton": (overlapping(3000, 5), {}),
    "boxes": (overlapping(200, 5), {"norm": "linf"}),
    "ascent": ((sparse.csr_array(overlapping(200, 5)[0]), *overlapping(200, 5)[1:]), {}),
    **{name: (overlapping(200, 5), {"backend": name}) for name in BACKENDS},
}


@pytest.mark.parametrize("solver", SOLVERS)
def test_iteration_limit_reports_the_true_gap(solver):
    data, options = SOLVERS[solver]
    with pytest.warns(rmm.InaccurateWarning, match="max_iter"):
        solution = rmm.solve_rm(*data, C=1, max_iter=3, **options)
    assert (solution.status, solution.n_iter) == ("iteration_limit", 3)
    assert solution.gap == pytest.approx(rmm.verify(solution, *data).gap)
    optimum = rmm.solve_rm(*data, C=1, **options).objective
    assert solution.objective * (1 - solution.gap) <= optimum < solution.objective


@pytest.mark.parametrize("solver", ["interior point", "Newton", "boxes", "ascent", "clarabel"])
def test_time_limit(solver):
    data, options = SOLVERS[solver]
    with pytest.warns(rmm.InaccurateWarning, match="time_limit"):
        assert rmm.solve_rm(*data, C=1, time_limit=1e-9, **options).status == "time_limit"


@pytest.mark.parametrize("shape", [(200, 20), (3000, 20), (80, 100)], ids=str)
@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_a_hard_margin_cut_short_is_feasible_or_an_error(shape, norm):
    X, y, eps = separable(*shape, push=1.0)
    seen = set()
    for limit in (1, 2, 5, 10, 20, 40, 1000):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rmm.InaccurateWarning)
            try:
                solution = rmm.solve_rm(X, y, eps / 5, norm=norm, max_iter=limit)
            except rmm.SolverError as error:
                assert "max_iter" in str(error)
                continue
        assert solution.n_iter <= limit
        assert margins(solution, X, y, eps / 5).min() == pytest.approx(1)
        seen.add(solution.status)
    assert seen == {"iteration_limit", "optimal"}


def test_an_unreachable_tolerance_is_reported():
    X, y, _ = separable(40, 4)
    with pytest.warns(rmm.InaccurateWarning):
        solution = rmm.solve_rm(X, y, np.abs(X) / 20, tol=1e-30, backend="clarabel")
    assert solution.status == "inaccurate"


def test_auto_falls_back_when_the_native_answer_does_not_certify(monkeypatch):
    X, y, eps = separable(30, 3)
    wrong = Candidate(np.zeros(3), np.ones(30))
    for solver in ("active_set", "interior_point"):
        monkeypatch.setattr(f"rmm._solvers.{solver}.candidates", lambda *_: iter([wrong]))
    solution = certified(X, y, eps)
    assert (solution.method, solution.backend) == ("socp", "clarabel")
    with pytest.raises(rmm.SolverError):
        rmm.solve_rm(X, y, eps, method="native")


def test_progress_goes_to_stderr(capsys):
    rmm.solve_rm(*separable(30, 3))
    assert capsys.readouterr() == ("", "")
    rmm.solve_rm(*separable(30, 3), progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "gap" in err


INTERRUPTED = """
import contextlib, os, signal, sys, threading, time, numpy as np, rmm
rng, name = np.random.default_rng(0), sys.argv[1]
X, y = rng.normal(size=(3000, 40)), rng.integers(0, 2, 3000)
backend = None if name == "native" else name
signal.signal(signal.SIGINT, signal.default_int_handler)
rmm.solve_rm(X[:200], y[:200], 0.01, C=1, backend=backend)
if name == "ecos":  # it drops a signal once it is close enough to stop
    exact = {f"{kind}tol{end}": 1e-99 for kind in ("abs", "rel", "feas") for end in ("", "_inacc")}
    backend = rmm.Backend(name, lambda *_: exact)

def press():
    for _ in range(3 if name in ("ecos", "scs") else 1):
        time.sleep(0.7)
        os.kill(os.getpid(), signal.SIGINT)
    time.sleep(30)
    os._exit(1)

threading.Thread(target=press, daemon=True).start()
try:
    while True:
        with contextlib.suppress(rmm.SolverError):
            rmm.solve_rm(X, y, 0.01, C=1, backend=backend)
except KeyboardInterrupt:
    os._exit(42 if signal.getsignal(signal.SIGINT) is signal.default_int_handler else 1)
"""


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize("solver", sweep(["native", *BACKENDS], quick=1))
def test_ctrl_c_raises_keyboard_interrupt(solver):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, solver], capture_output=True)
    assert done.returncode == 42, done.stderr


def test_a_problem_too_large_for_memory_is_refused_with_its_size(monkeypatch):
    with pytest.raises(MemoryError, match=r"1,000,000,000,000 features needs about [\d,.]+ GB"):
        rmm.solve_rm(sparse.csr_array((2, 10**12)), [0, 1], 0)
    monkeypatch.setattr("rmm._support.memory.available_bytes", lambda: 1e7)
    X, y, eps = overlapping(20_000, 50)
    with pytest.raises(MemoryError, match="20,000 × 50"):
        rmm.solve_rm(X, y, eps, C=1, method="socp")


def test_large_sparse_data_are_never_made_dense():
    rng = np.random.default_rng(0)
    X = sparse.random_array((5000, 200_000), density=1e-4, rng=rng, format="csr")
    y, eps = np.sign(X @ rng.normal(size=200_000)), rng.uniform(0, 0.01, 5000)
    for C in (None, 1.0):
        certified(X[:50], y[:50], eps[:50], C=C, fit_intercept=True)  # compile first
        tracemalloc.start()
        certified(X, y, eps, C=C, fit_intercept=True, method="native")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 * 5000 * 200_000 / 100


def test_concurrent_calls_agree_and_leave_the_threads_alone():
    jobs = [
        (make(n, 8, seed), {"C": C, "norm": norm})
        for seed in range(3)
        for n in (100, 3000)
        for make, C in ((separable, None), (overlapping, 1.0))
        for norm in ("l2", "l1")
    ]
    expected = [rmm.solve_rm(*data, **options).w for data, options in jobs]
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda job: rmm.solve_rm(*job[0], **job[1]).w, jobs))
    assert_allclose(found, expected, atol=1e-9)
    assert threadpool_info() == before


def rare_and_weak():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(600) < 30, 1, -1)
    return rng.normal(size=(600, 3)) + 0.3 * (y > 0)[:, None], y


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.1}, {"monotonic_cst": [1, 1, 0]}], ids=str)
@pytest.mark.parametrize("eps", [0, 0.001])
def test_a_rare_class_is_blamed_on_the_imbalance_and_balancing_cures_it(eps, options):
    (X, y), options = rare_and_weak(), {"C": 1, "fit_intercept": True, **options}
    with pytest.warns(rmm.ConstantClassifierWarning, match="^The imbalance of the classes has"):
        rmm.solve_rm(X, y, eps, **options)
    balanced = np.where(y > 0, 10, 10 / 19)
    assert (rmm.solve_rm(X, y, eps, sample_weight=balanced, **options).predict(X) > 0).any()


@pytest.mark.parametrize(
    ("eps", "options", "cause"),
    [
        (5, {}, "The imbalance of the classes and the radii have"),
        (5, {"loss": "logistic", "l1_ratio": 0.01}, "The radii have"),
        (0.001, {"loss": "logistic", "l1_ratio": 1, "C": 1e-3}, "The ℓ1 penalty has"),
        (0.001, {"loss": "logistic", "monotonic_cst": [-1] * 3}, "The signs in monotonic_cst have"),
    ],
)
def test_a_constant_classifier_is_blamed_only_on_what_has_to_go(eps, options, cause):
    with pytest.warns(rmm.ConstantClassifierWarning, match=f"^{cause}"):
        rmm.solve_rm(*rare_and_weak(), eps, **{"C": 1, "fit_intercept": True, **options})


def test_classes_with_one_mean_are_blamed_on_the_features():
    with pytest.warns(rmm.ConstantClassifierWarning, match="^No direction in X"):
        rmm.solve_rm([[-1], [0], [0], [1]], [1, -1, -1, 1], 0.1, C=1, fit_intercept=True)
