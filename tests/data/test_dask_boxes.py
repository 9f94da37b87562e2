"""Boxes and the smooth losses on Dask: the in-memory answer, in few passes, with no stray bars."""

import itertools
import tracemalloc

import cvxpy as cp
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stated_sets import textbook
from support import certified, overlapping, sweep

import rmm
from rmm.sets import Box

N, P = 6000, 6
X, Y, RADII = overlapping(N, P)
X = X.clip(-3, 3)
BARS = np.random.default_rng(1).uniform(0, 0.5, (N, P))
SETS = {  # from the bars, which may be lazy
    "l2": lambda bars: RADII,
    "l2 features": lambda bars: BARS[:1],
    "radii": lambda bars: Box(4 * RADII),
    "features": lambda bars: Box(BARS[:1]),
    "cells": Box,
    "held cells": lambda bars: Box(BARS),
    "lopsided features": lambda bars: Box(BARS[:1], 0.1),
    "lopsided rows": lambda bars: Box(8 * RADII, 0.1),
    "lopsided cells": lambda bars: 0.5 * Box(bars, 3 * bars),
    "clipped": lambda bars: Box(0.25, clip=(-3, 3)),
    "upper limits": lambda bars: Box(np.where(bars > 0.498, np.inf, bars), bars, clip=(-3, None)),
}


@pytest.fixture(autouse=True)
def small_working_set(monkeypatch):
    monkeypatch.setattr("rmm._rows.dask_rows._WORKING_SET", 600 * P)
    with dask.config.set(scheduler="synchronous"):
        yield


def one_table(X, bars, reads):
    """X and its bars as columns of one source, so that reading either counts."""

    def read(block):
        reads.append(len(block))
        return block

    table = da.from_array(np.c_[X, bars], chunks=(len(X) // 3, -1)).map_blocks(read, meta=X[:0])
    return table[:, : X.shape[1]], table[:, X.shape[1] :]


def solved_in_few_passes(X, y, bars, make, **options):
    lazy, lazy_bars = one_table(X, bars, reads := [])
    solution = rmm.solve_rm(lazy, y, make(lazy_bars), **options)
    assert sum(reads) <= 30 * len(X)
    assert solution.status == "optimal"
    assert rmm.verify(solution, X, y, make(bars))
    assert rmm.verify(solution, lazy, y, make(lazy_bars))
    return solution


@pytest.mark.parametrize("loss", sweep(["hinge", "logistic"], quick=1))
@pytest.mark.parametrize("name", SETS)
def test_the_in_memory_answer_with_its_zeros(name, loss):
    options = {"C": 1, "fit_intercept": True, "loss": loss, "tol": 1e-9}
    found = solved_in_few_passes(X, Y, BARS, SETS[name], **options)
    expected = rmm.solve_rm(X, Y, SETS[name](BARS), **options)
    assert_allclose([*found.w, found.b], [*expected.w, expected.b], atol=1e-4)
    assert_array_equal(found.w == 0, np.abs(expected.w) < 1e-8)
    assert found.w.all() == name.startswith("l2")


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
@pytest.mark.parametrize("seed", sweep(range(18), quick=6))
def test_every_objective_against_plain_cvxpy(seed):
    rng, n = np.random.default_rng(seed), 900
    make, reach = [
        (lambda bars: RADII[:n], lambda w, y: RADII[:n] * cp.norm(w)),
        (Box, lambda w, y: BARS[:n] @ cp.abs(w)),
    ][seed % 2]
    options = {
        "C": rng.choice([0.05, 10]),
        "loss": ["hinge", "squared_hinge", "logistic"][seed % 3],
        "l1_ratio": [0, 0.5, 1][seed // 6],
        "fit_intercept": rng.random() < 0.5,
        "sample_weight": rng.integers(0, 3, n),
        "monotonic_cst": rng.integers(-1, 2, P) * (rng.random() < 0.6),
    }
    solution = solved_in_few_passes(X[:n], Y[:n], BARS[:n], make, **options)
    objective, w = textbook(X[:n], Y[:n], reach, **options)
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert not solution.w[np.abs(w) < 1e-9].any()


@pytest.mark.parametrize("make", [Box, lambda bars: 15 * RADII[: len(bars)]], ids=["box", "l2"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_rare_class_that_makes_w_zero_costs_few_passes(make, l1_ratio):
    rows = np.flatnonzero((Y < 0) | (np.arange(N) % 30 == 0))
    options = {"C": 1, "fit_intercept": True, "l1_ratio": l1_ratio}
    with pytest.warns(rmm.ConstantClassifierWarning):
        solution = solved_in_few_passes(X[rows], Y[rows], BARS[rows], make, **options)
    assert (solution.w.any(), solution.b) == (False, -1)


@pytest.mark.parametrize("make", [Box, lambda bars: 0.05], ids=["box", "l2"])
def test_more_equal_rows_on_the_hinge_than_can_be_held(make):
    flags, bars = 1.0 * (X[:, :3] > 1), np.full((N, 3), 0.05)
    y = flags @ [2, 1, -1] + X[:, 3] / 2 > 1
    solution = solved_in_few_passes(flags, y, bars, make, C=1, fit_intercept=True)
    assert np.count_nonzero((solution.alpha > 0) & (solution.alpha < 1)) > 1200


def test_any_chunking_and_a_frame():
    expected = rmm.solve_rm(X, Y, BARS, C=1, norm="linf", tol=1e-9)
    table = dd.from_pandas(pd.DataFrame(np.c_[X, BARS, Y], columns=list("abcdefABCDEFy")), 3)
    features, bars = table[list("abcdef")], table[list("ABCDEF")]
    for data in [
        (da.from_array(X, ((2000, 0, 1, 3999), 4)), Y, da.from_array(BARS, (2500, 5))),
        (features, table["y"], bars),
        (features, table["y"], Box(bars)),
        (da.from_array(X, 2500), Y, bars),
    ]:
        assert_allclose(certified(*data, C=1, norm="linf").w, expected.w, atol=1e-8)


@pytest.mark.parametrize("lazy_y", [False, True])
@pytest.mark.parametrize("jumbles", ["both", "bars"])
@pytest.mark.parametrize("honest", [0, 1, 3])
def test_bars_whose_order_varies_are_refused(lazy_y, jumbles, honest):
    reads = itertools.count(1)

    def read(block):
        seed = next(reads)
        return np.random.default_rng(seed).permutation(block) if seed > honest else block

    steady = da.from_array(np.c_[X, BARS, Y], chunks=-1)
    table = steady.map_blocks(read, meta=X[:0])
    rows, y = (table if jumbles == "both" else steady)[:, :P], table[:, -1] if lazy_y else Y
    with pytest.raises(ValueError, match=r"between two passes.*persist"):
        rmm.solve_rm(rows, y, Box(table[:, P:-1]), C=1)


def test_bars_from_another_shuffle_are_refused():
    table = dd.from_pandas(pd.DataFrame(np.c_[X, BARS]).assign(key=np.arange(N) % 7), 3)
    bars = table.shuffle("key")[list(range(P, 2 * P))].values
    with pytest.raises(ValueError, match="same Dask shuffle"):
        rmm.solve_rm(table[list(range(P))], Y, Box(bars), C=1)


@pytest.mark.parametrize(
    ("value", "clip", "message"),
    [
        (-1, None, r"from row 4000: below is negative \(-1\) in row 321, column 2"),
        (np.nan, None, "from row 4000: below is NaN in row 321, column 2"),
        (np.inf, None, "from row 4000: The box is unbounded below row 321, column 2"),
        (0.1, (-2, 2), "outside clip"),
    ],
)
def test_a_bad_bar_is_named(value, clip, message):
    bars = BARS.copy()
    bars[4321, 2] = value
    lazy, lazy_bars = one_table(X, bars, [])
    with pytest.raises(ValueError, match=message):
        rmm.solve_rm(lazy, Y, Box(lazy_bars, clip=clip), C=1)


@pytest.mark.parametrize("part", [np.s_[1:], np.s_[:, 1:]], ids=["rows", "columns"])
def test_bars_of_another_shape_are_refused(part):
    lazy, bars = one_table(X, BARS, [])
    with pytest.raises(ValueError, match=r"eps has shape .* but X has shape \(6000, 6\)"):
        rmm.solve_rm(lazy, Y, bars[part], C=1, norm="linf")


@pytest.mark.slow
def test_the_bars_never_reach_the_driver_whole(monkeypatch):
    n, p, rows = 60_000, 100, 1000
    monkeypatch.setattr("rmm._rows.dask_rows._WORKING_SET", 2000 * p)
    rng = da.random.default_rng(0)
    lazy, bars = (rng.uniform(*ends, (n, p), chunks=(rows, p)) for ends in ((-1, 1), (0, 0.1)))
    y = lazy[:, :3].sum(axis=1).compute() > np.random.default_rng(0).normal(size=n)
    model = rmm.RMClassifier(norm="linf", standardize=True)
    model.fit(lazy[:rows], y[:rows], eps=bars[:rows])  # compile first
    tracemalloc.start()
    model.fit(lazy, y, eps=bars)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * p * 0.6
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, 2]
