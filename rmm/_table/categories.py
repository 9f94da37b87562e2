"""Columns of categories, as each cell's place among the categories that training saw."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from .._data.cells import BOOLEANS, clean
from .._support.errors import warn
from .._support.text import text_of
from .._support.types import Floats

MOST_CATEGORIES = 1000  # each becomes a dense column
UNSEEN = -1


def find_categories(cells: np.ma.MaskedArray, title: str, marks: Collection[str]) -> list[Any]:
    """The distinct values that are not missing, in an order that no container changes."""
    missing = {_meaning(mark) for mark in ("", *marks)}
    values = {value for value in _factorized(cells)[1] if _meaning(value) not in missing}
    numbers = {_meaning(value) for value in values}
    if {str(number) for number in numbers if not isinstance(number, str)} == values:
        values = numbers  # a text file's 1 and 2 are another's numbers; its 1.1 and 1.10 are not
    if not values:
        raise ValueError(f"The categorical {title} is missing in every row. Drop it.")
    if len(values) > MOST_CATEGORIES:
        raise ValueError(
            f"The categorical {title} has {len(values):,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}. Drop it if it is a name or an ID, or merge the rare ones."
        )
    categories = sorted(values, key=str)
    usual: dict[Any, Any] = {}
    for value in categories:
        spelling = _meaning(unicodedata.normalize("NFKC", str(value)).casefold().rstrip("."))
        if (twin := usual.setdefault(spelling, value)) != value:
            warn(
                f"In {title}, {twin!r} and {value!r} are two categories. If not, spell them alike."
            )
            break
    return categories


def category_codes(
    cells: np.ma.MaskedArray, categories: list[Any], title: str, marks: Collection[str]
) -> Floats:
    """NaN for a cell that is missing or marked so; ``UNSEEN``, and a warning, for a new one."""
    exact: dict[Any, float] = {value: code for code, value in enumerate(categories)}
    by_meaning: dict[Any, float] = {_meaning(mark): np.nan for mark in ("", *marks)}
    for value, code in exact.items():
        by_meaning[_meaning(value)] = UNSEEN if _meaning(value) in by_meaning else code
    places, values = _factorized(cells)
    codes = [exact.get(value, by_meaning.get(_meaning(value), UNSEEN)) for value in values]
    new = [value for value, code in zip(values, codes, strict=True) if code == UNSEEN]
    if new and categories:
        warn(
            f"Training never saw {', '.join(map(repr, new[:5]))} in {title}, so those rows are "
            f"in none of its categories, such as {categories[0]!r}. Check the spelling."
        )
    return np.array([*codes, np.nan])[places]


def _factorized(cells: np.ma.MaskedArray) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the distinct values, or -1 if it is missing; and those values."""
    import pandas as pd

    values = cells.data.astype(str if cells.dtype.kind in "mM" else object).astype(object)
    values[np.ma.getmaskarray(cells)] = None
    places, distinct = pd.factorize(values)
    return places, [_plain(value) for value in distinct]


def _plain(value: Any) -> Any:
    """As a value that a model file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else clean(text_of(value))


def _meaning(value: Any) -> Any:
    """One reader's 1 or True is another's "1.0" or "true"."""
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return _plain(number(value)) if np.isfinite(float(value)) else value
    return BOOLEANS.get(value.lower(), value)
