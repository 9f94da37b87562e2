"""How well the models classify rows that they have not seen.

python benchmarks/accuracy.py held-out --data DIR
"""

import sys
from collections.abc import Sequence

from harness.commands import dispatch

SUBCOMMANDS = {
    "held-out": "clean and certified accuracy, beside gradient boosting under attack",
    "noise": "accuracy and flips under Gaussian errors, beside gradient boosting",
    "svm": "RM against an equally tuned linear SVM, in nested cross-validation",
    "calibration": "how well the logistic model's probabilities match frequencies",
    "decisions": "finding a rare class, and how often a threshold's guarantee holds",
}


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch(__doc__, "harness.accuracy", SUBCOMMANDS, argv)


if __name__ == "__main__":
    sys.exit(main())
