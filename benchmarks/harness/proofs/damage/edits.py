"""Ways to present the same rows differently. Each changes a sheet, and says whether it could."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from astropy.table import Table
from numpy.random import Generator

import rmm
from harness.proofs.damage.sheets import LABEL, Column, Qualified, Sheet
from harness.proofs.damage.studies import RADIUS, SENTINEL, UNITS, Number, pick


def shuffle_rows(sheet: Sheet, random: Generator) -> bool:
    sheet.take(random.permutation(len(sheet.order)))
    return True


def keep_few_rows(sheet: Sheet, random: Generator) -> bool:
    """One row says little about a column's type, and a square table hides a transposition."""
    count = pick(random, [1, 2, len(sheet.of_role("number", "category"))])
    sheet.take(random.permutation(len(sheet.order))[:count])
    return True


def shuffle_columns(sheet: Sheet, random: Generator) -> bool:
    sheet.columns = [sheet.columns[at] for at in random.permutation(len(sheet.columns))]
    return True


def add_columns(sheet: Sheet, random: Generator) -> bool:
    notes = ["seen twice", 'a 5" disc; faint, red', None, "1,5", "# 4"]
    others = {
        LABEL: [sheet.rows.classes[row] for row in sheet.order],
        "source_id": [2**60 + row for row in sheet.order.tolist()],
        "note": [pick(random, notes) for _ in sheet.order],
    }
    for label in random.choice(list(others), random.integers(1, 4), replace=False).tolist():
        place = random.integers(len(sheet.columns) + 1)
        sheet.columns.insert(place, Column(label, "other", others[label]))
    return True


def convert_features(sheet: Sheet, random: Generator) -> bool:
    return _convert(sheet.of_role("number"), random, together=sheet.study.errors == "radius")


def convert_bars(sheet: Sheet, random: Generator) -> bool:
    return _convert(sheet.of_role("bar"), random, together=False)


def _convert(columns: list[Column], random: Generator, *, together: bool) -> bool:
    columns = [c for c in columns if c.unit in UNITS and (together or random.random() < 0.7)]
    for column in columns:
        choices = list(UNITS[str(column.unit)].items())
        column.convert(*(choices[0] if together else pick(random, choices)))
    return bool(columns)


def give_bars_in_percent(sheet: Sheet, random: Generator) -> bool:
    if sheet.study.errors != "named" or sheet.rows.limits.any():
        return False
    for column in sheet.of_role("bar"):
        assert column.number is not None
        values = sheet.rows.values[sheet.order, sheet.study.numbers.index(column.number)]
        if column.unit and column.unit == column.number.unit and not np.isnan(values).any():
            column.convert("%", 100 / values)
            return True
    return False


def drop_units(sheet: Sheet, random: Generator) -> bool:
    """A column without a unit has the one that it had in training."""
    columns = [
        column
        for column in sheet.columns
        if column.number and column.unit and random.random() < 0.6
        if column.unit == (column.number.bar_unit if column.role == "bar" else column.number.unit)
    ]
    for column in columns:
        column.unit = None
    return bool(columns)


def negate_bars(sheet: Sheet, random: Generator) -> bool:
    columns = [column for column in sheet.of_role("bar") if column.label.endswith("_lo")]
    for column in columns:
        column.cells = [cell and -cell for cell in column.cells]
    return bool(columns)


def join_bars_to_values(sheet: Sheet, random: Generator) -> bool:
    """Some bars move into their values' cells, and those that are there change their spelling."""
    form, changed = pick(random, ["{} ± {}", "{}±{}", "{} +/- {}", "{}+-{}"]), False
    for column in sheet.of_role("number") if sheet.study.errors == "named" else ():
        bars = [bar for bar in sheet.of_role("bar") if bar.number == column.number]
        for row, cell in enumerate(column.cells):
            if isinstance(cell, Qualified) and len(cell.numbers) == 2:
                column.cells[row], changed = replace(cell, form=form), True
            elif len(bars) == 1 and bars[0].unit == column.unit and type(cell) in (int, float):
                if column.unit is None and column.number and column.number.unit:
                    continue  # the two columns may have had different units in training
                if bars[0].cells[row] is not None and random.random() < 0.5:
                    column.cells[row], changed = Qualified(form, (cell, bars[0].cells[row])), True
                    bars[0].cells[row] = None
    return changed


def write_bars_as_limits(sheet: Sheet, random: Generator) -> bool:
    """A bar of at most 0.3 may be 0.3, and one that is only said to exceed 0.3 may be anything."""
    for column in sheet.of_role("bar"):
        for row, cell in enumerate(column.cells):
            if cell is not None and cell > 0 and random.random() < 0.3:
                column.cells[row] = Qualified("<{}", (cell,))
            elif cell is None and random.random() < 0.5:
                column.cells[row] = Qualified(">{}", (1e-9,))
    return bool(sheet.of_role("bar"))


def respell_limits(sheet: Sheet, random: Generator) -> bool:
    forms = pick(random, [("< {}", "> {}"), ("<={}", ">={}"), ("≤{}", "≥{}")])
    for column in sheet.of_role("number"):
        for row, cell in enumerate(column.cells):
            if isinstance(cell, Qualified) and len(cell.numbers) == 1:
                column.cells[row] = replace(cell, form=forms[cell.form == ">{}"])
    return bool(sheet.rows.limits.any())


def mark_gaps(sheet: Sheet, random: Generator) -> bool:
    columns = [c for c in sheet.of_role("number", "bar", "category") if None in c.cells]
    if "na_values" not in sheet.study.settings or sheet.study.errors == "apart":
        return False
    for column in columns:
        column.cells = [SENTINEL if cell is None else cell for cell in column.cells]
    return bool(columns)


def respell_categories(sheet: Sheet, random: Generator) -> bool:
    spellings: list[Callable[[str], str]] = [
        *(str.upper, str.lower, " {}".format, "{}  ".format),
        lambda text: unicodedata.normalize("NFD", text) if text.isascii() else text.swapcase(),
    ]
    columns = [c for c in sheet.of_role("category") if any(type(x) is str for x in c.cells)]
    for column in columns:
        column.cells = [pick(random, spellings)(x) if type(x) is str else x for x in column.cells]
    return bool(columns)


def retype_categories(sheet: Sheet, random: Generator) -> bool:
    for column in sheet.of_role("category"):
        kinds = {type(cell) for cell in column.cells if cell is not None}
        cast: Callable[[Any], Any] = str
        if kinds == {date} and random.random() < 0.7:
            cast = lambda day: datetime(day.year, day.month, day.day)  # noqa: E731
        elif kinds == {bool}:
            casts: list[Callable[[Any], Any]] = [int, str, lambda cell: str(cell).upper()]
            cast = pick(random, casts)
        elif kinds == {int} and column.label != "plate":
            cast = pick(random, [float, str])
        elif kinds == {float} and random.random() < 0.7:
            cast, column.dtype = float, "f4"
        column.cells = [None if cell is None else cast(cell) for cell in column.cells]
    return bool(sheet.of_role("category"))


def retype_numbers(sheet: Sheet, random: Generator) -> bool:
    columns = [column for column in sheet.of_role("number", "bar") if column.is_numeric]
    for column in columns:
        is_whole = all(type(cell) is int and cell > 0 for cell in column.cells)
        column.dtype = pick(random, ["u2", "i2", ">i4"] if is_whole else ["f4", ">f8", ">f4"])
    return bool(columns)


def write_numbers_as_objects(sheet: Sheet, random: Generator) -> bool:
    """As a database or a careless reader gives them: decimals, or text."""
    column = pick(random, sheet.of_role("number", "bar"))
    if not column.is_numeric or column.dtype:
        return False
    cast = pick(random, [str, Decimal])
    column.cells = [None if cell is None else cast(f"{cell:.12g}") for cell in column.cells]
    return True


def respell_names(sheet: Sheet, random: Generator) -> bool:
    columns = [column for column in sheet.columns if isinstance(column.label, str)]
    for column in columns:
        name = column.label
        column.label = pick(random, [name.upper(), name.lower(), f" {name}", f"{name} ", name])
    return bool(columns)


def retype_names(sheet: Sheet, random: Generator) -> bool:
    columns = [column for column in sheet.columns if type(column.label) in (int, float)]
    for column in columns:
        column.label = str(column.label)
    return bool(columns)


def set_index(sheet: Sheet, random: Generator) -> bool:
    places = random.permutation(len(sheet.order))
    indexes = [
        pd.Index(places),
        pd.Index(3 * places + 7),
        pd.Index(places // 2),
        pd.Index([f"J{place:04}" for place in places], name="source"),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(places, "D"),
        pd.MultiIndex.from_arrays([places % 2, places]),
    ]
    sheet.index = pick(random, indexes)
    return True


def bar_flags(number: Number, labels: list[str]) -> list[str]:
    """The flags that give one feature its bars."""
    fixed = {"percent": "10%", "constant": repr(RADIUS * number.scale)}
    sources = [fixed[number.bar]] if number.bar in fixed else labels
    flags = ["--errors-below", "--errors-above"] if len(sources) == 2 else ["--errors"]
    return [f"{flag}={number.label}={bar}" for flag, bar in zip(flags, sources, strict=False)]


def name_bars_in_flags(sheet: Sheet, random: Generator) -> bool:
    """One feature's bars are named again, or anew. A model that knows no bars is told them all."""
    numbers, is_new = sheet.study.numbers, sheet.study.errors == "apart" or random.random() < 0.5
    if sheet.study.errors != "apart":
        numbers = [number for number in numbers if number.bar_labels][-1:]
        # A format without units cannot say that a new column has another than its feature.
        is_new = is_new and all(number.unit == number.bar_unit for number in numbers)
    for number in numbers:
        bars = [bar for bar in sheet.of_role("bar") if bar.number == number]
        for bar in bars if is_new else ():
            bar.label = f"new_{bar.label.strip()}"
            bar.unit = bar.unit or number.bar_unit  # the model cannot know that of a new column
        labels = [bar.label.strip() for bar in bars]
        sheet.flags += bar_flags(number, sorted(labels, key=lambda x: x.lower().endswith("_hi")))
    return bool(numbers)


def give_bars_as_array(sheet: Sheet, random: Generator | None = None) -> bool:
    """In the order of the table's own features, which is how a user would write them."""
    if sheet.study.errors == "constant" or any(n.bar == "cell" for n in sheet.study.numbers):
        return False
    below, above = _bars_by_feature(sheet)
    sheet.columns = sheet.of_role("number", "category", "other")
    if sheet.study.errors == "radius":
        sheet.eps = sheet.rows.below[sheet.order, 0]
    elif any(number.bar == "lopsided" for number in sheet.study.numbers):
        sheet.eps = rmm.sets.Box(below.to_numpy(), above.to_numpy(), clip=_clip(sheet))
    else:
        sheet.eps = below.to_numpy()
    return True


def give_bars_with_labels(sheet: Sheet, random: Generator) -> bool:
    """Their labels say which bar is whose, though their order may not."""
    if not _has_plain_bars(sheet):
        return False
    bars, _ = _bars_by_feature(sheet)
    sheet.columns = sheet.of_role("number", "category", "other")
    if random.random() < 0.5:
        bars = bars.set_axis([f"{label}_err" for label in bars.columns], axis=1)
    if random.random() < 0.3:
        bars = bars.iloc[:, ::-1]
    if sheet.index is not None:
        bars = bars.set_axis(sheet.index)
    if random.random() < 0.25 and sheet.index is None:
        sheet.eps = xr.DataArray(bars.to_numpy(), {"band": list(map(str, bars))}, ("row", "band"))
    else:
        sheet.eps = bars
    return True


def give_bars_by_index(sheet: Sheet, random: Generator) -> bool:
    """Only their index, which is not a fresh one, says which row is whose."""
    if not _has_plain_bars(sheet):
        return False
    sheet.index = pd.Index(3 * random.permutation(len(sheet.order)) + 7)
    sheet.eps = _bars_by_feature(sheet)[0].set_axis(sheet.index).sort_index()
    sheet.columns = sheet.of_role("number", "category", "other")
    return True


def give_bars_with_units(sheet: Sheet, random: Generator) -> bool:
    if not _has_plain_bars(sheet) or any(c.unit is None for c in sheet.of_role("number")):
        return False
    bars, _ = _bars_by_feature(sheet)
    sheet.eps, sheet.columns = Table(), sheet.of_role("number", "category", "other")
    for column, sizes in zip(sheet.of_role("number", "category"), bars.to_numpy().T, strict=True):
        others = UNITS[str(column.number.unit)].items() if column.number else [(None, 1.0)]
        unit, factor = pick(random, list(others))
        sheet.eps[f"e_{column.label}"] = Table.Column(sizes * factor, unit=unit)
    return True


def _has_plain_bars(sheet: Sheet) -> bool:
    kinds = {number.bar for number in sheet.study.numbers}
    return sheet.study.errors in ("named", "apart") and not kinds & {"cell", "lopsided"}


def _bars_by_feature(sheet: Sheet) -> tuple[pd.DataFrame, pd.DataFrame]:
    numbers, features = sheet.study.numbers, sheet.of_role("number", "category")
    places = [numbers.index(column.number) if column.number else -1 for column in features]
    labels = pd.Index([column.label for column in features])
    below, above = (
        pd.DataFrame(np.pad(sizes[sheet.order], ((0, 0), (0, 1)))[:, places], columns=labels)
        for sizes in (sheet.rows.below, sheet.rows.above)
    )
    return below, above


def _clip(sheet: Sheet) -> Any:
    """A category's code is no measurement, so the range leaves it alone."""
    if (clip := sheet.study.settings.get("clip")) is None:
        return None
    is_number = [column.role == "number" for column in sheet.of_role("number", "category")]
    return np.where(is_number, clip[0], -np.inf), np.where(is_number, clip[1], np.inf)


class Edit(NamedTuple):
    apply: Callable[[Sheet, Generator], bool]
    needs: str = ""  # "units", "python", "file", "index", or "quantities" for units in Python
    cause: str = ""  # a pattern for the refusals that it may meet
    cause_by_position: str = ""  # and those from a model that reads columns by position


_NAMES_DIFFER = "feature names|X has \\d+ features|another order|model was fitted with"

# In the order in which they are applied.
EDITS = {
    "order of rows": Edit(shuffle_rows),
    "few rows": Edit(keep_few_rows),
    "order of columns": Edit(shuffle_columns, cause_by_position=_NAMES_DIFFER),
    "other columns": Edit(add_columns, cause_by_position=_NAMES_DIFFER),
    "bars in percent": Edit(give_bars_in_percent, "units"),
    "units of features": Edit(convert_features, "units", cause="Convert X"),
    "units of bars": Edit(convert_bars, "units"),
    "units left out": Edit(drop_units, "units"),
    "negative bars": Edit(negate_bars),
    "± cells": Edit(join_bars_to_values, cause="bar within a cell"),
    "bars as limits": Edit(write_bars_as_limits),
    "spelling of limits": Edit(respell_limits),
    "gaps as -999": Edit(mark_gaps),
    "spelling of categories": Edit(respell_categories),
    "type of categories": Edit(retype_categories),
    "dtype": Edit(retype_numbers),
    "numbers as text": Edit(write_numbers_as_objects, cause_by_position="must hold real numbers"),
    "spelling of names": Edit(respell_names, cause_by_position=_NAMES_DIFFER),
    "type of names": Edit(retype_names),
    "index": Edit(set_index),
    "bars named in flags": Edit(name_bars_in_flags, "file"),
    "bars in other units": Edit(
        give_bars_with_units, "quantities", cause="another order|Convert X"
    ),
    "bars by index": Edit(give_bars_by_index, "index", cause="another order"),
    "bars as a table": Edit(give_bars_with_labels, "python", cause="another order"),
    "bars as an array": Edit(give_bars_as_array, "python", cause="another order"),
}

# These keep every number and the order of the features, so they may not change a fit at all.
TRAINING_EDITS = (
    "negative bars",
    "gaps as -999",
    "type of categories",
    "spelling of names",
    "index",
)
# A plain array has no names, units or index.
ARRAY_EDITS = (
    "order of rows",
    "few rows",
    "spelling of limits",
    "spelling of categories",
    "numbers as text",
)
