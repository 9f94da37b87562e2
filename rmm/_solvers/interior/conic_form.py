"""Every dense problem as: minimise ½xᵀPx + cᵀx subject to Gx − h in a cone.

x is (weights, extras, ξ). The extras are the reach t where rows share one, the intercept and, for
the hard margin, the margin γ in the always-feasible form: minimise ½‖w‖² − γ with margins ≥ γ.
Each row gives M x + ξ ≥ 1 (or ≥ 0). The sets enter in one of four ways:

boxes       w = w⁺ − w⁻ with both ≥ 0, so that h_i is linear
l2, shared  one cone ‖bars ⊙ w‖ ≤ t, and h_i = r_i t
l1, shared  −t ≤ bars ⊙ w ≤ t, and h_i = r_i t
l2, cells   each row's own inequality is a cone, with tail e_i ⊙ w
"""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.types import Floats
from .normal_equations import Solve, factorise


def has_form(problem: Problem) -> bool:
    sets = problem.sets
    known = sets.norm.order in (2, np.inf) or (sets.norm.order == 1 and sets.shared)
    return known and sets.axes.diagonal and problem.penalty.is_round and not problem.loss.smooth


class ConicForm:
    """The operators of that form. Cone vectors hold ξ, then the flat constraints, then cones."""

    def __init__(self, problem: Problem) -> None:
        self.careful = False  # whether to pay for the steadier start and factorisation
        X, signs, sets = problem.rows.whole(), problem.signs[:, None], problem.sets
        n, p = self._n, self._p = X.shape
        self._costs = None if problem.loss.hard else problem.costs
        self._kind = "none" if sets.is_zero else sets.norm.name
        self._kind = "cells" if self._kind == "l2" and not sets.shared else self._kind
        self._bars = sets.extents() if self._kind == "cells" else np.ones(p)
        self._split = np.empty(0, dtype=np.intp)  # the columns that have a w⁻
        columns = [signs * X]
        if self._kind == "linf":
            extents = np.broadcast_to(sets.extents(), (n, p))
            self._split = np.flatnonzero(extents.any(axis=0))
            columns = [columns[0] - extents, -(columns[0] + extents)[:, self._split]]
        elif self._kind in ("l2", "l1"):
            bars = np.broadcast_to(sets.axes.widths(sets.norm, p)[0], p)
            unit = float(np.median(bars[bars > 0]))
            self._bars = bars / unit
            columns.append(-unit * sets.radii[:, None])
        columns += [signs] * problem.fit_intercept + [-np.ones((n, 1))] * (self._costs is None)
        self._M = np.hstack(columns)
        self._weights, self._width = p + len(self._split), self._M.shape[1]
        self._signed = np.concatenate([self._split, np.arange(p, self._weights)])
        self._slacks = 0 if self._costs is None else n

        self.dim = p + 1
        own = {"linf": len(self._signed), "l1": 2 * p}.get(self._kind, 0)
        self.flat = self._slacks + (0 if self._kind == "cells" else n + own)
        size = self.flat + {"l2": 1, "cells": n}.get(self._kind, 0) * self.dim
        self._sets = slice(self._slacks + n, None)
        self._heads = slice(self._slacks, self._slacks + n)
        if self._kind == "cells":
            self._heads = slice(self._slacks, None, self.dim)
        self.P = (np.arange(self._width + self._slacks) < self._weights).astype(float)
        self.c, self.h = np.zeros(len(self.P)), np.zeros(size)
        if self._costs is None:
            self.c[-1] = -1
        else:
            self.c[self._width :], self.h[self._heads] = self._costs, 1

    def start(self, room: float) -> tuple[Floats, Floats, Floats]:
        """An interior (x, s, z) at w = 0, with ``room`` times the slack that seems to be needed.

        Too much slack costs a few iterations; far too little jams the method.
        """
        x, z, n, p = np.zeros(len(self.P)), np.zeros(len(self.h)), self._n, self._p
        alpha = np.full(n, 1 / n) if self._costs is None else self._costs / 2
        z[: self._slacks], z[self._heads] = alpha[: self._slacks], alpha
        total, pull = float(alpha.sum()), alpha @ self._M
        longest = 2 * np.sqrt(total)  # a bound on ‖w‖
        if self._costs is None:
            longest = float(np.linalg.norm(pull[: self._weights])) + 0.1
            room *= longest**2
        if self._kind == "linf":
            count = len(self._split)
            extent = -(pull[self._split] + pull[p : self._weights]) / 2
            size = 1 / (count * extent / (room * total) + np.sqrt(count) / longest)
            x[self._signed] = np.tile(size, 2)
            z[self._sets] = room * total / (count * x[self._signed])
        elif self._kind in ("l2", "l1"):
            x[p] = 1 / (-pull[p] / (room * total) + 1 / (longest * self._bars.max()))
            sides = 1 if self._kind == "l2" else 2 * p
            z[self._sets][:sides] = room * total / (sides * x[p])
        reach = -(self._M @ x[: self._width])
        if self._costs is None:
            x[-1] = -room - reach.max()
        else:
            cheapness = np.maximum(1, total / n / alpha) if self.careful else 1
            x[self._width :] = 1 + room * cheapness + reach
        return x, self.apply(x) - self.h, z

    def apply(self, x: Floats) -> Floats:
        """Gx."""
        out, p, slack = np.empty(len(self.h)), self._p, x[self._width :]
        out[: self._slacks] = slack
        out[self._heads] = self._M @ x[: self._width]
        if self._slacks:
            out[self._heads] += slack
        if self._kind == "cells":
            np.multiply(self._bars, x[:p], out=self._tails(out))
        elif self._kind == "linf":
            out[self._sets] = x[self._signed]
        elif self._kind == "l2":
            out[self.flat], out[self.flat + 1 :] = x[p], self._bars * x[:p]
        elif self._kind == "l1":
            out[self._sets] = np.concatenate([x[p] - self._bars * x[:p], x[p] + self._bars * x[:p]])
        return out

    def adjoint(self, z: Floats) -> Floats:
        """Gᵀz."""
        out, p, alpha = np.empty(len(self.P)), self._p, np.ascontiguousarray(z[self._heads])
        out[: self._width] = alpha @ self._M
        out[self._width :] = z[: self._slacks] + alpha[: self._slacks]
        own = z[self._sets]
        if self._kind == "cells":
            out[:p] += np.einsum("ij,ij->j", self._bars, self._tails(z))
        elif self._kind == "linf":
            out[self._signed] += own
        elif self._kind == "l2":
            out[p] += own[0]
            out[:p] += self._bars * own[1:]
        elif self._kind == "l1":
            out[p] += own.sum()
            out[:p] += self._bars * (own[p:] - own[:p])
        return out

    def newton_system(self, q: Floats, k: Floats) -> Solve:
        """Factorise P + GᵀW⁻²G, with each row's ξ eliminated."""
        p, width = self._p, self._width
        d, M, theta, terms, shear = self.P[:width].copy(), self._M, q[self._heads], [], None
        if self._kind in ("l2", "cells"):
            # W⁻² as squares: kκ (head + 2q₀ q₁·tail/κ)² + k‖tail‖² − (2k/κ)(q₁·tail)².
            head = q[self.flat :: self.dim]
            kappa = 2 * head**2 - 1
            tails = np.zeros((len(k), width))
            tails[:, :p] = self._tails(q) * self._bars
            d[:p] += k @ np.atleast_2d(self._bars) ** 2
            terms.append((tails, -2 * k / kappa))
            tilt = tails * (2 * head / kappa)[:, None]
            if self._kind == "cells":
                M, theta = M + tilt, k * kappa
            else:
                tilt[0, p] = 1
                terms.append((tilt, k * kappa))
        elif self._kind == "linf":
            d[self._signed] += q[self._sets]
        elif self._kind == "l1":
            # In w − shear·t the bounds on w and t separate, with no cancellation.
            upper, lower = q[self._sets][:p], q[self._sets][p:]
            d[:p] += (upper + lower) * self._bars**2
            d[p] = ((upper + lower + 4 * upper * lower * self._bars**2) / d[:p]).sum()
            shear, M = (upper - lower) * self._bars / d[:p], M.copy()
            M[:, p] += M[:, :p] @ shear
        both = theta + q[: self._slacks] if self._slacks else theta
        share = theta / both
        terms.append((M, share * q[: self._slacks] if self._slacks else theta))
        reduced = factorise(d, terms, width - self._weights, self.careful)

        def solve(r: Floats) -> Floats:
            x = r.copy()
            if shear is not None:
                x[p] += shear @ r[:p]
            if self._slacks:
                x[:width] -= (share * r[width:]) @ M
            x[:width] = reduced(x[:width])
            if self._slacks:
                x[width:] = r[width:] / both - share * (M @ x[:width])
            if shear is not None:
                x[:p] += shear * x[p]
            return x

        return solve

    def candidate(self, x: Floats, z: Floats) -> Candidate:
        w, alpha = x[: self._p].copy(), z[self._heads].copy()
        w[self._split] -= x[self._p : self._weights]
        moves = -self._tails(z) / alpha[:, None] if self._kind == "cells" else None
        return Candidate(w, alpha, moves, interior=True)

    def _tails(self, vector: Floats) -> Floats:
        return vector[self.flat :].reshape(-1, self.dim)[:, 1:]
