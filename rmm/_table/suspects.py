"""Features that are probably something else: error bars, or numbers that name the rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.header import ABOVE, BELOW, Header
from .._data.labelled import LabelledArray
from .._data.typed import MatrixTable, TypedTable
from .._support.errors import warn
from .._support.types import Floats, Matrix

# What catalogues add to a name to make its bar's: flux_err2, psfMagErr_u, sig_u_mag, e_Vmag.
_SIDES = {BELOW: "lower|low|lo|minus|min|neg|2", ABOVE: "upper|up|high|hi|plus|max|pos|1"}
_SIDE = rf"(?:[ _.-]?(?:{'|'.join(_SIDES.values())}))?"
_MARKER = re.compile(
    rf"(?=((?:std[ _]?)?(?:errors?|err|sigma|sig|uncertainty|uncert|unc){_SIDE})"
    r"|(?<![a-z0-9])(e|sd|se|stddev|stdev|std)(?![a-z0-9]))",
    re.IGNORECASE,
)
_BREAKS = " _.-"
_NAMED_ID = re.compile(r"(?i)(^|[\W_])id[\W_]|id$")
_GLANCE = 200  # rows
_FEWEST_ROWS = 20  # in fewer, measurements too are often all different


class Pattern(NamedTuple):
    """A key of ``errors`` with its value, and the side that the bar's name suggests, if any."""

    feature: str
    bar: str
    side: str


def warn_of_suspects(X: LabelledArray, header: Header) -> None:
    """In Python's words. X has names."""
    table = MatrixTable(None, list(X.names or ()), X.values)
    for (feature, bar, side), columns in named_like_bars(table, range(table.width)).items():
        lopsided = side and f" If they are the bars {side}, give errors a pair (below, above)."
        warn(
            f"Used as features, but named like error bars: {table.listed(columns)}. If they are "
            f"bars, add {feature!r}: {bar!r} to errors.{lopsided}"
        )
    for at, why in identifiers(X.values, replace(header, names=X.names)).items():
        warn(f"{table.key(at)!r} {why}, so it looks like an ID. If it is no feature, drop it.")


def named_like_bars(table: TypedTable, features: Sequence[int]) -> dict[Pattern, list[int]]:
    """The features that each pattern would make the bars of other columns."""
    suspects = defaultdict(list)
    for column in features if table.names else ():
        for head, marker, tail in _readings(table.key(column)):
            if table.has(head + tail):
                suspects[_pattern(head, marker, tail)].append(column)
                break
    return suspects


def identifiers(X: Matrix, header: Header) -> dict[int, str]:
    """The features that would teach a model nothing that carries over, each with the reason."""
    if not isinstance(X, np.ndarray):
        return {}
    with np.errstate(invalid="ignore"):  # the first rows rule out most columns
        top = X[:_GLANCE].astype(np.float64)
        is_whole = ((top % 1 == 0) | np.isnan(top)).all(axis=0)
        is_varied = (
            (np.diff(np.sort(top, axis=0), axis=0) != 0).mean(axis=0) > 0.5
            if len(top) > 1
            else False
        )
        whole = np.flatnonzero(is_whole & (is_varied | (abs(top) > 2**53).any(axis=0))).tolist()
    reasons = {
        at: _sign_of_id(X[~np.isnan(X[:, at]), at], bool(_NAMED_ID.search(header.name(at))))
        for at in whole
        if not (header.schema and at in header.schema.categories)
    }
    return {at: reason for at, reason in reasons.items() if reason}


def _readings(name: str) -> Iterator[tuple[str, str, str]]:
    """The ways to see the name as another one with a marker put in."""
    for match in _MARKER.finditer(name):
        start, end = match.span(1 if match[1] else 2)
        before = start - (start > 0 and name[start - 1] in _BREAKS)
        after = end + (end < len(name) and name[end] in _BREAKS)
        for first, last in ((before, end), (start, after), (start, end)):
            yield name[:first], name[first:last], name[last:]


def _pattern(head: str, marker: str, tail: str) -> Pattern:
    if tail:
        joint = tail[0] if head and tail[0] in _BREAKS else ""
        return Pattern(f"{head}{joint}*", f"{head}{marker}{joint}*", "")
    sides = (side for side, endings in _SIDES.items() if re.search(rf"(?i)({endings})$", marker))
    return Pattern("*", f"*{marker}", next(sides, ""))


def _sign_of_id(values: Floats, is_named_so: bool) -> str | None:
    n, values = len(values), values.astype(np.float64)
    if not np.isfinite(values).all() or (values % 1).any():
        return None
    if n >= 5 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return "counts the rows"
    if n and is_named_so and values.min() > 2**53:  # as floats, such numbers may all be equal
        return "holds numbers of 16 digits or more"
    if n < (5 if is_named_so else _FEWEST_ROWS) or values.min() < 0:
        return None
    is_serial = np.ptp(values) < 1.2 * n or (np.diff(values) > 0).all() or np.median(values) > 1e6
    if (is_named_so or is_serial) and len(np.unique(values)) > 0.9 * n:
        return "has a whole number of its own in nearly every row"
    return None
