"""Note where pandas would not read the training table as the model does, for the printed rules."""

from typing import Any

import numpy as np

from .._data.alignment import label_text
from .._data.header import FrameColumn, Header
from .._support.kinds import is_a
from .values import marks_of


def frame_columns(X: Any, header: Header) -> tuple[FrameColumn, ...]:
    """Those of a DataFrame, or of an array as ``DataFrame(X)`` holds it. Others have no record."""
    import pandas as pd

    if not (is_a(X, "pandas", "DataFrame") or (isinstance(X, np.ndarray) and _fits_a_frame(X))):
        return ()
    frame, schema, columns = pd.DataFrame(X, copy=False), header.schema, []
    labels, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    places = {label_text(label): place for place, label in enumerate(labels)}
    for at, name in enumerate(header.names or places):
        label = labels[place := places[name]]
        label = int(label) if pd.api.types.is_integer(label) else str(label)
        if schema and at in schema.categories:
            known = [*schema.categories[at], *marks_of(schema, at)]
            kind = _kind_of_categories(frame.iloc[:, place], known)
        else:
            kind = _kind_of_numbers(dtypes[place])
        if kind != "plain" or label != (name if header.names else at):
            columns.append(FrameColumn(at, label, kind))
    return tuple(columns)


def _fits_a_frame(X: np.ndarray) -> bool:
    """pandas takes no records that are masked, or that have a vector in a field."""
    return not any(np.ma.isMaskedArray(X) or X.dtype[name].shape for name in X.dtype.names or ())


def _kind_of_numbers(dtype: Any) -> Any:
    if dtype.kind not in "biuf":
        return "text"
    if not isinstance(dtype, np.dtype) or dtype == np.float16:
        return "other"
    if dtype.kind == "f":
        return "float32" if dtype == np.float32 else "plain"
    return "plain" if dtype == np.int64 else "integer"


def _kind_of_categories(cells: Any, known: list[Any]) -> Any:
    if cells.dtype.kind in "biuf":
        return "plain" if isinstance(cells.dtype, np.dtype) else "other"
    return "plain" if set(cells.dropna().unique()) <= set(known) else "text"
