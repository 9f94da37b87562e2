"""Every dense problem as: minimise ½xᵀPx + cᵀx subject to Gx − h in a cone.

x is (the weights' parts, the sets' own variables, the intercept, γ, ξ, η). The hard margin takes
the always-feasible form: minimise ½‖w‖² − γ with margins ≥ γ. A soft margin asks that

    margin_i + ξ_i ≥ g′(α_i),

where g is the loss's dual term and α_i the row's own multiplier. The slack ξ_i ≥ 0 keeps α_i at
most C_i, where the loss has that bound. For the hinge g′ = 1. For a smooth loss, η_i is the change
in −g′(α_i) over one step, which enters as one more variable with a quadratic cost.

The caller's inequalities are more rows of G. Under the hard margin their bounds are multiplied by
γ, as the margins' own 1 is, and the classifier is (w, b)/γ.
"""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.losses import SmoothLoss
from ..._model.problem import Problem
from ..._support.types import Floats
from .equalities import Equalities
from .normal_equations import Hessian, Solve, factorise
from .parts import Parts
from .reaches import FORMS


class ConicForm:
    """The operators of that form. A cone vector holds ξ, the bounded parts, the caller's
    inequalities, the rows, and the rest.
    """

    def __init__(self, problem: Problem) -> None:
        self.careful = False  # whether to pay for the steadier start and factorisation
        self._loss, self._lasso, n = problem.loss, problem.penalty.lasso, problem.shape[0]
        parts = self._parts = Parts(problem)
        reach = self._reach = next(f for f in FORMS if f.takes(problem.sets))(problem.sets, parts)
        signs, hard = problem.signs[:, None], problem.loss.hard
        self._scores = signs * parts.split(problem.rows.whole())
        columns = [signs] * problem.fit_intercept + [-np.ones((n, 1))] * hard
        self._M = np.ascontiguousarray(np.hstack([reach.row_matrix(self._scores), *columns]))
        width = self._width = self._M.shape[1]

        slacks = n if not hard and problem.loss.most_alpha[0] < np.inf else 0
        bends = n if problem.loss.smooth else 0
        self._linear, levels, self.equalities = self._linear_rows(problem)
        first, self.dim = slacks + parts.bounded + len(levels), reach.dim
        own = first + (0 if reach.holds_rows else n)
        self.flat, stride = own + reach.flat, reach.dim if reach.holds_rows else 1
        self._has_slacks = slacks > 0
        self._slacks = slice(slacks)
        self._bounds = slice(slacks, slacks + parts.bounded)
        self._inequalities = slice(self._bounds.stop, first)
        self._own = slice(own, None)
        self._heads = slice(first, first + n * stride, stride)
        self._xi, self._eta = slice(width, width + slacks), slice(width + slacks, None)

        self.P, self.c = np.zeros((2, width + slacks + bends))
        self.P[: len(parts)], self.c[: len(parts)] = problem.penalty.ridge, self._lasso
        self.c[self._xi] = problem.costs[:slacks]
        self.h, self._bend = np.zeros(self.flat + reach.cones * reach.dim), np.empty(0)
        self.h[self._inequalities] = levels
        if hard:
            self.c[-1] = -1
        else:
            self.h[self._heads] = 1

    def _linear_rows(self, problem: Problem) -> tuple[Floats, Floats, Equalities]:
        """The caller's inequalities in the first variables, with their levels; the equalities."""
        rows, levels, count = np.zeros((0, self._width)), np.zeros(0), 0
        self._to_multipliers = None
        if problem.constraints is not None:
            G, g, levels, count, self._to_multipliers = problem.constraints.standard_form
            scores, hard = self._parts.split(G.toarray()), problem.loss.hard
            extras = np.zeros((len(g), self._reach.extras))
            rows = np.column_stack(
                [scores, extras, *[g] * problem.fit_intercept, *[-levels] * hard]
            )
            levels = levels * (not hard)
        return rows[:count], levels[:count], Equalities(rows[count:], levels[count:])

    def start(self, room: float) -> tuple[Floats, Floats, Floats]:
        """An interior (x, s, z) near w = 0, with ``room`` times the slack that seems to be needed.

        Too much slack costs a few iterations; far too little jams the method.
        """
        x, z, n, hard = np.zeros(len(self.P)), np.zeros(len(self.h)), len(self._M), self._loss.hard
        alpha = np.full(n, 1 / n) if hard else self._loss.costs / 2
        z[self._slacks], z[self._heads] = alpha[self._slacks], alpha
        total, count = float(alpha.sum()), self._parts.bounded
        longest = 2 * np.sqrt(total)  # a bound on ‖w‖
        if hard:
            longest = float(np.linalg.norm(alpha @ self._M[:, : len(self._parts)])) + 0.1
            room *= longest**2
        if count:
            # What a unit of each part costs. Paired parts start equal, so that their scores cancel.
            scores = self._scores[:, :count]
            cost = self._lasso + np.maximum(0, alpha @ (scores - self._M[:, :count]))
            if not self._parts.paired.all():
                cost += ~self._parts.paired * (alpha @ np.abs(scores))
            x[:count] = 2 / (count * cost / (room * total) + np.sqrt(2 * count) / longest)
            z[self._bounds] = 2 * room * total / (count * x[:count])
        needed = self._reach.start(x, z[self._own], alpha, room * total, longest)
        needed -= self._M @ x[: self._width]
        if hard:
            x[-1] = -room - needed.max()
            return self._with_slacks(x, z, room, longest)
        cheapness = np.maximum(1, total / n / alpha) if self.careful else 1
        slack = 1 + room * cheapness + np.maximum(needed, 0)
        self.linearise(x, z)
        x[self._xi if self._has_slacks else self._eta] = slack
        return self._with_slacks(x, z, room * total, 1.0)

    def _with_slacks(
        self, x: Floats, z: Floats, products: float, step: float
    ) -> tuple[Floats, Floats, Floats]:
        """The caller's inequalities need not hold at the start, so their s is not yet Gx − h."""
        s, rows = self.apply(x) - self.h, self._inequalities
        s[rows] = np.abs(s[rows]) + step
        z[rows] = products / (len(self._linear) * s[rows])
        return x, s, z

    def linearise(self, x: Floats, z: Floats) -> None:
        """Model a smooth loss about these multipliers. Its η then start again from zero."""
        loss = self._loss
        if isinstance(loss, SmoothLoss):
            alpha = z[self._heads]
            rest = z[self._slacks] if self._has_slacks else loss.costs - alpha
            self.h[self._heads], fall = loss.margin_at(alpha / loss.costs, rest / loss.costs)
            self._bend = fall / loss.costs
            x[self._eta], self.P[self._eta], self.c[self._eta] = 0, 1 / self._bend, alpha

    def objective_size(self, x: Floats) -> float:
        """About how large the objective is: α stands in for a smooth loss, which it is near."""
        return abs(float((0.5 * self.P * x + self.c) @ x)) + float(self.c[self._eta].sum())

    def apply(self, x: Floats) -> Floats:
        """Gx."""
        out, rows = np.empty(len(self.h)), self._M @ x[: self._width]
        if self._has_slacks:
            rows += x[self._xi]
        if self._loss.smooth:
            rows += x[self._eta]
        out[self._slacks], out[self._bounds] = x[self._xi], x[: self._parts.bounded]
        out[self._heads] = rows
        if len(self._linear):
            out[self._inequalities] = self._linear @ x[: self._width]
        self._reach.apply(x, out[self._own])
        return out

    def adjoint(self, z: Floats) -> Floats:
        """Gᵀz."""
        out, alpha = np.empty(len(self.P)), np.ascontiguousarray(z[self._heads])
        out[: self._width] = alpha @ self._M
        out[: self._parts.bounded] += z[self._bounds]
        if len(self._linear):
            out[: self._width] += z[self._inequalities] @ self._linear
        if self._has_slacks:
            out[self._xi] = z[self._slacks] + alpha
        if self._loss.smooth:
            out[self._eta] = alpha
        self._reach.add_adjoint(z[self._own], out)
        return out

    def newton_system(self, q: Floats, k: Floats) -> Solve:
        """Factorise P + GᵀW⁻²G, with each row's ξ and η eliminated."""
        t, width = len(self._parts), self._width
        hessian = Hessian(self.P[: self._width].copy(), self._M, q[self._heads])
        hessian.diagonal[: self._parts.bounded] += q[self._bounds]
        self._reach.add_curvature(hessian, q[self._own], k)
        # A row is left with the weight 1/Σ(1/weight), over its cone, its ξ and its η.
        cone = 1 / hessian.row_weights
        slack = 1 / q[self._slacks] if self._has_slacks else 0.0
        bend = self._bend if self._loss.smooth else 0.0
        joint = 1 / (cone + slack + bend)
        if len(self._linear):
            hessian.terms.append((hessian.sheared(self._linear), q[self._inequalities]))
        hessian.terms.append((hessian.rows, joint))
        reduced, shear = factorise(hessian, width - t, self.careful), hessian.shear

        def solve_soft(r: Floats) -> Floats:
            on_slack = slack * r[self._xi] if self._has_slacks else 0.0
            on_bend = bend * r[self._eta] if self._loss.smooth else 0.0
            x = np.empty(len(r))
            x[:width] = reduced(r[:width] - (joint * (on_slack + on_bend)) @ hessian.rows)
            moved = hessian.rows @ x[:width]
            if self._has_slacks:
                x[self._xi] = joint * (on_slack * (cone + bend) - slack * (on_bend + moved))
            if self._loss.smooth:
                x[self._eta] = joint * (on_bend * (cone + slack) - bend * (on_slack + moved))
            return x

        def solve(r: Floats) -> Floats:
            if shear is not None:
                r = r.copy()
                r[t] += shear @ r[:t]
            x = reduced(r) if self._loss.hard else solve_soft(r)
            if shear is not None:
                x[:t] += shear * x[t]
            return x

        return solve

    def balance(self, x: Floats, z: Floats) -> Floats:
        """Each bounded part over its multiplier. It falls to zero just where the part does."""
        return x[: self._parts.bounded] / z[self._bounds]

    def candidate(self, x: Floats, z: Floats, zeros: np.ndarray | None = None) -> Candidate:
        """``zeros`` marks the bounded parts to take as exactly zero."""
        values = x[: len(self._parts)].copy()
        if zeros is not None:
            values[: len(zeros)][zeros] = 0
        moves = self._reach.moves(z[self._own])
        w, alpha = self._parts.join(values), z[self._heads].copy()
        if self._to_multipliers is None:
            return Candidate(w, alpha, moves, interior=True)
        of_equalities = self.equalities.multipliers(self.P * x + self.c - self.adjoint(z))
        multipliers = self._to_multipliers @ np.append(z[self._inequalities], of_equalities)
        level = x[-1] if self._loss.hard else 1.0
        return Candidate(w / level if level > 0 else None, alpha, moves, True, multipliers)
