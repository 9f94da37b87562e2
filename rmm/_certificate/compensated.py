"""Sums of products as accurate as if computed in twice float64's precision.

This is Dot2 of Ogita, Rump and Oishi (2005): the error of each product and each addition is found
exactly, and summed apart. k terms err by at most u·|result| + (k·u)² × the sum of their sizes.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._rows.rows import Rows, join
from .._support.jit import interpreted_if_brief, strict_inner_kernel, strict_kernel
from .._support.kinds import is_sparse
from .._support.types import Floats, Indices, Matrix

_CHUNK = 2**17  # entries copied at a time, which then stay in cache
_OPERATIONS = 50  # of the kernels, for each entry
_SPLITTER = 2.0**27 + 1  # Veltkamp's: it parts a float into two halves whose products are exact


class ColumnSums(NamedTuple):
    """Over the rows of non-zero weight. Each entry but the last has shape (p,)."""

    head: Floats
    tail: Floats  # Σ weight_i x_i is head + tail
    terms: Floats  # Σ |weight_i x_i|
    least: Floats
    most: Floats
    by_row: float  # Σ |weight_i| ‖x_i‖∞

    @property
    def total(self) -> Floats:
        return self.head + self.tail

    def sizes(self, weight: float) -> Floats:
        """A bound on ``terms``, given Σ |weight_i|, that no huge column or light row inflates."""
        return np.minimum(weight * np.maximum(self.most, -self.least), self.by_row)


def column_sums(rows: Rows, weights: Floats) -> ColumnSums:
    return rows.fold(_sum_block, _merge, weights)


def row_scores(rows: Rows, w: Floats, b: float) -> tuple[Floats, Floats]:
    """Each x_i·w + b, and each |x_i|·|w| + |b|."""
    scores, terms = rows.fold(partial(_score_block, w=np.array(w), b=float(b)), join).T
    return scores, terms


def _chunks(block: Matrix, ids: Indices) -> Iterator[tuple[Indices, Floats, Indices, Indices]]:
    """Some rows at a time, as fresh CSR parts, so that one compiled signature serves every X.

    The parts are the entries, each entry's column, and the m + 1 positions at which m rows start.
    """
    n, p = block.shape
    step = 1 + _CHUNK // (1 + block.nnz // n if is_sparse(block) else p)
    columns = None if is_sparse(block) else np.tile(np.arange(p), min(step, len(ids)))
    for some in np.split(ids, range(step, len(ids), step)):
        part = block[some]
        if columns is None:
            yield some, part.data, part.indices.astype(np.intp), part.indptr.astype(np.intp)
        else:
            yield some, part.ravel(), columns, p * np.arange(len(some) + 1)


def _score_block(block: Matrix, first_row: int, w: Floats, b: float) -> Floats:
    chunks = _chunks(block, np.arange(block.shape[0]))
    scores = interpreted_if_brief(_scores, _OPERATIONS * block.size)
    return join([scores(data, columns, starts, w, b) for _, data, columns, starts in chunks])


def _sum_block(block: Matrix, first_row: int, weights: Floats) -> ColumnSums:
    ids, p = np.flatnonzero(weights), block.shape[1]
    head, tail, terms, stored = np.zeros((4, p))
    least, most, by_row = np.full(p, np.inf), np.full(p, -np.inf), 0.0
    for some, data, columns, starts in _chunks(block, ids):
        sums = head, tail, terms, stored, least, most
        accumulate = interpreted_if_brief(_accumulate, _OPERATIONS * len(data))
        by_row += accumulate(data, columns, starts, weights[some], sums)
    has_zero = stored < len(ids)
    least[has_zero], most[has_zero] = least[has_zero].clip(max=0), most[has_zero].clip(min=0)
    return ColumnSums(head, tail, terms, least, most, by_row)


def _merge(parts: list[ColumnSums]) -> ColumnSums:
    head, tail, terms, least, most, by_row = parts[0]
    for part in parts[1:]:
        total = head + part.head
        added = total - head
        head, tail = total, tail + part.tail + ((head - (total - added)) + (part.head - added))
        terms, by_row = terms + part.terms, by_row + part.by_row
        least, most = np.minimum(least, part.least), np.maximum(most, part.most)
    return ColumnSums(head, tail, terms, least, most, by_row)


@strict_inner_kernel
def _add_product(total: float, a: float, b: float) -> tuple[float, float]:
    """total + a·b, rounded, and what the rounding lost."""
    product, a_split, b_split = a * b, _SPLITTER * a, _SPLITTER * b
    a_high, b_high = a_split - (a_split - a), b_split - (b_split - b)
    a_low, b_low = a - a_high, b - b_high
    lost = a_low * b_low - (((product - a_high * b_high) - a_low * b_high) - a_high * b_low)
    result = total + product
    added = result - total
    return result, ((total - (result - added)) + (product - added)) + lost


@strict_kernel
def _scores(data: Floats, columns: Indices, starts: Indices, w: Floats, b: float) -> Floats:
    """Each x_i·w + b and |x_i|·|w| + |b|, of shape (m, 2), for m CSR rows and w of shape (p,)."""
    out = np.empty((len(starts) - 1, 2))
    for i in range(len(out)):
        head, tail, terms = b, 0.0, abs(b)
        for k in range(starts[i], starts[i + 1]):
            head, lost = _add_product(head, data[k], w[columns[k]])
            tail += lost
            terms += abs(data[k] * w[columns[k]])
        out[i, 0], out[i, 1] = head + tail, terms
    return out


@strict_kernel
def _accumulate(
    data: Floats, columns: Indices, starts: Indices, weights: Floats, sums: tuple[Floats, ...]
) -> float:
    """Add m CSR rows, with ``weights`` of shape (m,), to the sums. Returns their ``by_row``.

    ``sums`` are the (p,) arrays of ``ColumnSums``, and ``stored``, each column's count of entries.
    """
    head, tail, terms, stored, least, most = sums
    by_row = 0.0
    for i in range(len(weights)):
        largest = 0.0
        for k in range(starts[i], starts[i + 1]):
            j, x = columns[k], data[k]
            head[j], lost = _add_product(head[j], x, weights[i])
            tail[j] += lost
            terms[j] += abs(x * weights[i])
            stored[j] += 1
            least[j], most[j], largest = min(least[j], x), max(most[j], x), max(largest, abs(x))
        by_row += abs(weights[i]) * largest
    return by_row
