"""Proposals for a proof of non-existence that need no solver of the problem itself."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._certificate.candidate import Candidate, spread
from .._certificate.constrained import dual_of
from .._certificate.dual import Dual
from .._model.problem import Problem
from .._support.budget import Budget
from .._support.roots import find_root
from .._support.types import Floats

_MOST_WORK = 2e9  # multiplications; the least-squares solve cannot be interrupted
_NEAR = 1e-2  # weights further than this from cancelling are not worth the attempt
_MOST_STEPS, _INNER = 150, 200  # of Newton's method, and of LSMR within each


def obvious(problem: Problem) -> Iterator[Candidate]:
    """A zero row, or one point with both labels: the proofs that a user can act on at once."""
    n, p = problem.shape
    keys = problem.rows.dot(np.random.default_rng(0).uniform(1, 2, p))  # equal rows, equal keys
    suspects = [] if problem.fit_intercept else [np.argmin(np.abs(keys), keepdims=True)]
    order = np.argsort(keys)
    changes = np.flatnonzero(np.diff(problem.signs[order]))
    if len(changes):
        closest = changes[np.argmin(np.diff(keys[order])[changes])]
        suspects.append(order[closest : closest + 2])
    for rows in suspects:
        yield Candidate(None, spread(rows, np.ones(len(rows)), n))


def sharpened(problem: Problem, candidate: Candidate) -> Iterator[Candidate]:
    """Keep the candidate's moves, and find the weights with which its moved rows cancel.

    Iterative solvers leave d(α) near 1e-9 where it should be 0. That is one non-negative
    least-squares problem away from exact. No classifier is proposed, so none is improved.
    """
    for _ in range(3):  # a round leaves fewer rows, in which more columns may be exact
        if (better := _cancel(problem, candidate)) is None:
            return
        yield (candidate := better)
        if problem.sets.is_zero:
            return


def shortened(proof: Dual) -> Iterator[Candidate]:
    """An interior point's proof has a weight on every row. Its heaviest few may be enough."""
    problem, (n, p) = proof.problem, proof.problem.shape
    whole = Candidate.on_rows(
        proof.ids, proof.given, proof.moves_to_state, n, proof.given_multipliers
    )
    heaviest = proof.ids[np.argsort(-proof.given, kind="stable")]
    groups = problem.signs[heaviest] * problem.fit_intercept  # an intercept needs both classes
    for count in 2 ** np.arange((p // 2 + 1).bit_length() * (problem.constraints is None)):
        rows = np.concatenate([heaviest[groups == group][:count] for group in np.unique(groups)])
        yield replace(whole, alpha=spread(rows, whole.alpha[rows], n))
    yield from sharpened(problem, whole)


def _cancel(problem: Problem, candidate: Candidate) -> Candidate | None:
    from scipy.optimize import nnls

    alpha = np.nan_to_num(candidate.alpha, posinf=0.0)
    ids = np.flatnonzero(alpha > max(0.0, 1e-14 * alpha.max()))
    ids = np.sort(ids[np.argsort(-alpha[ids])[: 20 * problem.shape[1] + 200]])
    entries = len(ids) * problem.shape[1]
    if not 0 < entries * max(200, min(len(ids), problem.shape[1])) <= _MOST_WORK:
        return None
    part = problem.part(ids)
    moves = candidate.moves_of(ids)
    dual = dual_of(part, np.arange(len(ids)), alpha[ids], None, moves, candidate.multipliers)
    X = part.rows.dense()
    if not dual.nominal.length <= _NEAR * dual.total * np.linalg.norm(np.abs(X).max(axis=0)):
        return None
    centre = X[np.argmax(dual.weights)] * part.fit_intercept
    points = part.signs[:, None] * (X - centre) - part.sets.steps(dual.moves)
    tilts, levels = part.signs * part.fit_intercept, np.ones(len(ids))
    # A row of the constraints is one more point, with its bound in place of a margin's 1.
    (pulling,), shares = np.zeros(0).nonzero(), np.zeros(0)
    if (constraints := problem.constraints) is not None and dual.given_multipliers is not None:
        multipliers = np.sign(dual.given_multipliers) * constraints.normalized()[1]
        multipliers *= np.abs(points).max() or 1.0  # so that it is about as long as the others
        shares = multipliers[pulling := np.flatnonzero(multipliers)]
        if len(pulling) * X.shape[1] * max(200, min(len(pulling), X.shape[1])) > _MOST_WORK:
            return None
        rows = constraints.on_moved(centre, 1.0).A[pulling].toarray()
        points = np.vstack([points, -shares[:, None] * rows])
        tilts = np.append(tilts, -shares * constraints.a[pulling])
        levels = np.append(levels, -constraints.support(multipliers)[pulling])
    sizes = np.abs(points).max(axis=0)
    # Exact columns come first: in the others, the moves can still absorb what is left.
    priority = np.where(part.sets.total_extent(dual.weights) > 1e-6 * dual.total * sizes, 1e-4, 1)
    columns = (points * (priority / np.where(sizes > 0, sizes, 1))).T[sizes > 0]
    system = np.vstack([columns, tilts, levels])
    if (signs := problem.penalty.signs) is not None:  # a sum of forbidden sign need not be zero
        spare = np.diag(signs)[np.ix_(sizes > 0, signs != 0)]
        system = np.hstack([system, np.pad(spare, ((0, 2), (0, 0)))])
    target = np.eye(1, len(system), len(system) - 1)[0]
    try:
        weights = nnls(system, target, maxiter=30 * system.shape[1])[0]
    except RuntimeError:  # out of iterations
        return None
    weights, pulls = np.split(refined(system, target, weights)[: len(points)], [len(ids)])
    proof = Candidate.on_rows(ids, weights, dual.moves_to_state, len(alpha))
    if constraints is None:
        return proof
    return replace(proof, multipliers=spread(pulling, shares * pulls, len(constraints)))


def refined(system: Floats, target: Floats, weights: Floats) -> Floats:
    """The weights that are in use, corrected so that ``system`` takes them to the target."""
    used = weights > 1e-14
    weights[~used] = 0
    weights[used] += np.linalg.lstsq(system[:, used], target - system @ weights)[0]
    return weights


def by_least_squares(problem: Problem, budget: Budget) -> Iterator[Candidate]:
    """Settle whether sparse rows are separable at all, which coordinate ascent shows only slowly.

    Minimise ‖α‖² for α = max(0, 1 − Aw), by Newton steps that are least-squares problems on the
    rows with α > 0. At the minimum Aᵀα = 0: so α is a certificate, or it is zero and w separates.
    """
    from scipy import sparse
    from scipy.sparse.linalg import lsmr

    X, (n, p) = problem.rows.whole(), problem.shape
    A = sparse.hstack([X, np.ones((n, 1))], format="csr") if problem.fit_intercept else X
    A = sparse.diags_array(problem.signs) @ A
    w, shortfall = np.zeros(A.shape[1]), np.ones(n)
    for _ in range(_MOST_STEPS):
        if budget.exhausted:
            return
        budget.spend()
        short = shortfall > 0
        rows = A[short]
        scale = np.sqrt(np.bincount(rows.indices, rows.data**2, len(w)))
        scale[scale == 0] = 1
        rows.data /= scale[rows.indices]
        step = lsmr(rows, shortfall[short], atol=1e-15, btol=1e-15, maxiter=_INNER)[0] / scale
        change = A @ step
        length = _best_length(shortfall, change)
        w, shortfall = w + length * step, shortfall - length * change
        if shortfall.max() < 0.5:
            yield Candidate(w[:p], np.zeros(n))
            return
        if length * np.abs(change[short]).max() < 1e-6:
            yield Candidate(None, np.maximum(shortfall, 0))
            if not length:
                return


def _best_length(shortfall: Floats, change: Floats) -> float:
    def slope(length: float) -> tuple[float, float]:
        left = np.maximum(shortfall - length * change, 0)
        return -float(left @ change), float(change @ (change * (left > 0)))

    first = slope(0.0)[0]
    return find_root(slope, -1e-6 * first, furthest=2.0) if first < 0 else 0.0
