"""Fitted feature maps and the ranges of missing cells, in a model file."""

import dataclasses
from typing import Any

import numpy as np

from .._maps import (
    Basis,
    Chain,
    Fill,
    Identity,
    LinearTransform,
    LogTransform,
    RampBasis,
    RuleBasis,
)
from .._maps.encoding import Encoding
from .fields import Fields, digest
from .values import decode, encode

_STAGES: dict[str, Any] = {
    stage.kind: stage for stage in (LinearTransform, LogTransform, RampBasis, RuleBasis)
}


def chain_fields(chain: Chain) -> dict[str, Any]:
    return {
        "n_features": chain.n_features,
        "missing": chain.fill and _arrays(chain.fill),
        **({"encoding": _arrays(chain.encoding)} if chain.encoding else {}),
        "stages": [{"kind": stage.kind} | _arrays(stage) for stage in _stages(chain)],
        "sha256": _checksum(chain),
    }


def read_chain(fields: Fields, width: int) -> Chain:
    """The chain that leads to ``width`` weights."""
    if "maps" not in fields.content:
        return Chain(width)
    stored = fields.section("maps")
    with stored.reading("missing") as content:
        fill = None if content is None else _built(Fill, content)
    with stored.reading("stages") as content:
        stages = tuple(_built(_STAGES.get(dict(each).get("kind", "")), each) for each in content)
    encoding = None
    if "encoding" in stored.content:
        with stored.reading("encoding") as content:
            encoding = _built(Encoding, content)
    basis: Basis = Identity()
    if stages and isinstance(stages[-1], Basis):
        stages, basis = stages[:-1], stages[-1]
    stored.require(not any(isinstance(each, Basis) for each in stages), "stages", "in their order")
    chain = Chain(stored.value("n_features", int), fill, stages, basis, encoding)
    with fields.reading("maps"):
        stored.require(stored.value("sha256", str) == _checksum(chain), "sha256", "their checksum")
        fields.require(chain.width == width, "maps", f"those of {width} weights")
    return chain


def _stages(chain: Chain) -> tuple[Any, ...]:
    """A file lists the transforms and the basis together, and leaves out the identity."""
    if isinstance(chain.basis, Identity):
        return chain.transforms
    return (*chain.transforms, chain.basis)


def _parts(part: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}


def _arrays(part: Any) -> dict[str, Any]:
    return {name: encode(array) for name, array in _parts(part).items()}


def _built(kind: Any, content: Any) -> Any:
    if kind is None:
        raise ValueError(f"each kind must be among {', '.join(_STAGES)}")
    arrays = {name: decode(value) for name, value in dict(content).items() if name != "kind"}
    for field in dataclasses.fields(kind):
        if not isinstance(arrays.get(field.name), np.ndarray | type(field.default)):
            raise ValueError(f"{field.name} must be an array")
    return kind(**arrays)


def _checksum(chain: Chain) -> str:
    parts = chain.fill, chain.encoding, *_stages(chain)
    arrays = [a for part in parts if part for a in _parts(part).values()]
    numbers = [array for array in arrays if array is not None and array.dtype.kind in "if"]
    return digest(np.array([chain.n_features]), *numbers)
