"""How a model's training file was read, so that later files are read alike."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .options import Clip

BAR_FIELDS = ("error_columns", "errors_below", "errors_above")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A column is its name or, if the file had no names, its position from 1."""

    n_columns: int
    features: list[str] | list[int] | None = None  # None: every column of a file without names
    label: str | int | None = None  # None: kept apart from the columns, or not known
    eps_column: str | int | None = None
    error_columns: dict[str, list[str]] = field(default_factory=dict)  # by feature; both sides
    label_array: str | None = None  # in an NPZ file
    eps_array: str | None = None
    first_index: int | None = None  # of a LIBSVM file

    # Format 2 alone has these. A plain default, None, also serves the pickles that lack them.
    errors_below: dict[str, list[str]] | None = None
    errors_above: dict[str, list[str]] | None = None
    clip: Clip | None = None
    na_values: list[tuple[str | int | None, str]] | None = None  # (column or None for all, value)
    units: dict[Any, str] | None = None  # by feature
    comment_header: list[str] | None = None  # every name, if they came from a doubtful comment

    @property
    def n_features(self) -> int:
        return self.n_columns if self.features is None else len(self.features)

    @property
    def feature_names(self) -> list[str] | None:
        return [name for name in self.features or () if isinstance(name, str)] or None

    @property
    def bars(self) -> list[tuple[str, str, str]]:
        """Each error bar's name, its feature's, and the field that holds the pair."""
        return [
            (bar, feature, side)
            for side in BAR_FIELDS
            for feature, bars in (getattr(self, side) or {}).items()
            for bar in bars
        ]

    @property
    def is_asymmetric(self) -> bool:
        return bool(self.errors_below or self.errors_above)

    @property
    def has_radii(self) -> bool:
        return bool(self.eps_column is not None or self.bars or self.eps_array)

    def key(self, feature: int) -> str | int:
        """The column of the feature with this index."""
        return feature + 1 if self.features is None else self.features[feature]

    def title(self, feature: int) -> str:
        key = self.key(feature)
        if self.first_index is not None and isinstance(key, int):
            return f"index {key - 1 + self.first_index}"
        return f"column {key!r}"
