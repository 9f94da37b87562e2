"""Uncertainty sets: statements of where each row may really lie. Pass one wherever eps goes."""

from ._model.sets import Ball, Box, Budget, Custom, Ellipsoid

__all__ = ["Ball", "Box", "Budget", "Custom", "Ellipsoid"]
