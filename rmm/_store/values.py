"""Python values as strict JSON and back, with their types kept."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

_NUMERIC = {"bool": bool, "float16": float, "float32": float, "float64": float} | {
    f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_ITEM_TYPES: dict[str, Any] = _NUMERIC | {"str": str, "bytes": bytes, "object": object}
_NOT_FINITE = ("inf", "-inf", "nan")


def encode(value: Any) -> Any:
    """Whatever JSON lacks becomes an object that says what it is."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        value = float(value) if value.dtype.kind == "f" else value.item()
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, list | range):
        return [encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [encode(item) for item in value]}
    if isinstance(value, set):
        return {"set_of": [encode(item) for item in sorted(value, key=str)]}
    if isinstance(value, Mapping):  # as pairs, since JSON would turn the key 1 into "1"
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if hasattr(value, "toarray"):
        return _encode_array(value.toarray())
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value))
    raise TypeError(f"{value!r} is not a number, a string or an array of them")


def decode(value: Any) -> Any:
    match value:
        case list():
            return [decode(item) for item in value]
        case {"float": str(text)} if text in _NOT_FINITE:
            return float(text)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"tuple": list(items)}:
            return tuple(decode(items))
        case {"set_of": list(items)}:
            return set(decode(items))
        case {"dict": list(pairs)}:
            return dict(decode(pairs))
        case {"dtype": str(dtype), "shape": list(shape), "values": list(items)}:
            return typed_array(items, dtype).reshape(shape)
        case dict():
            raise ValueError(f"an object with the keys {list(value)[:5]} means nothing")
    return value


def typed_array(items: Any, dtype: str, length: int | None = None) -> np.ndarray:
    """A JSON list as a 1-D array. NumPy alone would take null for NaN, and 1.5 for 1."""
    if dtype not in _ITEM_TYPES:
        raise ValueError(f"{dtype!r} is not a type of array")
    if not isinstance(items, list) or length not in (None, len(items)):
        raise ValueError(f"a list of {length or 'some'} values is needed")
    if {dict, list} & set(map(type, items)):
        items = decode(items)
    kind = _ITEM_TYPES[dtype]
    allowed = {float: {float, int}, object: {bool, int, float, str, bytes}}.get(kind, {kind})
    if odd := set(map(type, items)) - allowed:
        raise ValueError(f"a {odd.pop().__name__} is among values that should be {dtype}")
    return np.array(items, dtype=dtype)


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    dtype = {"U": "str", "S": "bytes", "T": "object"}.get(array.dtype.kind, array.dtype.name)
    if dtype not in _ITEM_TYPES:
        raise TypeError(f"an array of {array.dtype} holds neither plain numbers nor strings")
    items = array.ravel().tolist()
    if dtype not in _NUMERIC or not np.isfinite(array).all():
        items = encode(items)
    return {"dtype": dtype, "shape": list(array.shape), "values": items}
