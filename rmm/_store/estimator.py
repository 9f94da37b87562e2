"""An RMClassifier or an RMClassifierCV in a model file."""

import fnmatch
import inspect
from typing import Any

import numpy as np
from sklearn import model_selection

from .._certify.fitted import FittedModel, OneVsOneModel, model_class
from .._data.gate import Header
from .._estimator import RMClassifier, RMClassifierCV
from .._estimator.results import METRICS
from .._estimator.scorer import BY_CLASS
from .._maps import RuleBasis
from .._model.sets import NORMS, Set, as_set, chosen
from .._support.errors import warn
from .agreement import contradicted_setting
from .chain import chain_fields, read_chain
from .columns import read_recipe, recipe_fields, recipe_format
from .fields import Fields, StoredScores
from .objects import (
    decode_maps,
    decode_set,
    encode_maps,
    encode_set,
    encode_signs,
    has_format_3_maps,
)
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
_FORMAT_2 = (
    *("loss", "l1_ratio", "monotonic_cst"),
    *("features", "multi_class", "missing", "n_jobs", "progress"),
)
_FORMAT_3 = ("threshold", "errors", "categorical_features")
_CODECS = {
    "eps": (encode_set, decode_set),
    "features": (encode_maps, decode_maps),
    "monotonic_cst": (encode_signs, decode),
}
# A file can name no other class, so that loading one runs no code of its choosing.
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)


def estimator_fields(model: Any) -> tuple[dict[str, Any], int]:
    """The fields, and the oldest format that has them all."""
    kind = type(model).__name__
    if not model.__sklearn_is_fitted__():
        raise ValueError(f"This {kind} is not fitted. Call its fit method before saving it.")
    fitted = model._fitted(thresholded=False)
    names = fitted.header.names
    scores = StoredScores(
        model.classes_,
        None if names is None else [str(name) for name in names],
        *(fitted.weights, fitted.intercepts, model.objective_),
        *(model.gap_, model.status_, model.n_iter_),
    )
    newer = _newer_settings(model)
    settings = {key: _setting(model, key) for key in (*SETTINGS[kind], *newer)}
    learned = _learned(model, fitted)
    fields = scores.to_fields(isinstance(fitted.chain.basis, RuleBasis) and fitted.n_classes > 2)
    fields |= learned | {"settings": settings, "columns": recipe_fields(model)}
    if isinstance(model, RMClassifierCV):
        table = {key: encode(value) for key, value in model.cv_results_.items() if key != "params"}
        fields["search"] = {"best_index": model.best_index_, "results": table}
    if contradicted_setting(model):
        return fields | {"changed_after_fit": True}, 3
    scoring = settings.get("scoring", "certified")
    if set(newer) & set(_FORMAT_3) or has_format_3_maps(model.features) or scoring in BY_CLASS:
        return fields, 3
    if fitted.chain.encoding or recipe_format(model) == 3:
        return fields, 3
    is_new = isinstance(model.eps, Set) or scoring not in METRICS
    return fields, 2 if newer or learned or is_new else recipe_format(model)


def _newer_settings(model: Any) -> list[str]:
    """The settings that format 1 lacks, where they are not at their defaults."""
    defaults = inspect.signature(type(model)).parameters
    others = (key for key in (*_FORMAT_2, *_FORMAT_3) if key not in SETTINGS[type(model).__name__])
    given = ((key, getattr(model, key), defaults[key].default) for key in others)
    return [
        key
        for key, value, usual in given
        if (value is not None if usual is None else value != usual)
    ]


def _learned(model: Any, fitted: FittedModel) -> dict[str, Any]:
    """What format 1 has no place for, apart from settings."""
    fields = {
        "one_against_one": isinstance(fitted, OneVsOneModel),
        "set_norm": model._set_norm,
        "units": encode(model._model and model._model.header.units),
        "maps": None if fitted.chain.is_empty else chain_fields(fitted.chain),
    }
    return {key: value for key, value in fields.items() if value}


def read_estimator(fields: Fields, kind: str) -> Any:
    pairwise = fields.optional("one_against_one", False, bool)
    scores, stored = StoredScores.from_fields(fields, pairwise), fields.section("settings")
    chain = read_chain(fields, scores.weights.shape[1])
    p = chain.n_features
    fields.require(
        scores.feature_names is None or len(scores.feature_names) == p,
        "feature_names",
        f"{p} names",
    )
    newer = (key for key in (*_FORMAT_2, *_FORMAT_3) if key in stored.content)
    settings = {key: _read_setting(stored, key) for key in (*SETTINGS[kind], *newer)}
    stored.require(stored.norm() in NORMS, "norm", f"one of {', '.join(NORMS)}")
    with stored.reading("eps"):
        if (eps := settings["eps"]) is not None:
            stated = as_set(eps, chosen(stored.norm()))
            if not isinstance(eps, Set) and chain.fill is None:
                stated._check(np.broadcast_to(0.0, (len(stated), p)))
    model = KINDS[kind](**settings)
    norm = fields.norm("set_norm") if "set_norm" in fields.content else model.norm
    parts = scores.weights, scores.intercepts, scores.classes, norm, Header(units=fields.units(p))
    model._keep(model_class(len(scores.classes), pairwise)(chain, *parts))
    model.objective_, model.gap_ = scores.objective, scores.gap
    model.status_, model.n_iter_ = scores.status, scores.n_iter
    if scores.feature_names is not None:
        model.feature_names_in_ = np.array(scores.feature_names, dtype=object)
    if isinstance(model, RMClassifierCV):
        _read_search(model, fields.section("search"))
    read_recipe(model, fields)
    if not fields.optional("changed_after_fit", False, bool):
        with fields.reading("settings"):
            key = contradicted_setting(model)
        stored.require(not key, str(key), "in step with the fields one_against_one and maps")
    return model


def _setting(model: Any, key: str) -> Any:
    value = getattr(model, key)
    try:
        if key == "cv" and hasattr(value, "split"):
            return _splitter_fields(value)
        return _CODECS.get(key, (encode, decode))[0](value)
    except TypeError as error:
        if key == "backend":
            stand_in = value.name
        elif key == "scoring":
            stand_in = "certified"
        elif key == "cv":
            stand_in = len(fnmatch.filter(model.cv_results_, "split*_test_score"))
        else:
            raise TypeError(f"The model's {key} cannot be saved: {error}.") from None
    warn(
        f"A model file holds no code, so {key} is saved as {stand_in!r}. Predictions are not "
        f"affected; set {key} again before refitting the loaded model."
    )
    return stand_in


def _splitter_fields(splitter: Any) -> dict[str, Any]:
    name = type(splitter).__name__
    if name not in _SPLITTERS or type(splitter) is not getattr(model_selection, name):
        raise TypeError(f"{name} is not one of scikit-learn's splitters")
    state = vars(splitter) | getattr(splitter, "cvargs", {})
    options = {key: encode(state[key]) for key in inspect.signature(type(splitter)).parameters}
    return {"splitter": name, "options": options}


def _read_setting(settings: Fields, key: str) -> Any:
    with settings.reading(key) as content:
        match key, content:
            case "cv", {"splitter": str(name), "options": dict(options)} if name in _SPLITTERS:
                return getattr(model_selection, name)(**{k: decode(v) for k, v in options.items()})
        return _CODECS.get(key, (encode, decode))[1](content)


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
