"""Values as they are written in messages and files."""

from collections.abc import Iterable
from typing import Any


def text_of(value: Any) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def listed(items: Iterable[str], most: int = 8) -> str:
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
