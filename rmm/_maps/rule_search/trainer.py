"""Training with rules: each problem's rules are found first, and then their weights are solved."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_random_state
from tqdm import tqdm

from ..._certificate.candidate import Candidate
from ..._model.posing import PosedProblem, pose_placed
from ..._model.sets import CentredSets, Region, Uncertainty
from ..._support.budget import Budget
from ..._support.errors import ConstantClassifierWarning, InaccurateWarning
from ..._support.memory import require_memory
from ..._support.messages import Message, Option
from ..._support.trimmed_rows import TrimmedRows
from ..._support.types import Floats, Indices, Matrix
from ..bases.base import Basis, TrainableBasis
from ..bases.rules import RuleBasis, plain
from ..bases.trainer import Solved, Solver, Trainer, TwoClasses
from .ensemble import CHARGE, SearchSettings, feature_scale
from .kernels import KNEE, WIDTH, binned
from .rounds import BinnedRows, find_rules, round_sizes
from .thresholds import choose_cuts

_NO_RULE = (
    "The classifier is constant: w = 0. Within the stated errors, no rule was found that is worth "
    "its charge and holds up on held-out rows."
)
_FEWER_RULES = Message("Lower ", Option("max_rules"))
_LIMITS = {"iteration_limit": Option("max_iter"), "time_limit": Option("time_limit")}


@dataclass(frozen=True, eq=False)
class VotingRules:
    """One problem's rules. A rule may count only towards the class that it votes for."""

    basis: RuleBasis
    votes: Indices  # ±1 for each rule
    scale: float = 1.0  # of each rule in the training problem
    limit: str | None = None  # the status, if one of the caller's limits ended the search


@dataclass(frozen=True, eq=False)
class PendingRules(RuleBasis, TrainableBasis):
    """A basis that has no rules yet, but knows how to search for them."""

    max_rules: int = 0
    max_depth: int = 0
    max_columns: int = 1
    left_out: Any = None  # the columns that enter no sum
    random_state: Any = None

    merges_rows = True

    def trainer(self, region: Region, classes: Indices, weights: Floats | None) -> Trainer:
        cuts = choose_cuts(
            region.points, region.bounds, classes, slice(None) if weights is None else weights > 0
        )
        copies = np.ones(len(classes)) if weights is None or (weights % 1).any() else weights
        (low, high), fingerprints = map(plain, region.bounds), None
        if self.max_columns > 1:
            factors = np.random.default_rng(0).integers(2**64, size=low.shape[1], dtype=np.uint64)
            fingerprints = low.view(np.uint64) @ factors + high.view(np.uint64) @ (3 * factors)
        return RuleTrainer(self, region, cuts, binned(low, high, cuts), copies, fingerprints)

    def gather(
        self, answers: Mapping[int, tuple[Floats, Any]], n_scores: int, p: int
    ) -> tuple[Basis, Any]:
        """Each rule that has a weight joins the basis, and has that weight in one score only."""
        bases, rows, width = [], [(0, np.zeros(0))] * n_scores, 0
        for score, (w, rules) in answers.items():
            rule_weights = rules.votes * rules.scale * w[: len(rules.votes)]
            bases.append(rules.basis.take(used := rule_weights != 0))
            rows[score], width = (width, rule_weights[used]), width + int(used.sum())
        return RuleBasis.joined(bases), TrimmedRows(rows, width)


@dataclass(frozen=True, eq=False)
class RuleTrainer(Trainer):
    pending: PendingRules
    region: Region
    cuts: Floats  # (p, most): the thresholds that the rules of every problem choose from
    bins: np.ndarray  # (n, p, 2): how many of them lie below each end of each cell
    copies: Floats  # (n,): how many rows each stands for, since a whole weight means repeated rows
    fingerprints: np.ndarray | None  # (n,): a hash of each row's ends, if rules may have sums

    def fit(self, task: TwoClasses, solver: Solver, start: Candidate | None) -> tuple[Solved, Any]:
        """Another problem's answer is about other rules, so the search's own weights start it."""
        rules, rough_weights = self._search(task, solver)
        posed, start = self.pose(task, rules), None
        if len(rough_weights):
            problem, w = posed.problem, rough_weights / rules.scale
            margins = problem.margins(w, problem.best_intercept(w))
            start = Candidate(w, problem.costs * np.clip((KNEE - margins) / WIDTH, 0, 1))
        solution, cautions = solver.solve(posed, start)
        if rules.limit:
            # The weights may be best for these rules, but nothing bounds what others would give.
            solution = replace(solution, status=rules.limit, gap=1.0)
            fault = f"The search for rules ended early, with status {rules.limit!r}. Raise "
            cautions = [InaccurateWarning(Message(fault, _LIMITS[rules.limit], "."))]
        elif not solution.w.any() and solution.status == "optimal":
            cautions = [ConstantClassifierWarning(_NO_RULE)]
        return (solution, cautions), rules

    def require_room(self, n_problems: int, pairwise: bool) -> None:
        """For every problem to keep ``max_rules`` rules, or one for each of its rows."""
        n, pending = len(self.copies), self.pending
        n_rows = 2 * n / np.sqrt(2 * n_problems) if pairwise else n  # of a pair, on average
        count = n_problems * int(min(pending.max_rules, n_rows))
        # A rule is held with its problem and with the model: three numbers a condition, and four
        # more. Against the rest, it also has a weight in every score.
        numbers = 2 * (3 * pending.max_depth + 4) + (0 if pairwise else n_problems)
        job = f"Holding up to {count:,} rules for {n_problems:,} scores"
        # A problem keeps a few dozen sums at most, unless they are of a few columns.
        in_sums = 2 * min(count, 40 * n_problems) * len(self.cuts) * (pending.max_columns > 1)
        require_memory(
            8.0 * (numbers * count + in_sums), job, Message(_FEWER_RULES, ", or merge classes.")
        )

    def pose(self, task: TwoClasses, learned: VotingRules) -> PosedProblem:
        """With the sign of each weight known, so is each row's worst case: the sets drop out."""
        if (C := task.options["C"]) is None or np.inf == C:
            why = "its search is a heuristic, so a failure would not show that no hard-margin"
            fault = f"Rules needs a finite C: {why} classifier exists. Pass a large one, such as "
            raise ValueError(Message(fault, Option("C", 1000), "."))
        rows, y, weights = _counted_rows(task)
        X, first, places = self._features(learned, rows, y)
        options: dict[str, Any] = task.options | {"monotonic_cst": np.ones(X.shape[1])}
        features = CentredSets(learned.scale * X, Uncertainty.none(X.shape))
        posed = pose_placed(features, y[first] > 0, np.bincount(places, weights), **options)
        penalty = posed.problem.penalty
        penalty = replace(penalty, lasso=penalty.lasso + CHARGE * learned.scale * C)
        problem = replace(posed.problem, penalty=penalty)
        settings = replace(posed.settings, shape=(len(task.is_positive), X.shape[1]))
        return replace(posed, problem=problem, whole=problem, settings=settings, kept=rows[first])

    def _search(self, task: TwoClasses, solver: Solver) -> tuple[VotingRules, Floats]:
        """The rules, and rough weights for them."""
        # Posing with no rules checks C, the loss and the penalty before any time is spent.
        checked = self.pose(task, VotingRules(RuleBasis.of([]), np.zeros(0, np.intp))).settings
        assert checked.C is not None
        rows, y, weights = _counted_rows(task)
        prints = None if self.fingerprints is None else self.fingerprints[rows]
        binned_rows = BinnedRows(self.bins[rows], y, weights, self.copies[rows], rows, prints)
        signs = task.options["monotonic_cst"]
        settings = SearchSettings(
            max_rules=self.pending.max_rules,
            max_depth=self.pending.max_depth,
            n_rows=binned_rows.copies.sum(),
            C=checked.C,
            l1_ratio=checked.l1_ratio,
            fit_intercept=checked.fit_intercept,
            signs=np.zeros(len(self.cuts)) if signs is None else np.array(signs),
            max_columns=self.pending.max_columns,
            logged=self.pending.logged,
            left_out=self.pending.left_out,
        )
        seed = int(check_random_state(self.pending.random_state).randint(2**31 - 1))
        total, is_quiet = len(round_sizes(settings)), not solver.progress
        rounds, limit = itertools.count(), None
        with tqdm(desc="Finding rules", total=total, unit="round", disable=is_quiet) as bar:

            def goes_on() -> bool:
                nonlocal limit
                bar.update()
                limit = _limit_reached(solver.budget, next(rounds))
                return limit is None

            basis, votes, rough = find_rules(
                binned_rows, self.cuts, self.region, settings, seed, goes_on
            )
        scale = feature_scale(len(votes), settings.n_rows)
        return VotingRules(basis.counted_on(self.region.points[rows]), votes, scale, limit), rough

    def _features(
        self, rules: VotingRules, rows: Indices, y: Indices
    ) -> tuple[Matrix, Indices, Indices]:
        """Each rule's vote where it counts, for the distinct rows; the first row like each of
        those; and each row's place among them.

        Rows of a class that meet the same rules become one. Thousands of them would otherwise tie
        on the margin, which slows every solver.
        """
        count = len(rules.votes)
        job = f"The values of {count:,} rules on {len(rows):,} rows"
        require_memory(4.0 * len(rows) * count, job, Message(_FEWER_RULES, ", or use fewer rows."))
        keys = np.empty((len(rows), 1 + -(-count // 8)), dtype=np.uint8)
        keys[:, 0] = y > 0
        for sign in (1, -1):
            members, worst = rows[y == sign], sign * rules.votes.astype(np.float64)
            values = rules.basis.values(self.region.take(members), worst)
            keys[y == sign, 1:] = np.packbits(values, axis=1)
        _, first, places = np.unique(
            keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        order = np.argsort(first)
        first, places = first[order], np.argsort(order)[places]
        met = np.unpackbits(keys[first, 1:], axis=1, count=count).view(bool)
        shape = len(met), max(count, 1)  # a problem needs a column, if only of zeros
        columns, starts = np.flatnonzero(met) % shape[1], np.r_[0, np.cumsum(met.sum(axis=1))]
        return csr_array((1.0 * rules.votes[columns], columns, starts), shape), first, places


def _limit_reached(budget: Budget, rounds: int) -> str | None:
    """The search may have ``max_iter`` rounds, and half of the time: the rest is the solver's."""
    if budget.iterations_left is not None and rounds >= budget.iterations_left:
        return "iteration_limit"
    if budget.seconds_left is not None and budget.elapsed >= budget.seconds_left:
        return "time_limit"
    return None


def _counted_rows(task: TwoClasses) -> tuple[Indices, Indices, Floats]:
    """Those of positive weight, with their signs and weights."""
    weights = np.ones(len(task.is_positive)) if task.weights is None else task.weights
    rows = np.flatnonzero(weights)
    return rows, np.where(task.is_positive[rows], 1, -1), weights[rows]
