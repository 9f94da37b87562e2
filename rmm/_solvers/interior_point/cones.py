"""The arithmetic of the cone, for all of its second-order cones at once.

A cone vector holds ``flat`` non-negative numbers, and then second-order cones of ``dim`` entries
each. Those are handled as the rows of a matrix, each a head and then a tail. The slacks s, the
multipliers z, and their steps ds and dz are cone vectors.
"""

import numpy as np

from ..._support.types import Floats


class Scaling:
    """The Nesterov–Todd scaling W at s and z, which satisfies W z = W⁻¹ s.

    The cone vector ``q`` holds z/s for the flat part. For each cone it holds a point with
    q₀² − ‖q₁‖² = 1, and ``k`` a number, so that W⁻² = k (2qqᵀ − J), J = diag(1, −1, …).
    """

    def __init__(self, s: Floats, z: Floats, flat: int, dim: int) -> None:
        self._s, self._z, self._flat, self._dim = s, z, flat, dim
        self._has_cones = flat < len(s)
        self.q, self.k = np.empty(len(s)), np.empty(0)
        np.divide(z[:flat], s[:flat], out=self.q[:flat])
        if not self._has_cones:
            return
        s, z, q = self._cones(s), self._cones(z), self._cones(self.q)
        s_size, z_size = self._sizes = np.sqrt(_determinant(s)), np.sqrt(_determinant(z))
        norm = np.sqrt(2 + 2 * np.vecdot(s, z) / (s_size * z_size))
        np.subtract(_times(1 / (z_size * norm), z), _times(1 / (s_size * norm), s), out=q)
        q[:, 0] = np.sqrt(1 + _tail_dot(q, q))
        self.k = z_size / s_size

    def weigh(self, x: Floats) -> Floats:
        """W⁻²x."""
        flat, out = self._flat, np.empty(len(x))
        np.multiply(self.q[:flat], x[:flat], out=out[:flat])
        if self._has_cones:
            q, x, cones = self._cones(self.q), self._cones(x), self._cones(out)
            along = 2 * np.vecdot(q, x)
            np.add(_times(along, q), x, out=cones)
            cones[:, 0] = along * q[:, 0] - x[:, 0]
            cones *= self.k[:, None]
        return out

    def corrector(self, ds: Floats, dz: Floats, goal: Floats) -> Floats:
        """Mehrotra's T, such that dz = T − W⁻²ds aims each product s∘z at its goal."""
        flat, out = self._flat, np.empty(len(ds))
        out[:flat] = (goal[:flat] - ds[:flat] * dz[:flat]) / self._s[:flat]
        if self._has_cones:
            # The factors √k of W cancel in the product of the steps, and leave one k at the end.
            q = self._cones(self.q)
            point = _boost(q, -1, self._cones(self._z))
            a, b = _boost(q, 1, self._cones(ds)), _boost(q, -1, self._cones(dz))
            # Solve point∘x = goal − a∘b, whose tail is −tails.
            head, tails = goal[flat:] - np.vecdot(a, b), _times(a[:, 0], b)
            tails += _times(b[:, 0], a)
            x_head = (point[:, 0] * head + _tail_dot(point, tails)) / _determinant(point)
            tails += _times(x_head, point)
            x = _times(-self.k / point[:, 0], tails)
            x[:, 0] = self.k * x_head
            self._cones(out)[:] = _boost(q, 1, x)
        out -= self._z
        return out

    def longest_step(self, ds: Floats, dz: Floats) -> float:
        """The largest t for which s + t·ds and z + t·dz are still in the cone."""
        flat, rate = self._flat, np.float64(0)
        for i, (x, dx) in enumerate([(self._s, ds), (self._z, dz)]):
            if flat:
                rate = max(rate, -(dx[:flat] / x[:flat]).min())
            if self._has_cones:
                rate = max(rate, _exit_rates(self._cones(x), self._cones(dx), self._sizes[i]).max())
        return float(1 / rate)

    def _cones(self, vector: Floats) -> Floats:
        return vector[self._flat :].reshape(-1, self._dim)


def _times(factors: Floats, cones: Floats) -> Floats:
    return factors[:, None] * cones


def _tail_dot(a: Floats, b: Floats) -> Floats:
    return np.vecdot(a[:, 1:], b[:, 1:])


def _determinant(x: Floats) -> Floats:
    tail = np.sqrt(_tail_dot(x, x))
    return (x[:, 0] - tail) * (x[:, 0] + tail)


def _boost(q: Floats, sign: int, x: Floats) -> Floats:
    """W⁻¹x/√k for sign 1, and √k Wx for sign −1."""
    along = sign * _tail_dot(q, x)
    out = _times(sign * (x[:, 0] + along / (1 + q[:, 0])), q)
    out += x
    out[:, 0] = q[:, 0] * x[:, 0] + along
    return out


def _exit_rates(x: Floats, dx: Floats, sizes: Floats) -> Floats:
    """1/t for the t at which x + t·dx leaves each cone. ``sizes`` are √det x."""
    head = (x[:, 0] * dx[:, 0] - _tail_dot(x, dx)) / sizes
    tails = _times((head + dx[:, 0]) / (x[:, 0] + sizes), x)
    tails -= dx
    return (np.sqrt(_tail_dot(tails, tails)) - head) / sizes
