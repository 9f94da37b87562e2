"""Give public classes a public address, so that their pickles survive any move of the code."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T", bound=type)


def public(module: str = "rmm") -> Callable[[T], T]:
    """Decorate a class that ``module`` exports."""

    def rename(cls: T) -> T:
        cls.__module__ = module
        return cls

    return rename
