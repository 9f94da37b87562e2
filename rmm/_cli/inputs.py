"""What reading any command's file comes to: its usable rows, their labels and their radii."""

from argparse import Namespace
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from .._data.cells import is_missing
from .._data.header import Header, Schema
from .._data.typed import Fault, Selection, TypedTable
from .._files.formats import open_table
from .._files.options import Dialect, Expected
from .._files.output_table import copied
from .._files.text import log
from .._model.sets import Set
from .._support.messages import Message
from .._table.errors import BarUnitError, UnstatedError
from .._table.inputs import sets_of
from .._table.reading import Measurements, blame_radii, measure
from .._table.values import marks_of, read_column
from .bars import gives_bars, gives_bars_by_position
from .nines import refuse_nines
from .roles import Roles

RADIUS_FLAGS = "--eps, --eps-column or --errors"


@dataclass(frozen=True)
class FileRows:
    """The rows of a file, as a header reads them."""

    file: TypedTable
    roles: Roles
    header: Header
    X: Measurements
    eps: Any  # the radii, or the set, that no named column holds; None if there are none
    kept: np.ndarray  # for each row of the file, whether it is among these
    y: Any = None
    scale: float = 1.0  # of the sets

    @property
    def schema(self) -> Schema:
        return self.header.table_schema

    @property
    def features(self) -> TypedTable:
        """The rows and the columns of X, as they stand in the file."""
        return Selection(self.file, self.roles.features, np.flatnonzero(self.kept))

    @property
    def groups(self) -> np.ma.MaskedArray | None:
        """Each row's cell in the column of --groups, as a number if all are numbers."""
        column = self.roles.groups
        return None if column is None else copied(self.file, column).cells[self.kept]

    @property
    def is_uncertain(self) -> bool:
        return self.eps is not None or self.X.has_bars

    @property
    def counts(self) -> dict[str, int]:
        return {"rows": self.X.shape[0], "dropped_rows": int(np.count_nonzero(~self.kept))}

    def sets(self, norm: str | None, default_norm: str) -> Set | None:
        """None if nothing says how far the rows may move."""
        if not self.is_uncertain:
            return None
        return self.scale * sets_of(self.X, self.eps, self.schema.clip, norm, default_norm)

    def only(self, kept: np.ndarray) -> Self:
        """The rows that a mask over the file's rows keeps."""
        rows = np.flatnonzero(kept[self.kept])
        has_rows = not isinstance(self.eps, Set) and np.shape(self.eps)[:1] == self.X.shape[:1]
        y, eps = None if self.y is None else self.y[rows], self.eps[rows] if has_rows else self.eps
        return replace(self, X=self.X.take(rows), y=y, eps=eps, kept=kept)

    def usable(self, args: Namespace, keep_gaps: str) -> Self:
        """Without the rows that have a fault, if the user allows that."""
        name, faults, kept = self.file.name, self.X.faults, self.kept.copy()
        if not faults:
            return self
        kept[list(faults)] = False
        column, reason, kind = faults[row := min(faults)]
        first = Message(f"{self.file.place(row, column)}: ", reason, ".")
        count, cure = f"{len(faults):,} of {len(kept):,} rows", ""
        if kind == "missing":
            cure = " If a gap is itself telling, fit with --missing indicator."
            cure += f" To keep rows with missing cells, {keep_gaps}."
        if not kept.any():
            raise ValueError(Message(f"{name}, ", first, " No row can be used.", cure))
        if not args.drop_bad_rows:
            mend = f" Mend the file, or pass --drop-bad-rows to leave out {count}."
            raise ValueError(Message(f"{name}, ", first, mend, cure))
        log.warning(Message(f"{name}: dropped {count}. The first is ", first))
        return self.only(kept)

    def describe_rows(self) -> str:
        dropped = np.count_nonzero(~self.kept)
        return f"{self.X.shape[0]:,}" + (f" ({dropped:,} dropped)" if dropped else "")

    def describe_uncertainty(self) -> str:
        return self._describe_bars() + f", times {self.scale:g}" * (self.scale != 1)

    def _describe_bars(self) -> str:
        schema, eps, radius = self.schema, self.eps, self.roles.radius
        if not self.is_uncertain:
            return "none"
        if eps is None and schema.radius is None and not schema.bars:
            return "the error bars in the cells"
        if eps is None and schema.bars:
            kind = "asymmetric error bars" if schema.is_asymmetric else "error bars"
            barred = {bar.feature for bar in schema.bars}
            return f"{kind} on {len(barred):,} of {schema.n_features:,} features"
        if eps is None or radius is not None:
            column = schema.radius if radius is None else self.file.key(radius)
            return f"a radius for each row, from column {column!r}"
        if self.roles.eps_array:
            return f"the array {self.roles.eps_array!r}"
        if isinstance(eps, Set):
            return " ".join(repr(eps).split())
        return f"{np.ravel(eps)[0]:g}" if np.size(eps) == 1 else "a bar for each feature"


def is_box(args: Namespace) -> bool:
    """Whether the flags describe a set that only a box can be."""
    return bool(args.clip or args.errors_below)


def open_file(args: Namespace, expected: Expected) -> TypedTable:
    """The header is sought by the names that the model expects, and by those in the flags."""
    if is_box(args) and args.norm not in (None, "linf"):
        raise ValueError("--clip, --errors-below and --errors-above make a box. Leave out --norm.")
    lists = args.features, args.drop, getattr(args, "copy", ())
    specs = chain((args.label, args.eps_column, args.groups), *lists)
    typed = [part for spec in specs if spec for part in (spec, *spec.split(","))]
    dialect = Dialect(**{field.name: getattr(args, field.name) for field in fields(Dialect)})
    file = open_table(args.file, dialect, expected._replace(typed=[*typed, *expected.typed]))
    if file.names is None and gives_bars_by_position(args) and not expected.features:
        # A model finds its bars by name. These names bind no later file: see ``comment_header``.
        file.names = [f"column_{column + 1}" for column in range(file.width)]
        file.names_are_a_guess = True
    return file


def read_rows(file: TypedTable, args: Namespace, roles: Roles, header: Header) -> FileRows:
    """Every row, with its bars or radii if the file has them. The faults are in the result's X."""
    try:
        X = measure(file, header, roles.features, bars=True, training=args.command == "fit")
    except UnstatedError as error:
        log.warning(error.problem)
        X = measure(file, header, roles.features, bars=False)
    except BarUnitError as error:
        drop = f", or pass --drop @{(file.find(error.column) or 0) + 1} to do without it"
        cure = f"Convert the column{drop if gives_bars(args) else ''}."
        raise ValueError(f"{error.problem} {cure}") from None
    rows = FileRows(file, roles, header, X, args.eps, np.ones(file.n_rows, dtype=bool))
    for row, text in enumerate(() if roles.groups is None else file.texts(roles.groups)):
        if is_missing(text) or text in roles.na_values.get(roles.groups, ()):
            X.faults.setdefault(row, Fault(roles.groups, "the group is missing"))
    if not args.keep_nines:
        refuse_nines(file, rows.schema, X.values, roles.features)
    if X.has_bars or (roles.radius is None and roles.radii_apart is None):
        return rows
    return replace(rows, eps=_radii_without_a_name(rows))


def _radii_without_a_name(rows: FileRows) -> Any:
    """Those in an array of an NPZ file, or in a column of a file that has no header."""
    file, roles, radii = rows.file, rows.roles, rows.roles.radii_apart
    if roles.radius is not None:
        marks = [*marks_of(rows.schema, None), *roles.na_values.get(roles.radius, ())]
        radii = read_column(file, roles.radius, marks)
    elif radii.ndim == 2 and radii.shape[1] > 1:
        radii = radii[:, list(roles.features)]
    if radii.shape[:1] == (file.n_rows,):
        blame_radii(radii, roles.radius, rows.X.faults)
    elif not ((radii >= 0) & (radii < np.inf)).all():
        raise ValueError(f"{file.name}: {roles.eps_array} must be finite and not negative.")
    return float(radii) if radii.ndim == 0 else radii
