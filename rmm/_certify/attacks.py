"""The worst allowed perturbation of each row."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._maps import Identity
from .._model.sets import Region, Set
from .._model.sets.streamed import in_memory
from .._rows import in_step
from .._support.kinds import is_sparse
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel, rows_by_class, score_leads, winners
from .inputs import as_given, read_inputs
from .surroundings import Surroundings
from .verdicts import checked, on_rows

_STEPS = 100  # of the random search, on the rows that neither a proof nor an attack has settled
_BLURS = np.geomspace(0.25, 0.02, 16)  # of the steps of descent, as shares of a row's set
_DESCENDING = 1000  # rows at once
_FEW_RIVALS = 10  # with more, a slope for each row is quicker than a call for each rival


def attack(
    model: Any, X: Any, y: Any, eps: Any = None, *, norm: str | None = None, scale: float = 1
) -> Any:
    """Move each row to the allowed point where its true class leads by least.

    Where ``robust_accuracy`` is exact, so is this: the rows that end up misclassified or on the
    boundary are those that it does not certify. Elsewhere this is the worst point that was found.
    Under ``missing="range"``, a missing cell comes back with a value.

    Parameters
    ----------
    model, X, y, eps, norm, scale
        As in ``robust_accuracy``. X is never modified.

    Returns
    -------
    array of shape (n, p)
        In float64: a DataFrame for a pandas DataFrame, and a lazy array for Dask input. Sparse X
        gives a CSR array under "l1", which moves one entry a row. Under "l2" and "linf" every
        weighted feature moves, so the result is dense; ``robust_accuracy`` needs no such array.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.solve_max_margin([[1.0, 0.0], [-1.0, 0.0]], [1, -1])
    >>> rmm.attack(model, [[3.0, 7.0], [-0.5, 2.0]], [1, -1], eps=1.0).round(6).tolist()
    [[2.0, 7.0], [0.5, 2.0]]
    """
    inputs = read_inputs(model, X, y, eps, norm, scale=scale)
    fitted, stated = inputs.fitted, inputs.sets
    fitted.scores(inputs.X)  # refuses what prediction would; a lazy X is not read
    rows, y = in_step(inputs.X, inputs.y)
    truth = fitted.class_indices(y, rows.shape[0])
    if is_sparse(rows) and stated._norm.order == 1 and fitted.chain.is_empty:
        return _attack_sparse(fitted, rows, checked(fitted, rows, in_memory(stated)), truth)
    moved = on_rows(_attack_dense, fitted, rows, stated, truth, like=np.empty((0, rows.shape[1])))
    return as_given(moved, X, fitted)


def _attack_dense(fitted: FittedModel, X: Matrix, stated: Set, truth: Indices) -> Floats:
    stated = checked(fitted, X, stated)
    require_memory(
        6 * 8.0 * X.shape[0] * X.shape[1],  # the result, and temporaries of up to its size
        f"The attacked X, a dense array of shape {X.shape},",
        "Attack fewer rows at a time, or use robust_accuracy, which builds no such array.",
    )
    moved = X.toarray() if is_sparse(X) else np.array(X, dtype=np.float64)
    chain, new, stated = fitted.chain.encoded(moved, stated)
    for label, rows in rows_by_class(truth):
        new[rows] = _attack_class(replace(fitted, chain=chain), new[rows], label, stated[rows])
    return new if fitted.chain.encoding is None else fitted.chain.encoding.undone(new, moved)


def _attack_class(fitted: FittedModel, X: Floats, label: int, stated: Set) -> Floats:
    """Each row attacks its least lead. Only if that leaves a doubt is more tried."""
    chain, leads = fitted.chain, fitted.leads(label)
    least = fitted.least(Surroundings.of(chain, X, stated).region(), leads)
    best, lowest = np.array(chain.filled(X)), np.full(len(X), np.inf)

    def offer(rows: Indices, points: Floats) -> None:
        margins = _lead(fitted, points, label)
        lower = margins <= lowest[rows]
        best[rows[lower]], lowest[rows[lower]] = points[lower], margins[lower]

    def attack_lead(rows: Indices, rival: Any) -> None:
        region = chain.region(X[rows], stated[rows])
        for points in chain.basis.attacks(region, leads.weights[rival], leads.intercepts[rival]):
            offer(rows, points)

    def descend(rows: Indices, rival: int) -> None:
        """Frank and Wolfe's method: each step goes towards the edge, and so stays in the set."""
        region, points = chain.region(X[rows], stated[rows]), chain.filled(X[rows])
        for step, blur in enumerate(_BLURS):
            slopes = chain.basis.soft_slopes(
                region, chain.apply(points), leads.weights[rival], blur
            )
            if slopes is None:
                return
            edge = region.lowest(slopes)
            edge = np.where(np.isinf(edge), points, edge)
            points = edge + step / (step + 2) * (points - edge)
            offer(rows, edge)
            offer(rows, points)

    first = least.argmin(axis=1)
    takes_slopes = isinstance(chain.basis, Identity) and stated._norm.has_formula
    if takes_slopes and len(leads.rivals) > _FEW_RIVALS:
        attack_lead(np.arange(len(X)), first)
    else:
        for rival, rows in rows_by_class(first):
            attack_lead(rows, rival)
    for rival in np.flatnonzero((least[lowest > 0] <= 0).any(axis=0)).tolist():
        if len(rows := np.flatnonzero((least[:, rival] <= 0) & (lowest > 0) & (first != rival))):
            attack_lead(rows, rival)
        rows = np.flatnonzero((least[:, rival] <= 0) & (lowest > 0) & stated._norm.has_formula)
        for start in range(0, len(rows), _DESCENDING):
            descend(rows[start : start + _DESCENDING], rival)
    # Every row gets the same draws, so its result does not depend on the others.
    random = np.random.default_rng(0)
    for _ in range(_STEPS):
        if not len(rows := np.flatnonzero((least.min(axis=1) <= 0) & (lowest > 0))):
            break
        offer(rows, _neighbours(chain.head(0).region(X[rows], stated[rows]), best[rows], random))
    return best


def _lead(fitted: FittedModel, points: Floats, label: int) -> Floats:
    """That of the class over its best rival. It is positive at a tie that the class still wins."""
    scores = fitted.scores(points)
    leads = score_leads(scores, np.full(len(points), label))
    return np.where((leads == 0) & (winners(scores) == label), np.finfo(np.float64).tiny, leads)


def _neighbours(region: Region, points: Floats, random: np.random.Generator) -> Floats:
    """Points on the way to the edge of each set, in a random direction: allowed, by convexity."""
    p = points.shape[1]
    edge, shares = region.lowest(random.normal(size=(p,))), np.minimum(random.uniform(0, 2, p), 1)
    far = points + np.sign(edge) * (1 + abs(points)) * random.lognormal(0, 3, p)
    edge = np.where(np.isinf(edge), far, edge)
    if not region.is_box:
        return edge + (1 - shares[0]) * (points - edge)
    moves = random.random(p) < p ** -random.random()  # from about one column to all
    return np.where(moves, np.clip(edge + (1 - shares) * (points - edge), *region.bounds), points)


def _attack_sparse(fitted: FittedModel, X: Matrix, stated: Set, truth: Indices) -> Matrix:
    """For moves that change one entry a row."""
    from scipy.sparse import csr_array

    n, sets = X.shape[0], stated._about(X).sets
    columns, steps = np.zeros(n, dtype=X.indices.dtype), np.zeros(n)
    for label, ids in rows_by_class(truth):
        leads = fitted.leads(label)
        least = fitted.least(Surroundings.of(fitted.chain, X[ids], stated[ids]).region(), leads)
        for rival, chosen in rows_by_class(least.argmin(axis=1)):
            rows = ids[chosen]
            part = sets.take(rows)
            directions = part.axes.push(part.worst_moves(leads.weights[rival]))
            columns[rows] = np.abs(directions).argmax(axis=1)
            steps[rows] = -part.radii * directions.sum(axis=1)
    return X + csr_array((steps, columns, np.arange(n + 1, dtype=X.indptr.dtype)), shape=X.shape)
