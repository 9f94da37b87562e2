"""Write files whole or not at all, and CSV that a spreadsheet will not run."""

import csv
import errno
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._data.cells import is_number
from .._support.text import text_of

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SIGN_OR_ANGLE = re.compile(r"[+-]+|[+-][0-9][0-9.: hdms°'\"′″]*")


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """A reader, or a crash, sees the old file or the new one, never a part."""
    check_writable(path)
    try:
        _replace(path, content)
    except OSError as error:  # it names the draft, or no file at all
        cause = f"It cannot be written: {error.strerror or error}"
        raise OSError(error.errno, cause, os.fspath(path)) from None


def _replace(path: str | os.PathLike[str], content: bytes) -> None:
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device cannot be replaced
        Path(path).write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the error that writing would raise after the work is done."""
    name, folder = os.fspath(path), os.path.dirname(os.path.realpath(path))
    if not name:
        raise ValueError("The name of the file to write is empty. Give one.")
    if os.path.isdir(name) or not os.path.basename(name):
        raise IsADirectoryError(errno.EISDIR, "This is a folder; name a file in it", name)
    if os.path.exists(name) and not os.path.isfile(name):
        return
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist; make it first", name)
    if not os.access(folder, os.W_OK) or (os.path.exists(name) and not os.access(name, os.W_OK)):
        raise PermissionError(errno.EACCES, "No permission to write here", name)


def csv_line(cells: Iterable[Any]) -> str:
    """One row of a CSV file, with its line's end."""
    # The writer quotes a cell for a carriage return only if that is part of the line's end.
    csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(map(_inert, cells))
    return line.getvalue()[:-2] + "\n"


def _inert(cell: Any) -> Any:
    """An apostrophe keeps what looks like a formula as text."""
    if not isinstance(cell, str | bytes):
        return cell
    text = text_of(cell)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    is_harmless = not is_formula or is_number(text) or _SIGN_OR_ANGLE.fullmatch(text)
    return text if is_harmless else f"'{text}"
