"""Checked access to a model file's fields, and the scores that every kind of model has."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._model.sets import NORMS
from .._support.types import Floats
from .values import decode, encode, typed_array

STATUSES = ("optimal", "inaccurate", "iteration_limit", "time_limit")
_MOST_RULES = 10_000  # in one score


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

    def norm(self, key: str = "norm") -> str:
        norm = self.value(key, str)
        known = norm in (*NORMS, "custom") or re.fullmatch(r"l\d[\d.e+]*", norm)
        self.require(known, key, "l2, linf or l1, another order such as l3, or custom")
        return norm

    def optional(self, key: str, default: Any, *types: type) -> Any:
        """A field of format 2, which is written only where it differs from its default."""
        return self.value(key, *types) if key in self.content else default

    def units(self, p: int) -> tuple[str | None, ...] | None:
        units = self.optional("units", None, tuple)
        if units is not None:
            is_text = all(unit is None or type(unit) is str for unit in units)
            self.require(is_text and len(units) in (1, p), "units", "a text a feature")
        return units


@dataclass(frozen=True)
class StoredScores:
    """k scores (one for two classes), each with the figures of its certificate."""

    classes: np.ndarray
    feature_names: list[str] | None
    weights: Floats  # (k, p)
    intercepts: Floats
    objective: Floats
    gap: Floats
    status: np.ndarray
    n_iter: np.ndarray

    def to_fields(self, trimmed: bool = False) -> dict[str, Any]:
        """``trimmed`` suits rules, each of which has a weight in one score only."""
        try:
            classes = encode(self.classes)
        except TypeError as error:
            raise TypeError(f"The labels cannot be saved: {error}. Fit with strings.") from None
        return {
            "classes": classes,
            "feature_names": self.feature_names,
            "weights": list(map(_trimmed, self.weights)) if trimmed else self.weights.tolist(),
            "intercepts": self.intercepts.tolist(),
            "sha256": digest(self.weights, self.intercepts),
            "certificate": {
                key: encode(getattr(self, key).tolist())
                for key in ("status", "gap", "objective", "n_iter")
            },
        }

    @classmethod
    def from_fields(cls, fields: Fields, pairwise: bool = False) -> StoredScores:
        classes = fields.value("classes", np.ndarray)
        is_set = classes.ndim == 1 and len(set(classes.tolist())) == len(classes) >= 2
        fields.require(is_set, "classes", "two or more different labels")
        k = math.comb(len(classes), 2) if pairwise or len(classes) == 2 else len(classes)
        with fields.reading("weights") as rows:
            wanted = f"{k} list(s), for {len(classes)} classes"
            fields.require(isinstance(rows, list) and len(rows) == k, "weights", wanted)
            if isinstance(rows[0], dict):
                rows = [_untrimmed(dict(row), k) for row in rows]
            p = len(rows[0])
            weights = np.array([typed_array(row, "float64", p) for row in rows])
        intercepts = fields.array("intercepts", "float64", k)
        if fields.value("sha256", str) != digest(weights, intercepts):
            raise DamageError("the weights and intercepts do not match their checksum")
        for key, values in (("weights", weights), ("intercepts", intercepts)):
            fields.require(np.isfinite(values).all(), key, "finite")
        names = None
        if not fields.is_null("feature_names"):
            fields.array("feature_names", "str", None if "maps" in fields.content else p)
            names = fields.value("feature_names")
        proof = fields.section("certificate")
        status = proof.array("status", "str", k)
        proof.require(np.isin(status, STATUSES).all(), "status", f"among {', '.join(STATUSES)}")
        objective, gap = (proof.array(key, "float64", k) for key in ("objective", "gap"))
        n_iter = proof.array("n_iter", "int64", k)
        for key, values in (("gap", gap), ("objective", objective), ("n_iter", n_iter)):
            proof.require((values >= 0).all(), key, "zero or above")
        proof.require((gap[status == "optimal"] < 1).all(), "gap", "small where it is optimal")
        return cls(classes, names, weights, intercepts, objective, gap, status, n_iter)


def _trimmed(row: Floats) -> dict[str, Any]:
    before, values = len(row) - len(np.trim_zeros(row, "f")), np.trim_zeros(row).tolist()
    return {"zeros": [before, len(row) - before - len(values)], "values": values}


def _untrimmed(row: dict[str, Any], k: int) -> list[Any]:
    before, after = typed_array(row.get("zeros"), "int64", 2).tolist()
    if not 0 <= before + after <= _MOST_RULES * k:
        raise ValueError("there are more zeros than a model can have rules")
    return [0.0] * before + list(row.get("values", ())) + [0.0] * after


def digest(*arrays: np.ndarray) -> str:
    # Adding zero turns -0.0 into 0.0, as tools that reformat JSON may do.
    numbers = np.concatenate([array.ravel() for array in arrays]) + 0.0
    numbers[np.isnan(numbers)] = -1  # NaN has many bit patterns
    return hashlib.sha256(numbers.astype("<f8").tobytes()).hexdigest()
