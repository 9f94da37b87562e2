"""Plots. Each function draws on the matplotlib ``Axes`` that it is given, and returns it."""

from ._accuracy import plot_certified_accuracy
from ._boundary import plot_boundary
from ._convergence import plot_convergence

__all__ = ["plot_boundary", "plot_certified_accuracy", "plot_convergence"]
