"""The Robust Max-margin classifier: fast solvers, with a certificate for every answer.

Only the names in ``__all__``, and those in the five modules among them, are public.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from . import _old_names
from ._model.solution import Solution
from ._support.errors import (
    ConstantClassifierWarning,
    InaccurateWarning,
    InfeasibleError,
    RMWarning,
    SolverError,
)
from ._version import __version__

if _TYPE_CHECKING:
    from . import datasets, features, plotting, sets, theory
    from ._api.existence.limit import max_eps_scale
    from ._api.model import Model, build_problem
    from ._api.path import solve_path
    from ._api.poison import poison
    from ._api.prove import prove
    from ._api.solve import solve_max_margin, solve_rm
    from ._api.verify import Certificate, verify
    from ._certify.accuracy import certified_radius, robust_accuracy
    from ._certify.attacks import attack
    from ._certify.explanation import explain
    from ._certify.flips import flip_probability
    from ._certify.folds import cross_val_certify
    from ._certify.report import robust_report
    from ._certify.terms import terms
    from ._certify.threshold import choose_threshold
    from ._certify.verdict_table import certify
    from ._descent.descent import gradient_descent
    from ._descent.flow import gradient_flow
    from ._descent.losses import Loss
    from ._descent.objective import robust_gradient, robust_loss
    from ._descent.path import DescentPath
    from ._estimator import RMClassifier, RMClassifierCV, robust_scorer
    from ._solvers.conic.backends import Backend
    from ._store import load_model, save_model

_old_names.register()

# Loaded on first use, so that `import rmm` pays for none of numba, cvxpy, scikit-learn, matplotlib.
_LAZY = {
    "_solvers.conic.backends": ("Backend",),
    "_api.model": ("Model", "build_problem"),
    "_certify.accuracy": ("certified_radius", "robust_accuracy"),
    "_certify.attacks": ("attack",),
    "_certify.verdict_table": ("certify",),
    "_certify.explanation": ("explain",),
    "_certify.flips": ("flip_probability",),
    "_certify.folds": ("cross_val_certify",),
    "_certify.report": ("robust_report",),
    "_certify.terms": ("terms",),
    "_certify.threshold": ("choose_threshold",),
    "_descent.descent": ("gradient_descent",),
    "_descent.flow": ("gradient_flow",),
    "_descent.losses": ("Loss",),
    "_descent.objective": ("robust_gradient", "robust_loss"),
    "_descent.path": ("DescentPath",),
    "_estimator": ("RMClassifier", "RMClassifierCV", "robust_scorer"),
    "_api.existence.limit": ("max_eps_scale",),
    "_store": ("load_model", "save_model"),
    "_api.path": ("solve_path",),
    "_api.poison": ("poison",),
    "_api.prove": ("prove",),
    "_api.solve": ("solve_max_margin", "solve_rm"),
    "_api.verify": ("Certificate", "verify"),
}

__all__ = [
    "Backend",
    "Certificate",
    "ConstantClassifierWarning",
    "DescentPath",
    "InaccurateWarning",
    "InfeasibleError",
    "Loss",
    "Model",
    "RMClassifier",
    "RMClassifierCV",
    "RMWarning",
    "Solution",
    "SolverError",
    "__version__",
    "attack",
    "build_problem",
    "certified_radius",
    "certify",
    "choose_threshold",
    "cross_val_certify",
    "datasets",
    "explain",
    "features",
    "flip_probability",
    "gradient_descent",
    "gradient_flow",
    "load_model",
    "max_eps_scale",
    "plotting",
    "poison",
    "prove",
    "robust_accuracy",
    "robust_gradient",
    "robust_loss",
    "robust_report",
    "robust_scorer",
    "save_model",
    "sets",
    "solve_max_margin",
    "solve_path",
    "solve_rm",
    "terms",
    "theory",
    "verify",
]


def __getattr__(name: str) -> _Any:
    if name in ("datasets", "features", "plotting", "sets", "theory"):
        return _import_module(f"{__name__}.{name}")
    for module, names in _LAZY.items():
        if name in names:
            value = globals()[name] = getattr(_import_module(f"{__name__}.{module}"), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
