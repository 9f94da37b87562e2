"""From a path to bytes and to lines of text, within the size limits."""

import io
import json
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
_WINDOWS, _ANY_BYTES = "cp1252", "latin-1"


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
    check_size(len(data), name)
    text, guessed = (_decode(data, name, encoding), None) if encoding else _detect(data)
    text = text.replace("\ufeff", "")
    start = text[:4096].replace("\0", "")
    if len(CONTROLS.findall(start)) > 4 + len(start) / 20:
        raise ValueError(f"{name} is not a text file, nor of a known format. Save it as CSV.")
    if any(mark in text for mark in CONTROL_MARKS):  # far quicker than the pattern's own scan
        text = CONTROLS.sub(" ", text)
    if not text or text.isspace():
        raise ValueError(f"{name} is empty.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if guessed in (_WINDOWS, _ANY_BYTES) and (sample := _NOT_ASCII.search(text)):
        line = text.count("\n", 0, sample.start()) + 1
        cure = "name its encoding, as in --encoding cp1251 (or utf-8, gbk, shift_jis...)"
        if guessed == _ANY_BYTES:
            raise ValueError(f"{name}, line {line}: the text is not UTF-8. Save it so, or {cure}.")
        log.warning(
            f"{name} is not UTF-8, so it is read as Windows-1252: line {line} has {sample[0]!r}. "
            f"If that is wrong, {cure}."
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


def _detect(data: bytes) -> tuple[str, str | None]:
    """The first encoding that fits. Detectors that judge by language garble tables with Hα or µ."""
    from bs4 import UnicodeDammit

    encodings = [json.detect_encoding(data), _WINDOWS, _ANY_BYTES]
    found = UnicodeDammit(data or b" ", user_encodings=encodings)
    return found.unicode_markup or "", found.original_encoding


def _decode(data: bytes, name: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise ValueError(
            f"{name}, line {line}: the text is not {encoding}. Mend it, or try another --encoding."
        ) from None
