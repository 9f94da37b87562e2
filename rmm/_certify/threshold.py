"""Recall and precision at every threshold, and the threshold that reaches a target."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._rows import computed, map_rows
from .._support.messages import Message, Option
from .._support.types import Floats
from .counts import Counts
from .digest import digest_of, row_keys, training_digest
from .fitted import FittedModel
from .inputs import read_inputs, states_errors
from .intervals import check_share, lower_bound
from .model import read_model
from .verdicts import NO_NUMBERS, ScoreBounds, on_rows, score_bounds

_SHORTEST_LIST = 10  # with confidence, precision is tested from lists of 10, 20, 40, … rows
_TIE = 2.0**-40  # scores this near, for their size, may change places by rounding


class Curve(NamedTuple):
    """One class's counts at each threshold that gives it any rows, the shortest list first."""

    label: Any
    thresholds: Floats
    counts: Counts


def choose_threshold(
    model: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    recall: float | None = None,
    precision: float | None = None,
    confidence: float | None = None,
    label: Any = None,
    norm: str | None = None,
    scale: float = 1,
) -> float:
    """The threshold that reaches a recall or a precision, and is best on the other of the two.

    If eps is given, or the model states its errors, both are the certified ones of
    ``robust_report``. Otherwise they are the clean ones. The model's present threshold is ignored.

    Parameters
    ----------
    model, X, y, eps, norm, scale
        As in ``robust_accuracy``. The model has two classes.
    recall, precision : float, optional
        The target, above 0 and at most 1. Give one.
    confidence : float, optional
        The probability with which the population that X was drawn from must meet the target.
        It holds only if the model was neither fitted nor tuned on any row of X. An estimator's
        own training table is refused.
    label : optional
        The class that the target is for; by default the second.

    Returns
    -------
    float
        The value for the model's ``threshold``, midway between two neighbouring scores. For a model
        that has no such parameter, it is a cut on the score that favours the second class.

    Raises
    ------
    ValueError
        If the target is out of reach. The message gives the best that can be had.

    Notes
    -----
    With ``confidence``, a threshold must pass an exact binomial test. Precision is not monotone, so
    it is tested on ever longer lists until one fails, from several starts that share the risk
    (Angelopoulos and others, "Learn then Test", 2021).

    Examples
    --------
    >>> import rmm
    >>> X, y = [[-3.0], [-2.0], [-1.0], [2.0]], [0, 0, 1, 1]
    >>> rmm.choose_threshold([1.0], X, y, recall=1.0)
    -1.5
    >>> rmm.choose_threshold([1.0], X, y, eps=0.75, precision=1.0)
    0.0
    """
    if (recall is None) == (precision is None):
        raise ValueError("Give one target: recall or precision, such as recall=0.9.")
    name, other = ("recall", "precision") if precision is None else ("precision", "recall")
    target = check_share(recall if precision is None else precision, name, allow_one=True)
    risk = None if confidence is None else 1 - check_share(confidence, "confidence")
    fitted = read_model(model, thresholded=False)
    certified = eps is not None or scale != 1 or states_errors(fitted)
    digest = None if risk is None else training_digest(model)
    label, thresholds, counts = curve(
        fitted, X, y, eps, norm, label, certified=certified, scale=scale, refused_digest=digest
    )
    if risk is None:
        reached = getattr(counts, name)
    elif name == "recall":
        reached = lower_bound(counts.hits, counts.rows - counts.hits, risk)
    else:
        reached = _assured_precision(counts, risk)
    if not len(enough := np.flatnonzero(reached >= target)):
        kind = f"certified {name}" if certified else name
        sure, cure = (
            ("", "") if risk is None else (f" with confidence {confidence}", " or add rows,")
        )
        raise ValueError(
            f"No threshold reaches a {kind} of {target} for class {label!r}{sure}. The best that "
            f"can be had is {np.floor(reached.max() * 1e4) / 1e4}. Lower the target,{cure} or "
            "improve the model."
        )
    best = np.lexsort((getattr(counts, name)[enough], getattr(counts, other)[enough]))[-1]
    score, response = float(thresholds[enough[best]]), fitted.threshold_scale
    return score if response is None else response.threshold_at(score)


def curve(
    fitted: FittedModel,
    X: Any,
    y: Any,
    eps: Any,
    norm: str | None,
    label: Any,
    *,
    certified: bool,
    scale: float = 1,
    refused_digest: str | None = None,
) -> Curve:
    """A row of the class counts at its worst score for it, and any other row at its best.

    The model has no threshold.
    """
    if fitted.n_classes != 2:
        raise ValueError(
            f"A threshold needs two classes, but the model has {fitted.n_classes}. Fit one class "
            "against the rest, as in fit(X, y == label)."
        )
    if certified:
        inputs = read_inputs(fitted, X, y, eps, norm, scale=scale)
        like = ScoreBounds(NO_NUMBERS, NO_NUMBERS)
        low, high = on_rows(score_bounds, fitted, inputs.X, inputs.sets, like=like)
    else:
        inputs = read_inputs(fitted, X, y, 0.0, "l2")
        low = high = fitted.scores(inputs.X)[:, 1]
    keys = map_rows(row_keys, inputs.X, like=np.empty(0, np.uint64)) if refused_digest else None
    low, high, y, keys = computed(low, high, inputs.y, keys)
    if refused_digest and digest_of(keys) == refused_digest:
        fault = "These are the model's training rows, so they promise nothing about new ones. "
        cure = "Use rows that were held out, or leave out "
        raise ValueError(Message(fault, cure, Option("confidence"), "."))
    truth, classes = fitted.class_indices(y, len(low)), fitted.classes_for(y, len(low)).tolist()
    if label is not None and label not in classes:
        raise ValueError(f"label is {label!r}, but the model's classes are {classes}. Pass one.")
    target = 1 if label is None else classes.index(label)
    if not (is_target := truth == target).any():
        raise ValueError(f"y has no row of class {classes[target]!r}. Pass rows of both classes.")
    sign = 2 * target - 1
    scores = sign * np.where(truth == 1, low, high)
    order = np.argsort(-scores)
    scores, hits = scores[order], np.cumsum(is_target[order])
    # A set without an end has an infinite bound, which no threshold can pass.
    finite = scores[np.isfinite(scores)]
    top, bottom = 1.01 * finite.max(initial=0) + 1, 1.01 * finite.min(initial=0) - 1
    above, below = np.minimum(scores, top), np.clip(np.append(scores[1:], bottom), bottom, top)
    rounding = _TIE * (abs(above) + abs(fitted.intercepts[0]))
    rounding += 4 * fitted.chain.basis.rounding(fitted.weights[0])
    if not len(ends := np.flatnonzero(above - below > rounding)):
        raise ValueError("No row's score is bounded over its set. Make the bars finite.")
    counts = Counts(hits[-1:], hits[ends], ends + 1 - hits[ends])
    return Curve(classes[target], sign * (above + below)[ends] / 2 + 0.0, counts)


def _assured_precision(counts: Counts, risk: float) -> Floats:
    """The highest target for which each list passes, as do all from some start up to it."""
    sizes = counts.hits + counts.intruders
    n_starts = 1 + int(np.log2(max(sizes[-1] / _SHORTEST_LIST, 1)))
    bounds = lower_bound(counts.hits, counts.intruders, risk / n_starts)
    starts = np.searchsorted(
        sizes, np.minimum(_SHORTEST_LIST * 2 ** np.arange(n_starts), sizes[-1])
    )
    runs = np.split(bounds, starts)[1:]
    return np.concatenate([np.zeros(starts[0]), *map(np.minimum.accumulate, runs)])
