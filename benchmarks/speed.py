"""How fast rmm is, and how much memory it takes.

python benchmarks/speed.py targets --data DIR
"""

import sys
from collections.abc import Sequence

from harness.commands import dispatch

SUBCOMMANDS = {
    "targets": "large problems, against the best rival or another checkout",
    "models": "rules, certificates and descent, against a yardstick or another checkout",
    "routing": 'method="auto" against every method that can be forced',
    "growth": "time and memory at ten times the rows",
    "scaling": "warm starts, time limits, many columns and many classes",
    "startup": "whole processes with nothing compiled, against the same script with a rival",
    "conic": "against the quickest conic solver alone, without cvxpy's compilation",
    "dask": "a Zarr store that is larger than its workers' memory",
    "descent": "the steps that adversarial training needs to come close to RM",
}


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch(__doc__, "harness.speed", SUBCOMMANDS, argv)


if __name__ == "__main__":
    sys.exit(main())
