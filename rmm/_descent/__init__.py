"""Adversarial training: the robust loss (13), its gradient (14) and the iteration (10)."""

from .descent import gradient_descent
from .flow import gradient_flow
from .losses import Loss
from .objective import robust_gradient, robust_loss
from .path import DescentPath

__all__ = [
    "DescentPath",
    "Loss",
    "gradient_descent",
    "gradient_flow",
    "robust_gradient",
    "robust_loss",
]
