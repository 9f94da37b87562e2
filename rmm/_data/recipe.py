"""What a model knows of its table, so that later tables and files are read alike.

``errors`` and ``categorical_features`` make one in Python, and flags do on the command line.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._support.kinds import is_sparse
from .._support.types import Floats, Matrix

Clip = tuple[float | None, float | None]
BAR_FIELDS = BOTH, BELOW, ABOVE = "error_columns", "errors_below", "errors_above"


class FixedBar(NamedTuple):
    """An error bar that needs no column."""

    feature: int  # counted among the features, from 0
    side: str
    size: float
    is_percent: bool  # of the value's size


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A column is its name or, if the table had no names, its position from 1."""

    n_columns: int
    features: list[str] | list[int] | None = None  # None: every column of a table without names
    label: str | int | None = None  # None: kept apart from the columns, or not known
    eps_column: str | int | None = None
    error_columns: dict[str, list[str]] = field(default_factory=dict)  # by feature; both sides
    label_array: str | None = None  # in an NPZ file
    eps_array: str | None = None
    first_index: int | None = None  # of a LIBSVM file

    # Format 2 added these. A plain default, None, also serves the pickles that lack them.
    errors_below: dict[str, list[str]] | None = None
    errors_above: dict[str, list[str]] | None = None
    clip: Clip | None = None
    na_values: list[tuple[str | int | None, str]] | None = None  # (column or None for all, value)
    units: dict[Any, str] | None = None  # by feature
    comment_header: list[str] | None = None  # every name, if they came from a doubtful comment

    # Format 3 added these.
    fixed_bars: list[FixedBar] | None = None
    categories: dict[int, list[Any]] | None = None  # by the feature's index from 0

    @property
    def n_features(self) -> int:
        return self.n_columns if self.features is None else len(self.features)

    @property
    def feature_names(self) -> list[str] | None:
        return [name for name in self.features or () if isinstance(name, str)] or None

    @property
    def bars(self) -> list[tuple[str, str, str]]:
        """Each column of bars: its name, its feature's, and its side."""
        return [
            (bar, feature, side)
            for side in BAR_FIELDS
            for feature, bars in (getattr(self, side) or {}).items()
            for bar in bars
        ]

    @property
    def bar_columns(self) -> list[str]:
        """The names of the columns that a table needs, besides its features, to be certified."""
        radii = [self.eps_column] if isinstance(self.eps_column, str) else []
        return list(dict.fromkeys([*(bar for bar, _, _ in self.bars), *radii]))

    @property
    def barred(self) -> set[str | int]:
        """The features that have a bar of their own."""
        fixed = {self.key(bar.feature) for bar in self.fixed_bars or ()}
        return fixed | {feature for _, feature, _ in self.bars}

    @property
    def states_errors(self) -> bool:
        return bool(self.bar_columns or self.fixed_bars)

    @property
    def is_asymmetric(self) -> bool:
        is_fixed_so = any(bar.side != BOTH for bar in self.fixed_bars or ())
        return bool(self.errors_below or self.errors_above or is_fixed_so)

    @property
    def has_radii(self) -> bool:
        return bool(self.eps_column is not None or self.states_errors or self.eps_array)

    def key(self, feature: int) -> str | int:
        """The column of the feature with this index."""
        return feature + 1 if self.features is None else self.features[feature]

    def title(self, feature: int) -> str:
        key = self.key(feature)
        if self.first_index is not None and isinstance(key, int):
            return f"index {key - 1 + self.first_index}"
        return f"column {key!r}"

    def sizes(self, X: Matrix, cells: Mapping[Any, Floats]) -> tuple[Floats, Floats | None]:
        """How far each cell may fall, and rise if that differs: the largest bar on each side.

        ``cells`` has each column of bars, by its name and its feature's, in that feature's unit.
        """
        fixed = self.fixed_bars or []
        places = {name: at for at, name in enumerate(self.feature_names or ())}
        is_shared = not self.bars and not any(bar.is_percent for bar in fixed)
        if is_sparse(X) and not is_shared:
            raise ValueError("X is sparse, so it takes no bar that is a percentage. Make it dense.")
        below = np.zeros((1 if is_shared else X.shape[0], self.n_features))
        above = np.zeros_like(below) if self.is_asymmetric else below
        found: list[tuple[int, str, Any]] = [
            (places[own], side, cells[bar, own]) for bar, own, side in self.bars
        ]
        for at, side, size, is_percent in fixed:
            if is_percent:  # a cell that is not finite is a fault of X, and not of its bar
                size = size / 100 * np.nan_to_num(X[:, at].astype(float), posinf=0, neginf=0)
            found.append((at, side, size))
        for at, side, sizes in found:
            for reach in {BELOW: [below], ABOVE: [above]}.get(side, [below, above]):
                reach[:, at] = np.maximum(reach[:, at], np.abs(sizes))
        return below, above if self.is_asymmetric else None


def bar_fields(bars: Sequence[tuple[str, str, str]]) -> dict[str, Any]:
    """The fields of a recipe that has these ``bars``."""
    fields: dict[str, Any] = {side: {} for side in BAR_FIELDS}
    for bar, feature, side in dict.fromkeys(bars):
        fields[side].setdefault(feature, []).append(bar)
    return fields | {side: fields[side] or None for side in (BELOW, ABOVE)}
