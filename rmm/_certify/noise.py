"""Sets read as Gaussian errors, and seeded draws from them.

A draw is a standard normal vector z, stretched as the set stretches its unit ball. So it lies
within m times the row's set just if z is no longer than m, and a certificate then answers for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import bdtrc, chdtrc, erfc

from .._data.validation import check_count, check_real
from .._model.sets import Box, Set
from .._model.sets.axes import Axes
from .._support.seed import check_seed
from .._support.types import Floats, Indices
from .digest import row_keys
from .intervals import check_share, lower_bound

CELLS = 2**18  # of the rows, or of their draws, that are held at once
_SIGN_BITS = 6  # the rows share 2⁶ patterns of signs


class Draws(NamedTuple):
    """How a simulation is to be run."""

    size: int  # for each row
    confidence: float
    seed: int

    @staticmethod
    def of(draws: Any, confidence: Any, random_state: Any = 0) -> Draws:
        seed = int(check_seed(random_state, "random_state").integers(2**63))
        return Draws(check_count(draws, "draws"), check_share(confidence, "confidence"), seed)

    @staticmethod
    def if_any(draws: Any, confidence: Any) -> Draws | None:
        """For a call in which 0 draws means no simulation."""
        is_drawn = check_real(draws, "draws", "a whole number, such as 1000")
        return Draws.of(draws, confidence) if is_drawn else None

    def estimate(self, flips: Floats, at_most: Floats) -> tuple[Floats, Floats]:
        """From counts of flips, their chance and its upper bound. ``at_most`` is a proved one."""
        counts, places = np.unique(flips, return_inverse=True)
        bound = 1 - lower_bound(self.size - counts, counts, 1 - self.confidence)[places]
        return flips / self.size, np.maximum(flips / self.size, np.minimum(bound, at_most))


def require_distribution(stated: Set) -> None:
    if stated._norm.order is None:
        raise ValueError(
            f"A {stated._norm.name.capitalize()} set is no distribution, so it gives no chance of "
            "a flip. Pass the standard deviations as eps, or a covariance as an Ellipsoid."
        )


@dataclass(frozen=True, eq=False)
class Noise:
    """The errors of some dense rows."""

    X: Floats  # (n, p), with NaN in the gaps
    below: Floats  # (n, p): the standard deviation of a fall
    above: Floats  # (n, p): that of a rise
    clip: tuple[Floats, ...] | None  # the low and the high ends, each of shape (1, 1) or (1, p)
    axes: Axes | None  # if errors are correlated, these mix z before the two above multiply it
    columns: Indices  # those that are drawn; the model does not read the others
    keys: np.ndarray  # (n,): a hash of the cells that may move

    @staticmethod
    def of(X: Floats, stated: Set, is_exact: np.ndarray, columns: Indices) -> Noise:
        """The sets have no open side. ``is_exact``, of shape (n, p), marks the cells that stay."""
        clip = axes = None
        if isinstance(stated, Box):
            below, above = stated._bars(X.shape)
            clip = stated._ends and tuple(end.values for end in stated._ends)
        elif (sets := stated._about(X).sets).axes.diagonal:
            below = above = sets.extents()
        else:
            below = above = sets.radii[:, None]
            axes, columns = sets.axes, np.arange(X.shape[1])
        below, above = (np.where(is_exact, 0.0, bars) for bars in (below, above))
        return Noise(X, below, above, clip, axes, columns, _hashes(np.where(is_exact, 0.0, X)))

    @property
    def is_gaussian(self) -> np.ndarray:
        """Which rows' errors are symmetric and unclipped."""
        is_plain = self.below == self.above
        if self.clip is not None:
            is_plain &= (self.below == 0) | (np.isinf(self.clip[0]) & np.isinf(self.clip[1]))
        return np.asarray(is_plain.all(axis=1))

    def deviations(self, w: Floats) -> Floats:
        """The standard deviation of x·w, in the rows that are ``is_gaussian``."""
        parts = self.below * w
        return np.hypot.reduce(abs(parts if self.axes is None else self.axes.pull(parts)), axis=1)

    def chance_beyond(self, multiples: Floats) -> Floats:
        """At least the chance that a row leaves its box and its ellipsoid, as ``beyond`` has it."""
        n_moving = np.count_nonzero((self.below + self.above)[:, self.columns], axis=1)
        n_normals = np.maximum(n_moving, 1) if self.axes is None else len(self.columns)
        of_box = bdtrc(0, n_moving, erfc(multiples[:, 0] / np.sqrt(2)))
        return np.asarray(np.minimum(of_box, chdtrc(n_normals, multiples[:, 1] ** 2)))

    def beyond(
        self, multiples: Floats, rows: Indices, draws: Draws
    ) -> Iterator[tuple[Indices, Floats]]:
        """In batches, the draws of these rows that leave both the box and the ellipsoid.

        ``multiples``, of shape (n, 2), says how many times larger than the errors those two are.
        Each batch is the row of each draw, in rising order, and the moved rows.

        New normal numbers for every row would cost more than predicting them. So the rows share a
        pool, of which each takes a run, with signs of its own. The run is chosen by a hash of the
        row, so its draws are independent of each other and do not depend on the other rows.
        """
        if not len(rows) or not (q := len(self.columns)):
            return
        p, keys = self.X.shape[1], self.keys[rows]
        width = p if self.axes is None or self.axes.shared else p * p
        step = max(CELLS // p, 1)
        starts = (keys % np.uint64(step)).astype(np.intp)
        patterns = (keys >> np.uint64(64 - _SIGN_BITS)).astype(np.intp)
        for first in range(0, draws.size, step):
            count, random = (
                min(step, draws.size - first),
                np.random.default_rng([draws.seed, first]),
            )
            pool = np.zeros((step + count, p))
            pool[:, self.columns] = random.standard_normal((len(pool), q))
            signs = np.where(random.random((2**_SIGN_BITS, p)) < 0.5, -1.0, 1.0)
            lengths = np.column_stack(
                [np.linalg.norm(pool, order, axis=1) for order in (np.inf, 2)]
            )
            runs = sliding_window_view(np.asfortranarray(lengths), count, axis=0)
            size = max(CELLS // (count * width), 1)
            for batch in (slice(at, at + size) for at in range(0, len(rows), size)):
                is_beyond = (runs[starts[batch]] >= multiples[rows[batch], :, None]).all(axis=1)
                counts = np.count_nonzero(is_beyond, axis=1)
                if counts.any():
                    shifts = starts[batch] - count * np.arange(len(counts))
                    z = pool.take(np.flatnonzero(is_beyond) + shifts.repeat(counts), axis=0)
                    z *= signs[patterns[batch]].repeat(counts, axis=0)
                    yield rows[batch].repeat(counts), self._moved(rows[batch], counts, z)

    def _moved(self, rows: Indices, counts: Indices, z: Floats) -> Floats:
        """Each row so many times, moved by its standard normal vectors, which are overwritten."""
        if self.axes is not None:
            z = self.axes.take(rows.repeat(counts)).push(z)
        below, above = self.below[rows], self.above[rows]
        bars = above.repeat(counts, axis=0)
        z *= bars if (below == above).all() else np.where(z < 0, below.repeat(counts, axis=0), bars)
        z += self.X[rows].repeat(counts, axis=0)
        return z if self.clip is None else np.clip(z, *self.clip, out=z)


def _hashes(X: Floats) -> np.ndarray:
    """``row_keys``, stirred so that every bit varies: those of round numbers end in many zeros."""
    keys = row_keys(X)
    for _ in range(2):
        keys = (keys ^ keys >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return keys ^ keys >> np.uint64(32)
