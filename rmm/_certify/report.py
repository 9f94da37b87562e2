"""Each class's recall and precision, with intervals."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.types import Indices
from .chances import chances
from .counts import counts_of, placement
from .folds import cross_validated, held_out
from .groups import group_codes, read_groups
from .inputs import read_inputs
from .intervals import check_share, grouped_interval, interval
from .model import read_model
from .noise import Draws

if TYPE_CHECKING:
    import pandas as pd


def robust_report(
    model: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    norm: str | None = None,
    confidence: float = 0.95,
    scale: float = 1,
    draws: int = 0,
    cv: Any = None,
    groups: Any = None,
) -> pd.DataFrame:
    """Each class's recall (completeness) and precision (purity), clean and certified.

    Of a class's rows, let F be proved to stay in it under every allowed move. Of the other rows,
    let W not be proved to stay out of it. Certified recall is F / rows, and certified precision is
    F / (F + W): no allowed move gives less. 0/0 counts as 0.

    Parameters
    ----------
    model, X, y, eps, norm, scale
        As in ``robust_accuracy``.
    confidence : float, default=0.95
        Of the two-sided intervals, which are exact for independent rows. They hold for the
        population that X was drawn from, provided that no row's model was fitted or tuned on it.
    draws : int, default=0
        If above 0, so many Gaussian errors are drawn for each row, as in ``flip_probability``.
    cv : int, splitter or iterable of splits, optional
        If given, each row is judged by a clone of the model that never saw it, as in
        ``cross_val_certify``.
    groups : array-like of shape (n,), or the name of a column of X, optional
        Rows that are not independent, such as one patient's visits. The intervals then resample
        whole groups, and folds keep each group together.

    Returns
    -------
    pandas.DataFrame
        A line for each of the model's classes: ``rows``, ``recall``, ``precision``, ``f1``, and the
        last three again as ``certified_recall`` and so on. Each recall and precision is followed by
        its interval, as ``recall_low`` and ``recall_high``. With ``draws``, ``noisy_recall`` and
        ``noisy_precision`` are the recall and precision over all the draws.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[-3.0], [-0.5], [2.0], [4.0]], ["field", "field", "member", "member"]
    >>> report = rmm.robust_report([1.0], X, y, eps=1.0)
    >>> report[["recall", "certified_recall", "certified_precision"]].round(2).to_dict("list")
    {'recall': [1.0, 1.0], 'certified_recall': [0.5, 1.0], 'certified_precision': [1.0, 0.67]}
    """
    import pandas as pd

    confidence = check_share(confidence, "confidence")
    jobs: list[Any] = [placement]
    if simulation := Draws.if_any(draws, confidence):
        jobs.append(partial(chances, draws=simulation))
    if cv is None:
        fitted = read_model(model)
        name, groups = groups, read_groups(X, groups)
        if isinstance(name, str) and X.shape[1] > fitted.chain.n_features:
            X = X if name in (fitted.header.names or ()) else X.drop(columns=name)
        inputs = read_inputs(fitted, X, y, eps, norm, scale=scale)
        classes, truth, results, groups = held_out(inputs, jobs, groups)
        codes = group_codes(groups, len(truth))
    else:
        folds = cross_validated(model, X, y, eps, norm=norm, scale=scale, cv=cv, groups=groups)
        classes, truth, codes = folds.classes, folds.truth, folds.groups
        results = [folds.gather(job) for job in jobs]
    certified, *noisy = results
    columns: dict[str, Any] = {"rows": np.bincount(truth, minlength=len(classes))}
    for prefix, placed in (("", certified.as_recorded()), ("certified_", certified)):
        by_name = figures(placed, truth, codes, confidence)
        columns |= {prefix + name: values for name, values in by_name.items()}
    for placed in noisy:
        counts = counts_of(placed, truth)
        columns |= {"noisy_recall": counts.recall, "noisy_precision": counts.precision}
    return pd.DataFrame(columns, index=pd.Index(classes.tolist(), name="class"))


def figures(
    placed: Any, truth: Indices, groups: Indices | None, confidence: float
) -> dict[str, Any]:
    """Recall and precision, each followed by the ends of its interval, and then F1."""
    counts = counts_of(placed, truth)
    summed, ends = counts, interval
    if groups is not None:
        from scipy.sparse import csr_array

        members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        summed, ends = counts_of(placed, truth, members), grouped_interval
    columns: dict[str, Any] = {}
    for name, misses in (("recall", summed.rows - summed.hits), ("precision", summed.intruders)):
        low, high = ends(summed.hits, misses, confidence)
        columns |= {name: getattr(counts, name), f"{name}_low": low, f"{name}_high": high}
    return columns | {"f1": counts.f1}
