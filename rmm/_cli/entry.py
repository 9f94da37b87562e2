"""Run a subcommand, and turn how it ends into a message and an exit code."""

import io
import logging
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from .._files.text import log
from .._support.errors import InfeasibleError, RMWarning, SolverError
from .output import print_json
from .parser import build_parser
from .wording import worded

BAD_INPUT, INFEASIBLE, SOLVER_FAILED = 2, 3, 4
INTERRUPTED, PIPE_CLOSED = 130, 141  # 128 + SIGINT and SIGPIPE, as a shell reports them


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line on ``argv`` (by default the process's), and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # results are UTF-8 under every locale
            encoding = "utf-8" if stream is sys.stdout else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        code = _run(argv)
        if sys.stdout is not None:  # as it is if the shell closed it
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        with suppress(OSError):  # or Python would fail to flush again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        print(f"rmm: error: the output cannot be written: {error.strerror}.", file=sys.stderr)
        return BAD_INPUT
    return code


def _run(argv: Sequence[str] | None) -> int:
    try:
        args = build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    if sys.stdout is None and not getattr(args, "out", None):
        return _fail(args, BAD_INPUT, "bad_input", "stdout is closed, so the result would be lost.")
    try:
        with _notes_on_stderr(args):
            import_module(f"{__package__}.{args.module}").run(args)
    except InfeasibleError as error:
        return _fail(args, INFEASIBLE, "infeasible", error)
    except SolverError as error:
        return _fail(args, SOLVER_FAILED, "solver_failed", error)
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        return _fail(args, BAD_INPUT, "bad_input", message)
    except (ValueError, TypeError, ImportError, MemoryError) as error:
        return _fail(args, BAD_INPUT, "bad_input", error if str(error) else "Out of memory.")
    return 0


def _fail(args: Namespace, code: int, kind: str, error: Any) -> int:
    message = worded(error, args.table_for_messages)
    print(f"rmm: error: {message}", file=sys.stderr)
    if getattr(args, "json", False):
        print_json({"error": kind, "message": message})
    return code


@contextmanager
def _notes_on_stderr(args: Namespace) -> Iterator[None]:
    """Each note and warning once, in the command line's words."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        record.msg, count = worded(record.msg, args.table_for_messages), len(said)
        said.add(record.msg)
        return len(said) > count

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("rmm: %(message)s"))
    handler.addFilter(is_new)
    log.addHandler(handler)
    logging.getLogger("rmm.table").setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="default", category=RMWarning):
            warnings.showwarning = lambda message, *_, **__: log.warning(message)
            # cvxpy's word on the demo's hand-written models, whose accuracy is measured anyway.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            yield
    finally:
        log.removeHandler(handler)
