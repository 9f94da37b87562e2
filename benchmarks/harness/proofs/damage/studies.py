"""Draw a study: what its columns are, the true rows, and the settings of a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")

TRAINING_ROWS, TEST_ROWS = 60, 24
SENTINEL = -999
RADIUS = 0.2

# For each unit, others of its kind, and how many of those make one of it.
UNITS = {
    "mJy": {"Jy": 1e-3, "uJy": 1e3},
    "km / s": {"m / s": 1e3},
    "deg": {"arcmin": 60.0, "arcsec": 3600.0},
}
_NAMES: dict[str, list[Any]] = {
    "words": ["flux", "size", "speed", "depth"],
    "bands": ["psfMag_u", "psfMag_g", "psfMag_r", "psfMag_i"],
    "phrases": ["mean radius", "Größe", "B-V", "log(g)"],
    "vector": ["band_1", "band_2", "band_3", "band_4"],
    "integers": [450, 550, 650, 750],
    "fractions": [0.45, 0.55, 1.25, 2.2],
    "tuples": [("blue", "flux"), ("blue", "size"), ("red", "flux"), ("red", "size")],
}
# The last of each is one that training never sees.
_CATEGORIES: dict[str, list[Any]] = {
    "site": ["North", "South", "Far East", "West"],
    "town": ["Zürich", "Malmö", "Évry", "Köln"],
    "country": ["NA", "DE", "FR", "US"],
    "strand": ["+", "-", "?"],
    "version": ["1.1", "1.10", "1.2", "1.3"],
    "zip": ["007", "010", "120", "050"],
    "stage": [1, 2, 3, 4],
    "plate": [2**53 + 1, 2**53 + 2, 2**53 + 3, 2**53 + 4],
    "dose": [0.1, 0.25, 2.0, 0.7],
    "night": [date(2020, 1, 2), date(2020, 2, 1), date(2021, 3, 4), date(2022, 5, 6)],
    "smoker": [False, True, "unsure"],
}
_CLASSES: list[list[Any]] = [
    ["star", "galaxy", "quasar", "nova"],
    ["Bénin", "type II", "a,b", "x"],
    [0, 1, 2, 3],
    [10, -1, 2, 7],
    [1.0, 2.0, 3.0, 4.0],
    [False, True],
]


class Number(NamedTuple):
    """A numeric feature. Its values lie between ``scale`` and five times that."""

    label: Any
    bar: str  # "exact", "column", "lopsided", "percent", "constant", or "cell" as in 4.5 ± 0.9
    scale: float
    is_integer: bool
    unit: str | None
    bar_unit: str | None  # that of its columns of bars in training

    @property
    def bar_labels(self) -> list[str]:
        """One column of bars, or those below and above, or none."""
        stem = "_".join(self.label) if isinstance(self.label, tuple) else str(self.label)
        name = stem.replace("band", "band_err") if stem.startswith("band") else f"{stem}_err"
        return {"column": [name], "lopsided": [f"{stem}_lo", f"{stem}_hi"]}.get(self.bar, [])


class Category(NamedTuple):
    label: str
    seen: list[Any]
    unseen: Any


@dataclass(frozen=True)
class Rows:
    """What a table records, in the features' own units. NaN and None are blanks."""

    values: np.ndarray  # (n, numbers)
    below: np.ndarray
    above: np.ndarray
    limits: np.ndarray  # -1 if the truth is anywhere below the value, and +1 if anywhere above
    categories: np.ndarray  # (n, categories), of objects
    classes: list[Any]

    def copy(self) -> Rows:
        return Rows(*(part.copy() for part in vars(self).values()))


@dataclass(frozen=True)
class Study:
    numbers: list[Number]
    categories: list[Category]
    classes: list[Any]
    errors: str  # "named" in the model, "apart" as eps, a "radius" column, or one "constant"
    basis: str  # "linear", "ramps" or "rules"
    logged: list[int]  # the numbers whose logarithm is taken
    mixing: np.ndarray | None  # the matrix of a Linear map
    settings: dict[str, Any]  # those that a flag of the same name sets too

    @property
    def reads_by_name(self) -> bool:
        """Whether the model is told what its columns are, and so finds them in any table."""
        has_columns = self.errors == "named" and any(
            number.bar not in ("exact", "cell") for number in self.numbers
        )
        return has_columns or self.errors == "radius" or bool(self.categories)

    def __str__(self) -> str:
        maps = ["log"] * bool(self.logged) + ["mixed"] * (self.mixing is not None)
        words = [*maps, self.basis, self.settings["norm"], f"{len(self.classes)} classes"]
        return ", ".join([*words, f"errors {self.errors}", f"missing {self.settings['missing']}"])


def pick(random: Generator, choices: Sequence[T]) -> T:
    return choices[int(random.integers(len(choices)))]


def draw_study(random: Generator, *, has_units: bool, for_command_line: bool) -> Study:
    errors = pick(random, ["named"] * 5 + ["apart"] * 2 + ["radius", "constant"])
    errors = "named" if for_command_line and errors == "apart" else errors
    basis = pick(random, ["linear", "linear", "ramps", "rules"])
    norm = pick(random, ["linf", "linf", "l2", "l1"])
    has_clip = norm == "linf" and random.random() < 0.2 and errors != "apart"
    is_uniform = has_clip or errors in ("radius", "constant")
    numbers = _draw_numbers(random, errors, norm, has_units, is_uniform, for_command_line)
    chosen = random.choice(list(_CATEGORIES), pick(random, [0, 0, 1, 1, 2]), replace=False).tolist()
    categories = [Category(name, _CATEGORIES[name][:-1], _CATEGORIES[name][-1]) for name in chosen]
    classes = pick(random, _CLASSES)[: pick(random, [2, 2, 2, 3, 4])]
    logged = [0] if random.random() < 0.2 else []
    mixing = None
    if not for_command_line and random.random() < 0.2:
        mixing = np.eye(len(numbers)) + random.normal(0, 0.3, (len(numbers),) * 2)
        mixing /= [1 if at in logged else number.scale for at, number in enumerate(numbers)]
    takes_ranges = norm == "linf" or basis != "linear"
    settings: dict[str, Any] = {
        "C": 10.0,
        "norm": norm,
        "eps_scale": pick(random, [0.25, 1.0]),
        "standardize": any(number.scale != 1 for number in numbers),
        "missing": pick(random, ["error", "indicator", "range" if takes_ranges else "indicator"]),
    }
    if has_clip:
        settings["clip"] = (0.875, 5.125)
    if len(classes) > 2:
        settings["multi_class"] = pick(random, ["ovr", "ovo"])
    elif random.random() < 0.3:
        settings["threshold"] = pick(random, [-0.4, 0.3])
    if settings["missing"] != "error" and random.random() < 0.3:
        settings["na_values"] = [SENTINEL]
    return Study(numbers, categories, classes, errors, basis, logged, mixing, settings)


def _draw_numbers(
    random: Generator, errors: str, norm: str, has_units: bool, is_uniform: bool, is_text: bool
) -> list[Number]:
    naming = pick(random, [name for name in _NAMES if not (is_text and name == "tuples")])
    bars = ["column"] * 3 + ["percent", "constant"] + ["lopsided"] * 2 * (norm == "linf")
    bars = {"named": bars, "apart": bars}.get(errors, ["exact"])
    if errors == "named" and random.random() < 0.15:
        bars = ["cell"]
    is_alike = is_uniform or naming == "vector"
    numbers: list[Number] = []
    for label in _NAMES[naming][: random.integers(2, 5)]:
        if numbers and is_alike and (naming == "vector" or bars == ["exact"]):
            numbers.append(numbers[0]._replace(label=label))
            continue
        bar = pick(random, bars + ["exact"] * bool(numbers))
        scale = 1.0 if is_uniform else pick(random, [1.0, 1.0, 1.0, 1000.0, 1e-4])
        unit = bar_unit = pick(random, list(UNITS)) if has_units else None
        if unit and errors == "named" and random.random() < 0.4:
            bar_unit = pick(random, list(UNITS[unit]))
        numbers.append(Number(label, bar, scale, scale == 1000, unit, bar_unit))
    return numbers


def draw_rows(study: Study, random: Generator) -> tuple[Rows, Rows]:
    """The training rows and the test rows, whose classes follow one noisy linear rule."""
    n, k = TRAINING_ROWS + TEST_ROWS, len(study.numbers)
    values = random.integers(100, 500, (n, k)) / 100
    # One more digit keeps a test row off the thresholds that training rows give to rules.
    values[TRAINING_ROWS:] += random.choice([1, 3, 7, 9], (TEST_ROWS, k)) / 1000
    below, above = random.integers(1, 45, (2, n, k)) / 100
    for at, number in enumerate(study.numbers):
        fixed = {"exact": 0.0, "percent": values[:, at] / 10, "constant": RADIUS}
        below[:, at] = fixed.get(number.bar, below[:, at])
        above[:, at] = above[:, at] if number.bar == "lopsided" else below[:, at]
    if study.errors in ("radius", "constant"):
        below[:] = random.integers(1, 45, (n, 1)) / 100 if study.errors == "radius" else RADIUS
        above = below.copy()
    score = (values - 3) @ random.normal(size=k) + random.normal(0, 0.2, n)
    categories = np.empty((n, len(study.categories)), dtype=object)
    for at, category in enumerate(study.categories):
        codes = random.permutation(n) % len(category.seen)
        categories[:, at] = [category.seen[code] for code in codes]
        score += score.std() * random.normal(size=len(category.seen))[codes]
    cuts = np.quantile(score[:TRAINING_ROWS], np.linspace(0, 1, len(study.classes) + 1)[1:-1])
    classes = [study.classes[at] for at in np.searchsorted(cuts, score)]
    scales = [number.scale for number in study.numbers]
    values, below, above = (np.round(part * scales, 10) for part in (values, below, above))
    if study.settings["missing"] != "error":
        for cells, blank in ((values, np.nan), (categories, None)):
            for column in cells.T[int(cells is values) :]:  # so each row keeps one known number
                column[random.choice(TRAINING_ROWS, pick(random, [0, 5]), replace=False)] = blank
    limits = np.zeros((n, k), dtype=int)
    training, test = (
        Rows(values[part], below[part], above[part], limits[part], categories[part], classes[part])
        for part in (slice(TRAINING_ROWS), slice(TRAINING_ROWS, n))
    )
    return training, test
