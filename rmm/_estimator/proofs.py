"""``verify`` for a fitted estimator: every problem is posed again, and its answer checked."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._api.verify import Certificate
from .._certify.inputs import read_inputs
from .._model.sets.streamed import in_step_with

_WORST_FIRST = ("invalid", "inaccurate", "optimal")
_ROUNDING = 1e-12  # another machine may round the way back to the caller's units differently


def verify_estimator(model: Any, X: Any, y: Any, eps: Any) -> Certificate:
    fitted, X, y, stated, _ = read_inputs(model, X, y, eps, None, training=True)
    if (fit := model._proofs) is None:
        raise ValueError(
            f"This {type(model).__name__} holds no proofs to check: model files do not keep them, "
            "nor did release 0.1. Fit it again, and verify that fit."
        )
    X, y, _, stated = in_step_with(X, y, None, stated)
    design = fit.design
    if X.shape != (shape := (fit.n_rows, design.chain.n_features)):
        raise ValueError(
            f"X has shape {X.shape}, but the model was fitted on shape {shape}. Pass the "
            "training data."
        )
    stated = design.chain.for_training(design.eps_scale * stated, X)
    region = design.chain.training_region(X, stated)
    proofs = fit.check(design.with_rows(region, fitted.class_indices(y, X.shape[0]), None))
    (_, weights, intercepts), fitted = fit.model(), model._fitted(thresholded=False)
    lower = sum(proof.lower for proof in proofs)
    if not (_same(fitted.weights, weights) and _same(fitted.intercepts, intercepts)):
        return Certificate("invalid", lower, np.inf, np.inf, np.inf)
    return Certificate(
        min((proof.status for proof in proofs), key=_WORST_FIRST.index, default="optimal"),
        lower,
        sum(proof.upper for proof in proofs),
        max((proof.gap for proof in proofs), default=0.0),
        min((proof.margin_bound for proof in proofs), default=np.inf),
    )


def _same(held: np.ndarray, proved: np.ndarray) -> bool:
    rows = zip(held, proved, strict=True)  # one at a time, which ``TrimmedRows`` can afford
    return held.shape == proved.shape and all(np.allclose(*two, _ROUNDING, 0) for two in rows)
