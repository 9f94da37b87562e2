"""Pair columns of error bars with their features, by a pattern of names."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._data.header import ABOVE, BELOW, BOTH
from .._data.typed import TypedTable, Vector


class Pair(NamedTuple):
    """A column of bars and its feature's column, by their positions in a table."""

    bar: int
    feature: int | None  # None: it is named like a bar, but its feature is not in the table
    side: str = BOTH

    def on(self, side: str) -> Pair:
        """On the side that the user states, unless the table itself says which."""
        return self._replace(side=side) if self.side == BOTH else self


def pair_columns(table: TypedTable, feature: str, bar: str) -> list[Pair]:
    """Each column that fits the pattern ``bar``, with its feature's; none if there is no pair.

    A * stands for the same text in both. A vector goes by its own name too.
    """
    shape = "(.*)".join(map(re.escape, bar.split("*")))
    names = [*enumerate(table.names or ())]
    exact, alike = re.compile(shape), re.compile("(?is)" + re.sub(r"\\ |_", r"[\\s_]", shape))
    pairs: list[Pair] = []
    # Case counts if it can: in VizieR, e_Vmag is the bar below and E_Vmag the bar above.
    for expression in (exact, alike):
        taken = {column for pair in pairs if pair.feature is not None for column in pair[:2]}
        for column, name in names:
            if column not in taken and (match := expression.fullmatch(name)):
                owner = table.find(feature.replace("*", "".join(match.groups())))
                if owner != column and owner not in taken:
                    pairs.append(Pair(column, owner))
    for name, bars in table.vectors.items():
        match = alike.fullmatch(name)
        vector = match and _as_vector(table, feature.replace("*", "".join(match.groups())))
        by_element = [pair.feature for pair in pairs if pair.bar == bars.first]
        if not vector and "*" in bar and by_element and by_element[0] is not None:
            vector = _vector_at(table, by_element[0])
        if vector and vector != bars and (whole := _vector_pairs(bars, vector)):
            pairs = [*(pair for pair in pairs if pair.bar not in bars.columns), *whole]
    paired = [pair for pair in pairs if pair.feature is not None]
    # Under '*_mag=*' every column matches, so a match alone makes it no bar.
    return list(dict.fromkeys(pairs if paired and len(bar) > len(feature) else paired))


def _as_vector(table: TypedTable, name: str) -> Vector | None:
    vectors = (vector for known, vector in table.vectors.items() if known.lower() == name.lower())
    column = table.find(name)
    return next(vectors, None if column is None else Vector(column, ()))


def _vector_at(table: TypedTable, column: int) -> Vector:
    vectors = (vector for vector in table.vectors.values() if column in vector.columns)
    return next(vectors, Vector(column, ()))


def _vector_pairs(bars: Vector, features: Vector) -> list[Pair]:
    """A last axis of 2 that the feature lacks holds the bars below and above."""
    if bars.shape == features.shape:
        return list(map(Pair, bars.columns, features.columns))
    if bars.shape != (*features.shape, 2):
        return []
    return [
        Pair(column, features.first + at // 2, (BELOW, ABOVE)[at % 2])
        for at, column in enumerate(bars.columns)
    ]
