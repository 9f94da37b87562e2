"""Choose C and eps_scale by cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names
from tqdm import tqdm

from .._certify.groups import splitter
from .._data.alignment import check_row_order
from .._data.arrays import row_index
from .._data.validation import as_text, check_flag, check_positive
from .._rows.finite import check_finite
from .._support.errors import InaccurateWarning, SolverError, warn
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .._support.public import public
from .._support.types import Floats
from .base import BaseRM
from .classifier import RMClassifier
from .design import fills, fit_chain
from .reading import read_training_set
from .results import METRICS, tabulate
from .scorer import BY_CLASS, RobustScorer
from .training import TrainingSet, check_scale
from .trials import Outcome, Scores, Trials

# The settings of RMClassifier that a search sets for itself. It passes on all the others.
_NOT_SHARED = {"C", "eps", "eps_scale", "n_jobs", "progress", "threshold"}


@public()
@dataclass(kw_only=True, eq=False, repr=False)
class RMClassifierCV(BaseRM):
    """``RMClassifier`` with C and ``eps_scale`` chosen by cross-validation, then refitted.

    Each held-out row is scored against its own eps, as given; no metadata routing is needed.

    Parameters
    ----------
    Cs : sequence of float, default=(0.01, 0.1, 1.0, 10.0, 100.0)
        The values of C to try. ``inf``, the hard margin, scores NaN where it does not exist.
    eps_scales : sequence of float, default=(0.0, 0.25, 0.5, 1.0, 2.0)
        The multiples of eps to train with. 0 is the plain SVM.
    scoring : str or scikit-learn scorer, default="certified"
        What to choose by: "certified" or clean "accuracy"; "certified_f1" or "certified_balanced",
        the mean over classes of certified F1 or recall, which suit a rare class; or any of
        scikit-learn's names. Among candidates that tie, the higher certified accuracy wins, then
        the higher clean accuracy, then the first in the grid.
    cv : int, splitter or iterable of splits, default=5
        As in ``GridSearchCV``: a number means stratified folds, not shuffled. They keep
        whole any ``groups`` that ``fit`` is given.
    n_jobs : int, optional
        How many fits run at once; -1 means one for each core.
    progress : bool, default=False
        Show a progress bar on standard error.
    eps, norm, fit_intercept, standardize, class_weight, method, backend, tol, max_iter, time_limit
        As in ``RMClassifier``.
    loss, l1_ratio, monotonic_cst, features, multi_class, missing, errors, categorical_features
        As in ``RMClassifier``. Maps and ranges are fitted inside each fold.
    clip, na_values, constraints
        As in ``RMClassifier``.
    threshold : float, default=0.0
        As in ``RMClassifier``. The folds are scored at 0.

    Attributes
    ----------
    C_, eps_scale_ : float
        The choice; ``best_params_`` holds both as a dict.
    best_score_ : float
        Its mean held-out score, which is optimistic because it was the best of many.
    best_index_ : int
        Its place in ``cv_results_``.
    cv_results_ : dict of arrays with one entry a candidate
        ``params``, ``param_C``, ``param_eps_scale``, ``rank_test_score``, ``max_gap`` (the worst
        certificate of any fold), and ``split0_test_*``, ..., ``mean_test_*`` and ``std_test_*``
        for each of ``score``, ``certified`` and ``accuracy``.
    classes_, coef_, intercept_, gap_, status_, objective_, n_iter_, n_features_in_
        As in ``RMClassifier``, from the refit on all rows; so is ``feature_names_in_``.

    Examples
    --------
    >>> import numpy as np, rmm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> search = rmm.RMClassifierCV(Cs=[1, 10], eps_scales=[0, 1], cv=3)
    >>> search = search.fit(X, y, eps=np.linspace(0.0, 0.1, len(y)))
    >>> search.cv_results_["mean_test_certified"].shape, sorted(search.best_params_)
    ((4,), ['C', 'eps_scale'])
    """

    __metadata_request__fit: ClassVar = {"eps": True, "groups": True}

    Cs: Any = (0.01, 0.1, 1.0, 10.0, 100.0)
    eps_scales: Any = (0.0, 0.25, 0.5, 1.0, 2.0)
    scoring: Any = "certified"
    cv: Any = 5

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, eps: Any = None, groups: Any = None
    ) -> Self:
        """Score every candidate on every fold, then refit the best on all rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, p)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
            Weighs each row in training and in the held-out scores.
        eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
            Replaces the constructor's eps, or ``errors``. 1-D always means a radius per row.
        groups : array-like of shape (n,), optional
            Rows that a fold must keep together, such as one patient's visits.

        Returns
        -------
        self
        """
        if is_dask(X):
            raise TypeError(
                "RMClassifierCV takes no Dask X, which every fold would read again. Search on a "
                "sample in memory, then fit RMClassifier(**search.best_params_) on all of X."
            )
        with self._replacing_the_fit():
            self._search(X, y, sample_weight, eps, groups)
        return self

    def _search(self, X: Any, y: Any, sample_weight: Any, eps: Any, groups: Any) -> None:
        scorer = self._scorer()
        Cs = _check_grid(self.Cs, "Cs", check_positive)
        grid = list(product(Cs, _check_grid(self.eps_scales, "eps_scales", check_scale)))
        data = read_training_set(self, X, y, sample_weight, eps)
        self._check_whole(data)
        labels = as_text(data.y)
        check_row_order(row_index(groups), row_index(X), "groups")
        splits = list(splitter(self.cv, groups).split(data.X, labels, groups))
        splits = [tuple(np.arange(len(labels))[rows] for rows in split) for split in splits]
        _check_splits(splits, data)

        run = partial(self._run_trials, data, grid, splits, scorer)
        try:
            table = run(weighs_scores=data.weights is not None)
        except TypeError as error:
            # Only a call shows what the metric inside a scorer takes. The first one fails.
            if "unexpected keyword argument 'sample_weight'" not in str(error):
                raise
            warn(
                "This scoring does not support sample_weight, so the weights count in training but "
                "not in its scores. Give the scorer a parameter named sample_weight."
            )
            table = run(weighs_scores=False)
        self.cv_results_ = tabulate(grid, table, self.scoring)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.best_params_ = dict(self.cv_results_["params"][self.best_index_])
        self.C_, self.eps_scale_ = grid[self.best_index_]
        self._fit(data, self.C_, self.eps_scale_)

    def _scorer(self) -> Any:
        """None for the two measures that every search reports."""
        if isinstance(self.scoring, str) and self.scoring in METRICS:
            return None
        if self.scoring in BY_CLASS:
            return RobustScorer(None, None, self.scoring)
        if not callable(self.scoring) and self.scoring not in get_scorer_names():
            raise ValueError(
                "scoring must be one of 'certified', 'accuracy', 'certified_f1', "
                "'certified_balanced', a scikit-learn scorer, or a name from "
                f"sklearn.metrics.get_scorer_names(), not {self.scoring!r}."
            )
        return get_scorer(self.scoring)

    def _check_whole(self, data: TrainingSet) -> None:
        """Name any fault now, since a fold would count its own rows."""
        if not fills(self):
            check_finite(data.X)
        chain, region = fit_chain(self, data, np.unique(data.y, return_inverse=True)[1])
        chain.require_bounded(region)

    def _run_trials(
        self,
        data: TrainingSet,
        grid: list[Any],
        splits: list[Any],
        scorer: Any,
        weighs_scores: bool,
    ) -> Floats:
        """Shape (candidates, folds, 4): the fields of ``Scores``."""
        # Without error bars, every eps_scale poses the same problem.
        problems = [(C, 0.0) for C, _ in grid] if data.eps._is_zero else grid
        Cs, scales = (list(dict.fromkeys(values)) for values in zip(*problems, strict=True))
        shared = RMClassifier().get_params(deep=False).keys() - _NOT_SHARED
        options = {name: getattr(self, name) for name in shared}
        trials = Trials(options, data, splits, Cs, scorer, weighs_scores)
        quiet = not check_flag(self.progress, "progress")
        total = len(Cs) * len(scales) * len(splits)
        by_job: dict[Any, Outcome] = {}
        with tqdm(desc="Searching", total=total, unit="fit", disable=quiet) as bar:
            for scale, fold, by_C in trials.run(scales, self.n_jobs):
                by_job |= {((C, scale), fold): outcome for C, outcome in zip(Cs, by_C, strict=True)}
                bar.update(len(by_C))
        outcomes = list(by_job.values())
        failures = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
        table = np.full((len(grid), len(splits), len(Scores._fields)), np.nan)
        for index, fold in np.ndindex(table.shape[:2]):
            if not isinstance(outcome := by_job[problems[index], fold], Exception):
                table[index, fold] = outcome
        if np.isnan(table[:, :, -1]).any(axis=1).all():
            failures[0].add_note("Every candidate failed on some fold; rows count within the fold.")
            raise failures[0]
        unproved = sum(
            isinstance(outcome, SolverError)
            or (isinstance(outcome, Scores) and outcome.gap > self.tol)
            for outcome in outcomes
        )
        if unproved:
            warn(
                Message(
                    f"{unproved} of the search's {total} fits were not proved optimal. Raise ",
                    Option("max_iter"),
                    " or ",
                    Option("time_limit"),
                    ", or leave those values out. In Python, cv_results_['max_gap'] shows which.",
                ),
                InaccurateWarning,
            )
        return table


def _check_grid(values: Any, name: str, check: Callable[[Any, str], float]) -> list[float]:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must list the values to try, such as [0.5, 1], not {values!r}.")
    return [check(value, f"Each of {name}") for value in values]


def _check_splits(splits: list[Any], data: TrainingSet) -> None:
    if not splits:
        raise ValueError("cv gave no splits. Pass a number, a splitter or a list of splits.")
    counted = np.ones(len(data.y), dtype=bool) if data.weights is None else data.weights > 0
    for fold, (train, test) in enumerate(splits):
        if len(np.unique(data.y[train][counted[train]])) < 2 or not counted[test].any():
            raise ValueError(
                f"Among rows of positive weight, fold {fold} of cv trains on only one class or "
                "holds out none. Use fewer folds, stratified or shuffled."
            )
