"""Each class's recall and precision, with intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .counts import Counts, count_by_class
from .intervals import check_share, interval
from .model import read_model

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
        Of the exact two-sided intervals. They hold for the population that X was drawn from,
        provided that the model was neither fitted nor tuned on X.

    Returns
    -------
    pandas.DataFrame
        A line for each of the model's classes: ``rows``, ``recall``, ``precision``, ``f1``, and the
        last three again as ``certified_recall`` and so on. Each recall and precision is followed by
        its interval, as ``recall_low`` and ``recall_high``.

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
    classes, clean, certified = count_by_class(read_model(model), X, y, eps, norm, scale=scale)
    columns = {"rows": clean.rows.astype(np.int64), **figures(clean, confidence)}
    columns |= {
        f"certified_{key}": values for key, values in figures(certified, confidence).items()
    }
    return pd.DataFrame(columns, index=pd.Index(classes.tolist(), name="class"))


def figures(counts: Counts, confidence: float) -> dict[str, Any]:
    """Recall and precision, each followed by the ends of its interval, and then F1."""
    columns: dict[str, Any] = {}
    for name, misses in (("recall", counts.rows - counts.hits), ("precision", counts.intruders)):
        low, high = interval(counts.hits, misses, confidence)
        columns |= {name: getattr(counts, name), f"{name}_low": low, f"{name}_high": high}
    return columns | {"f1": counts.f1}
