"""The command line's words for the library's messages: flags for keywords, and lines for rows."""

import shlex
from typing import Any

from .._data.typed import TypedTable
from .._support.messages import Cell, Message, Option

_FLAGS = {
    "categorical_features": "--categorical",
    "Cs": "--C",
    "eps_scales": "--eps-scale",
    "max_depth": "--depth",
    "max_rules": "--rules",
    "monotonic_cst": "--increasing and --decreasing",
    "n_jobs": "--jobs",
    "n_ramps": "--ramps",
}
_SETTINGS = {  # by the keyword and its value's text
    ("C", "None"): "--C inf",
    ("fit_intercept", "True"): "leaving out --no-intercept",
    ("fit_intercept", "False"): "--no-intercept",
    ("monotonic_cst", "None"): "neither --increasing nor --decreasing",
    ("standardize", "True"): "--standardize",
}


def worded(message: Any, features: TypedTable | None = None) -> str:
    """The text of a message, an error or a warning. Its cells are those of ``features``."""

    def place(cell: Cell) -> str:
        if features is None:
            return str(cell)
        column = features.find(cell.column) if isinstance(cell.column, str) else cell.column
        if cell.row is None:
            return str(cell) if column is None else features.title(column)
        # A fold of a search counts its own rows, and says so in a note.
        return "a fold" if hasattr(message, "__notes__") else features.place(cell.row, column)

    return Message(message).worded(place, _flag)


def _flag(option: Option) -> str:
    name, value = option
    if name == "features" and value is not ...:
        return "--rules" if "Rules" in str(value) else "--ramps 8"
    flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
    if value is ...:
        return flag
    values = value if isinstance(value, list) else [value]
    text = ",".join(f"{item:g}" if isinstance(item, float) else str(item) for item in values)
    return _SETTINGS.get((name, text), f"{flag} {shlex.quote(text)}")
