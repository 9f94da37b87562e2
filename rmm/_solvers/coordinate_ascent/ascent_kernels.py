"""Compiled dual coordinate ascent, on dense or CSR rows.

With v = Σ α y x and s = ε·α, it maximises Σα − ½ ridge ‖w(v, s)‖² over 0 ≤ α ≤ C, where w(v, s) is
what the sets and the penalty leave of v. An intercept adds −b (y·α) − ½ρ (y·α)², with b moved after
every sweep. Under ℓ2 radii w is a multiple of v, which is followed exactly. Otherwise it is
followed along a tangent (see ``linearise``), which is taken afresh every so often.

Arguments that are None choose the variant at compile time: ``columns`` for dense rows, and
``primal_map`` for ℓ2 radii. The arrays, whose fields are named below, are:

    data, columns  (entries,)           X's entries, row after row, and the column of each
    table          (n, ROW_FIELDS)      a record for each row, which holds its α
    active         (at most n,)         the rows that a sweep visits
    v, w           (p,)
    state          (STATE_FIELDS,)      the numbers that outlast a call
    given          (3, p)               each column's BAR, FLOOR and CEILING
    tangent        (p, TANGENT_FIELDS)  ``primal_map`` is (given, w, tangent)
"""

import numpy as np

from ..._support.jit import inner_kernel, kernel, prefetch
from ..._support.types import Floats

# A row's numbers sit together, so that visiting it costs one cache miss and not five.
ALPHA, SIGN, RADIUS, COST, SQUARE, START, STOP, CURVATURE = range(ROW_FIELDS := 8)
# So do a column's, in the tangent: w_j = GAIN × (v_j − clip(v_j, LOW, HIGH)) − SHIFT × DW_DS.
LOW, HIGH, GAIN, DW_DS = range(TANGENT_FIELDS := 4)
# What is given of a column: its error bar, and the range of v_j in which the penalty zeroes w_j.
BAR, FLOOR, CEILING = range(3)
(
    TOTAL_RADIUS,  # s
    IMBALANCE,  # y·α
    INTERCEPT,
    RHO,
    SWEEPS,
    SHRINK_AT,  # a row held at a bound by a slope above this is left out of later sweeps
    TARGET,  # the gap among the active rows at which to stop; negative until the first sweep
    V_SQUARE,  # ℓ2 radii: ‖v‖²
    V_NORM,
    HIDDEN,  # ℓ2 radii: what scaling the heavy columns hides of ‖v‖²
    RIDGE,
    IS_BOX,
    MOST_BEND,
    BEND,  # s/REACH for an ellipsoid, up to MOST_BEND: how strongly it holds w's direction
    REACH,  # of a set of radius 1
    SHRINKAGE,  # how fast REACH falls with SHIFT
    SHIFT,  # the change in s since the tangent was taken, less BEND times that in REACH
    TANGENT_RADIUS,  # s where the tangent was taken
    TANGENT_AGE,  # entries of X read since then
) = range(STATE_FIELDS := 19)

_BOLDEST = 0.05  # the least share of the safe curvature with which a step is tried
_SUFFICIENT = 0.1  # the share of its first-order gain that such a step must achieve
_LONG_WAY = 1e-3  # the fall in the gap after which shrunk rows deserve another look
_STALE_RADIUS = 0.1  # the relative change in s that calls for a new tangent
_STALE_AGE = 4  # and the entries read, for each column: so tangents take a fixed share of the time
_ROW_LEAD, _RECORD_LEAD = 4, 12  # visits ahead: about the time that main memory takes to answer
_TINY = 1e-300


@kernel
def row_squares(data: Floats, table: Floats) -> None:
    """Write each row's squared length to its record."""
    for i in range(len(table)):
        total = 0.0
        for j in range(np.uint64(table[i, START]), np.uint64(table[i, STOP])):
            total += data[j] * data[j]
        table[i, SQUARE] = total


@inner_kernel
def _beyond(value: float, low: float, high: float) -> float:
    return value - min(max(value, low), high)


@inner_kernel
def _ellipsoid_reach(given: Floats, u: Floats, s: float, ridge: float, reach: float) -> float:
    """The t ≥ 0 at which the move z = e·u/(s e² + ridge·t) has length 1, by Newton's method."""
    bars, least = given[BAR], 0.0
    for j in range(len(u)):
        least = max(least, bars[j] * (abs(u[j]) - s * bars[j]) / ridge)
    reach = max(reach, least)
    for _ in range(50):
        square = fall = 0.0
        for j in range(len(u)):
            inverse = 1 / (s * bars[j] * bars[j] + ridge * reach + _TINY)
            z = bars[j] * u[j] * inverse
            square, fall = square + z * z, fall + z * z * inverse
        if not fall > 0:
            return 0.0
        before, reach = reach, max(least, reach + (np.sqrt(square) - 1) * square / (ridge * fall))
        if abs(reach - before) <= 1e-8 * reach:  # and the step just taken squares that
            break
    return reach


@kernel
def linearise(given: Floats, v: Floats, state: Floats, w: Floats, tangent: Floats) -> None:
    """Fill in w(v, s), and the tangent that says how it changes with v and s.

    A box soft-thresholds v_j by s e_j. An ellipsoid divides it by ridge + e_j² s/REACH.
    """
    s, ridge, bars = max(state[TOTAL_RADIUS], 0.0), state[RIDGE], given[BAR]
    reach = bend = shrinkage = 0.0
    if state[IS_BOX]:
        for j in range(len(v)):
            low, high = given[FLOOR, j] - s * bars[j], given[CEILING, j] + s * bars[j]
            w[j] = _beyond(v[j], low, high) / ridge
            normal = bars[j] * ((w[j] > 0) - (w[j] < 0))
            tangent[j, LOW], tangent[j, HIGH] = low, high
            tangent[j, GAIN], tangent[j, DW_DS] = 1 / ridge, normal / ridge
            reach, shrinkage = reach + normal * w[j], shrinkage + normal * normal / ridge
    else:
        for j in range(len(v)):
            w[j] = _beyond(v[j], given[FLOOR, j], given[CEILING, j])
        reach = _ellipsoid_reach(given, w, s, ridge, state[REACH])
        bend = min(s / (reach + _TINY), state[MOST_BEND])
        for j in range(len(v)):
            u, square = w[j], bars[j] * bars[j]
            inverse = 1 / (s * square + ridge * reach + _TINY)
            w[j] = u * (reach * inverse) if s * square > 0 else u / ridge
            normal, divisor = square * u * inverse, ridge + bend * square
            shift = u - w[j] * divisor  # zero unless BEND is at its limit
            tangent[j, LOW], tangent[j, HIGH] = given[FLOOR, j] + shift, given[CEILING, j] + shift
            tangent[j, GAIN], tangent[j, DW_DS] = 1 / divisor, normal / divisor
            shrinkage += normal * tangent[j, DW_DS]
    state[REACH], state[BEND], state[SHRINKAGE] = reach, bend, shrinkage
    state[SHIFT], state[TANGENT_RADIUS], state[TANGENT_AGE] = 0.0, s, 0.0


@inner_kernel
def _column(columns: np.ndarray | None, entry: int, start: np.uint64) -> int | np.uint64:
    if columns is None:
        return entry - start
    return columns[entry]


@kernel
def move_to(
    data: Floats, columns: np.ndarray | None, table: Floats, v: Floats, state: Floats, alpha: Floats
) -> None:
    """Replace the multipliers, reading only the rows whose α changes."""
    for i in range(len(table)):
        step = alpha[i] - table[i, ALPHA]
        if step != 0:
            table[i, ALPHA] = alpha[i]
            state[TOTAL_RADIUS] += step * table[i, RADIUS]
            state[IMBALANCE] += step * table[i, SIGN]
            start, signed = np.uint64(table[i, START]), step * table[i, SIGN]
            for j in range(start, np.uint64(table[i, STOP])):
                v[_column(columns, j, start)] += signed * data[j]


@inner_kernel
def _clipped(step: float, alpha: float, cost: float) -> float:
    return min(cost - alpha, max(-alpha, step))


@inner_kernel
def _ball_step(
    row: tuple[float, ...], along: float, slope: float, ball: tuple[float, ...]
) -> tuple[float, float, float]:
    """By the curvature here, and if that step does not gain, by a bound that holds everywhere.

    Returns the step, and the new ‖v‖² and ‖v‖.
    """
    (alpha, cost, radius, square), (v_square, norm, s, rho) = row, ball
    length = max(0.0, norm - s)
    shrink, radial = (length / norm, along / norm) if norm > 0 else (0.0, 0.0)
    linear = slope + shrink * along - radius * length
    safe = (np.sqrt(square) + radius) ** 2 + rho
    local = (radial - radius) ** 2 + shrink * (square - radial * radial) + rho
    for curvature in (max(local, _BOLDEST * safe), safe):
        step = _clipped(slope / curvature, alpha, cost)
        growth = step * (2 * along + step * square)
        new_norm = np.sqrt(max(0.0, v_square + growth))
        new_length = max(0.0, new_norm - s - step * radius)
        rise = new_length - length
        if length > 0 and new_length > 0:
            rise = growth / (norm + new_norm) - step * radius
        gain = step * (linear - rho * step / 2) - rise * (length + new_length) / 2
        if gain >= _SUFFICIENT * step * slope:
            break
    return step, max(0.0, v_square + growth), new_norm


@inner_kernel
def _tangent_step(
    table: Floats,
    i: int,
    state: Floats,
    dm_ds: float,
    slope: float,
    column_bend: float,
    trial: float,
) -> float:
    """``column_bend`` is the curvature of the row's columns anywhere within the trial step."""
    radius = table[i, RADIUS]
    reach_rate = (dm_ds - radius * state[SHRINKAGE]) / (1 - state[BEND] * state[SHRINKAGE])
    shift_rate = radius - state[BEND] * reach_rate
    curvature = (
        max(column_bend - dm_ds * shift_rate - radius * reach_rate, column_bend / 2) + state[RHO]
    )
    table[i, CURVATURE] = curvature
    step = trial if abs(trial) * curvature <= abs(slope) else slope / curvature
    state[REACH] += step * reach_rate
    state[SHIFT] += step * shift_rate
    return step


@inner_kernel
def _shuffle(active: np.ndarray, seed: float) -> None:
    """Fisher and Yates's shuffle, on Knuth's linear congruential generator."""
    random = np.uint64(2 * seed + 1)
    for i in range(len(active) - 1, 0, -1):
        random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((random >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        active[i], active[other] = active[other], active[i]


@inner_kernel
def _fetch_ahead(data: Floats, columns: np.ndarray, table: Floats, far: int, near: int) -> None:
    """Start loading one row's record and another's entries: a cache line holds 8, or 16 columns."""
    prefetch(table, ROW_FIELDS * far)
    prefetch(table, ROW_FIELDS * far + ROW_FIELDS - 1)  # the table need not start on a line
    for entry in range(np.int64(table[near, START]), np.int64(table[near, STOP]) + 7, 16):
        prefetch(data, entry)
        prefetch(data, entry + 8)
        prefetch(columns, entry)


@inner_kernel
def _sweep(
    data: Floats,
    columns: np.ndarray | None,
    table: Floats,
    active: np.ndarray,
    v: Floats,
    state: Floats,
    primal_map: tuple[Floats, Floats, Floats] | None,
) -> tuple[int, float, float]:
    """Visit the active rows once, and move those that are not shrunk to the front.

    Returns how many those are, their share of the duality gap, and their largest violation.
    """
    last, kept, gap, worst = len(active) - 1, 0, 0.0, 0.0
    if primal_map is not None:
        given, w, tangent = primal_map
    for turn in range(len(active)):
        if columns is not None:
            far, near = active[min(turn + _RECORD_LEAD, last)], active[min(turn + _ROW_LEAD, last)]
            _fetch_ahead(data, columns, table, far, near)
        i = active[turn]
        start, stop = np.uint64(table[i, START]), np.uint64(table[i, STOP])
        alpha, cost = table[i, ALPHA], table[i, COST]
        sign, radius = table[i, SIGN], table[i, RADIUS]
        along = dm_ds = 0.0
        if primal_map is None:
            for j in range(start, stop):
                along += data[j] * v[_column(columns, j, start)]
            length = max(0.0, state[V_NORM] - state[TOTAL_RADIUS])
            margin = length * (sign * along / state[V_NORM] - radius) if length > 0 else 0.0
        else:
            moved = (
                abs(state[TOTAL_RADIUS] - state[TANGENT_RADIUS])
                > _STALE_RADIUS * state[TANGENT_RADIUS]
            )
            if state[TANGENT_AGE] > _STALE_AGE * len(v) or (moved and state[TANGENT_AGE]):
                linearise(given, v, state, w, tangent)
            state[TANGENT_AGE] += stop - start
            for j in range(start, stop):
                k = _column(columns, j, start)
                along += (
                    data[j] * tangent[k, GAIN] * _beyond(v[k], tangent[k, LOW], tangent[k, HIGH])
                )
                dm_ds += data[j] * tangent[k, DW_DS]
            margin = sign * (along - state[SHIFT] * dm_ds) - radius * state[REACH]
        slope = 1 - margin - sign * (state[INTERCEPT] + state[RHO] * state[IMBALANCE])
        if (alpha == 0 and slope < -state[SHRINK_AT]) or (
            alpha == cost and slope > state[SHRINK_AT]
        ):
            continue
        active[kept] = i
        kept += 1
        if (alpha == 0 and slope <= 0) or (alpha == cost and slope >= 0) or slope == 0:
            continue
        worst = max(worst, abs(slope))
        gap += (cost - alpha) * slope if slope > 0 else -alpha * slope
        if primal_map is None:
            row = alpha, cost, radius, table[i, SQUARE]
            ball = state[V_SQUARE], state[V_NORM], state[TOTAL_RADIUS], state[RHO]
            step, state[V_SQUARE], state[V_NORM] = _ball_step(row, sign * along, slope, ball)
        else:
            trial, column_bend = _clipped(2 * slope / table[i, CURVATURE], alpha, cost), 0.0
            for j in range(start, stop):
                k = _column(columns, j, start)
                end = v[k] + trial * sign * data[j]
                live = (min(v[k], end) <= tangent[k, LOW]) | (max(v[k], end) >= tangent[k, HIGH])
                column_bend += data[j] * data[j] * tangent[k, GAIN] * live
            step = _tangent_step(table, i, state, sign * dm_ds, slope, column_bend, trial)
        table[i, ALPHA] = cost if step == cost - alpha else alpha + step
        state[TOTAL_RADIUS] += step * radius
        state[IMBALANCE] += step * sign
        for j in range(start, stop):
            v[_column(columns, j, start)] += step * sign * data[j]
    return kept, gap, worst


@kernel
def run_sweeps(
    data: Floats,
    columns: np.ndarray | None,
    table: Floats,
    active: np.ndarray,
    v: Floats,
    state: Floats,
    primal_map: tuple[Floats, Floats, Floats] | None,
    goal: float,
    hard: bool,
    work: float,
    last_sweep: float,
) -> tuple[int, int, bool]:
    """Sweep until the active rows' gap is well within the goal, or has fallen a long way.

    Pauses after ``work`` visits to rows, or ``last_sweep``. Returns how many rows stay active, at
    the front of ``active``, the visits made, and whether it has finished.
    """
    count, visits, total = len(active), 0, 0.0
    while True:
        visits += count + len(v) // 100 + 10  # a sweep has some cost even with no rows
        state[SWEEPS] += 1
        _shuffle(active[:count], state[SWEEPS])
        if primal_map is None:
            square = state[HIDDEN]
            for j in range(len(v)):
                square += v[j] * v[j]
            state[V_SQUARE], state[V_NORM] = max(0.0, square), np.sqrt(max(0.0, square))
        count, gap, worst = _sweep(data, columns, table, active[:count], v, state, primal_map)
        state[INTERCEPT] += state[RHO] * state[IMBALANCE]
        state[SHRINK_AT] = worst
        if not total or 4 * count > len(table):
            total = _TINY
            for i in range(len(table)):
                total += table[i, ALPHA]
        gap = worst if hard else (gap + abs(state[IMBALANCE]) * (state[RHO] > 0)) / total
        if state[TARGET] < 0:
            state[TARGET] = max(goal / 3, gap * _LONG_WAY)
        if not gap > state[TARGET] or visits >= work or state[SWEEPS] >= last_sweep:
            return count, visits, not gap > state[TARGET]
