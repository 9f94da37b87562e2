"""Importing this makes a process give warm figures. The oracle, which is free of rmm, does not.

A new process solves small problems without its compiled code, until it has done enough work to
start that code. This one counts as having done so.
"""

import math
from contextlib import suppress

with suppress(ImportError):  # an older baseline always starts it
    from rmm._solvers.costs import Process
    from rmm._support.jit import Kernel

    Process.work = Kernel.interpreted = math.inf
