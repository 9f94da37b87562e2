"""A line of results for each row of a file, beside the columns that are copied from it."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .._files.output_table import TYPED_ENDINGS, TypedCells, copied, copied_texts, write_catalogue
from .._files.text import log
from .._files.writing import csv_line, write_atomically
from .columns import many_columns
from .inputs import FileRows

CATALOGUES = (".csv", *TYPED_ENDINGS)


def chosen_copies(args: Namespace, data: FileRows) -> list[int]:
    copies, lines = many_columns(data.file, args.copy, "--copy"), data.file.lines or ()
    gaps = (line + 1 for line, following in pairwise(lines) if following > line + 1)
    if not copies and (gap := next(gaps, None)):
        log.warning(
            f"Line {gap} of the input is empty, a comment or the rest of a row, so it has no "
            "output row. To match rows up, add a column with --copy."
        )
    return copies


class Catalogue:
    def __init__(self, data: FileRows, copies: list[int], results: dict[str, np.ndarray]) -> None:
        """The results are those of the rows that were kept."""
        self.file, names = data.file, data.file.names
        titles = [names[column] if names else f"column_{column + 1}" for column in copies]
        _require_distinct(titles)
        self.copies = dict(zip(titles, copies, strict=True))
        self.results = {name: _with_gaps(cells, data.kept, name) for name, cells in results.items()}

    def lists(self) -> dict[str, list[Any]]:
        return {name: column.tolist() for name, column in self.results.items()}

    def copied_texts(self) -> dict[str, list[str]]:
        return {title: copied_texts(self.file, column) for title, column in self.copies.items()}

    def csv_lines(self) -> Iterator[str]:
        _require_distinct([*self.copies, *self.results])
        table = self.copied_texts() | self.lists()
        yield csv_line(table)
        yield from map(csv_line, zip(*table.values(), strict=True))

    def write(self, path: str) -> None:
        if Path(path).suffix.lower() not in TYPED_ENDINGS:
            write_atomically(path, "".join(self.csv_lines()).encode())
            return
        _require_distinct([*self.copies, *self.results])
        typed = {title: copied(self.file, column) for title, column in self.copies.items()}
        write_catalogue(path, typed | {k: TypedCells(cells) for k, cells in self.results.items()})


def _require_distinct(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"--copy would give the output two columns of one name: {names}.")


def _with_gaps(values: np.ndarray, kept: np.ndarray, name: str) -> np.ma.MaskedArray:
    """A dropped row gets a null, or False for ``safe``, so that output and input line up."""
    spread = np.ma.MaskedArray(np.zeros(len(kept), values.dtype), name != "safe")
    spread[kept] = values
    return spread
