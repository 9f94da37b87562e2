"""From certificates to decisions: reports, thresholds and verdicts. Imports no scikit-learn."""

from .explanation import explain
from .report import robust_report
from .rows import certify
from .threshold import choose_threshold

__all__ = ["certify", "choose_threshold", "explain", "robust_report"]
