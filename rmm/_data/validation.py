"""Turn what callers pass into checked arrays, or say what is wrong and how to mend it."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from .._rows.finite import check_finite, where
from .._support.kinds import is_dask, is_sparse
from .._support.types import Floats, Matrix
from .arrays import mask_of, to_array
from .numbers import as_labelled

LARGEST = 1e100  # for eps and costs, whose products and squares must stay within float64


def check_matrix(X: Any) -> Matrix:
    """X as a real 2-D array (its dtype kept), a canonical float64 CSR array, or a Dask array.

    The entries are not read: ``check_finite`` does that, block by block if need be.
    """
    X = as_labelled(X).values
    if is_dask(X) or is_sparse(X):
        _check_real_dtype(X.dtype, "X")
    else:
        X = real_array(X, "X")
    if X.ndim != 2:
        raise ValueError(
            f"X must be 2-D, one row per sample, but has shape {X.shape}. Use X.reshape(-1, 1) "
            "for one feature or X.reshape(1, -1) for one sample."
        )
    if 0 in X.shape:
        missing = "rows" if X.shape[0] == 0 else "columns"
        raise ValueError(f"X has no {missing} (shape {X.shape}). Pass at least one.")
    return _canonical_csr(X) if is_sparse(X) else X


def check_labels(y: Any, n: int) -> np.ndarray:
    """y as an array of shape (n,) with no missing label."""
    if (mask := mask_of(y)) is not None:
        spot = tuple(np.argwhere(mask)[0])
        raise ValueError(f"y is masked{where(spot)}. Label that row or drop it.")
    labels = to_array(y, "y")
    if labels.dtype.kind in "US" and isinstance(y, list | tuple):
        given = np.asarray(y, dtype=object)  # NumPy has made text of any NaN or number among them
        labels = labels if all(isinstance(x, str | bytes) for x in given.flat) else given
    labels = _one_per_row(labels, n, "y")
    if labels.dtype.kind == "c":
        raise TypeError("y is complex. Use real numbers, booleans or strings as labels.")
    if labels.dtype.kind == "f":
        check_finite(labels, "y")
    elif labels.dtype.kind == "O":
        _check_no_missing_label(labels)
    return labels


def as_text(labels: np.ndarray) -> np.ndarray:
    """The labels with bytes as text in the same order, for scikit-learn, which refuses bytes."""
    if labels.dtype.kind == "S" or (
        labels.dtype.kind == "O" and all(isinstance(label, bytes) for label in labels.flat)
    ):
        return np.strings.decode(labels.astype("S"), "latin-1")
    return labels


def encode_labels(y: Any, n: int) -> tuple[Floats, np.ndarray]:
    """The signs ±1 of shape (n,), and the two classes in sort order (the second is positive)."""
    labels = check_labels(y, n)
    like_first = labels == labels[0]
    other = int(np.argmin(like_first))
    if other == 0:
        if labels.dtype.kind in "iufO" and labels[0] in (-1, 1):
            return labels.astype(np.float64), np.array(
                [-1, 1], float if labels.dtype.kind == "f" else int
            )
        raise ValueError(
            f"y has only one class, {labels[:1].tolist()[0]!r}. Pass rows of both classes, or "
            "label them all +1 or all -1 to say which side they are on."
        )
    known = like_first | (labels == labels[other])
    if not known.all():
        row = int(np.argmin(known))
        first, second, third = labels[[0, other, row]].tolist()
        raise ValueError(
            f"y must have two labels, but row {row} has a third, {third!r}, besides {first!r} and "
            f"{second!r}. Keep two classes, or use rmm.RMClassifier for more."
        )
    try:
        first_is_positive = bool(labels[0] > labels[other])
    except TypeError:
        raise TypeError(
            f"y mixes labels that have no order: {labels[0]!r} in row 0 and {labels[other]!r} in "
            f"row {other}. Make them all numbers or all strings."
        ) from None
    signs = (like_first == first_is_positive).view(np.int8) * np.int8(2) - np.int8(1)
    return signs.astype(np.float64), labels[[other, 0] if first_is_positive else [0, other]]


def check_weights(sample_weight: Any, n: int) -> Floats:
    """Sample weights as an array of shape (n,): finite, non-negative and not all zero."""
    weights = real_array(sample_weight, "sample_weight").astype(np.float64, copy=False)
    weights = _one_per_row(
        np.full(n, weights) if weights.ndim == 0 else weights, n, "sample_weight"
    )
    check_nonnegative(weights, "sample_weight", "Use 0 to drop a row.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


def is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_real(value: Any, name: str, wanted: str) -> float:
    if not is_real(value):
        raise TypeError(f"{name} must be {wanted}, not {value!r}.")
    return float(value)


def check_positive(value: Any, name: str) -> float:
    """A number above zero; inf is allowed."""
    if not check_real(value, name, "a positive number") > 0:
        raise ValueError(f"{name} must be a positive number, not {value}.")
    return float(value)


def check_size(value: Any, name: str, most: float = np.inf) -> float:
    """A finite number from zero to ``most``."""
    if not (0 <= (size := check_real(value, name, "one number")) <= most and size < np.inf):
        raise ValueError(f"{name} must be a finite number from 0 to {most:g}, not {value}.")
    return size


def check_count(value: Any, name: str) -> int:
    """A whole number of at least 1; a float such as 1e6 will do."""
    number = check_positive(value, name)
    if not isinstance(value, Integral) and not number.is_integer():
        raise ValueError(f"{name} must be a whole number, not {value}.")
    return int(value)


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def real_array(values: Any, name: str) -> np.ndarray:
    array = to_array(as_labelled(values, name).values, name)
    if array.dtype.kind in "OUS":
        odd = {kind for kind in set(map(type, array.flat)) if not _is_real_type(kind)}
        for spot, value in np.ndenumerate(array) if odd else ():
            if type(value) in odd:
                shown = value.item() if isinstance(value, np.generic) else value
                raise TypeError(
                    f"{name} must hold real numbers, but has {shown!r}{where(spot)}. "
                    "Convert, encode or drop such entries."
                )
        array = array.astype(np.float64)
    _check_real_dtype(array.dtype, name)
    return array


def _is_real_type(kind: type) -> bool:
    return hasattr(kind, "__float__") and not issubclass(kind, str | bytes | complex | np.ndarray)


def _check_real_dtype(dtype: np.dtype, name: str) -> None:
    if dtype.kind not in "biuf":
        cure = "Split real and imaginary parts" if dtype.kind == "c" else "Convert it to floats"
        raise TypeError(f"{name} must hold real numbers, but its dtype is {dtype}. {cure}.")


def check_nonnegative(values: Floats, name: str, cure: str) -> None:
    if not (values.min() >= 0 and values.max() <= LARGEST):
        check_finite(values, name)
        if values.min() >= 0:
            raise ValueError(f"{name} reaches {values.max():g}. Rescale it to below {LARGEST:g}.")
        spot = np.unravel_index(np.argmax(values < 0), values.shape)
        raise ValueError(f"{name} is negative ({values[spot]:g}){where(spot)}. {cure}")


def _check_no_missing_label(labels: np.ndarray) -> None:
    for row, label in enumerate(labels):
        # NaN differs from itself; pandas' NA answers with NA.
        if label is None or ((label == label) is not True and (label == label) is not np.True_):
            raise ValueError(f"y is missing ({label!r}) in row {row}. Label that row or drop it.")


def _one_per_row(values: np.ndarray, n: int, name: str) -> np.ndarray:
    if values.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"{name} has shape {values.shape}, but X has {n} rows. Pass one entry per row."
        )
    return values.reshape(n)


def _canonical_csr(X: Any) -> Matrix:
    from scipy.sparse import csr_array

    X = csr_array(X.astype(np.float64, copy=False))  # shares the caller's buffers where it can
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
