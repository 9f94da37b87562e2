"""Arrays with ``norm=`` are the short spelling of a set."""

from __future__ import annotations

from typing import Any

from ..._data.numbers import as_labelled
from ..._data.validation import check_choice
from ..._support.messages import Message, Option
from ..._support.types import Matrix
from .ball import NORMS
from .base import Set
from .norm import Norm
from .region import CentredSets
from .uncertainty import Uncertainty


class Bars(Set):
    """Radii or error bars, as the gate lets them through, under one of the named norms."""

    def __init__(self, eps: Any, norm: Norm) -> None:
        self._set(_tables={"eps": as_labelled(eps, "eps")}, _norm=norm)

    def _arguments(self) -> dict[str, Any]:
        return {"eps": self._tables["eps"].values, "norm": self._norm.name}

    def _about(self, X: Matrix) -> CentredSets:
        return CentredSets(X, Uncertainty.of(self._norm, self._extents("eps", X.shape), X.shape))


def as_set(eps: Any, norm: str | None, default: str = "l2") -> Set:
    """The set that ``eps`` states. ``norm`` is None unless the caller chose one.

    ``default`` is the norm of an array that comes without one: that of a model, say.
    """
    if norm is not None:
        check_choice(norm, "norm", tuple(NORMS))
    if isinstance(eps, Set):
        if norm not in (None, eps._norm.name):
            fault = f" contradicts eps, a {type(eps).__name__} that has its own shape. Leave out "
            raise ValueError(Message(Option("norm", norm), fault, Option("norm"), "."))
        return eps
    if eps is None:
        raise TypeError("eps is None. Pass a radius, an array of them, or 0 for exact data.")
    if norm is None and default not in NORMS:
        raise ValueError(
            Message(
                f"The model was fitted under the norm {default!r}, which a plain eps cannot state. "
                "Pass ",
                Option("norm"),
                " to choose one that it can or, in Python, a set from rmm.sets as eps.",
            )
        )
    return Bars(eps, NORMS[norm or default])


def chosen(norm: Any) -> Any:
    """None for ``norm="l2"`` where that is the default, since the caller may not have meant it."""
    return None if check_choice(norm, "norm", tuple(NORMS)) == "l2" else norm
