"""Maps from columns to columns, under which a set goes to a set."""

from .base import Label, Names, Transform
from .linear import LinearTransform
from .log import LogTransform

__all__ = ["Label", "LinearTransform", "LogTransform", "Names", "Transform"]
