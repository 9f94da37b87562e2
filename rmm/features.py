"""Feature maps that carry each row's set along, for the ``features`` of an estimator.

X and eps stay in your own units everywhere. Pass one map, or a list that is applied in turn.
"""

from ._maps.choices import Linear, Log, Ramps, Rules

__all__ = ["Linear", "Log", "Ramps", "Rules"]
