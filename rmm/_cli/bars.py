"""From the flags for error bars to the bars of a schema."""

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence

from .._data.cells import is_number
from .._data.header import ABOVE, BELOW, BOTH, Bar
from .._data.typed import TypedTable
from .._files.text import log
from .._support.text import listed
from .._table.pairing import Pair, pair_columns
from .._table.stating import fixed_size
from .columns import among, items_of, many_columns, one_column

_FLAGS = {"errors": BOTH, "errors_below": BELOW, "errors_above": ABOVE}


def gives_bars(args: Namespace) -> bool:
    return bool(args.error_suffix or args.errors or args.errors_below or args.errors_above)


def gives_bars_by_position(args: Namespace) -> bool:
    return any(statement.partition("=")[2].startswith("@") for *_, statement in _statements(args))


def find_pairs(table: TypedTable, args: Namespace) -> list[Pair]:
    """Every column of bars that the suffixes and patterns name, in the order of the file."""
    if bool(args.errors_below) != bool(args.errors_above):
        raise ValueError("Give --errors-below and --errors-above together, or use --errors.")
    pairs = _by_suffixes(table, args.error_suffix)
    for flag, side, statement in _statements(args):
        if not _fixed_size(table, statement):
            pairs += [pair.on(side) for pair in _by_pattern(table, statement, flag)]
    paired = {pair.bar for pair in pairs if pair.feature is not None}
    pairs = [pair for pair in pairs if pair.feature is not None or pair.bar not in paired]
    return sorted(dict.fromkeys(pairs), key=lambda pair: pair.bar)


def chosen_bars(
    table: TypedTable,
    args: Namespace,
    pairs: list[Pair],
    features: Sequence[int],
    categorical: Collection[int],
) -> tuple[Bar, ...]:
    """The bars of the chosen features, less the columns that the user dropped."""
    places = {column: at for at, column in enumerate(features)} if pairs else {}
    used = [pair for pair in pairs if pair.feature in places]
    if pairs and not used:
        raise ValueError(f"{table.name}: none of the chosen features has an error bar.")
    dropped = _dropped(table, args, used)
    bars = [
        Bar(places[feature], side, table.key(column))
        for column, feature, side in used
        if feature is not None and column not in dropped
    ]
    for flag, side, statement in _statements(args):
        if not (size := _fixed_size(table, statement)):
            continue
        for item in items_of(table, [statement.rpartition("=")[0]]):
            chosen = among(table, features, [item], flag)
            if "*" in item or len(chosen) > 1:  # a pattern or a range passes over categories
                chosen = [at for at in chosen if at not in categorical] or chosen
            bars += [Bar(at, side, None, *size) for at in chosen]
    return tuple(bars)


def _statements(args: Namespace) -> Iterator[tuple[str, str, str]]:
    """Each FEATURE=BAR, after its flag and its side."""
    for name, side in _FLAGS.items():
        yield from (("--" + name.replace("_", "-"), side, text) for text in getattr(args, name))


def _fixed_size(table: TypedTable, statement: str) -> tuple[float, bool] | None:
    feature, _, bar = statement.rpartition("=")
    return fixed_size(bar) if feature and not table.has(bar) else None


def _dropped(table: TypedTable, args: Namespace, pairs: list[Pair]) -> set[int]:
    dropped = set(many_columns(table, args.drop, "--drop")) & {pair.bar for pair in pairs}
    # Scripts pass --drop '*_err' beside --error-suffix _err, to mean "not as features".
    kept = {
        bar
        for bar, feature, _ in _by_suffixes(table, args.error_suffix)
        if bar in dropped
        and table.units.get(bar) == table.units.get(feature or 0)
        and any(map(is_number, table.texts(bar)))
    }
    if kept:
        log.warning(
            f"{table.listed(sorted(kept))}: named by --drop, but still used by --error-suffix. "
            "To make a feature exact, pair the bars with --errors, which obeys --drop."
        )
    return dropped - kept


def _by_suffixes(table: TypedTable, suffixes: list[str]) -> list[Pair]:
    """Each is the pattern '*=*SUFFIX', whose suffix may also be a word of its own."""
    pairs: list[Pair] = []
    for suffix in suffixes:
        found = pair_columns(table, "*", f"*{suffix}") + pair_columns(table, "*", f"*_{suffix}")
        if not found:
            raise ValueError(
                f"--error-suffix {suffix}: {table.name} has no pair of columns named like "
                f"'flux' and {'flux' + suffix!r}. For other namings, see --errors."
            )
        pairs += found
    return pairs


def _by_pattern(table: TypedTable, statement: str, flag: str) -> list[Pair]:
    feature, _, bar = (part.strip() for part in statement.partition("="))
    if not (feature and bar) or feature == bar or not feature.count("*") == bar.count("*") <= 1:
        raise ValueError(
            f"{flag} {statement}: write FEATURE=BAR, with one * on each side or on neither, as in "
            "'*=e_*' or 'flux=noise'. BAR may also be a size, as 10% or 0.5."
        )
    if "@" in (feature[0], bar[0]) and not (table.has(feature) and table.has(bar)):
        return [Pair(one_column(table, bar, flag), one_column(table, feature, flag))]
    if table.names is None:
        raise ValueError(
            f"{flag} pairs columns by name, but {table.name} has no header. Give positions, as in "
            "1=@2."
        )
    if pairs := pair_columns(table, feature, bar):
        return pairs
    raise ValueError(
        f"{flag} {statement}: {table.name} has no pair of columns named like that. The feature "
        f"comes first. It has {listed(map(repr, table.names))}."
    )
