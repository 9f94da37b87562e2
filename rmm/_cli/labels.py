"""Turn a column of text into classes."""

import math
import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from .._data.cells import BOOLEANS, SPREADSHEET_ERROR, is_missing, loose, to_number
from .._data.typed import Fault, TypedTable
from .._files.text import log
from .._support.text import listed, text_of
from .roles import Roles

_MAX_CLASSES = 1000  # each is a solve of its own
_CODE = re.compile(r"0\d+")  # 007 is a name, whose zeros must survive


def new_labels(roles: Roles, faults: dict[int, Fault], exact: bool) -> np.ndarray:
    """Labels to train on: numbers if those of all the faultless rows are, else text."""
    cells, column = roles.label_cells(), roles.label
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "U":
        for row in np.flatnonzero(~np.isfinite(cells)).tolist():
            faults.setdefault(row, Fault(None, f"the label is {cells[row]}"))
        if not (cells[np.isfinite(cells)] % 1).any():
            return cells
    cells = list(map(text_of, cells))
    present = {cell for row, cell in enumerate(cells) if row not in faults}
    values = {cell: _number(cell) for cell in present}
    missing = {c for c in present if not c or (not exact and SPREADSHEET_ERROR.fullmatch(c))}
    words = {cell for cell, value in values.items() if value is None} - missing
    numeric = not exact and all(map(is_missing, words))
    if words and len(set(values.values()) - {None}) < 2:
        numeric = False  # "1" against "NA" is two classes
    for row, cell in enumerate(cells):
        if cell in missing or (numeric and cell in words):
            cure = "; --exact-labels makes it a class" if cell else ""
            faults.setdefault(row, Fault(column, f"the label is missing ({cell!r}{cure})"))
    if numeric and all(isinstance(value, int | None) for value in values.values()):
        return np.array([values.get(cell) or 0 for cell in cells])
    if not exact:
        _check_spelling(roles, cells, faults)
    return np.array(cells)


def class_finder(classes: np.ndarray) -> Callable[[str], int | None]:
    """From a label as it is written to its place in ``classes``."""
    by_text = {text: at for at, text in enumerate(map(text_of, classes))}
    by_value: dict[Any, int | None] = {}
    for text, at in by_text.items():
        value = _value(text)
        by_value[value] = None if value in by_value else at  # two spellings: only exact will do
    return lambda text: by_text.get(text, by_value.get(_value(text)))


def known_labels(roles: Roles, classes: np.ndarray, faults: dict[int, Fault]) -> np.ndarray:
    """Labels to score against, each as one of a model's classes."""
    texts, find = list(map(text_of, roles.label_cells())), class_finder(classes)
    found = {text: find(text) for text in set(texts)}
    shown = listed(map(repr, classes.tolist()))
    for row, text in enumerate(texts):
        if found[text] is None:
            reason = f"{text!r} is not among the model's classes ({shown})"
            faults.setdefault(row, Fault(roles.label, reason))
    return classes[[found[text] or 0 for text in texts]]


def review_classes(table: TypedTable, y: np.ndarray, rows: np.ndarray, header_known: bool) -> None:
    """Speak up about classes that are more likely to be slips. ``y`` belongs to ``rows``."""
    classes, first, counts = np.unique(y, return_index=True, return_counts=True)
    if len(classes) < 2:
        gone = table.n_rows - len(rows)
        note = f" The other {gone:,} rows were dropped: --missing range keeps those with gaps."
        raise ValueError(
            f"{table.name}: every row has the label {classes.tolist()[0]!r}. Give rows of two or "
            f"more classes, or another --label.{note if gone else ''}"
        )
    if len(classes) > _MAX_CLASSES or (len(classes) > 20 and 2 * len(classes) > len(y)):
        raise ValueError(
            f"{table.name}: the label takes {len(classes):,} values in {len(y):,} rows, so it "
            "looks like a measurement or a name. Choose the column of classes with --label."
        )
    for label, at, count in zip(classes.tolist(), first, counts, strict=True):
        where = f"{table.name}, {table.place(rows[at])}"
        if count == 1 and len(y) >= 5 * len(classes):
            if rows[at] == 0 and not header_known and isinstance(label, str):
                raise ValueError(
                    f"{where}: no other row has the label {label!r}, so this may be a header. "
                    "Pass --header LINE, or --no-header."
                )
            log.warning(f"{where}: no other row has the label {label!r}.")
        elif isinstance(label, str) and label not in ("-", "NA") and is_missing(label):
            log.warning(f"{where}: the label {label!r} is taken as a class, not as missing.")


def _number(text: str) -> int | float | None:
    value = to_number(text)
    if math.isnan(value):
        value = to_number(text, ",")
    if not abs(value) < 2**63 or _CODE.fullmatch(text):
        return None
    if text.lstrip("+-").isdecimal():
        return int(Decimal(text))  # exact, where a float would merge long numbers
    return int(value) if value.is_integer() else value


def _value(text: str) -> Any:
    number = _number(text)
    return BOOLEANS.get(text.lower(), _spelling(text)) if number is None else number


def _spelling(text: str) -> str:
    return loose(text).strip("\"'").rstrip(".") or text


def _check_spelling(roles: Roles, cells: list[str], faults: dict[int, Fault]) -> None:
    counts = Counter(cell for row, cell in enumerate(cells) if row not in faults)
    usual: dict[Any, str] = {}
    for cell, _ in counts.most_common():
        number = _number(cell)
        twin = usual.setdefault(_spelling(cell) if number is None else number, cell)
        if twin != cell:
            table, where = roles.file, roles.file.place(cells.index(cell), roles.label)
            raise ValueError(
                f"{table.name}, {where}: the label {cell!r} is nearly {twin!r}, of "
                f"{table.place(cells.index(twin))}. Spell them alike, or pass --exact-labels if "
                "they are different classes."
            )
