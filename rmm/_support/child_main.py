"""The child's side of ``child.in_child``: a job comes on stdin, and messages leave on stdout."""

from __future__ import annotations

import ctypes
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

import cloudpickle

from .budget import Budget
from .errors import SolverError

GREETING = b"rmm child ready\n"
_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>


class _ReportedBudget(Budget):
    def __init__(self, send: Callable[[str, Any], None], *limits: Any) -> None:
        super().__init__(*limits)
        self._send = send

    def spend(self, iterations: int = 1) -> None:
        super().spend(iterations)
        self._send("spent", iterations)


def serve() -> None:
    """Run one job, and never return."""
    if sys.platform == "linux":  # unlike the thread below, this works while a solver holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    inbox, outbox = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a solver's log must not land among the messages

    def send(kind: str, value: Any = None) -> None:
        sys.stdout.flush()
        outbox.write(cloudpickle.dumps((kind, value)))
        outbox.flush()

    def exit_with_parent() -> None:
        inbox.read()  # it ends when the parent does, however that ends
        os._exit(0)

    try:
        outbox.write(GREETING)
        outbox.flush()
        job = pickle.load(inbox)
        send("loaded")
        budget = _ReportedBudget(send, *pickle.load(inbox))
        threading.Thread(target=exit_with_parent, daemon=True).start()
        warnings.showwarning = lambda message, *_, **__: send("warning", message)
        try:
            for item in job(budget):
                send("item", item)
            send("done")
        except BaseException as error:  # a panic in Rust is no Exception
            send("error", _portable(error))
    finally:
        os._exit(0)  # quietly: a parent whose job never started runs it itself


def _portable(error: BaseException) -> BaseException:
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return SolverError(f"The solver failed: {error!r}")
