"""Write files whole or not at all, and CSV that a spreadsheet will not run."""

import errno
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

from .._data.cells import is_number

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """A reader, or a crash, sees the old file or the new one, never a part."""
    check_writable(path)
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


def inert(value: Any) -> str:
    """The value as a CSV cell: an apostrophe keeps what looks like a formula as text."""
    text = str(value)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula and not is_number(text) else text
