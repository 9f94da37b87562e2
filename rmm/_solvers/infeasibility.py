"""Proposals for a proof of non-existence that need no solver of the problem itself."""

from collections.abc import Iterator

import numpy as np

from .._certificate.candidate import Candidate, spread
from .._model.problem import Problem


def obvious(problem: Problem) -> Iterator[Candidate]:
    """A zero row, or one point with both labels: the proofs that a user can act on at once."""
    n, p = problem.shape
    keys = problem.rows.dot(np.random.default_rng(0).uniform(1, 2, p))  # equal rows, equal keys
    suspects = [] if problem.fit_intercept else [np.argmin(np.abs(keys), keepdims=True)]
    order = np.argsort(keys)
    changes = np.flatnonzero(np.diff(problem.signs[order]))
    if len(changes):
        closest = changes[np.argmin(np.diff(keys[order])[changes])]
        suspects.append(order[closest : closest + 2])
    for rows in suspects:
        yield Candidate(None, spread(rows, np.ones(len(rows)), n))
