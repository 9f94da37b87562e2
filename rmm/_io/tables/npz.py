"""NumPy archives with the arrays X, y, and perhaps eps and feature_names."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np

from ..._support.types import Floats
from .cells import clean
from .table import MatrixTable
from .text import check_size

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class NpzTable(MatrixTable):
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        try:
            self.archive = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE as error:
            raise ValueError(f"{name} is not a whole NPZ file: {error}. Copy it again.") from None
        members = self.archive.namelist()
        self.keys = [member[:-4] for member in members if member.endswith(".npy")]
        if not self.keys:
            raise ValueError(
                f"{name} is a workbook or a ZIP archive, not an NPZ file. Save the table as CSV."
            )
        check_size(sum(member.file_size for member in self.archive.infolist()), name, copies=2)
        X = self._real("x" if "x" in self.keys and "X" not in self.keys else "X")
        if X.ndim != 2 or 0 in X.shape:
            raise ValueError(f"{name}: X has shape {X.shape}, but must have rows and columns.")
        names = None
        if "feature_names" in self.keys:
            names = [clean(str(n)) for n in self._vector("feature_names", X.shape[1]).tolist()]
        super().__init__(name, names, X, None)

    def own_labels(self, key: str | None) -> Any:
        if key is not None and key not in self.keys:
            return None  # it may be a column of X
        return self._vector(key or "y", self.n_rows)

    def own_radii(self, key: str | None) -> Floats | None:
        key = key or "eps"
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

    def _array(self, key: str) -> np.ndarray:
        if key not in self.keys:
            raise ValueError(
                f"{self.name} has no array {key!r}, only {', '.join(map(repr, self.keys))}. Write "
                "it with numpy.savez(path, X=X, y=y)."
            )
        try:
            with self.archive.open(f"{key}.npy") as stream:
                return np.lib.format.read_array(stream, allow_pickle=False)
        except _DAMAGE as error:
            if "allow_pickle" in str(error):
                raise ValueError(
                    f"{self.name}: {key} holds pickled objects, which could run code. Save it as "
                    f"{key}.astype(str) or {key}.astype(float)."
                ) from None
            raise ValueError(f"{self.name}: {key} is damaged: {error}. Copy it again.") from None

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
