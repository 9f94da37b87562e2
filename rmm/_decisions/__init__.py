"""From certificates to decisions: reports, thresholds and verdicts. Imports no scikit-learn."""
