"""Pair columns of error bars with their features."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .._data.cells import is_number, loose
from .._data.recipe import ABOVE, BELOW, BOTH, FixedBar
from .._data.stated_columns import fixed_size, pair_columns
from .._data.typed import FileTable
from .._support.text import listed
from .options import ColumnChoices
from .selection import Finder
from .text import log

# What catalogues add to a name to make its bar's: flux_err2, psfMagErr_u, sig_u_mag, e_Vmag.
_SIDES = {"below": "lower|low|lo|minus|min|neg|2", "above": "upper|up|high|hi|plus|max|pos|1"}
_SIDE = rf"(?:[ _.-]?(?:{'|'.join(_SIDES.values())}))?"
_MARKER = re.compile(
    rf"(?=((?:std[ _]?)?(?:errors?|err|sigma|sig|uncertainty|uncert|unc){_SIDE})"
    r"|(?<![a-z0-9])(e|sd|se|stddev|stdev|std)(?![a-z0-9]))",
    re.IGNORECASE,
)
_BREAKS = " _.-"


class Bar(NamedTuple):
    """Columns by index from 0."""

    column: int
    feature: int | None  # None: named like a bar, but its feature is not in the file
    side: str = BOTH


def find_bars(finder: Finder, columns: ColumnChoices) -> list[Bar]:
    """Every bar that the user's suffixes and patterns name, in the order of the file."""
    by_suffix: dict[int, Bar] = {}
    for suffix in sorted(columns.error_suffixes, key=len):  # the longest has the last word
        by_suffix |= {bar.column: bar for bar in _by_suffix(finder, suffix)}
    bars = list(by_suffix.values())
    if bool(columns.errors_below) != bool(columns.errors_above):
        raise ValueError("Give --errors-below and --errors-above together, or use --errors.")
    for flag, side, pattern, size in _statements(finder, columns):
        if size is None:
            bars += _by_pattern(finder, pattern, flag, side)
    paired = {bar.column for bar in bars if bar.feature is not None}
    bars = [bar for bar in bars if bar.feature is not None or bar.column not in paired]
    return sorted(dict.fromkeys(bars), key=lambda bar: bar.column)


def find_fixed_bars(
    finder: Finder, columns: ColumnChoices, features: Sequence[int], categorical: Collection[int]
) -> list[FixedBar]:
    """The percentages and constants. A pattern or a range passes over the categorical features."""
    found = []
    for flag, side, pattern, size in _statements(finder, columns):
        for spec in finder.parts(pattern.rpartition("=")[0]) if size else ():
            own = finder.among(features, flag, [spec])
            if "*" in spec or len(own) > 1:
                own = [at for at in own if at not in categorical] or own
            found += [FixedBar(at, side, *size) for at in own]
    return found


def _statements(finder: Finder, columns: ColumnChoices) -> Iterator[tuple[str, str, str, Any]]:
    """Each FEATURE=BAR with its flag and side, and its ``fixed_size`` if BAR is no column."""
    for flag, side, patterns in (
        ("--errors", BOTH, columns.errors),
        ("--errors-below", BELOW, columns.errors_below),
        ("--errors-above", ABOVE, columns.errors_above),
    ):
        for pattern in patterns:
            feature, _, bar = pattern.rpartition("=")
            size = fixed_size(bar) if feature else None
            yield flag, side, pattern, size if size and finder.named(bar) is None else None


def bars_in_use(
    finder: Finder, bars: list[Bar], features: Sequence[int], columns: ColumnChoices
) -> list[Bar]:
    """The bars of the chosen features, less those that the user dropped."""
    if not bars:
        return []
    table, chosen = finder.table, set(features)
    bars = [bar for bar in bars if bar.feature in chosen]
    if not bars:
        raise ValueError(f"{table.name}: none of the chosen features has an error bar.")
    dropped = set(finder.many(columns.drop, "--drop")) & {bar.column for bar in bars}
    # Scripts pass --drop '*_err' beside --error-suffix _err, to mean "not as features".
    by_suffix = {bar.column for s in columns.error_suffixes for bar in _by_suffix(finder, s)}
    alike = {b.column for b in bars if table.units.get(b.column) == table.units.get(b.feature or 0)}
    if kept := {c for c in dropped & by_suffix & alike if any(map(is_number, table.texts(c)))}:
        log.warning(
            f"{table.listed(sorted(kept))}: named by --drop, but still used by --error-suffix. "
            "To make a feature exact, pair the bars with --errors, which obeys --drop."
        )
    return [bar for bar in bars if bar.column not in dropped - kept]


def warn_of_bars_as_features(
    table: FileTable, features: Sequence[int], columns: ColumnChoices
) -> None:
    """One warning for each pattern that would pair features with other columns."""
    known = set(map(loose, table.names or ()))
    suspects = defaultdict(list)
    for column in features:
        for head, marker, tail in _readings(table.key(column)):
            if loose(head + tail) in known:
                suspects[_pattern(head, marker, tail)].append(column)
                break
    instead = " in place of --eps" if columns.eps is not None else ""
    instead = " in place of --eps-column" if columns.eps_column else instead
    for pattern, found in suspects.items():
        suffix = pattern.removeprefix("*=*")
        short = f" (or --error-suffix {suffix})" if re.fullmatch(r"\w+", suffix) else ""
        lopsided = "".join(
            f" If they are one side of lopsided bars, pass --errors-{side} {shlex.quote(pattern)} "
            "instead, with the flag for the other side."
            for side, endings in _SIDES.items()
            if re.search(rf"(?:{endings})$", pattern, re.IGNORECASE)
        )
        log.warning(
            f"Used as features, but named like error bars: {table.listed(found)}. If they are "
            f"bars, pass --errors {shlex.quote(pattern)}{short}{instead}.{lopsided}"
        )


def _by_suffix(finder: Finder, suffix: str) -> list[Bar]:
    ending = loose(f"x{suffix}")[1:]
    bars = [
        Bar(column, finder.named(name[: -len(ending)].rstrip(" _")))
        for column, name in enumerate(finder.table.names or ())
        if ending and loose(name).endswith(ending)
    ]
    if all(bar.feature is None for bar in bars):
        raise ValueError(
            f"--error-suffix {suffix}: {finder.table.name} has no pair of columns named like "
            f"'flux' and {'flux' + suffix!r}. For other namings, see --errors."
        )
    return bars


def _by_pattern(finder: Finder, pattern: str, flag: str, side: str) -> list[Bar]:
    feature, _, bar = (part.strip() for part in pattern.partition("="))
    if not (feature and bar) or feature == bar or not feature.count("*") == bar.count("*") <= 1:
        raise ValueError(
            f"{flag} {pattern}: write FEATURE=BAR, with one * on each side or on neither, as in "
            "'*=e_*' or 'flux=noise'. BAR may also be a size, as 10% or 0.5."
        )
    names = finder.table.names
    if names is None:
        raise ValueError(f"{flag} pairs columns by name, but {finder.table.name} has no header.")
    if pairs := pair_columns(names, feature, bar, finder.named):
        return [Bar(column, own, side) for column, own in pairs]
    raise ValueError(
        f"{flag} {pattern}: {finder.table.name} has no pair of columns named like that. The "
        f"feature comes first. It has {listed(map(repr, names))}."
    )


def _readings(name: str) -> Iterator[tuple[str, str, str]]:
    """The ways to see the name as another one with a marker put in."""
    for match in _MARKER.finditer(name):
        start, end = match.span(1 if match[1] else 2)
        before = start - (start > 0 and name[start - 1] in _BREAKS)
        after = end + (end < len(name) and name[end] in _BREAKS)
        for first, last in ((before, end), (start, after), (start, end)):
            yield name[:first], name[first:last], name[last:]


def _pattern(head: str, marker: str, tail: str) -> str:
    if not tail:
        return f"*=*{marker}"
    joint = tail[0] if head and tail[0] in _BREAKS else ""
    return f"{head}{joint}*={head}{marker}{joint}*"
