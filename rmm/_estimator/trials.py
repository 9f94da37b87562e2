"""The fits of a search. Each starts from a neighbour's answer, and each is certified."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._api.path import walk
from .._certify.verdicts import verdicts
from .._data.containers import table_rows
from .._data.header import Header
from .._support.errors import UnmappableError
from .._support.types import Indices
from .classifier import RMClassifier
from .design import prepare
from .fitting import Answer, Fit, solve_all
from .multiclass import Task
from .parallel import in_parallel
from .scorer import RobustScorer
from .training import TrainingSet

Answers: TypeAlias = dict[Task, Answer]


class Scores(NamedTuple):
    score: float  # by the caller's scorer, if there is one
    certified: float
    accuracy: float
    gap: float


Outcome: TypeAlias = Scores | Exception


@dataclass(frozen=True, eq=False)
class Trials:
    options: dict[str, Any]  # of ``RMClassifier``, apart from C and eps_scale
    data: TrainingSet
    splits: list[tuple[Indices, Indices]]
    Cs: list[float]
    scorer: Any
    weighs_scores: bool  # whether the scorer is given the rows' weights
    _last_fold: dict[int, tuple[TrainingSet, TrainingSet]] = field(default_factory=dict)

    def run(
        self, scales: list[float], n_jobs: int | None
    ) -> Iterator[tuple[float, int, list[Outcome]]]:
        """For each scale and fold, an outcome for each C.

        The first fold goes up through the values of C. The others start from its answers, with
        which they share most of their rows. So no result depends on ``n_jobs``.
        """
        starts = {}
        first = in_parallel(self._path, [(scale, 0, None) for scale in scales], n_jobs)
        for scale, (outcomes, answers) in zip(scales, first, strict=True):
            starts[scale] = answers
            yield scale, 0, outcomes
        folds = range(1, len(self.splits))
        jobs = [(scale, fold, starts[scale]) for fold in folds for scale in scales]
        rest = in_parallel(self._path, jobs, n_jobs)
        for (scale, fold, _), (outcomes, _) in zip(jobs, rest, strict=True):
            yield scale, fold, outcomes

    def _path(
        self, scale: float, fold: int, starts: dict[float, Answers] | None
    ) -> tuple[list[Outcome], dict[float, Answers]]:
        """Answers that come in and go out count their rows as the whole data set does."""
        train, test = self.splits[fold]
        model, n = RMClassifier(eps_scale=scale, **self.options), len(self.data.y)
        (training, held), answers = self._rows_of(fold), {}
        try:
            prepared = prepare(model, training, scale)
        except UnmappableError as error:
            return [error.with_traceback(None)] * len(self.Cs), {}
        shown, header = held.X, Header()
        if self.scorer is not None and self.data.table is not None:  # the model knows its table
            shown, header = table_rows(self.data.table, test), self.data.header
            if header.names:
                model.feature_names_in_ = np.array(header.names, dtype=object)

        def solve(C: float, last: Fit | None) -> Fit:
            nearest = last.answers if last else {}
            if starts is not None and C in starts:
                nearest = {task: _on_rows(answer, train) for task, answer in starts[C].items()}
            # Constant classifiers are ordinary losers here, and the gaps are reported once.
            return solve_all(model, prepared, C, nearest)[0]

        outcomes: dict[float, Outcome] = {}
        for C, fit in walk(sorted(self.Cs), solve):
            if isinstance(fit, Exception):
                outcomes[C] = fit
                continue
            model.C = C
            model._adopt(fit, self.data.eps, header)
            outcomes[C] = self._score(model, held, shown)
            if starts is None:
                answers[C] = {
                    task: replace(answer, rows=train[answer.rows], n_rows=n)
                    for task, answer in fit.answers.items()
                }
        return [outcomes[C] for C in self.Cs], answers

    def _rows_of(self, fold: int) -> tuple[TrainingSet, TrainingSet]:
        """Its training rows and its held rows. The scales take their turns on one copy."""
        if (rows := self._last_fold.get(fold)) is None:
            self._last_fold.clear()
            train, test = self.splits[fold]
            rows = self._last_fold[fold] = self.data.take(train), self.data.take(test)
        return rows

    def _score(self, model: RMClassifier, held: TrainingSet, shown: Any) -> Scores:
        """``shown`` is the held rows as the caller's scorer gets them."""
        X, y, weights = held.X, held.y, held.weights
        fitted = model._predictor()
        predicted, safe = verdicts(fitted, X, held.eps)
        right = fitted.classes[predicted] == y
        score = np.nan
        if self.scorer is not None:
            extras: dict[str, Any] = {"sample_weight": weights} if self.weighs_scores else {}
            if isinstance(self.scorer, RobustScorer) and self.scorer.eps is None:
                extras["eps"] = held.eps
            score = float(self.scorer(model, shown, y, **extras))
        certified = np.average(right & safe, weights=weights)
        clean = np.average(right, weights=weights)
        return Scores(score, certified, clean, model.gap_.max())


def _on_rows(answer: Answer, rows: Indices) -> Answer:
    alpha = answer.alpha[rows]
    kept = np.flatnonzero(alpha != 0)  # a mask is searched several times as fast as floats
    return replace(answer, rows=kept, multipliers=alpha[kept], n_rows=len(rows))
