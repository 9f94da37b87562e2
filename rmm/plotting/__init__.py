"""Plots. Each function draws where it is told to, and returns the matplotlib ``Axes``."""

from ._accuracy import plot_certified_accuracy
from ._boundary import plot_boundary
from ._convergence import plot_convergence
from ._effects import plot_effects
from ._explanation import plot_explanation
from ._precision_recall import plot_precision_recall
from ._tradeoff import plot_tradeoff

__all__ = [
    "plot_boundary",
    "plot_certified_accuracy",
    "plot_convergence",
    "plot_effects",
    "plot_explanation",
    "plot_precision_recall",
    "plot_tradeoff",
]
