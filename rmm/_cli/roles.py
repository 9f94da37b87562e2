"""Give each column of a file its part, from the flags."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from .._data.typed import TypedTable
from .._files.text import log
from .._support.text import listed
from .bars import find_pairs, gives_bars
from .columns import many_columns, one_column

_SURELY_A_COUNT = 5  # rows


def gives_uncertainty(args: Namespace) -> bool:
    return args.eps is not None or args.eps_column is not None or gives_bars(args)


class Roles:
    """Columns by position from 0. An NPZ or LIBSVM file keeps labels and radii apart from them."""

    features: Sequence[int] = ()
    label: int | None = None
    labels_apart: Any = None

    def __init__(self, file: TypedTable, args: Namespace, usual_array: str | None) -> None:
        """What the flags alone settle. If they state no radii, ``usual_array`` may hold them."""
        if (args.eps is not None) + bool(args.eps_column) + gives_bars(args) > 1:
            raise ValueError("--eps, --eps-column and error bars are not allowed with each other.")
        self.file, self.pairs = file, find_pairs(file, args)
        self.groups = None if args.groups is None else one_column(file, args.groups, "--groups")
        array = args.eps_column or (None if gives_uncertainty(args) else usual_array)
        self.radii_apart: Any = array and file.own_radii(array)
        self.eps_array = None if self.radii_apart is None else array
        is_column = args.eps_column and self.radii_apart is None
        self.radius = one_column(file, args.eps_column, "--eps-column") if is_column else None
        self.na_values: dict[int | None, list[str]] = {}  # under None, of all features and bars
        for spec in args.na_values:
            where, _, values = spec.rpartition("=")
            for column in many_columns(file, [where], "--na-values") if where else [None]:
                self.na_values.setdefault(column, []).extend(map(str.strip, values.split(",")))

    @property
    def radius_name(self) -> str | None:
        return self.file.key(self.radius) if self.radius is not None and self.file.names else None

    def choose_label(self, spec: str | None) -> None:
        file, self.labels_apart = self.file, self.file.own_labels(spec)
        if self.labels_apart is not None:
            return
        if spec is None:
            choices = listed(map(repr, file.names)) if file.names else "first, last or a position"
            raise ValueError(f"Say which column of {file.name} is the --label: {choices}.")
        self.label = one_column(file, spec, "--label")
        for flag, column in (("--groups", self.groups), ("--eps-column", self.radius)):
            if column == self.label:
                raise ValueError(f"{flag} and --label are the same column. Change one.")

    def label_cells(self) -> Any:
        """Only marks that name this column count: a feature's missing 0 may be a class."""
        if self.label is None:
            return self.labels_apart
        missing = self.na_values.get(self.label, ())
        return ["" if cell in missing else cell for cell in self.file.texts(self.label)]

    def choose_features(self, wanted: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
        """The ``wanted`` columns, or else all that have no other part."""
        file, taken = self.file, {self.label, self.radius, self.groups} - {None}
        taken |= {*many_columns(file, drop, "--drop"), *(pair.bar for pair in self.pairs)}
        columns = many_columns(file, wanted, "--features") if wanted else range(file.width)
        orphans = {pair.bar for pair in self.pairs if pair.feature is None}
        saved_index = set(file.saved_index)
        for column, name in enumerate(() if wanted else file.names or ()):
            if column not in taken and name.startswith("Unnamed: "):
                log.warning(f"{file.name}: left out column {column + 1}, which has no name.")
                taken.add(column)
            elif column not in taken and (column in saved_index or _counts_rows(file, column)):
                log.warning(
                    f"{file.name}: left out {name!r}, a saved row index. To use it, list it in "
                    "--features."
                )
                taken.add(column)
            elif column in orphans:
                log.warning(f"{file.name}: left out {name!r}, an error bar without a feature.")
        self.features = [column for column in columns if column not in taken] if taken else columns
        if not self.features:
            raise ValueError(f"{file.name} has no column left to be a feature.")


def _counts_rows(table: TypedTable, column: int) -> bool:
    """As the column does that pandas' ``reset_index`` adds."""
    if table.key(column) not in ("index", "level_0") or table.n_rows < _SURELY_A_COUNT:
        return False
    counts = [str(row) for row in range(table.n_rows + 1)]
    return table.texts(column) in (counts[:-1], counts[1:])
