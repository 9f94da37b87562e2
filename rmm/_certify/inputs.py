"""Keep eps and y in step with the rows of X, in memory or on Dask."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.containers import as_table, plain_block
from .._data.gate import TableBars, admit, header_of
from .._data.reading import UnstatedError
from .._data.recipe import Recipe
from .._model.sets import Box, Set, as_set
from .._model.sets.streamed import in_blocks, with_known_rows
from .._rows.dask_order import computed
from .._rows.finite import check_finite
from .._support.kinds import is_dask
from .._support.types import Floats, Matrix
from .fitted import FittedModel
from .model import our_estimator, read_model


def read_inputs(
    model: Any, X: Any, y: Any, eps: Any, norm: str | None, sample_weight: Any = None
) -> tuple[FittedModel, Matrix, Any, Set, Any]:
    """The fitted model, then X, y, the sets and the weights as the gate lets them through.

    If eps is None, the sets are those that the model states.
    """
    fitted = read_model(model)
    if eps is None:
        eps = _own_eps(model)
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight, header=fitted.header)
    if isinstance(eps, TableBars):
        eps = eps_of_bars(eps, fitted.header.recipe, norm, fitted.norm)
    return fitted, table.values, y, as_set(eps, norm, fitted.norm), sample_weight


def eps_of_bars(bars: TableBars, recipe: Recipe | None, norm: str | None, default: str) -> Any:
    """A ``Box`` if only a box can hold the bars; else they take their shape from the norm."""
    below, above = bars
    if above is not None and norm not in (None, "linf"):
        raise ValueError(f"Bars below and above make a box, not norm={norm!r}. Leave norm out.")
    # A model's range belongs to its box, so it lapses under an attack of another shape.
    clip = recipe.clip if recipe and norm in (None, "linf") else None
    is_endless = (norm or default) == "linf" and not is_dask(below) and np.isinf(below).any()
    return Box(below, above, clip=clip) if above is not None or clip or is_endless else below


def has_errors(model: Any) -> bool:
    """Whether the model finds each row's error bars in its table."""
    recipe = header_of(our_estimator(model)).recipe
    return recipe is not None and recipe.states_errors


def states_errors(model: Any) -> bool:
    """Whether the model itself says how far new rows may move."""
    if has_errors(model):
        return True
    model = our_estimator(model)
    if model is None or model.eps is None or not is_shared(model.eps):
        return False
    return not in_memory(as_set(model.eps, None))._is_zero


def _own_eps(model: Any) -> Any:
    if not states_errors(model):
        raise UnstatedError(
            "eps is None, and the model states no errors of its own: an eps that was passed to fit "
            "belongs to the training rows. Pass eps for these rows, or 0 if they are exact."
        )
    return TableBars() if has_errors(model) else our_estimator(model).eps


def shape_of(eps: Any) -> tuple[Any, ...]:
    """The shape, with NaN for a length that Dask does not know. Computes nothing."""
    return eps.shape if isinstance(eps, Set) else as_table(eps, "eps").shape


def is_shared(eps: Any) -> bool:
    """Whether eps is the same for every row: a scalar, of shape (1, p), or a set of one row."""
    shape = shape_of(eps)
    return not shape or (shape[0] == 1 and (len(shape) > 1 or isinstance(eps, Set)))


def in_memory(stated: Set) -> Set:
    lazy = {name: values for name, values in stated._sizes.items() if is_dask(values)}
    return stated._resized(dict(zip(lazy, computed(*lazy.values()), strict=True)))


def map_rows(
    function: Callable[[Floats, Set, int], Floats],
    rows: Any,
    stated: Set,
    *,
    width: int,
    n_features: int | None = None,
    finite: bool = False,
) -> Any:
    """Lazily, ``function(block, its sets, its first row)`` on each block of a 2-D Dask array.

    Each result has ``width`` columns. ``n_features`` is given if the rows are scores, and not X.
    """
    import dask.array as da

    rows, p = rows.rechunk({1: -1}), n_features or rows.shape[1]
    sizes = {name: values for name, values in stated._sizes.items() if not is_shared(values)}
    stated = in_memory(stated._resized(dict.fromkeys(sizes, np.zeros(()))))
    if len(stated) > 1:
        raise ValueError("A covariance for each row is not available on Dask. Pass X.compute().")
    if stated.shape[1:] and stated.shape[-1] not in (1, p):
        raise ValueError(
            f"eps has shape {stated.shape}, but X has {p} features. Pass one bar for each."
        )

    def on_block(block: Any, *tables: Any, block_info: Any = None) -> Floats:
        if block.shape[0] == 0:
            return np.empty((0, width))
        first_row = block_info[0]["array-location"][0][0] if block_info else 0
        block = plain_block(block)
        if finite and not np.isnan(first_row):
            check_finite(block, "X", first_row)
        try:
            return function(
                block, stated._resized(dict(zip(sizes, tables, strict=True))), first_row
            )
        except ValueError as error:
            start = "the start of a block" if np.isnan(first_row) else f"row {first_row}"
            raise ValueError(f"Counting rows from {start}: {error}") from None

    tables = list(sizes.values())
    narrow = n_features is not None and all(table.shape[1:] in ((), (1,)) for table in tables)
    if tables and narrow and np.isnan(rows.shape[0] + sum(table.shape[0] for table in tables)):
        # Lining up chunks of unknown size would cost a pass, and these arrays are only n long.
        # As a ``delayed`` they would be optimised apart, and no longer share their source.
        indexed = [
            (t, (f"k{i}", f"l{i}")[: t.ndim] if is_dask(t) else None) for i, t in enumerate(tables)
        ]
        return da.blockwise(
            on_block,
            "ab",
            *(rows, "ij"),
            *(part for pair in indexed for part in pair),
            new_axes={"a": (rows.shape[0],), "b": width},
            concatenate=True,
            meta=np.empty((0, 0)),
        )
    rows = with_known_rows(rows) if tables else rows
    tables = [in_blocks(table, name, rows, p) for name, table in sizes.items()]
    chunks = rows.chunks[0], (width,)
    return da.map_blocks(on_block, rows, *tables, chunks=chunks, meta=np.empty((0, 0)))
