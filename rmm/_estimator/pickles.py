"""Bring the attributes of an estimator that an earlier release pickled up to date."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._certify.fitted import model_class
from .._data.header import Header, todays_names
from .._maps import Chain
from .._table.recipes import from_recipe


def up_to_date(state: dict[str, Any]) -> dict[str, Any]:
    recipe = state.pop("_recipe", None)
    if isinstance(recipe, tuple):  # release 0.1 kept it beside the array of the fit that it was for
        is_current = any(recipe[0] is state.get(name) for name in ("intercept_", "coef_"))
        recipe = recipe[1] if is_current else None
    if "_model" not in state and ("_pairwise" in state or recipe is not None):
        # Releases 0.1 and 0.2 kept the parts of the model as attributes.
        weights = state.pop("_weights", state.get("coef_"))
        chain = state.pop("_chain", None) or Chain(weights.shape[1])
        kind = model_class(len(state["classes_"]), state.pop("_pairwise", False))
        rest = state.get("_set_norm") or state["norm"], state.pop("_header", Header())
        state["_model"] = kind(chain, weights, state["intercept_"], state["classes_"], *rest)
    if recipe is not None:
        schema, state["_file_layout"], units = from_recipe(vars(recipe))
        header = Header(units=units or state["_model"].header.units, schema=schema)
        state["_model"] = replace(state["_model"], header=header)
    if "clip" not in state and "feature_names_in_" in state:  # up to release 0.3
        state["feature_names_in_"] = np.array(todays_names(state["feature_names_in_"]), object)
    return state
