"""One battery of problems through each algorithm alone, and what a solve shows of itself."""

import logging
import pickle
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from stated_sets import textbook
from support import certified, outcome, overlapping, separable

import rmm
from rmm._model.methods import ALGORITHMS, CONIC_METHODS

AS, IP, N, AL, CA = ALGORITHMS
ROWS, COLUMNS = 60, 6
BARS = np.random.default_rng(0).uniform(0.01, 0.04, (ROWS, COLUMNS))
SETS = {
    "ball": (0.05, "l2", lambda w, y: 0.05 * cp.norm(w)),
    "ellipsoid": (BARS[:1], "l2", lambda w, y: cp.norm(cp.multiply(BARS[0], w))),
    "ellipsoids": (BARS, "l2", lambda w, y: cp.norm(cp.multiply(BARS, w[None]), axis=1)),
    "box": (BARS[:1], "linf", lambda w, y: BARS[0] @ cp.abs(w)),
    "boxes": (BARS, "linf", lambda w, y: BARS @ cp.abs(w)),
    "diamond": (0.05, "l1", lambda w, y: 0.05 * cp.norm_inf(w)),
}
OBJECTIVES = {
    "hard": {},
    "hinge": {"C": 1},
    "elastic": {"C": 1, "l1_ratio": 0.5, "monotonic_cst": [1, -1, 0, 0, 0, 0]},
    "lasso": {"C": 1, "l1_ratio": 1},
    "squared": {"C": 10, "loss": "squared_hinge"},
    "logistic": {"C": 1, "loss": "logistic", "l1_ratio": 0.3},
}
SOFT = "hinge elastic lasso squared logistic"
# For each algorithm and kind of set, the objectives that it takes. It refuses all the rest.
TAKES = {
    AS: {"ball": "hard"},
    IP: dict.fromkeys(SETS, f"hard {SOFT}"),
    N: dict.fromkeys(["ball", "ellipsoid", "box", "boxes"], SOFT)
    | {"diamond": "hinge elastic lasso"},
    AL: dict.fromkeys(["ball", "ellipsoid", "ellipsoids"], SOFT)
    | dict.fromkeys(["box", "boxes"], f"hard {SOFT}"),
    CA: dict.fromkeys(["ball", "ellipsoid", "box"], "hard hinge elastic"),
}


def data(objective):
    return (separable if objective == "hard" else overlapping)(ROWS, COLUMNS)[:2]


@cache
def optimum(sets, objective):
    options = OBJECTIVES[objective]
    return textbook(*data(objective), SETS[sets][2], fit_intercept=True, **options)[0]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("sets", SETS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_algorithm_alone_proves_the_optimum_or_says_why_not(algorithm, sets, objective):
    (X, y), (eps, norm, _) = data(objective), SETS[sets]
    options = {"norm": norm, "fit_intercept": True, "method": algorithm, **OBJECTIVES[objective]}
    if objective not in TAKES[algorithm].get(sets, "").split():
        with pytest.raises(ValueError, match=f"method='{algorithm}' does not take .*: .*it "):
            rmm.solve_rm(X, y, eps, **options)
        return
    for rows in (X, sparse.csr_array(X)):
        solution = certified(rows, y, eps, **options)
        assert solution.objective == pytest.approx(optimum(sets, objective), rel=2e-6)
        assert (solution.method, solution.algorithm) == ("native", algorithm)
        assert set(solution.history["algorithm"]) == {algorithm}


@pytest.mark.parametrize("algorithm", [AS, IP, AL, CA])
def test_an_algorithm_alone_proves_that_no_classifier_exists(algorithm):
    X, y, _ = overlapping(ROWS, 3)
    norm = "linf" if algorithm == AL else "l2"
    assert outcome(X, y, 0.05, norm=norm, fit_intercept=True, method=algorithm) == np.inf


def test_an_algorithm_refuses_a_back_end_and_a_huge_dense_copy():
    X, y = sparse.eye_array(10_000, format="csr"), np.resize([1, -1], 10_000)
    with pytest.raises(ValueError, match="uses no backend"):
        rmm.solve_rm(X, y, 0, method=CA, backend="scs")
    with pytest.raises(ValueError, match="dense copy of X, which would be too large"):
        rmm.solve_rm(X, y, 0, method=IP)


@pytest.mark.parametrize("method", ["auto", IP, CA, *CONIC_METHODS])
def test_the_history_closes_on_the_optimum(method):
    X, y = data("hard")
    solution = certified(X, y, 0.05, fit_intercept=True, method=method)
    history, best = solution.history, optimum("ball", "hard")
    assert history.dtype.names == ("seconds", "iteration", "algorithm", "lower", "upper", "gap")
    for rising in (history["seconds"], history["iteration"], history["lower"], -history["upper"]):
        assert (rising[1:] >= rising[:-1]).all()
    assert history["lower"][-1] <= best * (1 + 1e-7)
    assert history["upper"][-1] >= best * (1 - 1e-7)
    assert history["gap"][-1] <= solution.gap
    assert history["seconds"][-1] <= solution.solve_time
    assert history["iteration"][-1] == solution.n_iter
    assert solution.algorithm == history["algorithm"][-1] == (AS if method == "auto" else method)


def test_each_socp_of_bisection_is_a_row():
    calls = []
    backend = rmm.Backend("CLARABEL", lambda *limits: calls.append(limits) or {})
    X, y, eps = separable(ROWS, COLUMNS)
    history = certified(X, y, eps, method="bisection", backend=backend).history
    assert len(history) == len(calls) > 1
    assert history["gap"][0] > 1e-3


def test_pickles_keep_the_trace_and_model_files_do_not(tmp_path):
    solution = certified(*data("hard"), 0.05)
    copy = pickle.loads(pickle.dumps(solution))
    assert copy.algorithm == AS
    assert copy.history.tolist() == solution.history.tolist() != []
    rmm.save_model(solution, tmp_path / "model.json")
    loaded = rmm.load_model(tmp_path / "model.json")
    assert loaded.algorithm is None
    assert loaded.history.shape == (0,)


def test_a_stalled_ascent_hands_over_early_and_the_logger_says_so(caplog):
    rng = np.random.default_rng(0)
    cells = np.arange(8 * 1500) // 8, (1000 ** rng.random(8 * 1500)).astype(int)
    X = sparse.csr_array((np.ones(8 * 1500), cells), shape=(1500, 1000))
    y = X @ rng.normal(size=1000) + rng.normal(size=1500) > 0
    options = {"C": 1e4, "norm": "linf", "l1_ratio": 0.5, "fit_intercept": True}
    certified(*data("hard"), 0.05)
    assert not caplog.records
    with caplog.at_level(logging.INFO, logger="rmm"):
        solution = certified(X, y, 0.003, **options)
    first, second, third = caplog.messages[:3]
    assert first.startswith(f"Running {CA} on 1,500 × 1,000, sparse X with ℓ∞ radii")
    assert first.endswith("Reason: sparse X, boxes or ℓ1.")
    assert second.startswith(f"{CA} hands over")
    assert third.startswith(f"Running {AL}")
    assert solution.history["iteration"][0] < 200


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_an_answer_with_fewer_columns_of_boxes_is_a_start_that_saves_steps(loss):
    rng = np.random.default_rng(0)
    Z, y, _ = overlapping(1500, 4)
    depths = (Z @ rng.normal(size=(4, 100))) - rng.normal(size=100)
    inside, touching = (depths > 0.1) / 4, (depths > -0.1) / 4
    X, bars = (inside + touching) / 2, (touching - inside) / 2
    options = {"C": 1, "loss": loss, "l1_ratio": 0.5, "norm": "linf", "fit_intercept": True}
    known = np.arange(100) < 95
    earlier = certified(X * known, y, bars * known, **options)
    cold, warm = (certified(X, y, bars, warm_start=start, **options) for start in (None, earlier))
    assert warm.algorithm == cold.algorithm == AL
    assert warm.objective == pytest.approx(cold.objective, rel=2e-6)
    assert warm.n_iter < cold.n_iter
