"""Run a generator in a child process, which can be stopped at any moment, and may die alone.

The child is a fresh interpreter. ``multiprocessing`` would run an unguarded script again, fork a
process that has threads, or refuse to start within a pool's worker.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

import cloudpickle

from .budget import Budget
from .child_main import GREETING
from .errors import warn

T = TypeVar("T")

_START = (
    f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.child_main import serve; serve()"
)
_POLL = 0.1  # seconds; on Windows, Ctrl-C does not end a wait
# A solver that minds the time limit stops only between iterations, and then has an answer to give.
_GRACE_SHARE, _LEAST_GRACE = 0.1, 1.0


def in_child(job: Callable[[Budget], Iterator[T]], budget: Budget, cure: str) -> Iterator[T]:
    """Yield what ``job(budget)`` yields and raise what it raises, until the time limit.

    The child's death is a ``MemoryError`` that ends with ``cure``. If no child can be started,
    or the job cannot be sent to one, it runs in this process.
    """
    left = budget.seconds_left
    deadline = float("inf")
    if left is not None:
        deadline = budget.elapsed + left + max(_LEAST_GRACE, _GRACE_SHARE * left)
    started, child = False, _Child.start()
    if child is not None:
        budget.close_at_exit(child.stop)  # a traceback may keep this generator alive
        try:
            while budget.elapsed < deadline:
                kind, value = child.receive()
                if kind == "ready":
                    if not child.send(job):
                        break
                elif kind == "loaded":
                    started = child.send((budget.iterations_left, budget.seconds_left))
                elif kind == "spent":
                    budget.spend(value)
                elif kind == "item":
                    yield value
                elif kind == "warning":
                    warn(value)
                elif kind == "error":
                    raise value
                elif kind == "done":
                    return
                elif started:
                    raise MemoryError(
                        f"The solver's process died (exit code {child.stop()}), as it does when "
                        f"memory runs out. {cure}"
                    )
                else:
                    break
            else:
                return
        finally:
            child.stop()
    yield from job(budget)


class _Child:
    """The process, and a thread that reads its messages so that waiting for one can time out."""

    def __init__(self, process: Any) -> None:
        self._process = process
        self._messages: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        threading.Thread(target=self._listen, args=[process.stdout], daemon=True).start()

    @staticmethod
    def start() -> _Child | None:
        if not sys.executable or getattr(sys, "frozen", False):  # it would not be Python
            return None
        try:
            # In a group of its own, so that Ctrl-C reaches only the caller, who decides.
            process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(os.fspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError:
            return None
        return _Child(process)

    def send(self, value: Any) -> bool:
        try:
            cloudpickle.dump(value, self._process.stdin)
            self._process.stdin.flush()
        except (pickle.PicklingError, TypeError, OSError):  # it holds a lock, say, or an open file
            return False
        return True

    def receive(self) -> tuple[str, Any]:
        try:
            return self._messages.get(timeout=_POLL)
        except Empty:
            return "spent", 0  # which moves the progress bar's clock

    def stop(self) -> int:
        """End the process if it still runs, and return its exit code."""
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        return int(self._process.wait())

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            try:
                # The site's start-up files may have printed something first.
                if any(line.endswith(GREETING) for line in pipe):
                    self._messages.put(("ready", None))
                    while True:
                        self._messages.put(pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):
                pass
            except Exception as error:
                self._messages.put(("error", error))
        self._messages.put(("gone", None))
