"""Every public signature and command-line flag, as plain data that can be stored and compared."""

import contextlib
import inspect
import io
import re

import rmm
from rmm._cli import main


def public_objects():
    for module in (rmm, *filter(inspect.ismodule, (getattr(rmm, name) for name in rmm.__all__))):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isclass(value) or inspect.isfunction(value):
                yield f"{module.__name__}.{name}", value


def signatures():
    """By name, the (name, kind, default) of each parameter; None for a plain attribute."""
    found = {}
    for path, value in public_objects():
        found[path] = _parameters(value)
        owners = [c for c in getattr(value, "__mro__", ()) if c.__module__.startswith("rmm")]
        for name in {name for owner in owners for name in vars(owner) if name[0] != "_"}:
            member = getattr(value, name)
            found[f"{path}.{name}"] = _parameters(member) if inspect.isfunction(member) else None
    return dict(sorted(found.items()))


def flags():
    found = {}
    for command in ("fit", "predict", "evaluate", "threshold", "explain", "demo", "reproduce"):
        with contextlib.redirect_stdout(io.StringIO()) as shown:
            main([command, "--help"])
        found[command] = sorted(set(re.findall(r"(?:^  |, )(--?\w[\w-]*)", shown.getvalue(), re.M)))
    return found


def _parameters(value):
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # an exception that adds nothing to its base
        return None
    return [[p.name, p.kind.name, _default(p)] for p in parameters if p.name[0] != "_"]


def _default(parameter):
    if parameter.default is parameter.empty:
        return "required"
    return "a function" if inspect.isfunction(parameter.default) else repr(parameter.default)
