"""Results on stdout, for people and for scripts."""

import json
import math
import os
from collections.abc import Iterable
from typing import Any

PICTURES = (".png", ".pdf", ".svg")


def print_json(result: dict[str, Any]) -> None:
    """Strict JSON on one line, so infinity is the string "inf"."""
    print(json.dumps(_plain(result), allow_nan=False))


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    for name, text in fields:
        print(f"{name:<21}{text}")


def shown(label: Any) -> str:
    """A label that cannot disturb a terminal."""
    return str(label) if str(label).isprintable() else repr(label)


def check_output(path: str, *inputs: str) -> None:
    """Before the work starts: the path can be written, and is none of the inputs."""
    from .._io.tables.writing import check_writable

    if path == "-":
        raise ValueError("Only input can be -. Name a file to write.")
    check_writable(path)
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise ValueError(f"Writing {path} would overwrite an input. Choose another name.")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
