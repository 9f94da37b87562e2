"""Find the rows that a classifier serves worst, in one pass over X."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..._model.problem import Problem
from ..._support.types import Floats, Indices, Matrix

_Lowest = tuple[Indices, Floats, Matrix]


def smallest(values: Floats, count: int, below: float = np.inf) -> Indices:
    """The increasing indices of at most ``count`` smallest values, all less than ``below``."""
    if len(values) > 16 * count and count >= 256:
        # A threshold from a thinned copy spares partitioning the whole vector.
        thinned = values[::13]
        rank = count // 10
        below = min(below, np.nextafter(np.partition(thinned, rank)[rank], np.inf))
    ids = np.flatnonzero(values < below)
    if len(ids) > count:
        ids = ids[np.sort(np.argpartition(values[ids], count)[:count])]
    return ids


def lowest_rows(
    problem: Problem, w: Floats, b: float, count: int, level: float, cutoff: float
) -> tuple[Indices, Problem] | None:
    """Up to ``count`` rows of least margin, below ``cutoff``; None if none is below ``level``."""
    if not problem.rows.streamed:
        margins = problem.margins(w, b)
        if not (violated := int(np.count_nonzero(margins < level))):
            return None
        ids = smallest(margins, min(count, 8 * violated + 4 * len(w)), cutoff)
        return ids, problem.part(ids)
    task = partial(_in_block, b=b, length=float(np.linalg.norm(w)), count=count, cutoff=cutoff)
    _, (ids, margins, block) = problem.rows.dot_and(
        w, task, partial(_merge, count=count), problem.signs, problem.sets.radii
    )
    return (ids, problem.part(ids, block)) if margins.min(initial=np.inf) < level else None


def _in_block(
    block: Matrix,
    first_row: int,
    product: Floats,
    signs: Floats,
    radii: Floats,
    *,
    b: float,
    length: float,
    count: int,
    cutoff: float,
) -> _Lowest:
    margins = signs * (product + b) - radii * length
    ids = smallest(margins, count, cutoff)
    return ids + first_row, margins[ids], block[ids]


def _merge(parts: list[_Lowest], count: int) -> _Lowest:
    ids, margins, block = (np.concatenate(column) for column in zip(*parts, strict=True))
    if len(ids) <= count:
        return ids, margins, block
    keep = smallest(margins, count)
    return ids[keep], margins[keep], block[keep]
