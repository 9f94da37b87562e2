"""Tables are matched by position, so catch those whose labels show that this would be wrong."""

from collections.abc import Sequence
from typing import Any

from .._support.errors import warn


def check_bar_order(bars: Sequence[Any] | None, features: Sequence[Any] | None, name: str) -> None:
    """Refuse the features' names in another order, also within names like flux_err or e_flux."""
    if not bars or not features or len(bars) != len(features):
        return
    names, features = [str(bar) for bar in bars], [str(feature) for feature in features]
    # Each name is as much longer than its feature, so try every way to share that out.
    added = (sum(map(len, names)) - sum(map(len, features))) // len(names)
    readings = [
        [bar[start : len(bar) - added + start] for bar in names] for start in range(added + 1)
    ]
    for start, stems in enumerate([] if features in readings else readings):
        head, tail = names[0][:start], names[0][start + len(stems[0]) :]
        if sorted(head + feature + tail for feature in features) == sorted(names):
            cure = f"[f'{head}{{name}}{tail}' for name in X.columns]" if added else "X.columns"
            raise ValueError(f"{name} has the columns of X in another order. Pass {name}[{cure}].")


def check_row_order(index: Any, rows: Any, name: str) -> None:
    """Warn of a pandas index that has the labels of X's ``rows`` in another order.

    It is no error, since an index that was reset after a shuffle looks just the same.
    """
    if index is None or rows is None or len(index) != len(rows) or index.equals(rows):
        return
    if index.nlevels == rows.nlevels and index.isin(rows).all() and rows.isin(index).all():
        warn(
            f"{name} has the index of X in another order, but rows are matched by position. To "
            f"match them by index, pass {name}.loc[X.index]; if the order is right, pass "
            f"{name}.to_numpy()."
        )
