"""How a model's training file was read, so that later files are read alike."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A column is its name or, if the file had no names, its position from 1."""

    n_columns: int
    features: list[str] | list[int] | None = None  # None: every column of a file without names
    label: str | int | None = None  # None: kept apart from the columns, or not known
    eps_column: str | int | None = None
    error_columns: dict[str, list[str]] = field(default_factory=dict)  # by feature
    label_array: str | None = None  # in an NPZ file
    eps_array: str | None = None
    first_index: int | None = None  # of a LIBSVM file

    @property
    def n_features(self) -> int:
        return self.n_columns if self.features is None else len(self.features)

    @property
    def feature_names(self) -> list[str] | None:
        return [name for name in self.features or () if isinstance(name, str)] or None

    @property
    def has_radii(self) -> bool:
        return bool(self.eps_column is not None or self.error_columns or self.eps_array)
