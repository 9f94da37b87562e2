"""Results on stdout, for people and for scripts."""

import io
import json
import math
import os
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .._files.writing import check_writable, write_atomically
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


def check_outputs(args: Namespace, inputs: Sequence[str], **endings: Sequence[str]) -> None:
    """Before the work starts: each file to write can be written, and would replace no other.

    Each keyword is a flag, with the endings that choose its format, if it has several.
    """
    sources, taken = list(filter(os.path.isfile, inputs)), set()
    for flag, allowed in endings.items():
        given = getattr(args, flag)
        for path in [given] if isinstance(given, str) else given or ():
            if path == "-":
                raise ValueError("Only input can be -. Name a file to write.")
            check_writable(path)
            if os.path.isfile(path) and any(map(Path(path).samefile, sources)):
                raise ValueError(f"Writing {path} would overwrite an input. Choose another name.")
            if (place := os.path.normcase(os.path.realpath(path))) in taken:
                raise ValueError(f"Two outputs would be written to {path}. Give each its own name.")
            if allowed and Path(path).suffix.lower() not in allowed:
                raise ValueError(f"--{flag} {path}: the name must end in {', '.join(allowed)}.")
            taken.add(place)


def blank_figure(size: tuple[float, float] | None = None) -> Any:
    """A figure outside pyplot, so it needs no display."""
    from matplotlib.figure import Figure

    return Figure(size, layout="constrained")


def save_picture(figure: Any, *paths: str) -> None:
    for path in paths:
        figure.savefig(content := io.BytesIO(), format=Path(path).suffix.lower()[1:], dpi=150)
        write_atomically(path, content.getvalue())


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return text_of(value)
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
