"""Where rows may move. A ``Set`` is the caller's statement; an ``Uncertainty`` is its geometry."""

from .ball import NORMS, Ball
from .base import Set
from .box import Box
from .budget import Budget
from .custom import Custom
from .ellipsoid import Ellipsoid
from .region import CentredSets, Region
from .spelling import as_set, chosen
from .uncertainty import Uncertainty

__all__ = [
    "NORMS",
    "Ball",
    "Box",
    "Budget",
    "CentredSets",
    "Custom",
    "Ellipsoid",
    "Region",
    "Set",
    "Uncertainty",
    "as_set",
    "chosen",
]
