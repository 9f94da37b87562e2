"""The machinery of the commands one folder up.

What they share is here: problems, solvers, timing, judging and reports. Each has a package for the
rest.
"""

import math
from contextlib import suppress

# A new process solves small problems without its compiled code. Every process that imports the
# harness is to give warm figures, so it counts as having done enough work to start that code.
with suppress(ImportError):  # an older baseline always starts it
    from rmm._solvers.costs import Process
    from rmm._support.jit import Kernel

    Process.work = Kernel.interpreted = math.inf
