"""The last map of a model: the functions of which its score is a weighted sum."""

from .base import Basis
from .identity import Identity
from .ramps import RampBasis
from .rules import RuleBasis

__all__ = ["Basis", "Identity", "RampBasis", "RuleBasis"]
