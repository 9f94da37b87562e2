"""Maps from columns to columns, under which a set goes to a set."""

from .base import Names, Transform
from .linear import LinearTransform
from .log import LogTransform

__all__ = ["LinearTransform", "LogTransform", "Names", "Transform"]
