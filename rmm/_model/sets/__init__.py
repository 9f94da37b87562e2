"""Where rows may move. A ``Set`` is the caller's statement; an ``Uncertainty`` is its geometry."""

from .ball import NORMS, Ball
from .base import Placed, Set
from .box import Box
from .custom import Custom
from .ellipsoid import Ellipsoid
from .spelling import as_set, check_eps, chosen
from .uncertainty import Uncertainty

__all__ = [
    "NORMS",
    "Ball",
    "Box",
    "Custom",
    "Ellipsoid",
    "Placed",
    "Set",
    "Uncertainty",
    "as_set",
    "check_eps",
    "chosen",
]
