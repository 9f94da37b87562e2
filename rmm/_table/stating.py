"""Make a header from a table and an estimator's settings, and ``errors`` from a header."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._data.alignment import label_text
from .._data.header import ABOVE, BELOW, BOTH, Bar, Header, Schema
from .._data.typed import TypedTable
from .._data.validation import is_real
from .._support.errors import warn
from .._support.text import listed
from .conversion import unit_of
from .pairing import Pair, pair_columns

_SIZE = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(%?)\s*")


class Statement(NamedTuple):
    """The estimators' settings that say what a table's columns are."""

    errors: Any = None
    categorical_features: Any = None
    clip: Any = None
    na_values: Any = None

    @property
    def is_empty(self) -> bool:
        return all(setting is None for setting in self)


def header_for(table: TypedTable, stated: Statement, *, needs_bars: bool = True) -> Header:
    """Every column that is no bar is a feature. The categories are left for ``learn_header``.

    Without ``needs_bars``, the table may lack the columns that ``errors`` names as bars.
    """
    categorical = _categorical(table, stated.categorical_features)
    radius, errors = None, stated.errors
    if isinstance(errors, str):
        radius, errors = errors, None
    elif not isinstance(errors, Mapping | None):
        raise TypeError(
            f"errors must be a dict from a column to its bar, such as {{'flux': 'flux_err'}}, or "
            f"the name of a column of radii, not a {type(errors).__name__}. Pass an array of bars "
            "to fit, as eps."
        )
    taken = set() if table.is_file else set(table.saved_index)
    if radius is not None and (needs_bars or table.has(radius)):
        taken.add(_column(table, radius, "errors"))
    pairs, others = [], []
    for key, side, source in _bars_in(table, errors or {}):
        if _size(table, key, source) or not (needs_bars or _is_there(table, key, source)):
            others.append((key, side, source))
        else:
            pairs += [pair.on(side) for pair in _pairs(table, key, source)]
    taken |= {pair.bar for pair in pairs}
    if orphans := {pair.bar for pair in pairs} - {p.bar for p in pairs if p.feature is not None}:
        warn(f"Left out of X, as bars without a feature: {table.listed(sorted(orphans))}.")
    features = [at for at in range(table.width) if at not in taken] if taken else range(table.width)

    def place(column: int) -> int:
        if column in taken:
            raise ValueError(
                f"errors makes {table.title(column)} a bar, but it is also named as a feature. "
                "Give it one of those parts."
            )
        return column - sum(bar < column for bar in taken)

    bars = [
        Bar(place(feature), side, table.key(bar))
        for bar, feature, side in pairs
        if feature is not None and feature not in taken
    ]
    for key, side, source in others:
        if size := _size(table, key, source):
            numeric = [column for column in features if column not in categorical]
            bars += [Bar(place(at), side, None, *size) for at in _matching(table, key, numeric)]
        else:  # later tables must have these columns to be certified
            for at in _matching(table, key, features):
                bars.append(Bar(place(at), side, _bar_name(table.key(at), key, source)))
    schema = Schema(
        n_features=len(features),
        bars=tuple(dict.fromkeys(bars)),
        radius=radius,
        bar_units={table.key(at): str(unit) for at in taken if (unit := unit_of(table, at))},
        clip=_check_clip(stated.clip),
        categories={place(column): [] for column in categorical},
        na_values=tuple(
            (None if at is None else table.key(at) if at in taken else place(at), mark)
            for at, mark in _na_values(table, stated.na_values, needs_bars)
        ),
    )
    names = table.names and tuple(table.names[at] for at in features)
    for name in names or ():
        table.find(name)  # a name that stands twice could not be found again
    units = [table.units.get(at) for at in features] if table.units else []
    texts = tuple(None if unit is None else str(unit) for unit in units)
    header = Header(names or None, texts if any(texts) else None, schema)
    review_bars(header)
    return header


def errors_of(header: Header) -> Any:
    """The ``errors`` that state this header's bars."""

    def largest(sources: set[Any]) -> Any:
        return sources if len(sources) > 1 else next(iter(sources), 0.0)

    errors = {}
    for feature, sides in _by_feature(header).items():
        both = sides.get(BOTH, set())
        pair = tuple(largest(both | sides.get(side, set())) for side in (BELOW, ABOVE))
        errors[feature] = pair[0] if sides.keys() == {BOTH} else pair
    return errors or header.table_schema.radius


def review_bars(header: Header) -> None:
    """Refuse a bar on a category, and a bar that has one side only."""
    by_feature = _by_feature(header)
    for has, lacks in ((BELOW, ABOVE), (ABOVE, BELOW)):
        if alone := [repr(key) for key, sides in by_feature.items() if set(sides) == {has}]:
            raise ValueError(
                f"There is no bar {lacks} for {', '.join(alone)}, but there is one {has}. State "
                "that side too, as the constant 0 if the value cannot move that way."
            )
    for bar in header.table_schema.bars:
        if bar.feature in header.table_schema.categories:
            key = header.names[bar.feature] if header.names else bar.feature
            raise ValueError(
                f"The categorical column {key!r} is given an error bar, but a category is exact. "
                "Take away its bar, or do not call it categorical."
            )


def fixed_size(text: str) -> tuple[float, bool] | None:
    """The number in "10%" or "0.5", and whether it is a percentage; None for other text."""
    match = _SIZE.fullmatch(text)
    return (float(match[1]), bool(match[2])) if match and float(match[1]) < np.inf else None


def _by_feature(header: Header) -> dict[Any, dict[str, set[Any]]]:
    """For each feature's name or position, and each side, its bars as ``errors`` spells them."""
    sources: dict[Any, dict[str, set[Any]]] = {}
    for bar in header.table_schema.bars:
        sides = sources.setdefault(header.names[bar.feature] if header.names else bar.feature, {})
        size = f"{bar.size}".removesuffix(".0") + "%" if bar.is_percent else bar.size
        sides.setdefault(bar.side, set()).add(size if bar.column is None else bar.column)
    return sources


def _bars_in(table: TypedTable, errors: Mapping[Any, Any]) -> Iterator[tuple[Any, str, Any]]:
    """Each key, with a side and one bar on that side."""
    for key, value in errors.items():
        key, value = _name(table, key), _name(table, value) if isinstance(value, tuple) else value
        is_pair = isinstance(value, tuple | list)
        if is_pair and len(value) != 2:
            raise ValueError(
                f"errors gives {key!r} {len(value)} bars. Give one, or (below, above)."
            )
        for side, sources in (
            zip((BELOW, ABOVE), value, strict=True) if is_pair else [(BOTH, value)]
        ):
            for source in sorted(sources, key=str) if isinstance(sources, set) else [sources]:
                yield key, side, _name(table, source) if isinstance(source, tuple) else source


def _size(table: TypedTable, key: Any, source: Any) -> tuple[float, bool] | None:
    """As ``fixed_size``; None if the source is a column or a pattern."""
    if is_real(source) and 0 <= float(source) < np.inf:
        return float(source), False
    if isinstance(source, str) and (table.has(source) or not source.endswith("%")):
        return None
    if isinstance(source, str) and (size := fixed_size(source)):
        return size
    raise ValueError(
        f"errors gives {key!r} the bar {source!r}. Give a column's name, a percentage such as "
        "'10%', or a finite number in the column's own unit, zero or above."
    )


def _is_there(table: TypedTable, key: Any, source: str) -> bool:
    if _is_pattern(table, source):
        return bool(pair_columns(table, str(key), source))
    return table.has(source) or source in table.vectors or not table.names


def _bar_name(feature: str, key: Any, source: str) -> str:
    head, _, tail = str(key).partition("*")
    return source.replace("*", feature.removeprefix(head).removesuffix(tail))


def _pairs(table: TypedTable, key: Any, source: str) -> list[Pair]:
    if source in table.vectors and (pairs := pair_columns(table, str(key), source)):
        return pairs
    if not _is_pattern(table, source):
        bar = _column(table, source, f"For the bar of {key!r}, errors")
        if not _is_pattern(table, key) and _column(table, key, "errors") == bar:
            raise ValueError(f"errors makes {key!r} its own bar. Name another column.")
        others = (at for at in range(table.width) if at != bar)
        return [Pair(bar, feature) for feature in _matching(table, key, others)]
    if not str(key).count("*") == source.count("*") == 1:
        raise ValueError(
            f"errors has {key!r}: {source!r}. Write one * on each side, as in '*': '*_err'."
        )
    if pairs := pair_columns(table, key, source):
        return pairs
    raise ValueError(
        f"In errors, {key!r}: {source!r} matches no pair of columns. The feature comes first. "
        + _choices(table)
    )


def _matching(table: TypedTable, key: Any, among: Iterable[int]) -> list[int]:
    """The columns that a name, a position or a pattern means. A pattern looks ``among`` these."""
    if key in table.vectors:
        return list(table.vectors[key].columns)
    if not _is_pattern(table, key):
        return [_column(table, key, "errors")]
    shape, names = "(?i)" + ".*".join(map(re.escape, key.split("*"))), table.names
    if columns := [at for at in among if re.fullmatch(shape, names[at] if names else "")]:
        return columns
    raise ValueError(f"In errors, {key!r} matches no column of numbers. {_choices(table)}")


def _name(table: TypedTable, key: Any) -> Any:
    """A label that is no text, such as a wavelength, as its column's name; others unchanged."""
    if isinstance(key, str | bool) or not table.names or not table.has(text := label_text(key)):
        return key
    is_position = isinstance(key, Integral) and 0 <= int(key) < table.width
    return key if is_position and key not in (table.column_labels or ()) else text


def _column(table: TypedTable, key: Any, setting: str) -> int:
    key = _name(table, key)
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < table.width:
        return int(key)
    if isinstance(key, str) and (column := table.find(key)) is not None:
        return column
    raise ValueError(f"{setting} names {key!r}, which is not a column of X. {_choices(table)}")


def _is_pattern(table: TypedTable, key: Any) -> bool:
    return isinstance(key, str) and "*" in key and not table.has(key)


def _choices(table: TypedTable) -> str:
    if table.names is None:
        return f"X has no names: use positions from 0 to {table.width - 1}, or pass a DataFrame."
    return f"Choose among {listed(map(repr, table.names), 20)}."


def _categorical(table: TypedTable, given: Any) -> list[int]:
    if isinstance(given, str) and given == "from_dtype":
        return list(table.categorical)
    if given is not None and (isinstance(given, str) or not isinstance(given, Iterable)):
        raise ValueError(
            f"categorical_features must be a list of names or positions, or 'from_dtype', not "
            f"{given!r}."
        )
    keys = [] if given is None else list(given)
    if len(keys) == table.width and all(isinstance(key, bool | np.bool_) for key in keys):
        return np.flatnonzero(keys).tolist()
    return sorted({_column(table, key, "categorical_features") for key in keys})


def _na_values(table: TypedTable, given: Any, needs_bars: bool) -> Iterator[tuple[int | None, str]]:
    """Each value that means missing, as text, with its column; None stands for every column."""
    by_column = given if isinstance(given, Mapping) else {} if given is None else {"*": given}
    for key, values in by_column.items():
        is_everywhere = key == "*" and not table.has("*")
        if needs_bars or is_everywhere or not isinstance(key, str) or table.has(key):
            column = None if is_everywhere else _column(table, key, "na_values")
            is_list = isinstance(values, Iterable) and not isinstance(values, str)
            yield from ((column, str(value)) for value in (values if is_list else [values]))


def _check_clip(clip: Any) -> tuple[float | None, float | None] | None:
    if clip is None:
        return None
    is_pair = isinstance(clip, Sequence | np.ndarray) and len(clip) == 2
    if not is_pair or not all(end is None or (is_real(end) and end == end) for end in clip):
        raise ValueError(
            f"clip must be (low, high), each a number or None, not {clip!r}. For a range for each "
            "feature, pass a rmm.sets.Box as eps."
        )
    low, high = (None if end is None or np.isinf(end) else float(end) for end in clip)
    if low is not None and high is not None and low > high:
        raise ValueError(f"clip must be (low, high), with low at most high, not {clip!r}.")
    return low, high
