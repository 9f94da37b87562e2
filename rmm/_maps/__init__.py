"""Fitted feature maps, which carry each row's set along with the row. They need no scikit-learn.

A *transform* makes new columns, and takes sets to sets. A *basis* comes last, and makes the
features that the weights multiply. It trains itself: see ``bases.base.TrainableBasis``. Pickles of
fitted estimators name these classes by module, so a move needs a line in ``rmm._old_names``.
"""

from .bases import Basis, Identity, RampBasis, RuleBasis
from .chain import Chain, Map, Sample
from .missing import Fill
from .transforms import LinearTransform, LogTransform, Names, Transform

__all__ = [
    "Basis",
    "Chain",
    "Fill",
    "Identity",
    "LinearTransform",
    "LogTransform",
    "Map",
    "Names",
    "RampBasis",
    "RuleBasis",
    "Sample",
    "Transform",
]
