"""The libraries of the optional extra ``[files]``."""

from importlib import import_module
from typing import Any


def need(module: str, job: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{job} needs the extra [files] ({error}). In the checkout of robust-max-margin, run: "
            'pip install ".[files]"'
        ) from None
