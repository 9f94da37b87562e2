"""Fitted feature maps, which carry each row's set along with the row. They need no scikit-learn.

Pickles of fitted estimators name these classes by module, so a move needs a line in
``rmm._old_names``.
"""

from .chain import Chain
from .linear import LinearStage
from .log import LogStage
from .missing import Fill
from .ramps import RampStage
from .stage import Map, Names, Stage

__all__ = ["Chain", "Fill", "LinearStage", "LogStage", "Map", "Names", "RampStage", "Stage"]
