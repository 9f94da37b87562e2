"""The fields of the newest format, which docs/reference/model-files.md explains.

msgspec checks their types on reading. A field that is added later needs a default.
"""

import math
import re
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from .._data.header import FrameColumn, Schema
from .._files.options import FileLayout
from .._maps import Fill
from .._maps.encoding import Encoding
from .._model.sets import NORMS
from .._support.trimmed_rows import TrimmedRows
from .._support.types import Floats

Count = Annotated[int, msgspec.Meta(ge=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
_MOST_RULES = 10_000  # in one score


def require(condition: Any, field: str, wanted: str) -> None:
    """Refuse fields that are each well formed, but do not fit together."""
    if not condition:
        raise ValueError(f"the field {field} must be {wanted}")


class Record(msgspec.Struct, forbid_unknown_fields=True):
    """A field that this release does not know might change what the others mean."""


class Trimmed(Record):
    """A row of weights without the zeros at its ends. Each rule has a weight in one row only."""

    zeros: tuple[Count, Count]
    values: list[float]


Weights = list[list[float] | Trimmed]


def trimmed(row: Floats) -> Trimmed:
    before, values = len(row) - len(np.trim_zeros(row, "f")), np.trim_zeros(row).tolist()
    return Trimmed((before, len(row) - before - len(values)), values)


def weight_rows(rows: Weights) -> TrimmedRows:
    """Shape (k, width)."""
    parts = [row if isinstance(row, Trimmed) else Trimmed((0, 0), row) for row in rows]
    widths = {sum(part.zeros) + len(part.values) for part in parts}
    is_within = all(sum(part.zeros) <= _MOST_RULES * len(rows) for part in parts)
    require(is_within, "weights", "within the limit on rules")
    require(len(widths) == 1, "weights", "lists of one length")
    return TrimmedRows([(part.zeros[0], np.array(part.values)) for part in parts], widths.pop())


class Certificates(Record):
    """Each list has an entry for each score."""

    status: list[Literal["optimal", "inaccurate", "iteration_limit", "time_limit", "unverified"]]
    gap: list[NonNegative]
    objective: list[NonNegative]
    n_iter: list[Count]


class Maps(Record):
    n_features: Count
    missing: Fill | None
    stages: list[dict[str, Any]]  # the transforms, then any basis: each one's kind, and its arrays
    encoding: Encoding | None = None


class Search(Record):
    best_index: Count
    results: dict[str, np.ndarray]


class Solve(Record):
    method: str
    backend: str | None
    solve_time: float
    n_rows: Count
    support: list[Count]
    alpha_rows: list[Count]  # those whose multiplier is not zero
    alpha_values: list[NonNegative]
    moves: np.ndarray | None
    constraint_multipliers: tuple[np.ndarray, ...] = ()


class ModelFile(Record, kw_only=True, tag_field="kind"):
    """What every kind of model has: k scores, of which two classes need one."""

    classes: np.ndarray
    feature_names: list[str] | None
    units: list[str | None] | None = None
    norm: str  # of the sets in training
    one_against_one: bool = False
    weights: Weights
    intercepts: list[float]
    certificate: Certificates
    settings: dict[str, Any]

    def checked_weights(self) -> TrimmedRows:
        """The weights as a matrix, once the fields above are seen to fit together."""
        n_classes, proof = self.classes.size, self.certificate
        are_distinct = self.classes.ndim == 1 and len(set(self.classes.tolist())) == n_classes
        require(are_distinct and n_classes >= 2, "classes", "two or more different labels")
        is_norm = self.norm in NORMS or re.fullmatch(r"l\d[\d.e+]*|budget|custom", self.norm)
        require(is_norm, "norm", "l2, linf or l1, another order such as l3, budget or custom")
        k = math.comb(n_classes, 2) if self.one_against_one or n_classes == 2 else n_classes
        by_score: dict[str, Any] = {"weights": self.weights, "intercepts": self.intercepts}
        for field, entries in (by_score | msgspec.structs.asdict(proof)).items():
            require(len(entries) == k, field, f"a list of {k}, for {n_classes} classes")
        weights = weight_rows(self.weights)
        require(all(np.isfinite(values).all() for _, values in weights.rows), "weights", "finite")
        require(np.isfinite(self.intercepts).all(), "intercepts", "finite")
        proved_gaps = np.array(proof.gap)[np.array(proof.status) == "optimal"]
        require((proved_gaps < 1).all(), "gap", "small where the status is optimal")
        return weights

    def checked_labels(self, p: int) -> tuple[Any, Any]:
        """The names and the units of p features, each as a tuple or None."""
        names, units = self.feature_names, self.units
        require(names is None or len(names) == p, "feature_names", f"{p} names")
        require(units is None or len(units) in (1, p), "units", "a text for each feature")
        return names and tuple(names), units and tuple(units)


class SolutionFile(ModelFile, kw_only=True, tag="Solution"):
    solve: Solve


class ClassifierFile(ModelFile, kw_only=True, tag="RMClassifier"):
    maps: Maps | None = None
    columns: Schema | None
    frame_columns: tuple[FrameColumn, ...] = ()
    file_layout: FileLayout | None = None
    digest: str | None = None  # of the training rows
    eps_replaced: bool = False
    fitted_with: dict[str, str] = {}
    threshold_at_fit: float | None = None


class SearchFile(ClassifierFile, kw_only=True, tag="RMClassifierCV"):
    search: Search
