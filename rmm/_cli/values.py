"""The kinds of value that flags take."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def _checked(convert: Callable[[str], T], is_fine: Callable[[T], bool], wanted: str) -> Any:
    def parse(text: str) -> T:
        try:
            if is_fine(value := convert(text)):
                return value
        except (ValueError, KeyError):
            pass
        raise ArgumentTypeError(f"{text!r} is not {wanted}")

    return parse


positive = _checked(float, lambda value: value > 0, "a number above zero")
size = _checked(float, lambda value: 0 <= value < math.inf, "a finite number, zero or above")
finite = _checked(float, math.isfinite, "a finite number")
share = _checked(float, lambda value: 0 <= value <= 1, "a number from 0 to 1")
count = _checked(int, lambda value: value >= 1, "a whole number, 1 or more")
folds = _checked(int, lambda value: value >= 2, "a whole number, 2 or more")
seed = _checked(int, lambda value: value >= 0, "a whole number, 0 or more")
jobs = _checked(int, lambda value: value >= 1 or value == -1, "a count, or -1 for every core")
decimal = _checked(
    lambda text: {"point": ".", "comma": ","}.get(text, text),
    lambda mark: mark in (".", ","),
    "point or comma",
)
separator = _checked(
    lambda text: SEPARATORS.get(text, text),
    lambda mark: len(mark) == 1 and not mark.isalnum() and mark not in '"\r\n.+-',
    "comma, semicolon, tab, space or one punctuation mark",
)


def several(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: [parse(part) for part in text.split(",")]


def _ends(text: str) -> tuple[float | None, float | None]:
    first, second = (end.strip() for end in text.split(","))
    low, high = float(first or "-inf"), float(second or "inf")
    if not low < high:
        raise ValueError
    return None if math.isinf(low) else low, None if math.isinf(high) else high


clip = _checked(_ends, lambda ends: ends != (None, None), "LOW,HIGH with LOW below HIGH")


def class_weight(text: str) -> str | tuple[str, float]:
    if text == "balanced":
        return text
    label, equals, weight = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is neither 'balanced' nor LABEL=WEIGHT")
    return label, size(weight)
