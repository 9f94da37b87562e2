"""Find in a later file the columns that a model was trained on."""

from argparse import Namespace
from collections.abc import Sequence

from .._data.alignment import check_unmoved
from .._data.cells import loose
from .._data.header import Header
from .._data.typed import TypedTable
from .._files.options import FileLayout
from .._files.text import log
from .._table.errors import TableError
from .._table.reading import find_features
from .columns import absent
from .roles import Roles


def match_roles(
    table: TypedTable,
    args: Namespace,
    header: Header,
    layout: FileLayout,
    labelled: bool,
    looks_for_radii: bool,
) -> Roles:
    """The parts that a model expects. What the flags say goes before what it remembers."""
    p = header.table_schema.n_features
    if not args.features:
        _reuse_comment_header(table, layout, p)
    roles = Roles(table, args, (layout.eps_array or "eps") if looks_for_radii else None)
    by_name = bool(table.names and header.names)
    if not header.same_names:  # as a Solution's ``predict`` allows
        by_name = any(map(table.has, header.names or ()))
    unlabelled = not labelled and args.label is None and _lacks_label(table, args, layout, p)

    def locate(key: str | int | None) -> int | None:
        """From a column of the training file to this file's."""
        if isinstance(key, str):
            return table.find(key)
        if key is None or (table.first_index is None) != (layout.first_index is None):
            return None
        if table.width == layout.n_columns or table.first_index is not None:
            return key - 1
        if unlabelled and isinstance(layout.label, int):
            return None if key == layout.label else key - 1 - (key > layout.label)
        return None

    label = locate(layout.label) if args.label is None and table.first_index is None else None
    if label is not None:
        roles.choose_label(f"@{label + 1}")
    elif labelled or args.label:
        if args.label is None and isinstance(layout.label, str) and table.names:
            raise ValueError(f"{absent(table, layout.label)} Name the labels with --label.")
        roles.choose_label(args.label or layout.label_array)
    if args.command == "evaluate" and args.groups is None:
        roles.groups = locate(layout.groups)
    if args.features or (args.drop and not by_name):
        roles.choose_features(args.features, args.drop)
    elif by_name:
        roles.features = _by_name(table, header)
    else:
        _choose_by_position(roles, header, [*map(locate, layout.features or ())])
    if len(roles.features) != p:
        raise ValueError(
            f"{table.name} has {len(roles.features)} columns that could be features, but the model "
            f"takes {p}. Choose them with --features, --drop or --label."
        )
    if looks_for_radii:
        roles.radius = locate(layout.radius)
    for key, mark in layout.na_values:
        if (column := locate(key)) is not None:
            roles.na_values.setdefault(column, []).append(mark)
    return roles


def _reuse_comment_header(table: TypedTable, layout: FileLayout, n_features: int) -> None:
    """If the model's names came from a comment, they may be prose: then position decides."""
    names = layout.comment_header
    if names and table.names_are_numbered and table.width == len(names) and names[0].isdecimal():
        table.names = names  # release 0.2 took the last numbered comment for the header
    if names is None or (table.names and not table.names_are_a_guess):
        return
    if table.names is None and table.width == n_features:
        return  # the features alone, which any model takes in its own order
    if table.width == len(names) - 1:
        names = [name for name in names if name != layout.label]
    here, known = list(map(loose, table.names or names)), list(map(loose, names))
    if len(here) != len(known) or table.width != len(names):
        return
    if any(name != old and name in known for name, old in zip(here, known, strict=True)):
        return  # names that have moved are real names
    if table.names is None or here != known:
        log.warning(f"{table.name}: its columns are taken in the order of the training file.")
        table.names = names


def _lacks_label(table: TypedTable, args: Namespace, layout: FileLayout, n_features: int) -> bool:
    """Whether a file matched by position is one column short, which is taken to be the label."""
    if not isinstance(layout.label, int) or table.width != layout.n_columns - 1:
        return False
    if table.ends_empty and layout.label != layout.n_columns and not args.features:
        raise ValueError(
            f"{table.name}, {table.place(0)}, column {layout.n_columns} is empty: either its "
            "values or the labels are missing. Fill it in, or list the columns with --features."
        )
    if table.width > n_features:
        log.warning(
            f"{table.name} has one column fewer than the training file, so it is read as that "
            f"file without its label, column {layout.label}. If it has labels, pass --label."
        )
    return True


def _by_name(table: TypedTable, header: Header) -> Sequence[int]:
    try:
        return find_features(table, header)
    except TableError as error:
        raise ValueError(
            f"{absent(table, error.column)} If the model's features go by other names here, list "
            "them in its order with --features."
        ) from None


def _choose_by_position(roles: Roles, header: Header, as_trained: list[int | None]) -> None:
    """``as_trained`` is where this file has each feature, if it is laid out as training's was."""
    table, p = roles.file, header.table_schema.n_features
    columns = [column for column in as_trained if column is not None]
    if header.names:
        has = "other names" if table.names else "no names"
        log.warning(f"{table.name} has {has}, so its columns are taken in the model's order.")
    else:
        check_unmoved([name for name in table.names or () if name.isdecimal()], None)
    if len(columns) == p and roles.label not in columns:
        roles.features = columns
    elif table.first_index is not None and table.width > p:
        log.warning(
            f"{table.name}: features past {table.title(p - 1)} have no weight in the model, and "
            "are ignored."
        )
        roles.features = range(p)
    else:
        roles.choose_features()
