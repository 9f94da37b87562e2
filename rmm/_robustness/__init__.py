"""Exact certificates and attacks for linear classifiers. Imports no scikit-learn."""

from .attacks import attack
from .certify import accuracy_curve, certified_radius, robust_accuracy

__all__ = ["accuracy_curve", "attack", "certified_radius", "robust_accuracy"]
