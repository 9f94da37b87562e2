"""From training rows to problems: the maps, the scaling and the tasks that they all share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from .._data.header import Header
from .._data.validation import check_choice, check_flag
from .._maps import Chain, RuleBasis
from .._maps.bases.base import AdditiveBasis
from .._maps.choices import Rules, check_maps
from .._model.penalty import check_monotonic_cst
from .._model.posing import PosedProblem, pose_placed
from .._model.sets import CentredSets, Region
from .._support.kinds import is_dask
from .._support.types import Floats, Indices
from .growing import Candidates, Growing
from .multiclass import Reduction, Task, reduction_for
from .scaling import Scaling
from .training import TrainingSet, row_weights


@dataclass(frozen=True, eq=False)
class Design:
    """All that was learned or chosen before solving. With the data, it gives the problems again."""

    chain: Chain
    scaling: Scaling | None
    reduction: Reduction
    eps_scale: float
    weights: Floats | None  # each row's, with its class's
    header: Header  # of the features that the solver sees
    options: dict[str, Any]  # those of ``pose_placed``, apart from C

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "tournament" in state:  # its name in release 0.2
            state["reduction"] = state.pop("tournament")
        vars(self).update(state)

    def place(self, region: Region) -> CentredSets:
        self.chain.require_bounded(region)
        placed = cast(AdditiveBasis, self.chain.basis).placed(region)
        return placed if self.scaling is None else self.scaling.apply(placed)

    def with_rows(self, region: Region, indices: Indices) -> Prepared | Growing:
        """The problems again, for checking their answers."""
        if isinstance(self.chain.basis, RuleBasis):
            return Growing(self, region, indices)
        return Prepared(self, self.place(region), indices)

    def pose(
        self, placed: CentredSets, indices: Indices, task: Task, C: float | None
    ) -> PosedProblem:
        weights = task.weights(indices, self.weights)
        return pose_placed(placed, indices == task.own, weights, self.header, C=C, **self.options)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A design with its data, ready to be solved for any C."""

    design: Design
    placed: CentredSets
    indices: Indices  # each row's class

    @property
    def streamed(self) -> bool:
        return is_dask(self.placed.centres)

    def pose(self, task: Task, C: float | None, found: object = None) -> PosedProblem:
        return self.design.pose(self.placed, self.indices, task, C)


def prepare(model: Any, data: TrainingSet, eps_scale: float) -> Prepared | Growing:
    classes, indices = np.unique(data.y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}. Pass rows of two or more."
        )
    weights = row_weights(model.class_weight, classes, indices, data.weights)
    maps, names = check_maps(model.features), data.header.names
    chain, region = fit_chain(model, replace(data, eps=eps_scale * data.eps), indices)
    bounded = chain.basis.saturates  # ramps are on one scale, whatever goes in
    scaling = None
    if check_flag(model.standardize, "standardize") and not bounded:
        region.require_bounded()
        scaling = Scaling.fit(region.points, data.weights, centre=model.fit_intercept)
    options = {name: getattr(model, name) for name in ("fit_intercept", "loss", "l1_ratio", "tol")}
    options["monotonic_cst"] = _signs(model.monotonic_cst, chain, names, len(classes))
    present = np.flatnonzero(np.bincount(indices, weights))
    design = Design(
        chain,
        scaling,
        reduction_for(classes, present, is_pairwise(model)),
        eps_scale,
        None if weights is None else weights.copy(),
        Header(None if bounded else chain.names(names)),
        options,
    )
    if isinstance(chain.basis, RuleBasis):
        candidates = Candidates.of(cast(Rules, maps[-1]), region, indices, data.weights)
        return Growing(design, region, indices, candidates)
    return Prepared(design, design.place(region), indices)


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


def is_pairwise(model: Any) -> bool:
    choice = check_choice(model.multi_class, "multi_class", ("auto", "ovr", "ovo"))
    return choice == "ovo" or (choice == "auto" and bool(check_maps(model.features)))


def _signs(given: Any, chain: Chain, names: Any, n_classes: int) -> Floats | None:
    """A column's sign goes to every feature that rises with it. Rules take it as it is."""
    if given is None:
        return None
    names = chain.names(names)
    try:
        signs = check_monotonic_cst(given, chain.n_own, names and names[: chain.n_own])
    except ValueError as error:
        after = " After Linear, the features are those that it makes." if chain.n_mixed else ""
        raise ValueError(f"{error}{after}") from None
    if signs is None:
        return None
    if n_classes > 2:
        raise ValueError(
            f"monotonic_cst needs two classes, but y has {n_classes}: a score that rises for one "
            "class falls for another. Fit two classes, or leave monotonic_cst out."
        )
    chain.refuse_categories(np.flatnonzero(signs), "monotonic_cst", names)
    signs = np.pad(signs, (0, chain.n_columns - chain.n_own))
    if not isinstance(chain.basis, AdditiveBasis):
        return signs
    return signs[chain.basis.sources(chain.n_columns)]
