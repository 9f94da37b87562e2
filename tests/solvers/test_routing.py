"""The routing table, pinned; and the docs' account of it, checked."""

import re
from pathlib import Path
from unittest.mock import Mock

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds
from sklearn.feature_extraction.text import TfidfVectorizer

import rmm
from rmm._model.posing import pose
from rmm._solvers import augmented_lagrangian, costs, newton, routing
from rmm._solvers.augmented_lagrangian.rounds import Rounds
from rmm._support.budget import Budget

DOC = (Path(__file__).parents[2] / "docs" / "solvers.md").read_text(encoding="utf-8")
SHORT = {
    "active_set": "AS",
    "interior_point": "IP",
    "newton": "N",
    "augmented_lagrangian": "AL",
    "coordinate_ascent": "CA",
    "socp": "socp",
    "fixed_norm": "fixed_norm",
}
SETS = {
    "none": lambda n, p: (0.0, "l2"),
    "wide boxes": lambda n, p: (3.0, "linf"),
    "ℓ2 radii": lambda n, p: (0.1, "l2"),
    "ℓ2, a bar per feature": lambda n, p: (bars(1, p), "l2"),
    "ℓ2, a bar per cell": lambda n, p: (bars(n, p), "l2"),
    "Boxes, radii or a bar per feature": lambda n, p: (bars(1, p), "linf"),
    "Boxes, a bar per cell": lambda n, p: (bars(n, p), "linf"),
    "ℓ1, radii or a bar per feature": lambda n, p: (bars(1, p), "l1"),
    "ℓ1, a bar per cell": lambda n, p: (bars(n, p), "l1"),
    "Other `Ball`, `Budget`, `Custom`": lambda n, p: (rmm.sets.Ball(0.1, 3), "l2"),
}
BALL, BOX, CELLS = "ℓ2 radii", "Boxes, radii or a bar per feature", "Boxes, a bar per cell"
HARD, HINGE, SMOOTH = {}, {"C": 1}, {"C": 1, "loss": "logistic"}


def bars(n, p):
    return np.random.default_rng(0).uniform(0.1, 0.2, (n, p))


def problem(shape, sets, options, form="dense"):
    """Routes depend on sizes and kinds alone, and on whether sparse X outweighs its boxes."""
    n, p = shape
    if form == "sparse":
        X = 1000 * sparse.random_array(shape, density=12 / p, rng=0, format="csr")
    else:
        X = np.ones(shape) if form == "dense" else da.ones(shape, chunks=(n // 2, p))
    eps, norm = SETS[sets](n, p)
    return pose(X, np.resize([1, -1], n), eps, norm=norm, **options).problem


def route(*arguments, method="auto"):
    return " ".join(SHORT[each.algorithm] for each in routing.routes(problem(*arguments), method))


PINNED = [
    ((100, 40), BALL, HARD, "dense", "AS IP socp fixed_norm"),
    ((300, 5000), BALL, HARD, "dense", "AS IP socp fixed_norm"),
    ((5000, 10), BOX, HARD, "dense", "IP socp fixed_norm"),
    ((1000, 784), BOX, HARD, "dense", "CA AL IP socp fixed_norm"),
    ((20_000, 30), CELLS, HINGE, "dense", "AL N IP socp"),
    ((500, 50), CELLS, SMOOTH | {"l1_ratio": 0.5}, "dense", "AL N IP socp"),
    ((500, 1000), CELLS, HINGE | {"monotonic_cst": [1, 0] * 500}, "dense", "AL IP socp"),
    ((100, 784), BOX, HINGE, "dense", "CA AL IP socp"),
    ((600, 784), BALL, HINGE | {"l1_ratio": 0.5}, "dense", "CA AL IP socp"),
    ((300, 1400), BOX, HINGE, "sparse", "CA AL socp IP CA"),
    ((72, 2000), BALL, SMOOTH | {"l1_ratio": 1}, "dense", "AL N IP socp"),
    ((20_000, 100), BALL, SMOOTH, "dense", "N AL IP socp"),
    ((569, 30), "none", SMOOTH, "dense", "AL N IP socp"),
    ((569, 30), BALL, HINGE | {"l1_ratio": 0.5}, "dense", "CA AL IP socp"),
    ((600, 784), "none", HINGE | {"loss": "squared_hinge"}, "dense", "AL IP socp"),
    ((3000, 784), "none", HINGE | {"loss": "squared_hinge"}, "dense", "AL IP socp"),
    ((3000, 784), "none", {"C": 0.01, "loss": "squared_hinge"}, "dense", "N AL IP socp"),
    ((3000, 784), "none", {"C": 100, "loss": "squared_hinge"}, "sparse", "AL N socp IP N"),
    ((100, 2000), BALL, HINGE | {"loss": "squared_hinge"}, "dense", "IP socp"),
    ((6000, 13), BALL, {"C": 0.01}, "dense", "CA N IP socp"),
    ((6000, 13), BALL, {"C": 100}, "dense", "N IP socp"),
    ((300, 784), "ℓ2, a bar per cell", HINGE, "dense", "AL IP socp"),
    ((200, 10), "none", HINGE, "dense", "CA AL IP socp"),
    ((569, 30), "none", HINGE, "dense", "CA AL IP socp"),
    ((3000, 2000), "none", HINGE, "dense", "CA IP socp"),
    ((10_000, 20), "none", HINGE, "dense", "AL IP socp"),
    ((20_000, 100), BALL, HINGE, "dense", "N IP socp"),
    ((7272, 784), BALL, HINGE, "dense", "CA N IP socp"),
    ((7273, 784), BALL, HINGE, "dense", "CA N IP socp"),
    ((200, 60), "ℓ2, a bar per feature", HINGE, "dense", "CA AL IP socp"),
    ((20_000, 30), "ℓ2, a bar per cell", HINGE, "dense", "AL IP socp"),
    ((100, 784), "ℓ2, a bar per cell", HINGE, "dense", "IP socp"),
    ((100, 20), "ℓ1, a bar per cell", HINGE, "dense", "socp"),
    ((100, 50), BALL, HARD, "sparse", "AS IP socp fixed_norm"),
    ((5574, 8713), BALL, HINGE, "sparse", "CA socp CA"),
    ((5574, 8713), BOX, HINGE, "sparse", "CA AL socp CA"),
    ((5574, 8713), "wide boxes", HINGE, "sparse", "AL CA socp CA"),
    ((5574, 8713), BALL, HINGE | {"l1_ratio": 1}, "sparse", "AL socp"),
    ((5574, 8713), BALL, SMOOTH, "sparse", "N socp N"),
    ((5574, 8713), BALL, SMOOTH | {"l1_ratio": 0.5}, "sparse", "N AL socp N"),
    ((20_000, 30), BALL, HINGE | {"constraints": Bounds(0, 1)}, "dense", "N IP socp"),
    ((20_000, 30), BOX, HINGE | {"constraints": Bounds(0, 1)}, "dense", "IP socp"),
    ((5574, 8713), BALL, HINGE | {"constraints": Bounds(0, 1)}, "sparse", "socp"),
    ((1000, 10), BALL, HARD, "dask", "AS"),
    ((1000, 10), BOX, HINGE, "dask", "N"),
]


@pytest.mark.parametrize("case", PINNED, ids=lambda case: f"{case[0]} {case[1]} {case[3]}")
def test_the_table_is_pinned(case):
    assert route(*case[:4]) == case[4]


def test_every_line_of_the_table_is_pinned():
    reasons = {
        each.why.removesuffix(routing.CHEAPEST)
        for case in PINNED
        for each in routing.routes(problem(*case[:4]))
    }
    assert {line.kind for line in routing.DASK + routing.SPARSE + routing.DENSE} <= reasons


def test_rounds_that_close_the_gap_are_not_charged_to_the_allowance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 100)), rng.choice([-1, 1], 400)
    posed, budget = pose(X, y, 0.01, norm="linf", C=1), Budget()
    rounds, free = Rounds(posed.problem, None, None, None), []
    while rounds.gap > 1e-8:
        least, budget.work_left = rounds.least, 1e15
        rounds.run(1e-10, budget)
        free.append(budget.work_left == 1e15)
        assert free[-1] == (rounds.gap < min(0.1, least / 2))
        rounds.prepare(1e-10)
    assert any(free)
    assert not all(free)


@pytest.mark.parametrize(("shape", "is_limited"), [((30_000, 500), False), ((5574, 8713), True)])
def test_the_augmented_lagrangian_finishes_where_even_its_most_columns_are_cheap(shape, is_limited):
    routes = routing.routes(problem(shape, "none", HINGE | {"l1_ratio": 0.5}, "sparse"))
    (allowance,) = (each.allowance for each in routes if each.algorithm == "augmented_lagrangian")
    assert (allowance < np.inf) == is_limited


def test_native_is_auto_without_cvxpy():
    assert route((5574, 8713), BOX, HINGE, "sparse", method="native") == "CA AL CA"


@pytest.mark.parametrize("p", [10, 100, 400])
def test_where_the_route_changes_the_two_algorithms_cost_the_same(p):
    def first(n):
        return next(routing.routes(problem((n, p), BALL, HINGE))).algorithm

    low, high = 100, 30_000
    before = first(low)
    assert first(high) != before
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if first(middle) == before else (low, middle)
    either = [costs.estimate(first(n), problem((n, p), BALL, HINGE)) for n in (low, high)]
    assert either[0] == pytest.approx(either[1], rel=0.01)


def documented(sets, form):
    def first(options):
        try:
            return route((3000, 2000) if form == "sparse" else (20_000, 30), sets, options, form)
        except ValueError:
            return "–"

    return "/".join(first(options).split()[0] for options in (HARD, HINGE, SMOOTH))


@pytest.mark.parametrize("sets", [name for name in SETS if name not in ("none", "wide boxes")])
def test_the_docs_say_what_runs_where(sets):
    (row,) = re.findall(rf"^\| {re.escape(sets)} \|(.*)\|$", DOC, re.MULTILINE)
    stated = [cell.strip() for cell in row.split("|")]
    assert stated == [documented(sets, form) for form in ("dense", "sparse", "dask")]


def test_the_active_set_blames_the_soft_margin_and_not_the_radii():
    with pytest.raises(ValueError, match="ℓ2 radii with a soft margin: it is for the hard margin"):
        rmm.solve_rm([[1, 0], [0, -1]], [1, -1], 0.1, C=1, method="active_set")


def test_text_at_a_large_C_soon_leaves_the_algorithms_that_stall_on_it(public_data):
    lines = public_data("sms.tsv").read_text(encoding="utf-8").splitlines()
    y, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    posed = pose(
        TfidfVectorizer().fit_transform(texts),
        y,
        0.0,
        C=1e4,
        loss="squared_hinge",
        l1_ratio=0.5,
        fit_intercept=True,
    )
    allowance, budget = next(routing.routes(posed.problem)).allowance, Budget()
    products = Mock(wraps=posed.problem.rows.dot)
    posed.problem.rows.dot, budget.work_left = products, allowance
    list(newton.candidates(posed.problem, 1e-6, budget, None))
    assert products.call_count * 2 * costs.of_pass(posed.problem) < allowance / 10
    budget.work_left = allowance
    list(augmented_lagrangian.candidates(posed.problem, 1e-6, budget, None))
    assert budget.work_left > allowance / 2
