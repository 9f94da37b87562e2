"""Python values as strict JSON and back, with their types kept.

Whatever JSON lacks becomes an object with a *tag*: a key that says what it is.
"""

import dataclasses
import inspect
import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from .._model.sets import Set
from .._support.kinds import is_a, is_sparse

_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)
# By tag, a module and its classes. A file can name no other, so it runs no code of its choosing.
_CLASSES = {
    "set": ("rmm.sets", ("Ball", "Box", "Budget", "Ellipsoid")),
    "map": ("rmm.features", ("Linear", "Log", "Ramps", "Rules")),
    "splitter": ("sklearn.model_selection", _SPLITTERS),
    "constraint": ("scipy.optimize", ("Bounds", "LinearConstraint")),
}
_TAGS = {"float", "bytes", "tuple", "set_of", "dict", "dtype", "frame", "sparse", *_CLASSES}
_ITEM_TYPES: dict[str, Any] = {
    **{"bool": bool, "str": str, "bytes": bytes, "object": Any},
    **{f"float{bits}": float for bits in (16, 32, 64)},
    **{f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


def encode(value: Any) -> Any:
    """The value in JSON's own types. ``TypeError`` if a model file cannot hold it."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        value = float(value) if value.dtype.kind == "f" else value.item()
    match value:
        case float():
            return value if math.isfinite(value) else {"float": str(value)}
        case None | int() | str():
            return value
        case bytes():
            return {"bytes": value.hex()}
        case list() | range():
            return [encode(item) for item in value]
        case tuple():
            return {"tuple": encode(list(value))}
        case set() | frozenset():
            return {"set_of": encode(sorted(value, key=str))}
        case Mapping() if all(isinstance(key, str) and key not in _TAGS for key in value):
            return {key: encode(item) for key, item in value.items()}
        case Mapping():  # as pairs, since JSON would turn the key 1 into "1"
            return {"dict": encode([list(pair) for pair in value.items()])}
        case msgspec.Struct():
            return encode(msgspec.structs.asdict(value))
    return _encode_object(value)


def _encode_object(value: Any) -> Any:
    name = type(value).__name__
    for tag, (module, names) in _CLASSES.items():
        if name in names and type(value) is getattr(import_module(module), name):
            scale = {"scale": value._scale} if isinstance(value, Set) else {}
            return {tag: name, "arguments": encode(_arguments(value))} | scale
    if isinstance(value, Set):
        raise TypeError(
            f"a {name} set holds code, which a model file cannot. Pass the set to fit, and not to "
            "the constructor"
        )
    if is_a(value, "pandas", "DataFrame"):
        labels = {"index": list(value.index), "columns": list(value.columns)}
        return {"frame": encode(np.array(value.to_numpy().tolist()))} | encode(labels)
    if is_sparse(value):
        entries = value.tocoo()
        places = {"shape": list(value.shape), "places": np.array(entries.coords)}
        return {"sparse": _encode_array(entries.data)} | encode(places)
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value))
    if dataclasses.is_dataclass(value):
        return encode({part.name: getattr(value, part.name) for part in dataclasses.fields(value)})
    raise TypeError(f"{value!r} is not a number, a string, an array or one of rmm's own classes")


def _arguments(value: Any) -> dict[str, Any]:
    """What its constructor needs to make the object again."""
    if isinstance(value, Set):
        return value._arguments()
    repeated = getattr(value, "cvargs", {})  # where scikit-learn's repeated splitters keep n_splits
    names = inspect.signature(type(value)).parameters
    return {name: repeated[name] if name in repeated else getattr(value, name) for name in names}


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    dtype = {"U": "str", "S": "bytes", "T": "object"}.get(array.dtype.kind, array.dtype.name)
    if dtype not in _ITEM_TYPES:
        raise TypeError(f"an array of {array.dtype} holds neither plain numbers nor strings")
    return {"dtype": dtype, "shape": list(array.shape), "values": encode(array.ravel().tolist())}


def decode(content: Any) -> Any:
    """The inverse of ``encode``, but that a record comes back as a dict, for msgspec to type."""
    match content:
        case list():
            return [decode(item) if isinstance(item, dict | list) else item for item in content]
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"set_of": list(items)}:
            return set(decode(items))
        case {"dict": list(pairs)}:
            return dict(decode(pairs))
        case {"dtype": str(dtype), "shape": list(shape), "values": items} if dtype in _ITEM_TYPES:
            # NumPy alone would take null for NaN, and 1.5 for 1.
            items = msgspec.convert(decode(items), list[_ITEM_TYPES[dtype]])  # type: ignore[valid-type]
            return np.array(items, dtype=dtype).reshape(shape)
        case {"frame": values, "index": index, "columns": columns}:
            import pandas as pd

            return pd.DataFrame(decode(values), index=decode(index), columns=decode(columns))
        case {"sparse": values, "shape": list(shape), "places": places}:
            from scipy.sparse import coo_array

            return coo_array((decode(values), tuple(decode(places))), shape=tuple(shape))
        case dict() if _TAGS.isdisjoint(content):
            return {key: _decode_field(key, item) for key, item in content.items()}
        case dict():
            return _decode_object(content)
    return content


def _decode_field(key: str, content: Any) -> Any:
    try:
        return decode(content)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"in the field {key}, {error}") from None


def _decode_object(content: dict[str, Any]) -> Any:
    for tag, (module, names) in _CLASSES.items():
        if content.get(tag) in names:
            arguments = {
                name: value.item() if getattr(value, "shape", None) == () else value
                for name, value in decode(content["arguments"]).items()
            }
            made = getattr(import_module(module), content[tag])(**arguments)
            return content["scale"] * made if isinstance(made, Set) else made
    raise ValueError(f"{str(content)[:60]} is no value that a model file can hold")
