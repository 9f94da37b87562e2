"""Fields that are each well formed, but contradict one another, are damage too.

An estimator's settings may have been changed after its fit, so they are held against the rest
only where a contradiction would change its predictions.
"""

from typing import Any

import numpy as np

from .._model.losses import LOSSES
from .._model.solution import Solution
from .fields import Fields

# The fields that each format added, outside the settings.
_ADDED = {2: ("one_against_one", "maps", "set_norm", "units"), 3: ("changed_after_fit",)}


def check_version(fields: Fields) -> None:
    version = fields.value("format_version", int)
    for since, keys in _ADDED.items():
        for key in fields.content.keys() & keys:
            fields.require(version >= since, "format_version", f"{since} or more, to have {key}")


def contradicted_setting(model: Any) -> str | None:
    """The name of a setting under which a fit could not have given this estimator's model."""
    from .._certify.fitted import model_class
    from .._estimator.design import fills, is_pairwise
    from .._maps.choices import Linear, check_maps

    fitted = model._fitted()
    if model_class(fitted.n_classes, is_pairwise(model)) is not type(fitted):
        return "multi_class"
    if fills(model) and fitted.chain.fill is None:
        return "missing"
    encoding = fitted.chain.encoding
    if (model.missing == "indicator") != (encoding is not None and encoding.medians is not None):
        return "missing"
    if fitted.chain.is_linear and not all(type(m) is Linear for m in check_maps(model.features)):
        return "features"
    return None


def check_solution(solution: Solution, fields: Fields) -> None:
    """A solution is immutable, so everything in it must agree."""
    settings, (n, p) = solution._settings, solution._settings.shape
    signs, weights, moves = settings.monotonic_cst, settings.sample_weight, solution._moves
    is_hard, has_signs = settings.C is None, signs is not None and signs.shape == (p,)
    conditions = {
        "settings.C": (settings.C is None or 0 < settings.C < np.inf, "positive or null"),
        "settings.tol": (0 < settings.tol < 1, "between 0 and 1"),
        "settings.loss": (
            settings.loss == "hinge" or (settings.loss in LOSSES and not is_hard),
            "a known loss, and the hinge if there is no C",
        ),
        "settings.l1_ratio": (0 <= settings.l1_ratio <= (not is_hard), "0, or up to 1 with a C"),
        "settings.sample_weight": (weights is None or weights.shape == (n,), f"{n} weights"),
        "settings.monotonic_cst": (
            signs is None or (has_signs and (signs * solution.w >= 0).all()),
            "the signs of the weights",
        ),
        "intercepts": (settings.fit_intercept or solution.b == 0, "0 without fit_intercept"),
        "certificate.status": (
            solution.status != "optimal" or solution.gap <= settings.tol,
            "optimal only if the gap is within tol",
        ),
        "solve.moves": (moves is None or moves.ndim == 2, "a table"),
    }
    for key, (holds, wanted) in conditions.items():
        fields.require(holds, key, wanted)
