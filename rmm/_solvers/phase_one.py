"""Whether the linear constraints can be met at all, by one linear program that ignores the data."""

from collections.abc import Iterator

import numpy as np

from .._certificate.candidate import Candidate
from .._model.problem import Problem
from .infeasibility import refined

_FINEST = 1e-10  # of the tolerances that HiGHS takes
_MOST_REFINED = 2**22  # entries of a dense copy of the rows that contradict each other


def phase_one(problem: Problem) -> Iterator[Candidate]:
    """A proof that they contradict each other, or else weights that meet them. Nothing if 0 does.

    It minimises the t by which G w + g b + t ≥ h. If t > 0, the multipliers are Farkas's proof.
    """
    assert problem.constraints is not None
    (n, p), signs = problem.shape, problem.penalty.signs
    if problem.constraints.are_met(np.zeros(p), 0.0):
        return
    from scipy import sparse
    from scipy.optimize import linprog

    # HiGHS would take the entries of a small column for zeros. A bound says nothing of its size.
    A = problem.constraints.normalized()[0].A
    sizes = np.sqrt(((A != 0).sum(axis=1) > 1) @ (A * A))
    units = 1 / np.where(sizes > 0, sizes, 1)
    constraints, factors = problem.constraints.on_moved(None, units).normalized()
    G, g, h, count, to_multipliers = constraints.standard_form
    identity = sparse.eye_array(len(h), format="csr")
    both_sides = sparse.vstack([identity, -identity[count:]])  # of each equality
    unit = np.abs(h[(h > 0) | (np.arange(len(h)) >= count)]).max()  # the most that w = 0 misses by
    rows, levels = both_sides @ sparse.hstack([G, g[:, None]], format="csr"), both_sides @ h / unit
    signs = np.zeros(p + 1) if signs is None else np.append(signs, 0)
    ranges = np.column_stack([np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)])
    answer = linprog(
        np.append(np.zeros(p + 1), 1),
        -sparse.hstack([rows, np.ones((len(levels), 1))]),
        -levels,
        bounds=np.vstack([ranges, [0, np.inf]]),
        options={"primal_feasibility_tolerance": _FINEST, "dual_feasibility_tolerance": _FINEST},
    )
    if answer.x is None:
        return
    if answer.fun > 0:
        weights = np.maximum(-answer.ineqlin.marginals, 0)
        used, cancels = np.flatnonzero(weights), (signs == 0) | (abs(weights @ rows) < _FINEST)
        if 0 < len(used) * p <= _MOST_REFINED:
            system = np.vstack([rows[used].toarray().T[cancels], np.ones(len(used))])
            weights[used] = refined(
                system, np.eye(1, len(system), len(system) - 1)[0], weights[used]
            )
        multipliers = factors * (to_multipliers @ (weights @ both_sides))
        yield Candidate(None, np.zeros(n), multipliers=multipliers / (unit * answer.fun))
    yield Candidate(unit * units * answer.x[:p], np.zeros(n))
