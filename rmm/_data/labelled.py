"""One array of the caller's: its plain numbers, and the labels that say what they mean."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._rows.dask_order import check_same_order
from .._rows.rows import rows_of
from .._support.errors import warn
from .._support.kinds import is_dask
from .alignment import check_bar_order, check_row_order, names_of
from .units import Units, factors, of_differences


@dataclass(frozen=True, eq=False)
class LabelledArray:
    """Made by ``numbers.as_labelled``. The values may share the caller's memory: never write.

    ``values`` is a NumPy array of any shape and dtype, a sparse matrix or a Dask array. Masked
    cells are NaN in it, and it is for later checks to refuse those.
    """

    values: Any
    columns: tuple[Any, ...] | None = None
    index: Any = None  # a pandas Index
    units: Units | None = None
    unit_is_a_label: bool = False  # as on a Column or DataArray, whose arithmetic ignores it
    dimensions: tuple[Any, ...] | None = None  # the names of an xarray object's axes

    @property
    def shape(self) -> tuple[Any, ...]:
        """With NaN for a length that Dask does not know."""
        return tuple(self.values.shape)

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """The columns' labels as text; None if they only count the columns."""
        names = names_of(self.columns)
        return None if names is None else tuple(names)

    def take(self, rows: Any) -> Self:
        """Some rows, by indices, a mask or a slice."""
        index = None if self.index is None else self.index[rows]
        return replace(self, values=rows_of(self.values, rows), index=index)

    def as_row(self) -> LabelledArray:
        """A 1-D table that has a value for each feature, as one row of shape (1, p)."""
        columns = None if self.index is None else tuple(self.index)
        return replace(self, values=self.values.reshape(1, -1), columns=columns, index=None)

    def against(self, X: LabelledArray, name: str = "eps") -> Any:
        """The values in X's units, once their labels are known not to contradict X's.

        A wrong shape or dtype is left for the caller to refuse.
        """
        if (turned := self._along_the_axes_of(X)) is not self:
            return turned.against(X, name)
        check_bar_order(self.columns, X.columns, name)
        by_feature = X.names and self.index is not None and len(self.index) == len(X.names)
        if by_feature and set(names_of(self.index) or ()) == set(X.names or ()):
            how = "to_frame().T" if len(self.shape) == 1 else "T"
            raise ValueError(
                f"{name} is indexed by the columns of X, but its first axis always runs along the "
                f"rows. For a bar per feature, pass {name}.{how}."
            )
        check_row_order(self.index, X.index, name, needs_same=name != "sample_weight")
        if self.shape[:1] not in ((), (1,)):
            check_same_order(self.values, X.values, name)
        width = self.shape[-1] if len(self.shape) > 1 else 1
        if self.units is None or width not in (1, X.shape[1]):
            return self.values
        scale = factors(of_differences(self.units), of_differences(X.units or (None,)), name, "X")
        if width == 1 and np.ptp(scale) > 0:
            raise ValueError(
                f"{name} is one length for all columns, but those of X have different units. "
                "Give them one unit, or pass a bar per feature."
            )
        return self.converted(scale, name)

    def _along_the_axes_of(self, X: LabelledArray) -> LabelledArray:
        """xarray's bars follow the names of their dimensions, and not their order."""
        if not (self.dimensions and X.dimensions and len(X.dimensions) == 2):
            return self
        rows, features = X.dimensions
        if self.dimensions == (features,):
            return replace(self.as_row(), dimensions=None)
        if len(self.dimensions) != 2 or not (
            self.dimensions[0] == features or self.dimensions[1] == rows
        ):
            return self
        import pandas as pd

        columns = None if self.index is None else tuple(self.index)
        index = self.columns and pd.Index(self.columns)
        return replace(self, values=self.values.T, columns=columns, index=index, dimensions=None)

    def converted(self, scale: np.ndarray, name: str) -> Any:
        """The values times the factors that change their units; in float64, if any does."""
        if self.unit_is_a_label and self.units and (scale != 1).any():
            warn(
                f"{name} is converted from {self.units[0]}, the unit on its Column or DataArray, "
                "but arithmetic does not update such a unit. If you have rescaled the values, pass "
                "them without it; if it is right, pass an astropy Quantity."
            )
        if (scale == 1).all():
            return self.values
        product = self.values.astype(np.float64) * (scale if np.ptp(scale) else scale[0])
        return product if is_dask(product) else np.asarray(product)
