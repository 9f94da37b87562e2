"""The scikit-learn interface."""

from .classifier import RMClassifier
from .scorer import robust_scorer
from .search import RMClassifierCV

__all__ = ["RMClassifier", "RMClassifierCV", "robust_scorer"]
