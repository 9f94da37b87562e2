"""From training rows to problems: the maps, the scaling and the tasks that they all share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from .._data.header import Header
from .._data.validation import check_choice, check_flag
from .._maps import Chain, RuleBasis
from .._maps.bases.base import TrainableBasis
from .._maps.bases.trainer import Trainer, TwoClasses
from .._maps.choices import check_maps
from .._maps.rule_search.trainer import PendingRules
from .._model.constraints import Constraints, check_constraints, listed_constraints
from .._model.penalty import check_monotonic_cst
from .._model.sets import Region
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .._support.types import Floats, Indices
from .enlarged import enlargement
from .multiclass import MOST_PAIRED_CLASSES, Reduction, Task, reduction_for
from .scaling import Scaling
from .training import ONLY_BINARY, TrainingSet, split_weights


@dataclass(frozen=True, eq=False)
class Design:
    """All that was learned or chosen before solving. With the data, it gives the problems again."""

    chain: Chain
    scaling: Scaling | None
    reduction: Reduction
    eps_scale: float
    weights: Floats | None  # each row's own
    header: Header  # of the features that the solver sees
    options: dict[str, Any]  # those of ``pose_placed``, apart from C
    class_weights: Floats | None = None  # up to release 0.3, they were part of ``weights``

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "tournament" in state:  # its name in release 0.2
            state["reduction"] = state.pop("tournament")
        if type(state["chain"].basis) is RuleBasis:  # as release 0.3 marked a search for rules
            state["chain"] = replace(state["chain"], basis=PendingRules.of([]))
        vars(self).update(state)

    @property
    def basis(self) -> TrainableBasis:
        return cast(TrainableBasis, self.chain.basis)

    def row_weights(self, indices: Indices) -> Floats | None:
        """Each row's own weight times that of its class; None if all are 1."""
        if self.class_weights is None:
            return self.weights
        return self.class_weights[indices] * (1.0 if self.weights is None else self.weights)

    def with_rows(self, region: Region, indices: Indices, weights: Floats | None) -> Prepared:
        """``weights`` are the sample weights, which only a search for features reads."""
        self.chain.require_bounded(region)
        if self.scaling is not None:
            region = self.scaling.apply(region.placed())
        trainer = self.basis.trainer(region, indices, weights)
        return Prepared(self, trainer, indices, self.row_weights(indices), is_dask(region.points))


@dataclass(frozen=True, eq=False)
class Prepared:
    """A design with its data, ready to be solved for any C."""

    design: Design
    trainer: Trainer
    indices: Indices  # each row's class
    weights: Floats | None
    streamed: bool
    enlargement: str | None = None  # how the sets were enlarged, if they were

    def two_classes(self, task: Task, C: float | None) -> TwoClasses:
        design, weights = self.design, task.weights(self.indices, self.weights)
        options = design.options | {"C": C}
        return TwoClasses(self.indices == task.own, weights, design.header, options)


def prepare(model: Any, data: TrainingSet, eps_scale: float) -> Prepared:
    classes, indices = np.unique(data.y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. Pass rows of two or more."
        )
    class_weights, weights = split_weights(model.class_weight, classes, indices, data.weights)
    names, constraints = data.header.names, _constraints(model, data, len(classes))
    chain, region = fit_chain(model, replace(data, eps=eps_scale * data.eps), indices)
    bounded = chain.basis.saturates  # ramps are on one scale, whatever goes in
    scaling = None
    if check_flag(model.standardize, "standardize") and not bounded:
        region.require_bounded()
        scaling = Scaling.fit(region.points, data.weights, centre=model.fit_intercept)
    options = {name: getattr(model, name) for name in ("fit_intercept", "loss", "l1_ratio", "tol")}
    options["monotonic_cst"] = _signs(model.monotonic_cst, chain, names, len(classes))
    options["constraints"] = listed_constraints(model.constraints)
    if constraints is not None and scaling is not None:
        standardized = constraints.on_moved(scaling.shift, 1 / scaling.scale)
        options["constraints"] = standardized.in_scipy(model.fit_intercept)
    present = np.flatnonzero(np.bincount(indices, data.weights))
    design = Design(
        chain,
        scaling,
        reduction_for(classes, present, data.pairwise),
        eps_scale,
        weights,
        Header(None if bounded else chain.names(names)),
        options,
        class_weights,
    )
    prepared = design.with_rows(region, indices, data.weights)
    return replace(prepared, enlargement=enlargement(model, data, chain, region))


def fit_chain(model: Any, data: TrainingSet, indices: Indices) -> tuple[Chain, Region]:
    schema, rows = data.header.schema, (data.X, indices, data.eps, data.weights)
    return Chain.fit(
        check_maps(model.features),
        *rows,
        data.header.names,
        missing=model.missing,
        categories=schema.categories if schema else None,
    )


def fills(model: Any) -> bool:
    return check_choice(model.missing, "missing", ("error", "range", "indicator")) != "error"


def is_pairwise(model: Any, n_classes: int, is_uncertain: bool) -> bool:
    """Against the rest, a class is a minority, which uncertainty flattens to a constant."""
    choice = check_choice(model.multi_class, "multi_class", ("auto", "ovr", "ovo"))
    if choice != "auto":
        return choice == "ovo"
    return n_classes <= MOST_PAIRED_CLASSES and (is_uncertain or bool(check_maps(model.features)))


def _constraints(model: Any, data: TrainingSet, n_classes: int) -> Constraints | None:
    """They act on one weight for each of the caller's features, so there must be no others."""
    if not (given := listed_constraints(model.constraints)):
        return None
    keyword, schema = Option("constraints"), data.header.schema
    if n_classes > 2:
        why = Message(f", but there are {n_classes}. Fit two classes, or leave out ", keyword, ".")
        raise ValueError(Message(f"{ONLY_BINARY} Two classes are needed for ", keyword, why))
    for is_used, other in (
        (check_maps(model.features), Option("features")),
        (schema and schema.categories, Option("categorical_features")),
        (model.missing == "indicator", Option("missing", "indicator")),
    ):
        if is_used:
            why = Message(" act on one weight for each feature, but ", other, " makes others. ")
            cure = "Leave out one of the two, or make those features yourself."
            raise ValueError(Message(keyword, why, cure))
    return check_constraints(given, data.X.shape[1], model.fit_intercept)


def _signs(given: Any, chain: Chain, names: Any, n_classes: int) -> Floats | None:
    """``monotonic_cst``, checked, as the basis takes it."""
    if given is None:
        return None
    names, keyword = chain.names(names), Option("monotonic_cst")
    try:
        signs = check_monotonic_cst(given, chain.n_own, names and names[: chain.n_own])
    except ValueError as error:
        after = " After Linear, the features are those that it makes." if chain.n_mixed else ""
        raise ValueError(Message(error, after)) from None
    if signs is None:
        return None
    if n_classes > 2:
        why = f", but there are {n_classes}: a score that rises for one class falls for another. "
        cure = Message("Fit two classes, or leave out ", keyword, ".")
        raise ValueError(Message(f"{ONLY_BINARY} Two classes are needed for ", keyword, why, cure))
    chain.refuse_categories(np.flatnonzero(signs), keyword, names)
    signs = np.pad(signs, (0, chain.n_columns - chain.n_own))
    return cast(TrainableBasis, chain.basis).signs(signs)
