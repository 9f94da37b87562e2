"""Find the steps of a Dask graph that are not known to keep the order of rows.

Dask plans a frame anew for each selection of its columns, so a step that may reorder rows can give
X one order and y another. A frame's step is trusted only if it is listed here. Steps on arrays
address rows by position, and are trusted, as are the functions that load the data.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._support.kinds import is_dask

_KEEP_ORDER = re.compile(
    r"""
    # Sources, beside the loaders that have no input
    fromdelayed | delayed.* | .*from-dask-array | _to_string_dtype
    # Columns, their names and their types
    | getitem | getattr | assign(_index)? | Drop | rename\w* | Rename\w+ | ColumnsSetter | copy
    | _DeepCopy | add_(prefix|suffix) | to_(frame|series|records|numeric|timedelta|timestamp)
    | To(Datetime|Numeric) | astype | convert_dtypes | _categorize_block | GetDummies | values
    | reset_index | SetIndexBlockwise
    # Cell by cell, beside the operators and NumPy's functions
    | r?(add|sub|mul|div|truediv|floordiv|mod|pow) | MethodOperator | fillna | replace | where
    | mask | clip | round | between | isin | isna | notnull | map | apply | eval | CaseWhen
    | FunctionMap | PropertyMap | combine_first | sum | mean | std | var | min | max | any | all
    # Filters, and partitions that are cut or joined in turn
    | dropna | query | loc | partitions | blockwise(head|tail) | _return_input
    | repartition(to\w+|divisions|size|-split)?
    | split(-repartition\w+)? | stackpartition\w* | ConcatU?n?[iI]ndexed
    # Running totals, windows, and the statistics of whole columns
    | cum(sum|prod|min|max|ulativefinalize) | TakeLast | fromscalars | fillna_check
    | createoverlappingpartitions | overlap-(prepend|append).* | _overlap_chunk
    | chunk | mean_aggregate
    | (sum|count|var|min|max|len|size|any|all)-tree | \w*quantile\w*(-[12])?
    # What has a new name in each graph, though the shuffle that it serves has not; and our own
    | zpartd | (shuffle-)?barrier | shuffle-partition | _bundle | rmm-frame | _index_as_series
    | _with_block
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(r"-?[0-9a-f]{32}.*")
_ON_FRAMES = ("dask.dataframe", "distributed.shuffle", "pandas", f"{__package__}.dask_frames")


def reordering_steps(data: Any) -> dict[str, str]:
    """For each group of tasks that may reorder rows, by its name in the graph, what it does."""
    graph = data.__dask_graph__() if is_dask(data) else {}
    reordering: dict[str, str] = {}
    seen = set()
    for key, task in graph.items():
        if (name := _name(key)) not in seen and (steps := list(_steps(name, task))):
            seen.add(name)
            unknown = [step for step, _ in steps if not _keeps_order(step)]
            if unknown and any(_works_on_frames(function) for _, function in steps):
                reordering[name] = ", ".join(unknown)
    return reordering


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _steps(name: str, task: Any) -> Iterator[tuple[str, Any]]:
    """The label and function of a task, or of those fused into it. Sources have none."""
    from dask.task_spec import Task
    from dask.utils import apply

    if isinstance(task, tuple) and task and callable(task[0]):
        function, arguments = task[0], task[1:]
    elif isinstance(task, Task):
        function, arguments = task.func, task.args
    else:
        return
    inner = arguments[0] if arguments and isinstance(arguments[0], dict) else {}
    if "from-dask-array" not in name and any(isinstance(part, Task) for part in inner.values()):
        for key, part in inner.items():
            yield from _steps(_name(key), part)
        return
    if isinstance(task, Task) and not task.dependencies:
        return
    label = _TOKEN.sub("", name)
    if label == "operation":  # the name of many steps, which their classes tell apart
        label = getattr(function, "__qualname__", label).partition(".")[0]
    yield label, arguments[0] if function is apply else function


def _works_on_frames(function: Any) -> bool:
    from dask.utils import methodcaller

    if isinstance(function, methodcaller):
        return not hasattr(np.ndarray, function.method)
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.startswith(_ON_FRAMES)


def _keeps_order(step: str) -> bool:
    is_arithmetic = step in operator.__all__ or isinstance(vars(np).get(step), np.ufunc)
    return is_arithmetic or bool(_KEEP_ORDER.fullmatch(step))
