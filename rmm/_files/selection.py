"""Find the columns that a user means."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from .._data.cells import clean, is_number, loose
from .._data.typed import FileTable
from .._support.text import listed

_POSITION = re.compile(r"@?([+-]?\d{1,18})")
_RANGE = re.compile(r"(@?)(\d+)-@?(\d+)")


class Finder:
    """Looks up a table's columns, and answers with indices from 0."""

    def __init__(self, table: FileTable) -> None:
        self.table = table
        self.exact: dict[str, list[int]] = defaultdict(list)
        self.loose: dict[str, list[int]] = defaultdict(list)
        for column, name in enumerate(table.names or ()):
            self.exact[name].append(column)
            self.loose[loose(name)].append(column)

    def named(self, name: str) -> int | None:
        """The column of this name; failing that, of this name in another case or spacing."""
        found = self.exact.get(clean(name)) or self.loose.get(loose(name), [])
        if len(found) > 1:
            raise ValueError(
                f"{self.table.name}: columns {found[0] + 1} and {found[1] + 1} are both named "
                f"{name!r}. Rename one."
            )
        return found[0] if found else None

    def one(self, spec: str, flag: str) -> int:
        """A name, a position (negative from the end, @ to insist), "first" or "last"."""
        named, width = self.named(spec), self.table.width
        match = _POSITION.fullmatch({"first": "1", "last": "-1"}.get(spec, spec))
        position = int(match[1]) if match else 0
        placed = (position - (position > 0)) % width if 0 < abs(position) <= width else None
        if named is not None and placed not in (None, named) and _POSITION.fullmatch(spec):
            raise ValueError(
                f"{flag} {spec} is both a position and the name of column {named + 1} of "
                f"{self.table.name}. Write @{spec} for the first or @{named + 1} for the second."
            )
        if position < 0 and placed is not None and self.table.ends_empty:
            self._check_end(f"{flag} {spec}", placed)
        if (column := placed if named is None else named) is not None:
            return column
        if match:
            raise ValueError(
                f"{flag} {spec}: the columns of {self.table.name} count from 1 to {width}."
            )
        raise ValueError(f"{flag}: {self.absent(spec)}")

    def many(self, specs: Iterable[str], flag: str) -> list[int]:
        """As ``one``, and also lists (a,b), ranges (2-5) and patterns (flux_*)."""
        columns: list[int] = []
        for spec in specs:
            for part in self.parts(spec):
                columns += self._expand(part.strip(), flag)
        return list(dict.fromkeys(columns))

    def among(self, features: Sequence[int], flag: str, specs: Iterable[str]) -> list[int]:
        """Indices into the features. A pattern or a range may take in other columns as well."""
        places, found = {column: at for at, column in enumerate(features)}, set()
        for part in (part for spec in specs for part in self.parts(spec)):
            own = {places[column] for column in self.many([part], flag) if column in places}
            if not own:
                raise ValueError(f"{flag} {part}: that is not among the features.")
            found |= own
        return sorted(found)

    def parts(self, spec: str) -> list[str]:
        """The items of a list, unless a column has the commas in its name."""
        return [spec] if loose(spec) in self.loose else spec.split(",")

    def absent(self, name: str) -> str:
        if self.table.names is None:
            return (
                f"{self.table.name} has no header, so no column {name!r}. Give a position from 1 "
                f"to {self.table.width}, or the header's line with --header."
            )
        close = difflib.get_close_matches(name, self.table.names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        names = listed(map(repr, self.table.names))
        return f"{self.table.name} has no column {name!r}. It has {names}.{hint}"

    def _check_end(self, given: str, column: int) -> None:
        """Text cannot be a feature taken by mistake, but numbers can."""
        table = self.table
        if any(map(is_number, table.texts(column))):
            raise ValueError(
                f"{table.name}, {table.place(0)}, column {table.width + 1} is empty, so {given} "
                f"could be column {column + 1} or {column + 2}. Give its position from 1."
            )

    def _expand(self, spec: str, flag: str) -> Iterable[int]:
        if loose(spec) not in self.loose:
            if span := _RANGE.fullmatch(spec):
                first, last = (self.one(span[1] + end, flag) for end in (span[2], span[3]))
                if first > last:
                    raise ValueError(f"{flag} {spec}: a range must rise.")
                return range(first, last + 1)
            names = enumerate(self.table.names or ())
            if found := [at for at, name in names if fnmatchcase(loose(name), loose(spec))]:
                return found
        return [self.one(spec, flag)]
