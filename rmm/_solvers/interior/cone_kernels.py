"""Compiled cone arithmetic for the interior-point method, in Nesterov–Todd scaling.

A vector holds ``flat`` non-negative numbers, then second-order cones of ``dim`` entries each.
The scaling W satisfies W z = W⁻¹ s. It is stored as z/s for the flat part and, for each cone, as
a point q with q₀² − ‖q₁‖² = 1 and a number k, so that W⁻² = k (2qqᵀ − J), J = diag(1, −1, …).
"""

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import Floats


@inner_kernel
def _tail_dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(1, len(a)):
        total += a[j] * b[j]
    return total


@inner_kernel
def _determinant(x: Floats) -> float:
    tail = np.sqrt(_tail_dot(x, x))
    return (x[0] - tail) * (x[0] + tail)


@inner_kernel
def _boost(q: Floats, sign: float, scale: float, x: Floats, out: Floats) -> None:
    """out = W⁻¹x for sign 1 and scale √k; out = Wx for sign −1 and scale 1/√k."""
    along = sign * _tail_dot(q, x)
    shift = sign * (x[0] + along / (1 + q[0]))
    out[0] = scale * (q[0] * x[0] + along)
    for j in range(1, len(x)):
        out[j] = scale * (x[j] + shift * q[j])


@kernel
def scaling(s: Floats, z: Floats, flat: int, dim: int) -> tuple[Floats, Floats]:
    q, k = np.empty(len(s)), np.empty((len(s) - flat) // dim)
    for i in range(flat):
        q[i] = z[i] / s[i]
    for c in range(len(k)):
        at = flat + c * dim
        sc, zc, qc = s[at : at + dim], z[at : at + dim], q[at : at + dim]
        s_size, z_size = np.sqrt(_determinant(sc)), np.sqrt(_determinant(zc))
        norm = np.sqrt(2 + 2 * (sc[0] * zc[0] + _tail_dot(sc, zc)) / (s_size * z_size))
        for j in range(1, dim):
            qc[j] = zc[j] / (z_size * norm) - sc[j] / (s_size * norm)
        qc[0] = np.sqrt(1 + _tail_dot(qc, qc))
        k[c] = z_size / s_size
    return q, k


@kernel
def weigh(q: Floats, k: Floats, x: Floats, flat: int, dim: int) -> Floats:
    """W⁻²x."""
    out = np.empty(len(x))
    for i in range(flat):
        out[i] = q[i] * x[i]
    for c in range(len(k)):
        at = flat + c * dim
        qc, xc, oc = q[at : at + dim], x[at : at + dim], out[at : at + dim]
        along = 2 * (qc[0] * xc[0] + _tail_dot(qc, xc))
        oc[0] = k[c] * (along * qc[0] - xc[0])
        for j in range(1, dim):
            oc[j] = k[c] * (along * qc[j] + xc[j])
    return out


@kernel
def corrector(
    q: Floats, k: Floats, s: Floats, z: Floats, ds: Floats, dz: Floats, goal: Floats, dim: int
) -> Floats:
    """Mehrotra's T, such that dz = T − W⁻²ds aims each product s∘z at its goal."""
    flat = len(goal) - len(k)
    out, work = np.empty(len(s)), np.empty((3, dim))
    for i in range(flat):
        out[i] = (goal[i] - ds[i] * dz[i]) / s[i] - z[i]
    point, a, b = work[0], work[1], work[2]
    for c in range(len(k)):
        at = flat + c * dim
        qc, oc, zc, root = q[at : at + dim], out[at : at + dim], z[at : at + dim], np.sqrt(k[c])
        _boost(qc, -1.0, 1 / root, zc, point)
        _boost(qc, 1.0, root, ds[at : at + dim], a)
        _boost(qc, -1.0, 1 / root, dz[at : at + dim], b)
        head = goal[flat + c] - a[0] * b[0] - _tail_dot(a, b)
        for j in range(1, dim):
            a[j] = -a[0] * b[j] - b[0] * a[j]
        a[0] = (point[0] * head - _tail_dot(point, a)) / _determinant(point)
        for j in range(1, dim):
            a[j] = (a[j] - a[0] * point[j]) / point[0]
        _boost(qc, 1.0, root, a, oc)
        for j in range(dim):
            oc[j] -= zc[j]
    return out


@kernel
def longest_step(x: Floats, dx: Floats, flat: int, dim: int) -> float:
    """The largest t for which x + t·dx is still in the cone."""
    rate = 0.0
    for i in range(flat):
        rate = max(rate, -dx[i] / x[i])
    for at in range(flat, len(x), dim):
        xc, dc = x[at : at + dim], dx[at : at + dim]
        size = np.sqrt(_determinant(xc))
        head = (xc[0] * dc[0] - _tail_dot(xc, dc)) / size
        shift = (head + dc[0]) / (xc[0] + size)
        tail = 0.0
        for j in range(1, dim):
            tail += (dc[j] - shift * xc[j]) ** 2
        rate = max(rate, (np.sqrt(tail) - head) / size)
    return 1 / rate
