"""Results on stdout, for people and for scripts."""

import io
import json
import math
import os
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from .._support.text import text_of

PICTURES = (".png", ".pdf", ".svg")


def print_json(result: dict[str, Any]) -> None:
    """Strict JSON on one line, so infinity is the string "inf"."""
    print(json.dumps(_plain(result), allow_nan=False))


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    for name, text in fields:
        print(f"{name:<21}{text}")


def print_table(rows: list[list[str]], endings: Sequence[str] = ()) -> None:
    """After an empty line; the first column to the left, the others to the right, then endings."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for (first, *others), ending in zip(rows, endings or [""] * len(rows), strict=True):
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells, ending]).rstrip())


def shown(label: Any) -> str:
    """A label that cannot disturb a terminal."""
    text = text_of(label)
    return text if text.isprintable() else repr(text)


def check_output(path: str, *inputs: str) -> None:
    """Before the work starts: the path can be written, and is none of the inputs."""
    from .._files.writing import check_writable

    if path == "-":
        raise ValueError("Only input can be -. Name a file to write.")
    check_writable(path)
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise ValueError(f"Writing {path} would overwrite an input. Choose another name.")


def check_distinct(*outputs: str) -> None:
    """No output would replace another."""
    for first, second in combinations(outputs, 2):
        if os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second)):
            raise ValueError(f"Two outputs would be written to {second}. Give each its own name.")


def check_endings(flag: str, paths: Sequence[str], endings: tuple[str, ...], *inputs: str) -> None:
    """As ``check_output``, for files whose ending chooses their format."""
    check_distinct(*paths)
    for path in paths:
        check_output(path, *inputs)
        if Path(path).suffix.lower() not in endings:
            raise ValueError(f"{flag} {path}: the name must end in {', '.join(endings)}.")


def save_picture(figure: Any, path: str) -> None:
    from .._files.writing import write_atomically

    content = io.BytesIO()
    figure.savefig(content, format=Path(path).suffix.lower()[1:], dpi=150)
    write_atomically(path, content.getvalue())


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return text_of(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
