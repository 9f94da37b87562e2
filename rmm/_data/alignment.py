"""Arrays are matched by position, so refuse those whose labels show that this would be wrong."""

import os
import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._support.errors import warn

_MARKER = re.compile(r"(?i)errors?|err|sigma|sig|uncertainty|uncert|unc")
_WORD = re.compile(r"[^\W\d_A-Z]+|[A-Z]+(?![a-z])|[A-Z][a-z]+|\d+")


def label_text(label: Any) -> str:
    """A column's label as a name. The wavelength 450.0 is 450, as a file's header has it."""
    if isinstance(label, Real) and not isinstance(label, Integral) and float(label).is_integer():
        return str(int(float(label)))
    return str(label)


def names_of(labels: Any) -> list[str] | None:
    """Any label is a name. Only a fresh 0, 1, … is none, and leaves the columns to their order."""
    labels = [] if labels is None else list(labels)
    is_fresh = all(isinstance(label, Integral) and label == at for at, label in enumerate(labels))
    return None if is_fresh else list(map(label_text, labels))


def check_unmoved(labels: Sequence[Any] | None, names: Sequence[str] | None) -> None:
    """For X and a model of which one has no names: the other's may be 0, 1, … in another order."""
    texts = list(map(label_text, labels or ()))
    expected = list(names or map(str, range(len(texts))))
    if texts != expected and sorted(texts) == sorted(expected):
        raise ValueError(
            f"The columns of X are numbered {', '.join(texts[:6])}, but those of the fit were "
            f"numbered {', '.join(expected[:6])}. Put them in the order of the fit."
        )


def check_bar_order(bars: Sequence[Any] | None, features: Sequence[Any] | None, name: str) -> bool:
    """Refuse bars that are named after the features in another order, as flux_err or e_flux are.

    Returns whether the names show that the order is right.
    """
    if not bars or not features or len(bars) != len(features):
        return False
    names, features = list(map(label_text, bars)), list(map(label_text, features))
    for ours, theirs in (
        (names, features),
        (_stems(names), _stems(features)),
        _words(names, features),
    ):
        if ours == theirs and len(set(ours)) == len(ours):
            return True
        places = {key: at for at, key in enumerate(theirs)}
        for at, key in enumerate(ours):
            if key and key != theirs[at] and key in places:
                raise ValueError(
                    f"{name} has the columns of X in another order: {names[at]!r} stands where the "
                    f"bar of {features[at]!r} should. Put them in the order of X, or name them in "
                    "the estimator's errors."
                )
    return False


def check_row_order(index: Any, rows: Any, name: str, *, needs_same: bool = False) -> None:
    """Hold a pandas index against X's ``rows``. A fresh 0, 1, … on either side means by position.

    With ``needs_same``, other labels are refused too, and not only the same in another order.
    """
    if index is None or rows is None or not 1 < len(index) == len(rows) or index.equals(rows):
        return
    is_shuffled = (
        index.nlevels == rows.nlevels and index.isin(rows).all() and rows.isin(index).all()
    )
    cure = (
        f"To match rows by index, pass {name}.loc[X.index]; if the order is right, pass "
        f"{name}.to_numpy()."
    )
    if _is_fresh(index) or _is_fresh(rows):
        if is_shuffled:  # as an index that was reset after a shuffle also looks
            warn(f"{name} has the index of X in another order, and is matched by position. {cure}")
    elif is_shuffled or needs_same:
        what = "the index of X in another order" if is_shuffled else "another index than X"
        raise ValueError(f"{name} has {what}. {cure}")


def _is_fresh(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _stems(names: list[str]) -> list[Any]:
    """The names without the beginning and the ending that they all share."""
    start = len(os.path.commonprefix(names))  # noqa: RUF071
    end = len(os.path.commonprefix([name[start:][::-1] for name in names]))  # noqa: RUF071
    return [name[start : len(name) - end] for name in names]


def _words(bars: list[str], features: list[str]) -> tuple[list[Any], list[Any]]:
    """Of each name, the words that occur on both sides: psfMagErr_u and psfMag_u have the same."""
    ours, theirs = (
        [{word.lower() for word in _WORD.findall(_MARKER.sub(" ", name))} for name in names]
        for names in (bars, features)
    )
    shared = set().union(*ours) & set().union(*theirs)
    return [frozenset(w & shared) for w in ours], [frozenset(w & shared) for w in theirs]
