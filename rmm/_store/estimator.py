"""An RMClassifier or an RMClassifierCV in a model file."""

import dataclasses
import fnmatch
from typing import Any

import msgspec
import numpy as np

from .._certify.fitted import OneVsOneModel, model_class
from .._data.header import Header
from .._estimator import RMClassifier, RMClassifierCV
from .._estimator.changes import changed_settings, settings_as_text
from .._estimator.design import fills, is_pairwise
from .._estimator.training import check_threshold
from .._maps import Basis, Chain, Identity, LinearTransform, LogTransform, RampBasis, RuleBasis
from .._model.sets import Set, as_set, chosen
from .._support.errors import warn
from .schema import Certificates, ClassifierFile, Maps, Search, SearchFile, require, trimmed
from .values import encode

_STAGES: dict[str, Any] = {
    stage.kind: stage for stage in (LinearTransform, LogTransform, RampBasis, RuleBasis)
}


def estimator_file(model: Any) -> ClassifierFile:
    kind = type(model).__name__
    if type(model) not in (RMClassifier, RMClassifierCV):
        hint = " Pass its best_estimator_." if hasattr(model, "best_estimator_") else ""
        raise TypeError(
            "save_model(model, path) takes an RMClassifier, an RMClassifierCV or a Solution, "
            f"not a {kind}.{hint}"
        )
    if not model.__sklearn_is_fitted__():
        raise ValueError(f"This {kind} is not fitted. Call its fit method before saving it.")
    _check_settings(model)
    fitted = model._predictor(thresholded=False)
    names, units = fitted.header.names, fitted.header.units
    is_sparse = isinstance(fitted.chain.basis, RuleBasis) and fitted.n_classes > 2
    figures = model.status_, model.gap_, model.objective_, model.n_iter_
    file = ClassifierFile(
        classes=model.classes_,
        feature_names=None if names is None else [str(name) for name in names],
        units=list(units) if units else None,
        norm=fitted.norm,
        one_against_one=isinstance(fitted, OneVsOneModel),
        weights=[trimmed(row) if is_sparse else row.tolist() for row in fitted.weights],
        intercepts=fitted.intercepts.tolist(),
        certificate=Certificates(*(figure.tolist() for figure in figures)),
        settings={name: _setting(model, name) for name in model.get_params(deep=False)},
        maps=None if fitted.chain.is_empty else _maps(fitted.chain),
        columns=fitted.header.schema,
        frame_columns=fitted.header.frame_columns,
        file_layout=model._file_layout,
        digest=model._digest,
        eps_replaced=model._eps_replaced,
        fitted_with=changed_settings(model),
        threshold_at_fit=model._threshold_at_fit,
    )
    if isinstance(model, RMClassifier):
        return file
    results = {key: column for key, column in model.cv_results_.items() if key != "params"}
    return SearchFile(**msgspec.structs.asdict(file), search=Search(model.best_index_, results))


def read_estimator(file: ClassifierFile) -> RMClassifier | RMClassifierCV:
    weights: Any = file.checked_weights()
    chain = Chain(weights.shape[1]) if file.maps is None else _read_chain(file.maps)
    require(chain.width == weights.shape[1], "maps", f"those of {weights.shape[1]} weights")
    if not (file.one_against_one and file.classes.size > 2 and isinstance(chain.basis, RuleBasis)):
        weights = np.asarray(weights)
    names, units = file.checked_labels(chain.n_features)
    model: Any = (RMClassifierCV if isinstance(file, SearchFile) else RMClassifier)(**file.settings)
    kind, intercepts = model_class(file.classes.size, file.one_against_one), file.intercepts
    header = Header(units=units, schema=file.columns, frame_columns=file.frame_columns)
    model._keep(kind(chain, weights, np.array(intercepts), file.classes, file.norm, header))
    for name, figures in msgspec.structs.asdict(file.certificate).items():
        setattr(model, f"{name}_", np.array(figures))
    if names is not None:
        model.feature_names_in_ = np.array(names, dtype=object)
    if file.file_layout is not None:
        model._file_layout = file.file_layout
    if isinstance(file, SearchFile):
        _read_search(model, file.search)
    _check_settings(model)
    model._digest, model._eps_replaced = file.digest, file.eps_replaced
    model._threshold_at_fit = file.threshold_at_fit
    model._fitted_with = settings_as_text(model) | file.fitted_with
    if model.eps is not None:
        stated = as_set(model.eps, chosen(model.norm))
        if not isinstance(model.eps, Set) and chain.fill is None:
            stated._check(np.broadcast_to(0.0, (len(stated), chain.n_features)))
    return model


def _check_settings(model: Any) -> None:
    """Those that predictions and certificates read. The next fit checks the others."""
    chosen(model.norm)
    fills(model)
    is_pairwise(model, len(model.classes_), is_uncertain=False)
    check_threshold(model.threshold, len(model.classes_))


def _setting(model: Any, name: str) -> Any:
    """A setting's value or, if that is code which predictions do not need, a stand-in for it."""
    value = getattr(model, name)
    if name == "monotonic_cst" and hasattr(value, "keys"):
        is_named = all(isinstance(key, str) for key in dict(value))
        return dict(value) if is_named else value  # a pandas Series would lose its names
    try:
        if dataclasses.is_dataclass(value):  # it would be written, but come back as a dict
            raise TypeError(f"a {type(value).__name__} holds code")
        encode(value)
        return value
    except TypeError as error:
        if name == "backend":
            stand_in = value.name
        elif name == "scoring":
            stand_in = "certified"
        elif name == "cv":
            stand_in = len(fnmatch.filter(model.cv_results_, "split*_test_score"))
        else:
            raise TypeError(f"The model's {name} cannot be saved: {error}.") from None
    warn(
        f"A model file holds no code, so {name} is saved as {stand_in!r}. Predictions are not "
        f"affected; set {name} again before refitting the loaded model."
    )
    return stand_in


def _maps(chain: Chain) -> Maps:
    parts: Any = chain.transforms + (() if isinstance(chain.basis, Identity) else (chain.basis,))
    stages = [{"kind": part.kind} | dataclasses.asdict(part) for part in parts]
    return Maps(chain.n_features, chain.fill, stages, chain.encoding)


def _read_chain(maps: Maps) -> Chain:
    kinds = [stage.get("kind") for stage in maps.stages]
    require(set(kinds) <= _STAGES.keys(), "stages", f"among {', '.join(_STAGES)}")
    stages = [msgspec.convert(stage, _STAGES[stage["kind"]]) for stage in maps.stages]
    basis = stages.pop() if stages and isinstance(stages[-1], Basis) else Identity()
    require(not any(isinstance(stage, Basis) for stage in stages), "stages", "in their order")
    return Chain(maps.n_features, maps.missing, tuple(stages), basis, maps.encoding)


def _read_search(model: RMClassifierCV, search: Search) -> None:
    results, best = search.results, search.best_index
    grid = zip(results["param_C"].tolist(), results["param_eps_scale"].tolist(), strict=True)
    params = [{"C": C, "eps_scale": scale} for C, scale in grid]
    for key, column in results.items():
        require(column.shape == (len(params),), key, "a number for each candidate")
    require(best < len(params), "best_index", "a row of the results")
    model.cv_results_ = {"params": params} | results
    model.best_index_, model.best_params_ = best, dict(params[best])
    model.best_score_ = float(results["mean_test_score"][best])
    model.C_, model.eps_scale_ = params[best]["C"], params[best]["eps_scale"]
