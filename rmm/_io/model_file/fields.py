"""Checked access to a model file's fields, and the linear rule that every kind of model has."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._model.sets import NORMS
from ..._support.types import Floats
from .values import decode, encode, typed_array

STATUSES = ("optimal", "inaccurate", "iteration_limit", "time_limit")


class DamageError(ValueError):
    """A field is absent, or holds what no release wrote."""


class Fields:
    """A JSON object whose faults are reported with their path."""

    def __init__(self, content: dict[str, Any], path: str = "") -> None:
        self.content, self.path = content, path

    @contextmanager
    def reading(self, key: str) -> Iterator[Any]:
        if key not in self.content:
            raise DamageError(f"the field {self.path}{key} is missing")
        try:
            yield self.content[key]
        except DamageError:
            raise
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise DamageError(f"in the field {self.path}{key}, {error}") from None

    def require(self, condition: Any, key: str, wanted: str) -> None:
        if not condition:
            raise DamageError(f"the field {self.path}{key} must be {wanted}")

    def section(self, key: str) -> Fields:
        with self.reading(key) as content:
            self.require(isinstance(content, dict), key, "an object")
            return Fields(content, f"{self.path}{key}.")

    def is_null(self, key: str) -> bool:
        with self.reading(key) as content:
            return content is None

    def value(self, key: str, *types: type) -> Any:
        """The decoded value, of one of ``types`` if any are given."""
        with self.reading(key) as content:
            value = decode(content)
            value = float(value) if type(value) is int and float in types else value
        wanted = " or ".join(kind.__name__.replace("NoneType", "null") for kind in types)
        self.require(not types or type(value) in types, key, wanted)
        return value

    def array(self, key: str, dtype: str, length: int | None = None) -> np.ndarray:
        with self.reading(key) as items:
            return typed_array(items, dtype, length)

    def norm(self) -> str:
        norm = self.value("norm", str)
        self.require(norm in NORMS, "norm", "l2, linf or l1")
        return norm


@dataclass(frozen=True)
class Rule:
    """k linear scores (one for two classes), each with the figures of its certificate."""

    classes: np.ndarray
    feature_names: list[str] | None
    weights: Floats  # (k, p)
    intercepts: Floats
    objective: Floats
    gap: Floats
    status: np.ndarray
    n_iter: np.ndarray

    def to_fields(self) -> dict[str, Any]:
        try:
            classes = encode(self.classes)
        except TypeError as error:
            raise TypeError(f"The labels cannot be saved: {error}. Fit with strings.") from None
        return {
            "classes": classes,
            "feature_names": self.feature_names,
            "weights": self.weights.tolist(),
            "intercepts": self.intercepts.tolist(),
            "sha256": _digest(self.weights, self.intercepts),
            "certificate": {
                key: encode(getattr(self, key).tolist())
                for key in ("status", "gap", "objective", "n_iter")
            },
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Rule:
        classes = fields.value("classes", np.ndarray)
        is_set = classes.ndim == 1 and len(set(classes.tolist())) == len(classes) >= 2
        fields.require(is_set, "classes", "two or more different labels")
        k = 1 if len(classes) == 2 else len(classes)
        with fields.reading("weights") as rows:
            fields.require(isinstance(rows, list) and len(rows) == k, "weights", f"{k} list(s)")
            p = len(rows[0])
            weights = np.array([typed_array(row, "float64", p) for row in rows])
        intercepts = fields.array("intercepts", "float64", k)
        if fields.value("sha256", str) != _digest(weights, intercepts):
            raise DamageError("the weights and intercepts do not match their checksum")
        names = None
        if not fields.is_null("feature_names"):
            fields.array("feature_names", "str", p)
            names = fields.value("feature_names")
        proof = fields.section("certificate")
        status = proof.array("status", "str", k)
        proof.require(np.isin(status, STATUSES).all(), "status", f"among {', '.join(STATUSES)}")
        objective, gap = (proof.array(key, "float64", k) for key in ("objective", "gap"))
        n_iter = proof.array("n_iter", "int64", k)
        return cls(classes, names, weights, intercepts, objective, gap, status, n_iter)


def _digest(weights: Floats, intercepts: Floats) -> str:
    # Adding zero turns -0.0 into 0.0, as tools that reformat JSON may do.
    numbers = np.concatenate([weights.ravel(), intercepts]) + 0.0
    return hashlib.sha256(numbers.astype("<f8").tobytes()).hexdigest()
