"""Notice a setting that was changed after the fit, and that certificates would then ignore."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._certify.inputs import states_error
from .._support.messages import Message, Option
from .._table.stating import Statement

# These say where a row may lie, and are read only by ``fit``.
_READ_BY_FIT = (*Statement._fields, "norm", "missing")


def settings_as_text(model: Any) -> dict[str, str]:
    """Text survives saving, and does not follow a dict that is changed in place."""
    texts = {name: _as_text(getattr(model, name)) for name in _READ_BY_FIT}
    if model._header.states_errors:  # the table's bars would hide an eps that is set later
        texts["eps"] = str(states_error(model.eps))
    return texts


def changed_settings(model: Any) -> dict[str, str]:
    """Each setting that differs from that of the fit, with the text that it had then."""
    now = settings_as_text(model)
    return {name: text for name, text in model._fitted_with.items() if now.get(name, text) != text}


def refuse_changes(model: Any) -> None:
    for name in changed_settings(model):
        fault = " was changed after the fit, and the model still follows the earlier value. "
        raise ValueError(Message(Option(name), fault, "Fit it again, or set that value back."))


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return _as_text(frozenset(map(_as_text, value.items())))
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(_as_text, value)))}}}"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str) or not np.iterable(value):
        return repr(value)
    return f"[{', '.join(map(_as_text, value))}]"
