"""Files of formats 1 to 3, brought up to date as they are read.

Their checksums cover only the weights and the maps' numbers, so other damage shows only as fields
that contradict each other. These checks read the file alone, so they hold whatever today's classes
and defaults become.
"""

import hashlib
from typing import Any

import msgspec
import numpy as np

from .._data.header import todays_names
from .._table.recipes import from_recipe
from .schema import Weights, require, weight_rows
from .values import decode, encode

Content = dict[str, Any]  # a file as JSON gives it

# The arrays of numbers that any part of ``maps`` had, in the order of their checksum.
_MAP_ARRAYS = (
    *("sources", "codes", "medians", "ranges", "largest_bars", "matrix", "knots"),
    *("counts", "columns", "sides", "cuts", "rows", "shares"),
)
_SIDES = ("error_columns", "errors_below", "errors_above")


def _from_format_1(file: Content) -> Content:
    """Format 2 only added fields, whose defaults are what format 1 meant."""
    added = file.keys() & {"one_against_one", "maps", "set_norm", "units"}
    require(not added, "format_version", f"2 or more, to have {', '.join(sorted(added))}")
    return file


def _from_format_2(file: Content) -> Content:
    """So did format 3."""
    added = {*file, *(file.get("columns") or ())} & {
        "changed_after_fit",
        "fixed_bars",
        "categories",
    }
    require(not added, "format_version", f"3 or more, to have {', '.join(sorted(added))}")
    return file


def _from_format_3(file: Content) -> Content:
    """Format 4 has one checksum, one place for the sets' norm, and the recipe in two parts."""
    settings = file["settings"]
    _check_checksums(file)
    file["feature_names"] = file["feature_names"] and todays_names(file["feature_names"])
    file["norm"] = file.pop("set_norm", settings["norm"])
    if file["kind"] == "Solution":
        del settings["norm"]
        return file
    require("eps" in settings, "settings.eps", "there")
    if not file.pop("changed_after_fit", False):
        _check_settings(file)
    if isinstance(cv := settings.get("cv"), dict) and "options" in cv:
        cv["arguments"] = cv.pop("options")
    features = settings.get("features") or []
    for feature in features if isinstance(features, list) else features.get("tuple", [features]):
        if feature.get("map") == "Rules":  # they had no directions, and so has a refit
            feature["arguments"]["max_columns"] = 1
    _check_columns(file)
    if recipe := file["columns"]:
        decoded = {"clip": decode(recipe.get("clip")), "categories": _categories(recipe)}
        schema, layout, units = from_recipe(recipe | decoded)
        file |= encode({"columns": schema, "file_layout": layout})
        file["units"] = encode(units) or file.get("units")
    return file


# By the format that each one reads. It gives the next format.
MIGRATIONS = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3}


def _categories(columns: Content) -> dict[int, list[Any]]:
    return dict(decode(columns.get("categories", [])))


def _check_checksums(file: Content) -> None:
    """Check them, and take them out."""
    weights = np.asarray(weight_rows(msgspec.convert(decode(file["weights"]), Weights)))
    intercepts = np.array(msgspec.convert(decode(file["intercepts"]), list[float]))
    wanted = "the checksum of the field weights and the field intercepts"
    require(file.pop("sha256") == _digest(weights, intercepts), "sha256", wanted)
    if "maps" in file:
        maps = file["maps"]
        parts = decode([maps["missing"] or {}, maps.get("encoding", {}), *maps["stages"]])
        arrays = [part[key] for part in parts for key in _MAP_ARRAYS if part.get(key) is not None]
        digest = _digest(np.array([maps["n_features"]]), *arrays)
        require(maps.pop("sha256") == digest, "maps.sha256", "the checksum of the maps")


def _digest(*arrays: np.ndarray) -> str:
    # Adding zero turns -0.0 into 0.0, as tools that reformat JSON may do.
    numbers = np.concatenate([array.ravel() for array in arrays]) + 0.0
    numbers[np.isnan(numbers)] = -1  # NaN has many bit patterns
    return hashlib.sha256(numbers.astype("<f8").tobytes()).hexdigest()


def _check_settings(file: Content) -> None:
    """A fit under these settings must have been able to give these scores and maps."""
    settings, maps = file["settings"], file.get("maps", {})
    features = settings.get("features") or []
    features = features if isinstance(features, list) else [features]
    scheme, missing = settings.get("multi_class", "auto"), settings.get("missing", "error")
    is_pairwise = scheme == "ovo" or (scheme == "auto" and bool(features))
    is_binary = len(file["classes"]["values"]) == 2
    agrees = is_binary or is_pairwise == file.get("one_against_one", False)
    require(agrees, "settings.multi_class", "in step with the field one_against_one")
    has_indicators = maps.get("encoding", {}).get("medians") is not None
    agrees = (missing == "error" or maps.get("missing")) and (
        missing == "indicator"
    ) == has_indicators
    require(agrees, "settings.missing", "in step with the field maps")
    is_linear = not maps.get("stages") and "encoding" not in maps
    agrees = not is_linear or all(feature["map"] == "Linear" for feature in features)
    require(agrees, "settings.features", "in step with the field maps")


def _check_columns(file: Content) -> None:
    """The table's columns must be those of the model's features, and of its categories."""
    columns, names, maps = file["columns"], file["feature_names"] or [], file.get("maps", {})
    encoding = maps.get("encoding")
    parts = (encoding[key]["values"] for key in ("sources", "codes", "conditions") if encoding)
    encoded = {feature for feature in zip(*parts, strict=True) if feature[1] >= 0}
    listed = {
        (source, code, f"== {category!r}")
        for source, categories in _categories(columns or {}).items()
        for code, category in enumerate(categories)
    }
    require(encoded == listed, "columns", "in step with the categories of the field maps")
    if columns is None:
        return
    for key in ("label_array", "eps_array"):  # a default would hide the loss of one
        require(key in columns, f"columns.{key}", "there")
    features, n_columns = columns["features"], columns["n_columns"]
    p = maps["n_features"] if maps else len(file["weights"][0])
    marked = [key for key, _ in columns.get("na_values", ())]
    keys = [key for key in (columns["label"], columns["eps_column"], *marked) if key is not None]
    if names:
        keys_agree = todays_names(features) == names and all(isinstance(key, str) for key in keys)
    else:
        keys_agree = all(key in range(1, n_columns + 1) for key in keys + (features or []))
    bars = [columns["error_columns"], *(columns.get(side, {}) for side in _SIDES[1:])]
    require(
        keys_agree
        and p == (n_columns if features is None else len(features))
        and all(
            name in (features or ()) and titles for side in bars for name, titles in side.items()
        )
        and set(columns.get("units", ())) <= set(names)
        and all(
            feature in range(p) and side in _SIDES and size >= 0
            for feature, side, size, _ in columns.get("fixed_bars", ())
        )
        and columns["first_index"] in (None, 0, 1),
        "columns",
        "in step with the model's features",
    )
