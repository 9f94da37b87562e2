"""Whether what rmm claims is true. The exit status is 1 if any claim is false.

python benchmarks/proofs.py exact --count 1500 --singular 300
"""

import sys
from collections.abc import Sequence

from harness.commands import dispatch

SUBCOMMANDS = {
    "exact": "random problems, with every claim checked in 100-digit arithmetic",
    "hard-inputs": "inputs with known answers on which solvers go wrong",
    "damage": "tables that are presented differently or know less, judged against their truth",
}


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch(__doc__, "harness.proofs", SUBCOMMANDS, argv)


if __name__ == "__main__":
    sys.exit(main())
