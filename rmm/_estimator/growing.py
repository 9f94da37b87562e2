"""Problems whose features are rules, which are found for each problem before it is solved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array
from tqdm import tqdm

from .._certificate.candidate import Candidate
from .._maps import Chain
from .._maps.bases.rules import CHARGE, RuleBasis
from .._maps.choices import Rules
from .._maps.rule_search.cuts import choose_cuts
from .._maps.rule_search.ensemble import Goal
from .._maps.rule_search.kernels import KNEE, WIDTH, binned
from .._maps.rule_search.search import BinnedRows, Found, find_rules, round_sizes
from .._model.posing import PosedProblem, pose_placed
from .._model.sets import CentredSets, Region, Uncertainty
from .._support.budget import Budget
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .multiclass import Task

if TYPE_CHECKING:
    from .design import Design

NO_RULE = (
    "The classifier is constant: w = 0. Within the stated errors, no rule was found that is worth "
    "its charge and holds up on held-out rows."
)


@dataclass(frozen=True, eq=False)
class Candidates:
    """What the rules of every task are chosen from."""

    choice: Rules
    cuts: Floats
    bins: np.ndarray
    copies: Floats  # how many rows each stands for: whole sample weights count as repeated rows

    @staticmethod
    def of(choice: Rules, region: Region, indices: Indices, weights: Floats | None) -> Candidates:
        cuts = choose_cuts(region, indices, slice(None) if weights is None else weights > 0)
        low, high = (np.require(end, np.float64, ["C", "W"]) for end in region.bounds)
        copies = np.ones(len(low)) if weights is None or (weights % 1).any() else weights
        return Candidates(choice, cuts, binned(low, high, cuts), copies)


@dataclass(frozen=True, eq=False)
class Growing:
    """A design with its data, as ``Prepared`` is, for a basis that is still to be found."""

    design: Design
    region: Region
    indices: Indices  # each row's class
    candidates: Candidates | None = None  # not needed for checking answers

    streamed = False

    def search(
        self, task: Task, C: float | None, budget: Budget, progress: bool
    ) -> tuple[Found, PosedProblem, Candidate | None]:
        """A task's rules, the problem of their weights, and a start for its solver."""
        # Posing with no rules checks C, the loss and the penalty before any time is spent.
        settings = self.pose(task, C, Found(RuleBasis.of([]), np.zeros(0, dtype=np.intp))).settings
        assert self.candidates is not None and settings.C is not None
        candidates, choice = self.candidates, self.candidates.choice
        rows, y, weights = self._rows(task)
        own = BinnedRows(candidates.bins[rows], y, weights, candidates.copies[rows])
        goal = Goal(
            *(choice.max_rules, choice.max_depth, own.copies.sum(), settings.C, settings.l1_ratio),
            *(settings.fit_intercept, self.design.options["monotonic_cst"]),
        )
        total = len(round_sizes(goal)) + 1
        with tqdm(desc="Finding rules", total=total, unit="round", disable=not progress) as bar:

            def goes_on() -> bool:
                bar.update()
                left = budget.seconds_left  # half of a time limit is kept for the solver
                return left is None or budget.elapsed < left

            found, rough = find_rules(own, candidates.cuts, goal, choice._seed(), goes_on)
        found = replace(found, basis=found.basis.counted_on(self.region.points[rows]))
        posed = self.pose(task, C, found)
        if not len(rough):
            return found, posed, None
        problem, w = posed.problem, rough / found.scale
        margins = problem.margins(w, problem.best_intercept(w))
        return found, posed, Candidate(w, problem.costs * np.clip((KNEE - margins) / WIDTH, 0, 1))

    def pose(self, task: Task, C: float | None, found: Found | None = None) -> PosedProblem:
        """With the sign of each weight known, so is each row's worst case: the sets drop out."""
        assert found is not None
        if C is None or np.inf == C:
            raise ValueError(
                "Rules needs a finite C: its search is a heuristic, so a failure would not show "
                "that no hard-margin classifier exists. Pass a large C, such as 1000."
            )
        rows, y, weights = self._rows(task)
        X, first, places = self._features(found, rows, y)
        options: dict[str, Any] = self.design.options | {"monotonic_cst": np.ones(X.shape[1])}
        placed = CentredSets(found.scale * X, Uncertainty.none(X.shape))
        posed = pose_placed(placed, y[first] > 0, np.bincount(places, weights), C=C, **options)
        penalty = posed.problem.penalty
        penalty = replace(penalty, lasso=penalty.lasso + CHARGE * found.scale * C)
        problem = replace(posed.problem, penalty=penalty)
        settings = replace(posed.settings, shape=(len(self.indices), X.shape[1]))
        return replace(posed, problem=problem, whole=problem, settings=settings, kept=rows[first])

    def _features(self, found: Found, rows: Indices, y: Indices) -> tuple[Matrix, Indices, Indices]:
        """Each rule's vote where it counts, for the distinct rows; the first row like each of
        those; and each row's place among them.

        Rows of a class that meet the same rules become one. Thousands of them would otherwise tie
        on the margin, which slows every solver.
        """
        count, (low, high) = len(found.votes), self.region.bounds
        job = f"The values of {count:,} rules on {len(rows):,} rows"
        require_memory(4.0 * len(rows) * count, job, "Lower max_rules, or use fewer rows.")
        keys = np.empty((len(rows), 1 + -(-count // 8)), dtype=np.uint8)
        keys[:, 0] = y > 0
        for sign in (1, -1):
            own, worst = rows[y == sign], sign * found.votes.astype(np.float64)
            keys[y == sign, 1:] = np.packbits(
                found.basis.values(low[own], high[own], worst), axis=1
            )
        _, first, places = np.unique(
            keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        first, places = first[order], np.argsort(order)[places]
        met = np.unpackbits(keys[first, 1:], axis=1, count=count).view(bool)
        shape = len(met), max(count, 1)  # a problem needs a column, if only of zeros
        columns, starts = np.flatnonzero(met) % shape[1], np.r_[0, np.cumsum(met.sum(axis=1))]
        return csr_array((1.0 * found.votes[columns], columns, starts), shape), first, places

    def _rows(self, task: Task) -> tuple[Indices, Indices, Floats]:
        """Those of positive weight, with their signs and weights."""
        weights = task.weights(self.indices, self.design.weights)
        weights = np.ones(len(self.indices)) if weights is None else weights
        rows = np.flatnonzero(weights)
        return rows, np.where(self.indices[rows] == task.own, 1, -1), weights[rows]


def gathered(
    chain: Chain, n_scores: int, parts: Mapping[int, tuple[Found, Floats]]
) -> tuple[Chain, Floats]:
    """One basis of all the rules that have a weight, from each score's rules and solver's w."""
    bases, blocks = [], []
    for found, w in parts.values():
        own = found.votes * found.scale * w[: len(found.votes)]
        bases.append(found.basis.take(own != 0))
        blocks.append(own[own != 0])
    sizes = [len(own) for own in blocks]
    job = f"Holding {sum(sizes):,} rules for {n_scores:,} scores"
    require_memory(8.0 * n_scores * sum(sizes), job, 'Lower max_rules, or pass multi_class="ovr".')
    weights = np.zeros((n_scores, sum(sizes)))
    weights[np.repeat(list(parts), sizes).astype(np.intp), np.arange(sum(sizes))] = np.r_[
        (), *blocks
    ]
    return replace(chain, basis=RuleBasis.joined(bases)), weights
