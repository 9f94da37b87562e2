"""Find the columns that a flag means. Every answer is a position from 0."""

import difflib
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from .._data.cells import is_number, loose
from .._data.typed import TypedTable
from .._support.text import listed

_POSITION = re.compile(r"@?([+-]?\d{1,18})")
_RANGE = re.compile(r"(@?)(\d+)-@?(\d+)")


def one_column(table: TypedTable, spec: str, flag: str) -> int:
    """A name, a position (negative from the end, @ to insist), "first" or "last"."""
    named, width = table.find(spec), table.width
    match = _POSITION.fullmatch({"first": "1", "last": "-1"}.get(spec, spec))
    position = int(match[1]) if match else 0
    placed = (position - (position > 0)) % width if 0 < abs(position) <= width else None
    if named is not None and placed not in (None, named) and _POSITION.fullmatch(spec):
        raise ValueError(
            f"{flag} {spec} is both a position and the name of column {named + 1} of "
            f"{table.name}. Write @{spec} for the first or @{named + 1} for the second."
        )
    # Text cannot be a feature taken by mistake, but numbers can.
    from_the_end = position < 0 and placed is not None and table.ends_empty
    if from_the_end and placed is not None and any(map(is_number, table.texts(placed))):
        raise ValueError(
            f"{table.name}, {table.place(0)}, column {width + 1} is empty, so {flag} {spec} "
            f"could be column {placed + 1} or {placed + 2}. Give its position from 1."
        )
    if (column := placed if named is None else named) is not None:
        return column
    if match:
        raise ValueError(f"{flag} {spec}: the columns of {table.name} count from 1 to {width}.")
    raise ValueError(f"{flag}: {absent(table, spec)}")


def many_columns(table: TypedTable, specs: Iterable[str], flag: str) -> list[int]:
    """As ``one_column``, and also lists (a,b), ranges (2-5) and patterns (flux_*)."""
    items = (item.strip() for item in items_of(table, specs))
    return list(dict.fromkeys(column for item in items for column in _expand(table, item, flag)))


def among(table: TypedTable, features: Sequence[int], specs: Iterable[str], flag: str) -> list[int]:
    """Positions among the features. A pattern or a range may take in other columns as well."""
    chosen: set[int] = set()
    for item in items_of(table, specs):
        columns = set(many_columns(table, [item], flag))
        if not (places := {at for at, column in enumerate(features) if column in columns}):
            raise ValueError(f"{flag} {item}: that is not among the features.")
        chosen |= places
    return sorted(chosen)


def items_of(table: TypedTable, specs: Iterable[str]) -> list[str]:
    """The items of each list, unless a column has the commas in its name."""
    return [item for spec in specs for item in ([spec] if table.has(spec) else spec.split(","))]


def absent(table: TypedTable, name: str) -> str:
    """The message for a name that the table lacks."""
    if table.names is None:
        return (
            f"{table.name} has no header, so no column {name!r}. Give a position from 1 to "
            f"{table.width}, or the header's line with --header."
        )
    close = difflib.get_close_matches(name, table.names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"{table.name} has no column {name!r}. It has {listed(map(repr, table.names))}.{hint}"


def _expand(table: TypedTable, spec: str, flag: str) -> Iterable[int]:
    if not table.has(spec):
        if span := _RANGE.fullmatch(spec):
            first, last = (one_column(table, span[1] + end, flag) for end in (span[2], span[3]))
            if first > last:
                raise ValueError(f"{flag} {spec}: a range must rise.")
            return range(first, last + 1)
        names = enumerate(table.names or ())
        if columns := [at for at, name in names if fnmatchcase(loose(name), loose(spec))]:
            return columns
    return [one_column(table, spec, flag)]
