"""Random constrained problems, each held against the same model written by hand in cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint
from stated_sets import KINDS, LOSSES, random_set, textbook

import rmm

pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
QUICK = 40


def draw_sets(X, rng):
    """Half are radii or bars under a named norm, and half are sets from ``rmm.sets``."""
    if rng.random() < 0.5:
        return (*random_set(rng.choice(KINDS), X, rng), "l2")
    (n, p), norm = X.shape, rng.choice(["l2", "linf", "l1"])
    shape = [(1, 1), (n, 1), (1, p), (n, p)][rng.integers(4)]
    bars = rng.uniform(0, 0.1, shape) * (rng.random() < 0.8)
    dual = {"l2": 2, "linf": 1, "l1": "inf"}[norm]
    return bars, lambda w, y: cp.norm(cp.multiply(bars + 0 * X, w[None]), dual, axis=1), str(norm)


def draw_rows(inside, rng):
    """Rows that the point ``inside`` meets: inequalities, equalities and repeats of both."""
    k = rng.integers(1, 5)
    A = rng.normal(size=(k, len(inside))) * 10.0 ** rng.uniform(-2, 2, (k, 1))
    A *= rng.random(A.shape) < 0.8
    if rng.random() < 0.4:
        A = np.vstack([A, -2 * A[0], A[0] + A[-1]])
    kinds = rng.choice(["low", "high", "both", "equal"], len(A))
    room = np.linalg.norm(A, axis=1) * rng.uniform(0.01, 0.3, (2, len(A))) * (kinds != "equal")
    low = np.where(kinds == "high", -np.inf, A @ inside - room[0])
    return A, low, np.where(kinds == "low", np.inf, A @ inside + room[1])


def draw(seed):
    rng = np.random.default_rng(seed)
    n, p, is_hard = rng.integers(12, 60), rng.integers(2, 9), rng.random() < 0.35
    truth, X = rng.normal(size=p), rng.normal(size=(n, p))
    y = np.where(X @ truth + (not is_hard) * rng.normal(size=n) > 0, 1.0, -1.0)
    y[:2] = 1, -1
    X += (
        is_hard
        * (np.abs(X @ truth) - y * (X @ truth) + truth @ truth)[:, None]
        * np.outer(y, truth / (truth @ truth))
    )
    options = {"fit_intercept": bool(rng.random() < 0.6)}
    if not is_hard:
        options |= {"C": 10 ** rng.uniform(-1.5, 1.5), "loss": str(rng.choice(list(LOSSES)))}
        options["l1_ratio"] = rng.choice([0, 0, 0.5, 1])
    if rng.random() < 0.2:
        options["monotonic_cst"] = np.sign(truth) * (rng.random(p) < 0.6)
    inside = np.append(truth * rng.uniform(0.2, 3, p), rng.normal() / 3)
    inside[:p] *= np.where(rng.random(p) < 0.1, -1, 1)  # which the hard margin may not bear
    rows = [draw_rows(inside[: p + (options["fit_intercept"] and rng.random() < 0.5)], rng)]
    A, low, high = rows[0]
    given = [LinearConstraint(sparse.csr_array(A) if seed % 3 else A, low, high)]
    if rng.random() < 0.3:
        limit = np.abs(inside[:p]).max() * rng.uniform(0.3, 1.2)  # which may leave no classifier
        rows.append((np.eye(p), np.full(p, -limit), np.full(p, limit)))
        given.append(Bounds(-limit, limit))
    eps, reach, norm = draw_sets(X, rng)
    how = {}
    if rng.random() < 0.3:
        how["method"] = str(rng.choice(["socp", "fixed_norm", "bisection"][: 1 + 2 * is_hard]))
        how["backend"] = str(rng.choice(["clarabel", "clarabel", "ecos", "scs"]))
    expected = textbook(X, y, reach, rows=rows, **options)[0]
    return (X, y, eps), options | how | {"norm": norm, "constraints": given}, rows, expected


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= QUICK)) for seed in range(500)]
)
def test_the_optimum_or_the_infeasibility_is_that_of_plain_cvxpy(seed):
    data, options, rows, expected = draw(seed)
    if expected == np.inf:
        with pytest.raises(rmm.InfeasibleError) as raised:
            rmm.solve_rm(*data, **options)
        assert rmm.verify(raised.value, *data).status == "infeasible"
        return
    solution = rmm.solve_rm(*data, **options)
    proof = rmm.verify(solution, *data)
    assert solution.status == proof.status == "optimal"
    assert solution.objective == pytest.approx(expected, rel=2e-6)
    for (A, low, high), multipliers in zip(rows, solution.constraint_multipliers, strict=True):
        classifier = np.append(solution.w, solution.b)
        values = A @ classifier[: A.shape[1]]
        nearest = values.clip(low, high)
        allowed = 1e-9 * (np.linalg.norm(A, axis=1) * np.linalg.norm(classifier) + abs(nearest))
        assert (abs(values - nearest) <= allowed).all()
        assert multipliers.shape == low.shape
