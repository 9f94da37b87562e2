"""Sets and feature maps among an estimator's settings. A file can name only these classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._data.containers import as_table
from .._maps.choices import Linear, Log, Ramps, Rules
from .._model.sets import Ball, Box, Ellipsoid, Set
from .values import decode, encode

_SETS: dict[str, Any] = {kind.__name__: kind for kind in (Ball, Box, Ellipsoid)}
_MAPS: dict[str, Any] = {kind.__name__: kind for kind in (Linear, Log, Ramps, Rules)}


def encode_set(eps: Any) -> Any:
    if not isinstance(eps, Set):
        return encode(eps)
    if type(eps) not in _SETS.values():
        raise TypeError(
            f"a {type(eps).__name__} set holds code, which a model file cannot. Pass the set to "
            "fit, and not to the constructor"
        )
    arguments = {name: encode(value) for name, value in eps._arguments().items()}
    return {"set": type(eps).__name__, "scale": eps._scale, "arguments": arguments}


def decode_set(content: Any) -> Any:
    match content:
        case {"set": str(name), "scale": scale, "arguments": dict(arguments)} if name in _SETS:
            values = {key: decode(value) for key, value in arguments.items()}
            plain = {
                k: v.item() if getattr(v, "shape", None) == () else v for k, v in values.items()
            }
            return scale * _SETS[name](**plain)
    return decode(content)


def encode_maps(features: Any) -> Any:
    if isinstance(features, list | tuple):
        return [encode_maps(each) for each in features]
    if type(features) not in _MAPS.values():
        raise TypeError(f"a {type(features).__name__} is not one of the maps in rmm.features")
    given = features.get_params()
    if type(features) is Ramps and not has_format_3_maps(features):
        del given["knots"]
    arguments = {name: _encode_labelled(value) for name, value in given.items()}
    return {"map": type(features).__name__, "arguments": arguments}


def has_format_3_maps(features: Any) -> bool:
    if isinstance(features, list | tuple):
        return any(map(has_format_3_maps, features))
    if isinstance(features, Ramps):
        return features.knots != "quantile"
    return isinstance(features, Rules)


def decode_maps(content: Any) -> Any:
    match content:
        case list():
            return [decode_maps(each) for each in content]
        case {"map": str(name), "arguments": dict(arguments)} if name in _MAPS:
            return _MAPS[name](**{key: _decode_labelled(value) for key, value in arguments.items()})
    raise ValueError(f"each map must be among {', '.join(_MAPS)}")


def encode_signs(signs: Any) -> Any:
    """``monotonic_cst``, whose names a pandas Series would otherwise lose."""
    named = hasattr(signs, "keys") and all(isinstance(key, str) for key in signs.keys())  # noqa: SIM118
    return encode(dict(signs) if named or isinstance(signs, Mapping) else signs)


def _encode_labelled(value: Any) -> Any:
    if np.ndim(value) != 2 or (table := as_table(value)).index is None:
        return encode(value)
    labels = {"index": encode(list(table.index)), "columns": encode(list(table.columns or ()))}
    return {"frame": encode(table.values)} | labels


def _decode_labelled(content: Any) -> Any:
    match content:
        case {"frame": values, "index": index, "columns": columns}:
            import pandas as pd

            return pd.DataFrame(decode(values), index=decode(index), columns=decode(columns))
    return decode(content)
