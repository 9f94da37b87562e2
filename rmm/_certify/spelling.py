"""The caller's columns and categories, as the installed pandas reads them in ``DataFrame.eval``.

A name is an identifier, or stands between backticks or in a string. So it is never run as code.
"""

from __future__ import annotations

import keyword
import math
import re
import unicodedata
from collections import Counter
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from .._data.cells import to_number
from .._data.header import FrameColumn
from .._table.values import marks_of
from .fitted import FittedModel
from .inputs import categories_of

BY_LABEL = "@table.get"  # for a column whose name pandas cannot spell

_CONSTANTS = re.compile(r"[iI]nf|__pd_eval_local_.*")  # pandas looks for no column of these names
# Before release 3, pandas passes what stands between backticks through Python's tokenizer.
_MARKS = r"(?:[\w !$%&*+,\-./:;<=>?@^|~]|'[\w ]+')"
_QUOTABLE_IN_PANDAS_2 = re.compile(rf"({_MARKS}|\({_MARKS}*\)|\[{_MARKS}*\])*", re.ASCII)


class Spelling:
    """Expressions for a model's features, each of which is given by its position."""

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted

    def column(self, at: int) -> str:
        """The column as the table holds it."""
        name = str(label := self._columns[at].label)
        if _is_bare(name):
            if unicodedata.is_normalized("NFKC", name) and not _CONSTANTS.fullmatch(name):
                return f"{name}.copy()" if _may_be_a_function(name) else name
        elif _is_quotable(label) and self._twins[_key(name)] == 1:
            return f"`{name.replace('`', '``')}`"
        return f"{BY_LABEL}({literal(label)})"

    def number(self, at: int, cut: float | None = None) -> str:
        """The column, in a type in which it can be compared with the cut, or else be summed."""
        text, kind = self.column(at), self._columns[at].kind
        if kind == "text" and (words := self._marks(at, words=True)):
            text += f".replace({literal(words)}, 'nan')"
        if kind == "integer" and cut is not None:
            return text
        with np.errstate(over="ignore"):  # pandas rounds the cut to the column's type
            if kind == "float32" and cut is not None and float(np.float32(cut)) <= cut:
                return text
        return text if kind == "plain" else f"{text}.astype('float')"

    def filled(self, at: int) -> str:
        """The number that enters a sum, in which a gap is the column's median."""
        text = self.number(at)
        if (median := self.median(at)) is None:
            return text
        if marks := self.marks(at):
            text += f".replace({literal(marks)}, {median!r})"
        return f"{text}.fillna({literal(median)})"

    def median(self, at: int) -> float | None:
        """What a gap is predicted as; None if the model refuses gaps."""
        fill = self.fitted.chain.fill
        return None if fill is None else float(fill.medians[at])

    def marks(self, at: int) -> list[float]:
        """The numbers that mean missing."""
        marks = self._marks(at, words=False)
        if self._columns[at].kind == "float32":
            marks = [*marks, *np.array(marks, np.float32).tolist()]
        return list(dict.fromkeys(marks))

    def in_category(self, at: int, category: Any, holds: bool = True) -> str:
        text = self.column(at) if self._columns[at].kind == "plain" else self.number(at)
        if self._columns[at].kind == "text":
            text, category = f"{self.column(at)}.astype('str').str.strip()", str(category)
        return f"{text} {'==' if holds else '!='} {literal(category)}"

    def is_missing(self, at: int, holds: bool = True) -> list[str]:
        """Tests of which any shows a gap, or else which together show that there is none."""
        method = "isna" if holds else "notna"
        if not (categories := categories_of(self.fitted, at)):
            tests = [self.is_mark(at, mark, holds) for mark in self.marks(at)]
            return [f"{self.number(at, 0.0)}.{method}()", *tests]
        marks: list[Any] = self.marks(at)
        if (is_text := self._columns[at].kind == "text") or isinstance(categories[0], str):
            marks = [""] * is_text + [*map(literal, marks), *self._marks(at, words=True)]
        tests = [self.in_category(at, mark, holds) for mark in marks]
        return [f"{self.column(at)}.{method}()", *tests]

    def is_mark(self, at: int, mark: float, holds: bool) -> str:
        text = self.number(at, mark if abs(mark) < 2**24 and mark.is_integer() else None)
        return f"{text} {'==' if holds else '!='} {literal(mark)}"

    def logarithm(self, text: str, *, is_sum: bool, clipped: bool) -> str:
        """If ``clipped``, that of a negative number is −inf, as the model has it."""
        is_hidden = "log" in self._twins  # a column of that name hides the function
        if is_sum and (clipped or is_hidden):  # pandas 2 calls no method of a bracket
            text = f"[{text}][0]" if _is_pandas_2() else f"({text})"
        text += ".clip(0)" * clipped
        return f"{text}.transform('log')" if is_hidden else f"log({text})"

    def _marks(self, at: int, *, words: bool) -> list[Any]:
        schema = self.fitted.header.schema
        marks = {mark: to_number(mark) for mark in marks_of(schema, at)} if schema else {}
        if words:
            return [mark for mark, number in marks.items() if not math.isfinite(number)]
        return [number for number in marks.values() if math.isfinite(number)]

    @cached_property
    def _columns(self) -> dict[int, FrameColumn]:
        header = self.fitted.header
        names: Any = header.names or range(self.fitted.chain.n_features)
        columns = {at: FrameColumn(at, name) for at, name in enumerate(names)}
        return columns | {column.feature: column for column in header.frame_columns}

    @cached_property
    def _twins(self) -> Counter[str]:
        schema = self.fitted.header.schema
        labels = [column.label for column in self._columns.values()]
        return Counter(_key(str(name)) for name in labels + (schema.bar_columns if schema else []))


def literal(value: Any) -> str:
    """A number, a string or a list of them. A list of one is written as its entry."""
    if isinstance(value, list):
        entries = ", ".join(map(literal, value))
        return entries if len(value) == 1 else f"[{entries}]"
    if not isinstance(value, str):
        return repr(value).removesuffix(".0")
    # pandas looks for backticks before it parses, and takes '\\' for a string that has not ended.
    return repr(value).replace("\\\\", r"\x5c").replace("`", r"\x60")


def _is_bare(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _key(name: str) -> str:
    """Between backticks, pandas does not tell a space from an underscore."""
    return name if _is_bare(name) else "`" + name.replace(" ", "_")


def _is_quotable(label: str | int) -> bool:
    if _is_pandas_2():
        return isinstance(label, str) and bool(_QUOTABLE_IN_PANDAS_2.fullmatch(label))
    return str(label).replace("\xa0", " ").isprintable()


def _is_pandas_2() -> bool:
    import pandas as pd

    return pd.__version__.startswith("2.")


def _may_be_a_function(name: str) -> bool:
    """pandas uses numexpr if it is installed, and that takes no variable named as a function."""
    is_reserved = callable(vars(np).get(name)) or name in ("complex", "contains")
    return (is_reserved or "__" in name) and find_spec("numexpr") is not None
