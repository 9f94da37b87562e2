"""Columns of categories, as each cell's place among the categories that training saw."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np

from .._support.errors import warn
from .._support.text import text_of
from .._support.types import Floats
from .containers import mask_of
from .table import Table

MOST_CATEGORIES = 1000  # each becomes a dense column
UNSEEN = -1


def find_categories(column: Any, title: str) -> list[Any]:
    """The column's distinct values, in an order that does not depend on its container."""
    found = sorted(set(_factorized(column)[1]) - {""}, key=str)
    if not found:
        raise ValueError(f"The categorical {title} is missing in every row. Drop it.")
    if len(found) > MOST_CATEGORIES:
        raise ValueError(
            f"The categorical {title} has {len(found):,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}. Drop it if it is a name or an ID, or merge the rare ones."
        )
    usual: dict[Any, Any] = {}
    for value in found:
        spelling = _meaning(unicodedata.normalize("NFKC", str(value)).casefold().rstrip("."))
        if (twin := usual.setdefault(spelling, value)) != value:
            warn(
                f"In {title}, {twin!r} and {value!r} are two categories. If not, spell them alike."
            )
            break
    return found


def category_codes(column: Any, categories: list[Any], title: str, marks: list[str]) -> Floats:
    """NaN for a cell that is missing or marked so; ``UNSEEN``, and a warning, for a new one."""
    exact: dict[Any, float] = {value: code for code, value in enumerate(categories)}
    by_meaning: dict[Any, float] = {_meaning(mark): np.nan for mark in ("", *marks)}
    for value, code in exact.items():
        by_meaning[_meaning(value)] = UNSEEN if _meaning(value) in by_meaning else code
    places, values = _factorized(column)
    codes = [exact.get(value, by_meaning.get(_meaning(value), UNSEEN)) for value in values]
    if new := [value for value, code in zip(values, codes, strict=True) if code == UNSEEN]:
        warn(
            f"Training never saw {', '.join(map(repr, new[:5]))} in {title}, so those rows are "
            f"in none of its categories, such as {categories[0]!r}. Check the spelling."
        )
    return np.array([*codes, np.nan])[places]


def is_missing_category(column: Any) -> np.ndarray:
    places, values = _factorized(column)
    return np.array([*(value == "" for value in values), True])[places]


def _factorized(column: Any) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the distinct values, or -1 if it is missing; and those values."""
    import pandas as pd

    if isinstance(column, Table):
        column = column.values
    elif hasattr(column, "to_pylist"):  # beside a null, NumPy would round Arrow's long integers
        column = column.to_pylist()
    elif hasattr(column, "to_list"):
        column = column.to_list()
    cells = np.array(column, dtype=object).reshape(-1)
    if (mask := mask_of(column)) is not None:
        cells[mask.reshape(-1)] = None
    places, values = pd.factorize(cells)
    return places, [_plain(value) for value in values]


def _plain(value: Any) -> Any:
    """As a value that a model file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else unicodedata.normalize("NFC", text_of(value).strip())


def _meaning(value: Any) -> Any:
    """One reader's 1 or True is another's "1.0" or "true"."""
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return {"true": True, "false": False}.get(value.lower(), value)
