"""NumPy archives with the arrays X, y, and perhaps eps and feature_names."""

import io
from typing import Any

import numpy as np

from ..._data.cells import clean
from ..._data.typed import MatrixTable
from ..._support.types import Floats
from ..options import Dialect, Expected
from ..text import check_size, failing_as
from .choice import choose_table


class NpzTable(MatrixTable):
    def __init__(self, data: bytes, name: str, dialect: Dialect, expected: Expected) -> None:
        self.name = name
        with failing_as(f"{name} is not a whole NPZ or xlsx file"):
            self.archive = np.load(io.BytesIO(data), allow_pickle=False)
        members = self.archive.zip.infolist()
        self.keys = [member.filename[:-4] for member in members if member.filename[-4:] == ".npy"]
        if not self.keys:
            raise ValueError(
                f"{name} is a ZIP archive, but no NPZ or xlsx file. Unpack it, or save the table "
                "as CSV or xlsx."
            )
        check_size(sum(member.file_size for member in members), name, copies=2)
        self.ending = self._choose_ending(dialect.table)
        upper, lower = f"X{self.ending}", f"x{self.ending}"
        X = self._real(lower if lower in self.keys and upper not in self.keys else upper)
        if X.ndim != 2 or 0 in X.shape:
            raise ValueError(f"{name}: X has shape {X.shape}, but must have rows and columns.")
        names = None
        if "feature_names" in self.keys:
            names = [clean(str(n)) for n in self._vector("feature_names", X.shape[1]).tolist()]
        super().__init__(name, names, X, None)

    def own_labels(self, key: str | None) -> Any:
        key = key + self.ending if key and key + self.ending in self.keys else key
        if key is not None and key not in self.keys:
            return None  # it may be a column of X
        return self._vector(key or f"y{self.ending}", self.n_rows)

    def own_radii(self, key: str | None) -> Floats | None:
        key = key or "eps"
        key = key + self.ending if key + self.ending in self.keys else key
        if key not in self.keys:
            return None
        eps = self._real(key).astype(np.float64)
        n, p = self.matrix.shape
        if eps.shape not in ((), (n,), (n, 1), (1, 1), (1, p), (n, p)):
            raise ValueError(
                f"{self.name}: {key} has shape {eps.shape}. It must be a scalar, ({n},) for a "
                f"radius per row, (1, {p}) for a bar per feature or ({n}, {p}) for one per cell."
            )
        return eps

    def _choose_ending(self, wanted: str | None) -> str:
        """X_train and y_train are the table "train". A plain X needs no choosing."""
        parts = [key[2:] for key in self.keys if key[:2] in ("X_", "x_")]
        if wanted is None and (not parts or "X" in self.keys or "x" in self.keys):
            return ""
        return (
            "_" + parts[choose_table(self.name, [(part, ()) for part in parts], wanted, Expected())]
        )

    def _array(self, key: str) -> np.ndarray:
        if key not in self.keys:
            raise ValueError(
                f"{self.name} has no array {key!r}, only {', '.join(map(repr, self.keys))}. Write "
                "it with numpy.savez(path, X=X, y=y)."
            )
        try:
            with failing_as(f"{self.name}: {key} is damaged"):
                return np.asarray(self.archive[key])
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise ValueError(
                f"{self.name}: {key} holds pickled objects, which could run code. Save it as "
                f"{key}.astype(str) or {key}.astype(float)."
            ) from None

    def _real(self, key: str) -> np.ndarray:
        array = self._array(key)
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{self.name}: {key} must hold real numbers, not {array.dtype}.")
        return array

    def _vector(self, key: str, length: int) -> np.ndarray:
        array = self._array(key)
        if array.shape not in ((length,), (length, 1)) or array.dtype.kind not in "biufUS":
            raise ValueError(
                f"{self.name}: {key} must be {length} numbers or strings, but is {array.dtype} "
                f"of shape {array.shape}."
            )
        return (np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array).ravel()
