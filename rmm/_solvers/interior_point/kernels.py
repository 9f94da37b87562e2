"""The compiled loops of the interior-point method: cone arithmetic, and products with the rows.

A cone vector holds ``flat`` non-negative numbers, first ξ and then the bounded parts, and then
second-order cones of ``dim`` entries each. The Nesterov–Todd scaling W satisfies W z = W⁻¹ s. It is
stored as z/s for the flat part and, for each cone, as a point q with q₀² − ‖q₁‖² = 1 and a number
k, so that W⁻² = k (2qqᵀ − J), J = diag(1, −1, …).

Row i reads M_i·x + ξ_i + η_i. After the ``width`` variables that M multiplies, x holds the ξ and
then the η, either of which may be absent. M has the shape (n, width), and r that of x. The slacks
s, the multipliers z, their steps ds and dz, and q are cone vectors. k has an entry for each cone.
"""

import numpy as np

from ..._support.jit import inner_kernel, kernel
from ..._support.types import Floats

# How many ξ, η and bounded parts there are; where the rows' entries start, and how far apart.
Layout = tuple[int, int, int, int, int]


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
    """The scaling (q, k) at the cone vectors s and z."""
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


@kernel
def apply_rows(M: Floats, layout: Layout, x: Floats, size: int) -> Floats:
    """Gx, apart from the sets' own constraints."""
    slacks, bends, bounded, first, stride = layout
    (n, width), out = M.shape, np.empty(size)
    for i in range(n):
        row, total = M[i], 0.0
        for j in range(width):
            total += row[j] * x[j]
        if slacks:
            out[i] = x[width + i]
            total += out[i]
        out[first + i * stride] = total + (x[width + slacks + i] if bends else 0.0)
    for j in range(bounded):
        out[slacks + j] = x[j]
    return out


@kernel
def adjoint_rows(M: Floats, layout: Layout, z: Floats) -> Floats:
    """Gᵀz, apart from the sets' own constraints."""
    slacks, bends, bounded, first, stride = layout
    n, width = M.shape
    out = np.zeros(width + slacks + bends)
    for i in range(n):
        row, alpha = M[i], z[first + i * stride]
        for j in range(width):
            out[j] += alpha * row[j]
        if slacks:
            out[width + i] = z[i] + alpha
        if bends:
            out[width + slacks + i] = alpha
    for j in range(bounded):
        out[j] += z[slacks + j]
    return out


@kernel
def joint_weights(weights: Floats, slack_weights: Floats, bend: Floats) -> tuple[Floats, Floats]:
    """Eliminating ξ and η leaves a row the weight 1/Σ(1/weight), over its cone and those two.

    Returns the three inverse weights, of shape (n, 3), and the joint weight.
    """
    inverses, joint = np.zeros((len(weights), 3)), np.empty(len(weights))
    for i in range(len(joint)):
        inverses[i, 0] = 1 / weights[i]
        if len(slack_weights):
            inverses[i, 1] = 1 / slack_weights[i]
        if len(bend):
            inverses[i, 2] = bend[i]
        joint[i] = 1 / (inverses[i, 0] + inverses[i, 1] + inverses[i, 2])
    return inverses, joint


@kernel
def eliminate(M: Floats, layout: Layout, inverses: Floats, joint: Floats, r: Floats) -> Floats:
    """The right-hand side that is left for M's variables once ξ and η are eliminated."""
    slacks, bends, (n, width) = layout[0], layout[1], M.shape
    out = r[:width].copy()
    for i in range(n if slacks or bends else 0):
        shift = inverses[i, 1] * r[width + i] if slacks else 0.0
        shift += inverses[i, 2] * r[width + slacks + i] if bends else 0.0
        row, share = M[i], joint[i] * shift
        for j in range(width):
            out[j] -= share * row[j]
    return out


@kernel
def substitute(
    M: Floats, layout: Layout, inverses: Floats, joint: Floats, r: Floats, reduced: Floats
) -> Floats:
    """The whole solution, from the part ``reduced``, of shape (width,), for M's variables."""
    slacks, bends, (n, width) = layout[0], layout[1], M.shape
    x = np.empty(len(r))
    for j in range(width):
        x[j] = reduced[j]
    for i in range(n if slacks or bends else 0):
        row, moved = M[i], 0.0
        for j in range(width):
            moved += row[j] * reduced[j]
        cone, slack, bend = inverses[i, 0], inverses[i, 1], inverses[i, 2]
        on_slack = r[width + i] if slacks else 0.0
        on_bend = r[width + slacks + i] if bends else 0.0
        if slacks:
            x[width + i] = slack * joint[i] * (on_slack * (cone + bend) - bend * on_bend - moved)
        if bends:
            rest = on_bend * (cone + slack) - slack * on_slack - moved
            x[width + slacks + i] = bend * joint[i] * rest
    return x
