"""The losses of a worst-case margin: one class each, the hard margin among them."""

from .base import MarginLoss, SmoothLoss, SoftLoss
from .hard_margin import HardMargin
from .hinge import Hinge
from .logistic import Logistic
from .squared_hinge import SquaredHinge

LOSSES: dict[str, type[SoftLoss]] = {
    "hinge": Hinge,
    "squared_hinge": SquaredHinge,
    "logistic": Logistic,
}

__all__ = ["LOSSES", "HardMargin", "Hinge", "Logistic", "MarginLoss", "SmoothLoss", "SoftLoss"]
