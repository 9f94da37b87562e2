"""The columns that a model makes, as formulas in the caller's columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._maps import LinearTransform, LogTransform, Transform
from .._maps.encoding import IS_MISSING, NUMBER
from .._maps.transforms.ordered_sums import GROUP
from .fitted import FittedModel
from .inputs import categories_of
from .spelling import Spelling


@dataclass(frozen=True, eq=False)
class Formula:
    """One of the caller's columns, a 0/1 feature of one, a weighted sum or a logarithm."""

    text: str
    unit: str = ""
    source: int | None = None  # the caller's column, for the first two kinds
    code: int = NUMBER  # as in ``Encoding``
    parts: tuple[tuple[float, Formula], ...] = ()  # a sum's weights, and what they multiply
    log_of: Formula | None = None

    @cached_property
    def slopes(self) -> dict[Formula, float]:
        """The weights on formulas that are no sums."""
        slopes: dict[Formula, float] = defaultdict(float)
        for weight, part in self.parts:
            for inner, slope in part.slopes.items():
                slopes[inner] += weight * slope
        return slopes or {self: 1.0}

    @cached_property
    def sources(self) -> list[int]:
        """The caller's columns that it uses."""
        if self.source is not None:
            return [self.source]
        inner = [self.log_of] if self.log_of else [part for _, part in self.parts]
        return list(dict.fromkeys(source for part in inner for source in part.sources))


def formulas(fitted: FittedModel, spelling: Spelling | None = None) -> list[Formula]:
    """Of the columns that reach the basis: for pandas if given a spelling, and else for people."""
    header, encoding, made = fitted.header, fitted.chain.encoding, []
    codes = [NUMBER] * fitted.chain.n_features if encoding is None else encoding.codes.tolist()
    for at, code in zip(fitted.chain.sources.tolist(), codes, strict=True):
        name, categories = header.name(at), categories_of(fitted, at) or []
        if code == NUMBER:
            text = spelling.filled(at) if spelling else name
        elif code == IS_MISSING:
            text = " or ".join(spelling.is_missing(at)) if spelling else f"{name} is missing"
        elif spelling:
            text = spelling.in_category(at, categories[code])
        else:
            text = f"{name} == {categories[code]!r}"
        made.append(Formula(text, header.unit(at) if code == NUMBER else "", at, code))
    return transformed(made, fitted.chain.transforms, spelling)


def transformed(
    columns: list[Formula],
    transforms: Sequence[Transform],
    spelling: Spelling | None,
    *,
    clipped: bool = False,
) -> list[Formula]:
    """The columns that the transforms make. ``clipped`` is as in ``Spelling.logarithm``."""
    for step in transforms:
        if isinstance(step, LogTransform):
            columns = list(columns)
            for at in step.columns:
                columns[at] = _logarithm(columns[at], spelling, clipped)
            continue
        assert isinstance(step, LinearTransform)
        columns = [_sum(row, columns) for row in step.matrix]
        for at, name in enumerate(() if spelling else step.names(None) or ()):
            if columns[at].code == NUMBER:
                columns[at] = Formula(name, columns[at].unit)
    return columns


def _logarithm(column: Formula, spelling: Spelling | None, clipped: bool) -> Formula:
    logged = Formula(f"log({column.text})", column.unit and f"log({column.unit})", log_of=column)
    if spelling is None:
        return logged
    text = spelling.logarithm(column.text, is_sum=column.source is None, clipped=clipped)
    return replace(logged, text=text)


def _sum(weights: np.ndarray, columns: list[Formula]) -> Formula:
    """It is written in the order in which ``ordered_sums`` adds, so that both round alike."""
    parts = tuple((float(weights[at]), columns[at]) for at in np.flatnonzero(weights))
    if len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1]
    texts = [_added(parts[start : start + GROUP]) for start in range(0, len(parts), GROUP)]
    text = " + ".join(f"({text})" for text in texts) if len(texts) > 1 else "".join(texts) or "0"
    units = {part.unit for _, part in parts}
    return Formula(text, units.pop() if len(units) == 1 else "", parts=parts)


def _added(parts: Sequence[tuple[float, Formula]]) -> str:
    text = ""
    for weight, part in parts:
        # A weight keeps its point, and a 0/1 feature its weight, so that the sum is of floats.
        term = f"({part.text})" if part.parts or part.code != NUMBER else part.text
        term = term if abs(weight) == 1 and part.code == NUMBER else f"{abs(weight)!r} * {term}"
        text += (" - " if weight < 0 else " + ") + term if text else "-" * (weight < 0) + term
    return text
