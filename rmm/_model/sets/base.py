"""What every public set shares: it is immutable, can be scaled, and can be sliced into folds."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np

from ..._data.labelled import LabelledArray
from ..._data.numbers import as_labelled
from ..._data.validation import LARGEST, check_nonnegative, real_array
from ..._rows.dask_order import computed
from ..._support.kinds import is_dask, is_sparse
from ..._support.memory import require_memory
from ..._support.types import Floats, Matrix, greatest, least
from .norm import Norm
from .region import CentredSets, Region


class Set(ABC):
    """The caller's statement of where each row may lie. It meets X only in ``_about``."""

    _norm: Norm
    _tables: dict[str, LabelledArray]  # by argument name; each has one row, or one a row of X
    _scale = 1.0
    _proportional = True  # whether k times the set has the same centre, and k times the reach
    _reads_rows = False  # whether a row's set depends on its values, as it does under a valid range

    __array_ufunc__ = None  # so that a NumPy number on the left of * defers to __rmul__

    @abstractmethod
    def _about(self, X: Matrix) -> CentredSets:
        """The sets of these rows, once the arguments are checked against them."""

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """What the constructor needs to make this set again, apart from its scale."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of rows first: 1 if all rows share the set."""
        shapes = [table.shape or (1,) for table in self._tables.values()]
        return max(shape[0] for shape in shapes), *max(shape[1:] for shape in shapes)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        """The sets of some rows. A set that all rows share is its own every part."""
        if isinstance(rows, tuple):
            if not rows or any(key is not ... and key != slice(None) for key in rows[1:]):
                raise IndexError("A set is indexed by rows alone. Index the arrays it is made of.")
            rows = rows[0]
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        parts = {
            name: _shared_if_single(table.take(rows))
            if table.shape[:1] not in ((), (1,))
            else table
            for name, table in self._tables.items()
        }
        return self._with(_tables=parts)

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __mul__(self, factor: Any) -> Self:
        if isinstance(factor, bool) or not isinstance(factor, Real):
            raise TypeError(f"A set can be multiplied only by one number, not by {factor!r}.")
        if not 0 <= float(factor) * self._scale <= LARGEST:
            raise ValueError(f"A set's multiple must be finite, and zero or above, not {factor}.")
        return self._with(_scale=self._scale * float(factor))

    __rmul__ = __mul__

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} is a set, not an array. Pass it as eps.")

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} is immutable. Make a new one.")

    def __repr__(self) -> str:
        shown = ", ".join(
            f"{name}=<shape {np.shape(value)}>" if np.size(value) > 4 else f"{name}={value!r}"
            for name, given in self._arguments().items()
            if (value := given.item() if getattr(given, "shape", None) == () else given) is not None
        )
        return f"{self._scale:g} * " * (self._scale != 1) + f"{type(self).__name__}({shown})"

    def _admit(self, X: LabelledArray) -> Self:
        """The set in X's units, once its labels are known not to contradict X's."""
        tables = self._tables.items()
        return self._with(
            _tables={name: LabelledArray(table.against(X, name)) for name, table in tables}
        )

    def _check(self, X: Matrix) -> None:
        """Refuse what does not fit these rows. A set without an end passes: ramps can take it."""
        self._about(X)

    def _region(self, X: Matrix, multiples: Floats | None = None) -> Region:
        """Where these rows may lie, if each row's set is scaled by its own positive multiple."""
        sets = self._about(X).sets
        return CentredSets(X, sets if multiples is None else sets.scaled(multiples))

    def _rounded_out(self) -> Self:
        """The set widened by any rounding that is out of proportion to its reach."""
        return self

    def _moves(self, X: Matrix) -> tuple[Floats, Floats]:
        """How far each cell may fall and rise."""
        extents = self._about(X).sets.extents()
        return extents, extents

    @property
    def _sizes(self) -> dict[str, Any]:
        """The arguments that hold radii or bars, by name."""
        return {name: table.values for name, table in self._tables.items() if len(table.shape) < 3}

    @property
    def _is_zero(self) -> bool:
        """Whether no multiple of the set lets any row move. A NaN counts as a bar."""
        return not (
            self._scale and any(abs(table.values).max() != 0 for table in self._tables.values())
        )

    def _resized(self, sizes: dict[str, Any]) -> Self:
        """The set with other values for some of its ``_sizes``."""
        return self._with(_tables=self._tables | {k: LabelledArray(v) for k, v in sizes.items()})

    def _extents(self, name: str, shape: tuple[int, int], finite: bool = True) -> Floats:
        """An argument, scaled, with the shape (1, 1), (n, 1), (1, p) or (n, p)."""
        values = extents_of(self._tables[name].values, name, shape, finite)
        if self._scale == 0:
            return np.zeros((1, 1))
        return values if self._scale == 1 else values * self._scale

    def _set(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def _with(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        other._set(**attributes)
        return other


def own_table(given: Any, name: str) -> LabelledArray:
    """A copy of an argument that holds sizes. NaN is let through, for ``missing`` to fill."""
    table = as_labelled(given, name)
    if is_dask(table.values):
        return table
    values = np.array(_dense(table.values, name), dtype=np.float64)
    if (values < 0).any():
        check_nonnegative(np.nan_to_num(values), name, f"Pass the size of each error, abs({name}).")
    if values.ndim > 2 or not values.size:
        raise ValueError(
            f"{name} has shape {values.shape}. It must be a scalar, (n,) for one value a row, "
            "(1, p) for one a feature or (n, p) for one a cell."
        )
    values.flags.writeable = False
    return _shared_if_single(replace(table, values=values))


def own_radius(given: Any) -> LabelledArray:
    table = own_table(given, "radius")
    if table.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"radius has shape {table.shape}, but must be a scalar or hold one value a row. For "
            "error bars, use a Box or an Ellipsoid."
        )
    return table


def extents_of(given: Any, name: str, shape: tuple[int, int], finite: bool = True) -> Floats:
    """Checked radii or bars for data of this shape, as a 2-D array that broadcasts against it."""
    values = shaped(given, name, shape)
    checked = values if finite else np.where(values == np.inf, 0.0, values)
    if checked.ndim != 1 or not (least(checked) >= 0 and greatest(checked) <= LARGEST):
        check_nonnegative(checked, name, f"Pass the size of each error, abs({name}).")
    return values if values.ndim == 2 else values.reshape(-1, 1)


def shaped(given: Any, name: str, shape: tuple[int, int]) -> Floats:
    """Radii or bars as an array that has one of the allowed shapes. Its entries are not read."""
    n, p = shape
    is_ready = type(given) is np.ndarray and given.dtype == np.float64
    values = given if is_ready else _dense(computed(given)[0], name).astype(np.float64, copy=False)
    if values.shape not in ((), (n,), (n, 1), (1, 1), (1, p), (n, p)):
        as_row = f"{name}.reshape(1, -1), or np.atleast_2d({name}) for a list or a Series"
        hint = f" For a bar per feature, pass {as_row}." * (values.shape == (p,))
        raise ValueError(
            f"{name} has shape {values.shape}, but X has shape {(n, p)}. It must be a scalar, "
            f"({n},) for a radius per row, (1, {p}) for a bar per feature or ({n}, {p}) for a bar "
            f"per cell.{hint}"
        )
    return values


def _shared_if_single(table: LabelledArray) -> LabelledArray:
    return replace(table, values=table.values.reshape(())) if table.shape == (1,) else table


def _dense(values: Any, name: str) -> np.ndarray:
    if not is_sparse(values):
        return real_array(values, name)
    job = f"A sparse {name} of shape {values.shape}, which is held dense,"
    require_memory(8.0 * np.prod(values.shape, dtype=float), job, "Use per-row or per-feature eps.")
    return real_array(values.toarray(), name)
