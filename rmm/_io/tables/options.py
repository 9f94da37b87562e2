"""What a user can say about a file."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How a file is written. Whatever is None is worked out from its content."""

    format: str | None = None  # "csv", "libsvm" or "npz"
    encoding: str | None = None
    separator: str | None = None  # " " stands for any run of white space
    decimal: str | None = None
    header: int | None = None  # the line that has the names; 0 if none has
    exact_labels: bool = False
    drop_bad_rows: bool = False


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which columns play which part, each given by name or by position from 1."""

    label: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    eps: float | None = None
    eps_column: str | None = None
    error_suffixes: Sequence[str] = ()
    copy: Sequence[str] = ()  # handed back as text

    @property
    def gives_radii(self) -> bool:
        return self.eps is not None or self.eps_column is not None or bool(self.error_suffixes)
