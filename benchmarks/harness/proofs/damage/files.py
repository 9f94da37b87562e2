"""Save a sheet in each format, as other programs do."""

from __future__ import annotations

import csv
import gzip
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow.parquet as pq
from astropy.io.votable import from_table
from numpy.random import Generator

from harness.proofs.damage.containers import (
    as_arrow,
    as_arrow_from_pandas,
    as_astropy,
    as_pandas,
    as_vectors,
    for_fits,
    with_text_for_logicals,
)
from harness.proofs.damage.sheets import Column, Qualified, Sheet
from harness.proofs.damage.studies import pick


def write_csv(
    sheet: Sheet, path: Path, random: Generator, *, separator: str, decimal: str = "."
) -> None:
    blank = pick(random, ["", "", "NA", "NaN", "#N/A", "null"])
    digits = pick(random, ["{}", "{}", "{:.12g}", "{:.9E}"])
    # Between tabs, 1.234 may be the only number with a mark, and then nothing tells what it is.
    grouper = (
        "" if separator == "\t" else pick(random, ["", "", " ", {".": ",", ",": "."}[decimal]])
    )

    def text(cell: Any, column: Column) -> str:
        if type(cell) is int and column.role == "number":
            return f"{cell:,}".replace(",", grouper)
        if cell is None:
            return blank if column.role in ("number", "bar") else ""
        if isinstance(cell, float) and column.role != "category":
            return digits.format(cell).replace(".", decimal)
        is_number = isinstance(cell, float) or column.role in ("number", "bar")
        return str(cell).replace(".", decimal) if is_number else str(cell)

    stream = io.StringIO()
    ending = pick(random, ["\n", "\r\n"])
    stream.write(pick(random, ["", "", "", f"# Exported from the archive{ending}"]))
    quoting: Any = pick(random, [csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(stream, delimiter=separator, lineterminator=ending, quoting=quoting)
    columns = [[str(c.label), *(text(cell, c) for cell in c.cells)] for c in sheet.columns]
    if random.random() < 0.2 and quoting != csv.QUOTE_ALL:  # aligned by hand
        columns = [[cell.rjust(9) for cell in cells] for cells in columns]
    writer.writerows(zip(*columns, strict=True))
    encodings = ["utf-8", "utf-8", "utf-8-sig", "utf-16"]
    if not set(stream.getvalue()) & set("≤≥"):
        encodings.append("cp1252")
    content = stream.getvalue().encode(pick(random, encodings))
    path.write_bytes(gzip.compress(content) if random.random() < 0.1 else content)


def write_spaced(sheet: Sheet, path: Path, random: Generator) -> None:
    form = pick(random, ["ascii.basic", "ascii.commented_header"])
    as_astropy(sheet).write(path, format=form, overwrite=True)


def write_pandas_csv(sheet: Sheet, path: Path, random: Generator) -> None:
    as_pandas(sheet).set_axis([str(c.label) for c in sheet.columns], axis=1).to_csv(path)


def write_workbook(sheet: Sheet, path: Path, random: Generator) -> None:
    def held(cell: Any) -> Any:
        is_long = isinstance(cell, int) and abs(cell) > 10**15  # a sheet's numbers are floats
        return str(cell) if is_long or isinstance(cell, Qualified | tuple) else cell

    book = openpyxl.Workbook()
    margin = [None] * pick(random, [0, 0, 1])
    for row in zip(*([column.label, *column.cells] for column in sheet.columns), strict=True):
        book.active.append([*margin, *map(held, row)])
    book.save(path)


def write_parquet(sheet: Sheet, path: Path, random: Generator) -> None:
    pq.write_table(pick(random, [as_arrow, as_arrow_from_pandas])(sheet), path)


def write_fits(sheet: Sheet, path: Path, random: Generator) -> None:
    for_fits(sheet).write(path, format="fits", overwrite=True)


def write_ecsv(sheet: Sheet, path: Path, random: Generator) -> None:
    delimiter = pick(random, [" ", ","])
    as_vectors(sheet).write(path, format="ascii.ecsv", delimiter=delimiter, overwrite=True)


def write_astropy_parquet(sheet: Sheet, path: Path, random: Generator) -> None:
    as_vectors(sheet).write(path, format="parquet", overwrite=True)


def write_votable(sheet: Sheet, path: Path, random: Generator) -> None:
    for column in sheet.columns:
        column.dtype = "i4" if column.dtype == "u2" else column.dtype  # it has no unsigned types
    table, form = with_text_for_logicals(as_vectors(sheet)), pick(random, ["tabledata", "binary2"])
    for column in table.itercols():
        if column.dtype.kind == "U":
            column.data.data[column.mask] = ""
    # astropy 8.0's writer in C overruns its buffer on a row of just 256 bytes.
    from_table(table).to_xml(str(path), tabledata_format=form, _debug_python_based_parser=True)


FILES: dict[str, tuple[str, Callable[[Sheet, Path, Generator], None]]] = {
    "CSV": (".csv", partial(write_csv, separator=",")),
    "CSV, tabs": (".tsv", partial(write_csv, separator="\t")),
    "CSV, semicolons": (".csv", partial(write_csv, separator=";")),
    "CSV, decimal commas": (".csv", partial(write_csv, separator=";", decimal=",")),
    "CSV from pandas": (".csv", write_pandas_csv),
    "text with spaces": (".txt", write_spaced),
    "xlsx": (".xlsx", write_workbook),
    "Parquet": (".parquet", write_parquet),
    "Parquet from astropy": (".parquet", write_astropy_parquet),
    "FITS": (".fits", write_fits),
    "ECSV": (".ecsv", write_ecsv),
    "VOTable": (".vot", write_votable),
}
FILES_WITH_UNITS = ("Parquet from astropy", "FITS", "ECSV", "VOTable")
