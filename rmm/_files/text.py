"""From a path to bytes and to lines of text, within the size limits."""

import io
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._data.cells import CONTROL_MARKS, CONTROLS
from .._support.memory import require_memory

log = logging.getLogger("rmm")

MAX_BYTES = 4 * 10**9
_BLOCK = 2**24  # bytes read between checks of the limit
_COPIES = 6  # of a file's text that exist at the peak of parsing it
_TOO_BIG = "Load it in Python instead, as a memory-mapped or Dask array."
OR_AS_TEXT = "Mend the file, or read its rows as plain text with --format csv."
_NOT_ASCII = re.compile(r".{0,8}[^\x00-\x7f].{0,8}")
# Given a free choice, a detector judges by language, and garbles a table with one Hα or µ.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
_NAME_IT = "name its encoding, as in --encoding cp1251 (or utf-8, gbk, shift_jis...)"


def check_size(n_bytes: int, name: str, copies: int = _COPIES) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB. {_TOO_BIG}")
    require_memory(copies * n_bytes, f"Reading {name}", _TOO_BIG)


@contextmanager
def failing_as(what: str, cure: str = "Copy or export it again.") -> Iterator[None]:
    """Around a library's reader, which meets a damaged file with an exception of any class."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{what}: {str(error).rstrip('.') or repr(error)}. {cure}") from None


def read_bytes(path: str, name: str) -> bytes:
    """The content of a file, or of stdin for "-", unpacked if it is compressed."""
    from xopen import xopen

    if path == "-":
        packed = _read_within_limit(sys.stdin.buffer, name)
    else:
        check_size(Path(path).stat().st_size, name, copies=1)
        with open(path, "rb") as stream:
            packed = _read_within_limit(stream, name)
    # Given the path, xopen would trust its ending, which a browser keeps as it unpacks a file.
    with xopen(io.BytesIO(packed), "rb", threads=0) as unpacked:
        return _read_within_limit(unpacked, name)


def split_lines(data: bytes, name: str, encoding: str | None) -> list[str]:
    """The lines of a text file, with control characters turned into spaces."""
    import chardet

    check_size(len(data), name)
    codec = (
        encoding
        or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    )
    if codec is None:
        raise ValueError(
            f"{name} is not a text file, nor of a known format. Save it as CSV, or {_NAME_IT}."
        )
    text = _decode(data, name, codec).replace("\ufeff", "")
    if any(mark in text for mark in CONTROL_MARKS):  # far quicker than the pattern's own scan
        text = CONTROLS.sub(" ", text)
    if not text or text.isspace():
        raise ValueError(f"{name} is empty.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not encoding and codec == "Windows-1252" and (sample := _NOT_ASCII.search(text)):
        line = text.count("\n", 0, sample.start()) + 1
        log.warning(
            f"{name} is not UTF-8, so it is read as Windows-1252: line {line} has {sample[0]!r}. "
            f"If that is wrong, {_NAME_IT}."
        )
    return text.split("\n")


def _read_within_limit(stream: Any, name: str) -> bytes:
    data = io.BytesIO()
    while True:
        with failing_as(f"{name} cannot be unpacked or read"):
            block = stream.read(_BLOCK)
        if not block:
            return data.getvalue()
        data.write(block)
        check_size(data.tell(), name, copies=1)


def _decode(data: bytes, name: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise ValueError(
            f"{name}, line {line}: the text is not {encoding}. Mend it, or {_NAME_IT}."
        ) from None
