"""Columns of categories, as each cell's place among the categories that training saw."""

import logging
import math
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from .._data.cells import BOOLEANS, MISSING, clean, to_number
from .._support.errors import warn
from .._support.messages import Message, Option
from .._support.text import text_of
from .._support.types import Floats

MOST_CATEGORIES = 1000  # each becomes a dense column
UNSEEN = -1

log = logging.getLogger("rmm.table")

_MIDNIGHT = re.compile(r"^(\d{4}-\d\d-\d\d)[ T]00:00(:00(\.0+)?)?$")  # a date is one category
_DATE_AND_TIME = re.compile(r"^(\d{4}-\d\d-\d\d)[ t](\d\d:\d\d:\d\d)(\.0+)?$")


def find_categories(cells: np.ma.MaskedArray, title: str, marks: Collection[str]) -> list[Any]:
    """The distinct values that are not missing, in an order that no container changes."""
    missing = {_meaning(mark) for mark in ("", *marks)}
    values = {value for value in _factorized(cells)[1] if _meaning(value) not in missing}
    numbers = {_plain(to_number(value)) for value in values if isinstance(value, str)}
    if set(map(str, numbers)) == values and "nan" not in values:
        values = numbers  # a text file's 1 and 2 are another's numbers; its 1.1 and 1.10 are not
    for word in sorted(value for value in values if str(value).lower() in MISSING - {"none"}):
        cure = Message("If it means missing, name it in ", Option("na_values"), ".")
        log.info(Message(f"In {title}, {word!r} is a category. ", cure))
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
        spelling = unicodedata.normalize("NFKC", str(value)).casefold().rstrip(".")
        if (twin := usual.setdefault(spelling, value)) != value:
            warn(
                f"In {title}, {twin!r} and {value!r} are two categories. If not, spell them alike."
            )
            break
    return categories


def category_codes(
    cells: np.ma.MaskedArray, categories: list[Any], marks: Collection[str], title: str = ""
) -> Floats:
    """NaN for a cell that is missing or marked so, and ``UNSEEN`` for a new one.

    A cell that is spelt otherwise than any category has the one that means the same, if just one
    does. Given the column's ``title``, a new one gets a warning.
    """
    exact: dict[Any, float] = dict.fromkeys(("", *marks), np.nan)
    by_meaning: dict[Any, float] = dict.fromkeys(map(_meaning, exact), np.nan)
    for code, value in enumerate(categories):
        exact[value] = code
        by_meaning[_meaning(value)] = UNSEEN if _meaning(value) in by_meaning else code
    places, values = _factorized(cells)
    codes = [exact.get(value, by_meaning.get(_meaning(value), UNSEEN)) for value in values]
    new = [value for value, code in zip(values, codes, strict=True) if code == UNSEEN]
    if new and categories and title:
        warn(
            f"Training never saw {', '.join(map(repr, new[:5]))} in {title}, so those rows are "
            f"predicted in none of its categories, such as {categories[0]!r}, and certified for "
            "each. Check the spelling."
        )
    return np.array([*codes, np.nan])[places]


def _factorized(cells: np.ma.MaskedArray) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the distinct values, or -1 if it is missing; and those values."""
    import pandas as pd

    values = cells.data
    if values.dtype.kind == "f" and values.itemsize < 8:  # 0.1 is 0.1 in any precision
        values = values.astype(str).astype(np.float64)
    values = values.astype(str if values.dtype.kind in "mM" else object).astype(object)
    values[np.ma.getmaskarray(cells)] = None
    places, distinct = pd.factorize(values)
    return places, [_plain(value) for value in distinct]


def _plain(value: Any) -> Any:
    """As a value that a model file can hold."""
    value = float(str(value)) if isinstance(value, np.floating) else value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else _MIDNIGHT.sub(r"\1", clean(text_of(value)))


def _meaning(value: Any) -> Any:
    """One reader's 1, True or North is another's "1.0", "true" or "NORTH"."""
    if isinstance(value, float):  # a stored model may have a float32 0.1 to 17 digits
        return float(f"{value:.7g}")
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return int(value)
    if math.isfinite(number := to_number(value)) or math.isfinite(number := to_number(value, ",")):
        return _meaning(_plain(number))
    text = _MIDNIGHT.sub(r"\1", value).casefold()
    return BOOLEANS.get(text, _DATE_AND_TIME.sub(r"\1 \2", " ".join(text.split())))
