"""Find in a later file the columns that a model was trained on."""

from collections.abc import Callable, Sequence

from .._data.cells import loose
from .._data.recipe import Recipe
from .._data.typed import FileTable
from .._support.text import listed
from .bars import Bar, bars_in_use, find_fixed_bars
from .options import ColumnChoices
from .roles import Roles, choose_features, choose_label, choose_na_values, choose_radii
from .selection import Finder
from .text import log

Locate = Callable[[str | int | None], int | None]  # from a recipe's column to this file's


def match_roles(table: FileTable, recipe: Recipe, columns: ColumnChoices, labelled: bool) -> Roles:
    """The parts that a model expects; what ``columns`` says goes before its recipe."""
    if not columns.features:
        _reuse_comment_header(table, recipe)
    finder, roles = Finder(table), Roles(clip=columns.clip or recipe.clip)
    by_name = bool(table.names and recipe.feature_names)
    if columns.any_names:
        by_name = any(loose(name) in finder.loose for name in recipe.feature_names or ())
    unlabelled = not labelled and columns.label is None and _lacks_label(table, recipe, columns)

    def locate(key: str | int | None) -> int | None:
        if isinstance(key, str):
            return finder.named(key)
        if key is None or (table.first_index is None) != (recipe.first_index is None):
            return None
        if table.width == recipe.n_columns or table.first_index is not None:
            return key - 1
        if unlabelled and isinstance(recipe.label, int):
            return None if key == recipe.label else key - 1 - (key > recipe.label)
        return None

    if columns.label is None and table.first_index is None:
        roles.label = locate(recipe.label)
    if roles.label is None and (labelled or columns.label):
        if columns.label is None and isinstance(recipe.label, str) and table.names:
            raise ValueError(f"{finder.absent(recipe.label)} Name the labels with --label.")
        choose_label(finder, roles, columns.label or recipe.label_array)
    bars = choose_radii(finder, roles, columns, recipe.eps_array)
    stored_radii = locate(recipe.eps_column)

    if columns.features or (columns.drop and not by_name):
        roles.features = choose_features(finder, roles, columns, bars)
    elif by_name:
        roles.features = _by_name(finder, recipe.feature_names or [])
    else:
        roles.features = _by_position(finder, roles, recipe, locate, bars)
    if len(roles.features) != recipe.n_features:
        raise ValueError(
            f"{table.name} has {len(roles.features)} columns that could be features, but the model "
            f"takes {recipe.n_features}. Choose them with --features, --drop or --label."
        )
    roles.bars = bars_in_use(finder, bars, roles.features, columns)
    roles.categories = recipe.categories or {}
    roles.fixed_bars = find_fixed_bars(finder, columns, roles.features, roles.categories)
    if not columns.gives_radii:
        roles.eps_column = stored_radii
        roles.bars = _stored_bars(finder, roles, recipe)
        if roles.bars or not recipe.bars:
            roles.fixed_bars = recipe.fixed_bars or []
    roles.na_values = choose_na_values(finder, columns)
    if recipe.units or recipe.na_values:
        _follow_features(roles, recipe, locate)
    return roles


def _follow_features(roles: Roles, recipe: Recipe, locate: Locate) -> None:
    """Units and marks of missing values go with a feature, whatever it is called here."""
    places: dict[object, int] = {recipe.key(at): own for at, own in enumerate(roles.features)}
    roles.units = {places[name]: unit for name, unit in (recipe.units or {}).items()}
    for key, value in recipe.na_values or ():
        column = places[key] if key in places else locate(key)
        if key is None or column is not None:
            roles.na_values.append((column, value))


def _reuse_comment_header(table: FileTable, recipe: Recipe) -> None:
    """If the model's names came from a comment, they may be prose: then position decides."""
    header = recipe.comment_header
    if header and table.names_are_numbered and table.width == len(header) and header[0].isdecimal():
        table.names = header  # release 0.2 took the last numbered comment for the header
    if header is None or (table.names and not table.names_are_a_guess):
        return
    if table.names is None and table.width == recipe.n_features:
        return  # the features alone, which any model takes in its own order
    if table.width == len(header) - 1:
        header = [name for name in header if name != recipe.label]
    own, known = list(map(loose, table.names or header)), list(map(loose, header))
    if len(own) != len(known) or table.width != len(header):
        return
    if any(name != old and name in known for name, old in zip(own, known, strict=True)):
        return  # names that have moved are real names
    if table.names is None or own != known:
        log.warning(f"{table.name}: its columns are taken in the order of the training file.")
        table.names = header


def _lacks_label(table: FileTable, recipe: Recipe, columns: ColumnChoices) -> bool:
    """Whether a file matched by position is one column short, which is taken to be the label."""
    if not isinstance(recipe.label, int) or table.width != recipe.n_columns - 1:
        return False
    if table.ends_empty and recipe.label != recipe.n_columns and not columns.features:
        raise ValueError(
            f"{table.name}, {table.place(0)}, column {recipe.n_columns} is empty: either its "
            "values or the labels are missing. Fill it in, or list the columns with --features."
        )
    if table.width > recipe.n_features:
        log.warning(
            f"{table.name} has one column fewer than the training file, so it is read as that "
            f"file without its label, column {recipe.label}. If it has labels, pass --label."
        )
    return True


def _by_name(finder: Finder, names: list[str]) -> list[int]:
    found = {name: finder.named(name) for name in names}
    if absent := [name for name, column in found.items() if column is None]:
        others = f" Nor has it {listed(map(repr, absent[1:]))}." if absent[1:] else ""
        raise ValueError(
            f"{finder.absent(absent[0])}{others} If the model's features go by other names here, "
            "list them in its order with --features."
        )
    if len(set(found.values())) < len(found):
        raise ValueError(
            f"The model has features whose names differ only in case or spacing, and "
            f"{finder.table.name} lacks one of them. Use the names of the training file."
        )
    return [column for column in found.values() if column is not None]


def _by_position(
    finder: Finder, roles: Roles, recipe: Recipe, locate: Locate, bars: list[Bar]
) -> Sequence[int]:
    table = finder.table
    if recipe.feature_names:
        has = "other names" if table.names else "no names"
        log.warning(f"{table.name} has {has}, so its columns are taken in the model's order.")
    elif recipe.features:
        found = [column for key in recipe.features if (column := locate(key)) is not None]
        if len(found) == recipe.n_features and roles.label not in found:
            return found
    if table.first_index is not None and table.width > recipe.n_features:
        log.warning(
            f"{table.name}: features past {table.title(recipe.n_features - 1)} have no weight in "
            "the model, and are ignored."
        )
        return range(recipe.n_features)
    return choose_features(finder, roles, ColumnChoices(), bars)


def _stored_bars(finder: Finder, roles: Roles, recipe: Recipe) -> list[Bar]:
    """All of the recipe's error bars or none: a part of them would certify too much."""
    places = dict(zip(recipe.feature_names or (), roles.features, strict=False))
    found = {bar: finder.named(bar) for bar, _, _ in recipe.bars}
    # e_V does not stand in for an absent E_V, though either would match it loosely.
    own = {finder.table.key(column) for column in found.values() if column is not None} & {*found}
    absent = [
        repr(bar)
        for bar, column in found.items()
        if column is None or (bar not in own and finder.table.key(column) in own)
    ]
    if absent:
        log.warning(f"{finder.table.name} lacks the error bars {listed(absent)}.")
        return []
    return [
        Bar(column, places[feature], side)
        for bar, feature, side in recipe.bars
        if (column := found[bar]) is not None
    ]
