"""Compiled products with the rows' constraints, so that a small problem is not all overhead.

Row i reads M_i·x + ξ_i + η_i. After the ``width`` variables that M multiplies, x holds the ξ and
then the η, either of which may be absent. A cone vector starts with ξ, then the bounded parts.
"""

import numpy as np

from ..._support.jit import kernel
from ..._support.types import Floats

# How many ξ, η and bounded parts there are; where the rows' entries start, and how far apart.
Layout = tuple[int, int, int, int, int]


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
    M: Floats, layout: Layout, inverses: Floats, joint: Floats, r: Floats, found: Floats
) -> Floats:
    """The whole solution, from the part ``found`` for M's variables."""
    slacks, bends, (n, width) = layout[0], layout[1], M.shape
    x = np.empty(len(r))
    for j in range(width):
        x[j] = found[j]
    for i in range(n if slacks or bends else 0):
        row, moved = M[i], 0.0
        for j in range(width):
            moved += row[j] * found[j]
        cone, slack, bend = inverses[i, 0], inverses[i, 1], inverses[i, 2]
        on_slack = r[width + i] if slacks else 0.0
        on_bend = r[width + slacks + i] if bends else 0.0
        if slacks:
            x[width + i] = slack * joint[i] * (on_slack * (cone + bend) - bend * on_bend - moved)
        if bends:
            rest = on_bend * (cone + slack) - slack * on_slack - moved
            x[width + slacks + i] = bend * joint[i] * rest
    return x
