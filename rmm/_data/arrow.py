"""The cells of Arrow's and polars' columns, given as narwhals series, and Arrow's units."""

import io
from typing import Any

import numpy as np

from .._support.extra import need
from .._support.kinds import is_a

_VOTABLE_KEY, _ASTROPY_KEY = b"IVOA.VOTable-Parquet.content", b"table_meta_yaml"


def series_cells(series: Any) -> np.ma.MaskedArray:
    """Shape (n,), with the nulls masked."""
    import narwhals

    if series.dtype == narwhals.List and series.null_count() < len(series):
        raise ValueError(
            f"Column {series.name!r} holds lists that are empty, nested or of different lengths. "
            "Leave it out, or pad them to one length with nulls."
        )
    if series.dtype.is_float():
        values = series.to_numpy()
    elif series.dtype.is_integer():  # beside a null, long integers would become floats
        values = series.fill_null(0).to_numpy()
    else:
        values = np.fromiter(series.to_list(), dtype=object, count=len(series))
    return np.ma.MaskedArray(values, series.is_null().to_numpy())


def list_length(series: Any) -> int:
    """The length that all of a column's lists have; 0 if they differ, or it holds no lists."""
    import narwhals

    if series.dtype == narwhals.Array:
        return series.dtype.size
    if series.dtype != narwhals.List:
        return 0
    lengths = series.list.len().drop_nulls().unique().to_list()
    return lengths[0] if len(lengths) == 1 else 0


def flattened(series: Any, length: int) -> np.ma.MaskedArray:
    """A column of lists, with shape (n, length). A null list is a masked row."""
    import narwhals

    lists = series.drop_nulls().to_native()
    if is_a(lists, "polars", "Series"):
        elements = lists.explode()
    else:
        elements = need("pyarrow.compute", "A column of lists").list_flatten(lists)
    cells = series_cells(narwhals.from_native(elements, series_only=True).alias(series.name))
    matrix = np.ma.MaskedArray(np.zeros((len(series), length), cells.dtype), mask=True)
    matrix[~series.is_null().to_numpy()] = cells[: len(lists) * length].reshape(-1, length)
    return matrix


def astropy_header(schema: Any) -> dict[str, Any]:
    """What astropy noted about the columns, if it wrote the table."""
    if not (text := (schema.metadata or {}).get(_ASTROPY_KEY)):
        return {}
    meta = need("astropy.table.meta", "A table that astropy wrote")
    return meta.get_header_from_yaml(text.decode().split("\n"))


def declared_units(schema: Any) -> dict[str, str]:
    """By name: from astropy's header, VOParquet's, or the field's own metadata."""
    noted = astropy_header(schema).get("datatype", ())
    units = [(column["name"], column.get("unit")) for column in noted]
    if content := (schema.metadata or {}).get(_VOTABLE_KEY):
        votable = need("astropy.io.votable", "A VOParquet table")
        fields = votable.parse(io.BytesIO(content), verify="ignore").get_first_table().fields
        units += [(field.name, str(field.unit or "")) for field in fields]
    units += [(field.name, (field.metadata or {}).get(b"unit", b"").decode()) for field in schema]
    return {name: unit for name, unit in units if unit}
