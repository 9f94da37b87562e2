"""Make a recipe from an estimator's ``errors`` and ``categorical_features``, and the reverse."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from .._rows.dask_order import computed
from .._support.errors import warn
from .._support.kinds import is_a, is_dask, is_sparse
from .categories import find_categories
from .containers import split_columns
from .recipe import ABOVE, BELOW, BOTH, FixedBar, Recipe, bar_fields
from .validation import is_real

_SIZE = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(%?)\s*")
_CATEGORICAL_TYPES = ("category", "Categorical", "Enum", "dictionary")  # pandas, polars and Arrow


def pair_columns(
    names: Sequence[str], feature: str, bar: str, find: Callable[[str], int | None]
) -> list[tuple[int, int | None]]:
    """Each column that fits the pattern ``bar``, with its feature's, or None if that is absent.

    A * stands for the same text in both. The list is empty if there is no pair at all.
    """
    shape = "(.*)".join(map(re.escape, bar.split("*")))
    # Case counts if it can: in VizieR, e_Vmag is the bar below and E_Vmag the bar above.
    for expression in (shape, "(?i)" + re.sub(r"\\ |_", "[ _]", shape)):
        found = [
            (column, find(feature.replace("*", "".join(match.groups()))))
            for column, name in enumerate(names)
            if (match := re.fullmatch(expression, name))
        ]
        if any(own not in (None, column) for column, own in found):
            # Under '*_mag=*' every column matches, so a match alone makes it no bar.
            is_telling = len(bar) > len(feature)
            return [(c, own) for c, own in found if own != c and (is_telling or own is not None)]
    return []


def fixed_size(text: str) -> tuple[float, bool] | None:
    """The number in "10%" or "0.5", and whether it is a percentage; None for other text."""
    match = _SIZE.fullmatch(text)
    return (float(match[1]), bool(match[2])) if match and float(match[1]) < np.inf else None


def review_bars(recipe: Recipe, tell: Callable[[str], None]) -> None:
    """Refuse a bar on a category, and ``tell`` of a bar that has one side only."""
    by_feature = _by_feature(recipe)
    for has, lacks in ((BELOW, "above"), (ABOVE, "below")):
        if alone := [repr(key) for key, sides in by_feature.items() if set(sides) == {has}]:
            tell(f"no bar {lacks} for {', '.join(alone)}, so that is 0.")
    for feature in recipe.categories or ():
        if recipe.key(feature) in recipe.barred:
            raise ValueError(
                f"The categorical {recipe.title(feature)} is given an error bar, but a category "
                "is exact. Take away its bar, or do not call it categorical."
            )


def recipe_for(X: Any, errors: Any, categorical_features: Any) -> Recipe | None:
    """None if neither is set. On Dask, finding the categories costs a pass."""
    if errors is None and categorical_features is None:
        return None
    if not isinstance(errors, Mapping | None):
        raise TypeError(
            f"errors must be a dict from a column to its bar, such as {{'flux': 'flux_err'}}, not "
            f"a {type(errors).__name__}. Pass an array of bars to fit, as eps."
        )
    table = _Lookup(X)
    categorical = table.categorical(categorical_features)
    if categorical and is_sparse(X):
        raise ValueError("X is sparse, so it takes no categorical_features. Pass a dense table.")
    statements = [
        (key, side, source)
        for key, value in (errors or {}).items()
        for side, sources in _sides(key, value)
        for source in (sorted(sources, key=str) if isinstance(sources, set) else [sources])
    ]
    pairs, fixed = [], []
    for key, side, source in statements:
        if size := table.size(key, source):
            fixed.append((key, side, size))
        else:
            pairs += [(bar, own, side) for bar, own in table.pairs(key, source)]
    names, bars = table.names or [], {bar for bar, _, _ in pairs}
    if orphans := bars - {bar for bar, own, _ in pairs if own is not None}:
        warn(f"Left out of X, as bars without a feature: {[names[at] for at in sorted(orphans)]}.")
    features = [at for at in range(len(table.columns)) if at not in bars]
    places = {column: at for at, column in enumerate(features)}
    numeric = [column for column in features if column not in categorical]
    fixed_bars = [
        FixedBar(table.place(column, places), side, *size)
        for key, side, size in fixed
        for column in table.matching(key, numeric)
    ]
    recipe = Recipe(
        n_columns=len(features),
        features=[names[at] for at in features] if names else None,
        **bar_fields([(names[bar], names[own], side) for bar, own, side in pairs if own in places]),
        fixed_bars=fixed_bars or None,
        categories={table.place(at, places): table.categories(at) for at in categorical} or None,
    )
    review_bars(recipe, lambda fault: warn(f"errors has {fault}"))
    return recipe


def errors_of(recipe: Recipe) -> dict[Any, Any] | None:
    """The ``errors`` that state this recipe's bars."""

    def largest(sources: set[Any]) -> Any:
        return sources if len(sources) > 1 else next(iter(sources), 0.0)

    errors = {}
    for key, sides in _by_feature(recipe).items():
        both = sides.get(BOTH, set())
        pair = tuple(largest(both | sides.get(side, set())) for side in (BELOW, ABOVE))
        errors[key] = pair[0] if sides.keys() == {BOTH} else pair
    return errors or None


def _by_feature(recipe: Recipe) -> dict[Any, dict[str, set[Any]]]:
    found: dict[Any, dict[str, set[Any]]] = {}
    for bar, feature, side in recipe.bars:
        found.setdefault(feature, {}).setdefault(side, set()).add(bar)
    for at, side, size, is_percent in recipe.fixed_bars or ():
        sides = found.setdefault(recipe.key(at) if recipe.feature_names else at, {})
        source = f"{size}".removesuffix(".0") + "%" if is_percent else size
        sides.setdefault(side, set()).add(source)
    return found


def _sides(key: Any, value: Any) -> list[tuple[str, Any]]:
    if not isinstance(value, tuple | list):
        return [(BOTH, value)]
    if len(value) != 2:
        raise ValueError(f"errors gives {key!r} {len(value)} bars. Give one, or (below, above).")
    return [(BELOW, value[0]), (ABOVE, value[1])]


class _Lookup:
    """Finds the columns of X that the caller means, and answers with positions from 0."""

    def __init__(self, X: Any) -> None:
        self.names, self.columns = split_columns(X)
        self._labels = X.columns.tolist() if is_a(X, "pandas", "DataFrame") else []
        self.places = {name: at for at, name in enumerate(self.names or ())}

    def title(self, column: int) -> str:
        return f"column {self.names[column] if self.names else column!r}"

    def one(self, key: Any, owner: str) -> int:
        width = len(self.columns)
        if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < width:
            if key in self._labels and self._labels[int(key)] != key:
                raise ValueError(
                    f"{owner} names {key!r}, which is the position of one column of X and the "
                    "label of another. Make the labels text, as X.rename(columns=str) does."
                )
            return int(key)
        if isinstance(key, str) and key in self.places:
            return self.places[key]
        raise ValueError(f"{owner} names {key!r}, which is not a column of X. {self._choices()}")

    def place(self, column: int, features: dict[int, int]) -> int:
        if column not in features:
            raise ValueError(
                f"errors makes {self.title(column)} a bar, but it is also named as a feature. "
                "Give it one of those parts."
            )
        return features[column]

    def matching(self, key: Any, among: list[int]) -> list[int]:
        """A pattern looks only ``among`` these."""
        if not self._is_pattern(key):
            return [self.one(key, "errors")]
        shape, names = ".*".join(map(re.escape, key.split("*"))), self.names
        if found := [at for at in among if re.fullmatch(shape, names[at] if names else "")]:
            return found
        raise ValueError(f"In errors, {key!r} matches no column of numbers. {self._choices()}")

    def size(self, key: Any, source: Any) -> tuple[float, bool] | None:
        """As ``fixed_size``; None if the source is a column or a pattern."""
        if is_real(source) and 0 <= float(source) < np.inf:
            return float(source), False
        if isinstance(source, str) and (source in self.places or not source.endswith("%")):
            return None
        if isinstance(source, str) and (size := fixed_size(source)):
            return size
        raise ValueError(
            f"errors gives {key!r} the bar {source!r}. Give a column's name, a percentage such as "
            "'10%', or a finite number in the column's own unit, zero or above."
        )

    def pairs(self, key: Any, source: str) -> list[tuple[int, int | None]]:
        if not self._is_pattern(source):
            bar = self.one(source, f"For the bar of {key!r}, errors")
            if not self._is_pattern(key) and self.one(key, "errors") == bar:
                raise ValueError(f"errors makes {key!r} its own bar. Name another column.")
            others = [at for at in range(len(self.columns)) if at != bar]
            return [(bar, own) for own in self.matching(key, others)]
        if not str(key).count("*") == source.count("*") == 1:
            raise ValueError(
                f"errors has {key!r}: {source!r}. Write one * on each side, as in '*': '*_err'."
            )
        if found := pair_columns(self.names or (), key, source, self.places.get):
            return found
        raise ValueError(
            f"In errors, {key!r}: {source!r} matches no pair of columns. The feature comes first. "
            + self._choices()
        )

    def categorical(self, given: Any) -> list[int]:
        if isinstance(given, str) and given == "from_dtype":
            types = (str(getattr(c, "dtype", getattr(c, "type", ""))) for c in self.columns)
            return [at for at, name in enumerate(types) if name.startswith(_CATEGORICAL_TYPES)]
        if given is not None and np.ndim(given) != 1:
            raise ValueError(
                f"categorical_features must be a list of names or positions, or 'from_dtype', not "
                f"{given!r}."
            )
        keys = [] if given is None else list(given)
        if len(keys) == len(self.columns) and np.asarray(keys).dtype == bool:
            return np.flatnonzero(keys).tolist()
        return sorted({self.one(key, "categorical_features") for key in keys})

    def categories(self, column: int) -> list[Any]:
        cells = self.columns[column]
        if is_dask(cells):
            (cells,) = computed(cells.unique() if hasattr(cells, "unique") else np.unique(cells))
        return find_categories(cells, self.title(column))

    def _is_pattern(self, key: Any) -> bool:
        return isinstance(key, str) and "*" in key and key not in self.places

    def _choices(self) -> str:
        if self.names is None:
            last = len(self.columns) - 1
            return f"X has no names: use positions from 0 to {last}, or pass a DataFrame."
        more = " and more" if len(self.names) > 20 else ""
        return f"Choose among {self.names[:20]}{more}."
