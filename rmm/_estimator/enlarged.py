"""Training may use larger sets than were stated. A proof of infeasibility then says less."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._maps import Chain, LogTransform
from .._model.sets import Region
from .._support.errors import InfeasibleError
from .._support.messages import Message, Option
from .training import TrainingSet


def enlargement(model: Any, data: TrainingSet, chain: Chain, region: Region) -> str | None:
    """How training enlarges the sets, if it may do so."""
    has_log = any(isinstance(transform, LogTransform) for transform in chain.transforms)
    if chain.basis.saturates and not region.is_still.all():
        return "under ramps, it takes a box round each"
    if has_log and (chain.n_mixed or not region.is_box) and not region.is_still.all():
        return "a logarithm bends each, so it takes a set round the result"
    if model.missing == "range" and np.isnan(data.X.sum()):
        return "a missing cell takes its column's whole range"
    if chain.fill is not None and np.isnan([*map(np.sum, data.eps._sizes.values())]).any():
        return "a blank bar takes its column's largest"
    return None


def about_enlarged_sets(error: InfeasibleError, how: str) -> Message:
    """It replaces the solver's message, which would take those sets for the stated ones."""
    return Message(
        f"Training enlarges the sets: {how}. No classifier has a hard margin on the enlarged "
        f"sets, as {len(error.rows)} of the rows prove. The proof concerns only those sets, so one "
        "may still exist for the sets as they were stated. Lower ",
        Option("eps_scale"),
        ", which changes no certificate's sets, or pass a finite ",
        Option("C"),
        ".",
    )
