"""From a path to lines of text: compression, size limits and encodings."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import sys
import zlib
from pathlib import Path
from typing import Any

from ..._support.memory import require_memory

log = logging.getLogger("rmm")

MAX_BYTES = 4 * 10**9
_COPIES = 6  # of a file's text that exist at the peak of parsing it
_TOO_BIG = "Load it in Python instead, as a memory-mapped or Dask array."
_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ\0": lzma}
_BOMS = {  # UTF-32 first, because its mark begins with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a single NumPy array",
    b"SIMPLE  =": "a FITS file",
    b"%PDF": "a PDF file",
}
_CONTROL_MARKS = "".join(mark for mark in map(chr, range(32)) if mark not in "\t\n\r")
_CONTROLS = re.compile(f"[{_CONTROL_MARKS}]")
# Western words have few accented letters in a row, and plain ones beside them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])")


def check_size(n_bytes: int, name: str, copies: int = _COPIES) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB. {_TOO_BIG}")
    require_memory(copies * n_bytes, f"Reading {name}", _TOO_BIG)


def read_bytes(path: str, name: str) -> bytes:
    """The content of a file, or of stdin for "-", unpacked if it is compressed."""
    if path == "-":
        data = _read_within_limit(sys.stdin.buffer, name)
    else:
        check_size(Path(path).stat().st_size, name, copies=1)
        with open(path, "rb") as stream:
            data = _read_within_limit(stream, name)
    for magic, packer in _PACKERS.items():
        if data.startswith(magic):
            try:
                with packer.open(io.BytesIO(data)) as stream:
                    return _read_within_limit(stream, name)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"{name} cannot be unpacked: {error}. Copy it again.") from None
    return data


def split_lines(data: bytes, name: str, encoding: str | None) -> list[str]:
    """The lines of a text file, with control characters turned into spaces."""
    for magic, kind in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise ValueError(f"{name} is {kind}. Save it as CSV, LIBSVM or NPZ.")
    check_size(len(data), name)
    text = _decode(data, name, encoding).replace("\ufeff", "")
    start = text[:4096].replace("\0", "")
    if len(_CONTROLS.findall(start)) > 4 + len(start) / 20:
        raise ValueError(f"{name} is not a text file. Save it as CSV, LIBSVM or NPZ.")
    if any(mark in text for mark in _CONTROL_MARKS):  # far quicker than the pattern's own scan
        text = _CONTROLS.sub(" ", text)
    if not text or text.isspace():
        raise ValueError(f"{name} is empty.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")


def _read_within_limit(stream: Any, name: str) -> bytes:
    data = io.BytesIO()
    while block := stream.read(2**24):
        data.write(block)
        check_size(data.tell(), name, copies=1)
    return data.getvalue()


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    encoding = encoding or _evident_encoding(data)
    try:
        return data.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        first_bad = error.start
    line = len(data[: first_bad + 1].splitlines())
    if _CONTROLS.search(data[:256].decode("latin-1").replace("\0", "")) and not encoding:
        raise ValueError(f"{name} is not a text file. Save it as CSV, LIBSVM or NPZ.")
    text = data.decode("cp1252", "replace")
    partly_utf8 = not data.decode("utf-8", "ignore").isascii()
    if encoding or partly_utf8 or "\ufffd" in text or _NOT_WESTERN.search(data):
        raise ValueError(
            f"{name}, line {line}: the text is not {encoding or 'UTF-8'}. Save the file as UTF-8, "
            "or name its encoding, as in --encoding cp1251 (or cp1252, gbk, shift_jis...)."
        )
    sample = text[max(0, first_bad - 8) : first_bad + 8]
    log.warning(
        f"{name} is not UTF-8, so it is read as Windows-1252: line {line} has {sample!r}. "
        "If that is wrong, pass --encoding."
    )
    return text


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _BOMS.items():
        if data.startswith(mark):
            return encoding
    start = data[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:  # digits in UTF-16 have a zero in every other byte
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
