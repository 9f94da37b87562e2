"""An RMClassifier or an RMClassifierCV in a model file."""

import fnmatch
import inspect
import warnings
from typing import Any

import numpy as np
from sklearn import model_selection

from ..._estimator import RMClassifier, RMClassifierCV
from ..._model.sets import check_eps
from ..._support.errors import RMWarning
from .columns import read_recipe, recipe_fields
from .fields import Fields, Rule
from .values import decode, encode

KINDS = {"RMClassifier": RMClassifier, "RMClassifierCV": RMClassifierCV}

# The settings of format 1. One that is added later must have a default that changes nothing.
_SHARED = (
    *("eps", "norm", "fit_intercept", "standardize", "class_weight"),
    *("method", "backend", "tol", "max_iter", "time_limit"),
)
SETTINGS = {
    "RMClassifier": ("C", "eps_scale", *_SHARED),
    "RMClassifierCV": ("Cs", "eps_scales", "scoring", "cv", "n_jobs", "progress", *_SHARED),
}
# A file can name no other class, so that loading one runs no code of its choosing.
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)


def estimator_fields(model: Any) -> dict[str, Any]:
    kind = type(model).__name__
    if not hasattr(model, "coef_"):
        raise ValueError(f"This {kind} is not fitted. Call its fit method before saving it.")
    names = getattr(model, "feature_names_in_", None)
    rule = Rule(
        model.classes_,
        None if names is None else [str(name) for name in names],
        *(model.coef_, model.intercept_, model.objective_),
        *(model.gap_, model.status_, model.n_iter_),
    )
    settings = {}
    for key in SETTINGS[kind]:  # no comprehension, whose frame would shift a warning's stack level
        settings[key] = _setting(model, key)
    fields = rule.to_fields() | {"settings": settings, "columns": recipe_fields(model)}
    if isinstance(model, RMClassifierCV):
        table = {key: encode(value) for key, value in model.cv_results_.items() if key != "params"}
        fields["search"] = {"best_index": model.best_index_, "results": table}
    return fields


def read_estimator(fields: Fields, kind: str) -> Any:
    rule, stored = Rule.from_fields(fields), fields.section("settings")
    settings = {
        key: _read_cv(stored) if key == "cv" else stored.value(key) for key in SETTINGS[kind]
    }
    with stored.reading("eps"):
        if (eps := settings["eps"]) is not None:
            n = np.shape(eps)[0] if np.ndim(eps) else 1
            check_eps(eps, (n, rule.weights.shape[1]), stored.norm())
    model = KINDS[kind](**settings)
    model.classes_, model.coef_, model.intercept_ = rule.classes, rule.weights, rule.intercepts
    model.objective_, model.gap_ = rule.objective, rule.gap
    model.status_, model.n_iter_ = rule.status, rule.n_iter
    model.n_features_in_ = rule.weights.shape[1]
    if rule.feature_names is not None:
        model.feature_names_in_ = np.array(rule.feature_names, dtype=object)
    if isinstance(model, RMClassifierCV):
        _read_search(model, fields.section("search"))
    read_recipe(model, fields)
    return model


def _setting(model: Any, key: str) -> Any:
    value = getattr(model, key)
    try:
        if key == "cv" and hasattr(value, "split"):
            return _splitter_fields(value)
        return encode(value)
    except TypeError as error:
        if key == "backend":
            stand_in = value.name
        elif key == "cv":
            stand_in = len(fnmatch.filter(model.cv_results_, "split*_test_score"))
        else:
            raise TypeError(f"The model's {key} cannot be saved: {error}.") from None
    warnings.warn(
        f"A model file holds no code, so {key} is saved as {stand_in!r}. Predictions are not "
        f"affected; set {key} again before refitting the loaded model.",
        RMWarning,
        stacklevel=4,
    )
    return stand_in


def _splitter_fields(splitter: Any) -> dict[str, Any]:
    name = type(splitter).__name__
    if name not in _SPLITTERS or type(splitter) is not getattr(model_selection, name):
        raise TypeError(f"{name} is not one of scikit-learn's splitters")
    state = vars(splitter) | getattr(splitter, "cvargs", {})
    options = {key: encode(state[key]) for key in inspect.signature(type(splitter)).parameters}
    return {"splitter": name, "options": options}


def _read_cv(settings: Fields) -> Any:
    with settings.reading("cv") as content:
        match content:
            case {"splitter": str(name), "options": dict(options)} if name in _SPLITTERS:
                return getattr(model_selection, name)(**{k: decode(v) for k, v in options.items()})
        return decode(content)


def _read_search(model: Any, search: Fields) -> None:
    stored, best = search.section("results"), search.value("best_index", int)
    needed = ("param_C", "param_eps_scale", "mean_test_score")
    results = {key: stored.value(key, np.ndarray) for key in (*needed, *stored.content)}
    shape = (results["param_C"].size,)
    for key, column in results.items():
        stored.require(column.shape == shape and column.dtype.kind in "if", key, "a number a row")
    search.require(0 <= best < shape[0], "best_index", "a row of the results")
    grid = zip(results["param_C"].tolist(), results["param_eps_scale"].tolist(), strict=True)
    params = [{"C": C, "eps_scale": scale} for C, scale in grid]
    model.cv_results_ = {"params": params} | {key: results[key] for key in stored.content}
    model.best_index_, model.best_params_ = best, dict(params[best])
    model.best_score_ = float(results["mean_test_score"][best])
    model.C_, model.eps_scale_ = params[best]["C"], params[best]["eps_scale"]
