"""On Dask a row meets its own label, radius and weight, or the caller is told to persist."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose
from support import separable, sweep

import rmm
from rmm._model.posing import pose

N, FEATURES = 600, ["a", "b", "c"]
X, Y, EPS = separable(N, 3)
TABLE = pd.DataFrame(X, columns=FEATURES).assign(
    y=Y, eps=EPS, weight=1.0 + (X[:, 0] > 0), key=np.arange(N), group=np.arange(N) % 7
)
SOLUTION, MODEL = rmm.solve_rm(X, Y, EPS), rmm.RMClassifier().fit(TABLE[FEATURES], Y, eps=EPS)
SEEDS = itertools.count()


def jumbled(rows):
    """In another order at each call, like a query without ORDER BY."""
    return rows.take(np.random.default_rng(next(SEEDS)).permutation(len(rows)), axis=0)


def frame():
    return dd.from_pandas(TABLE, npartitions=4)


GRAPHS = {
    "merge": lambda: frame().drop(columns="y").merge(frame()[["key", "y"]], on="key"),
    "sort_values": lambda: frame().sort_values("group"),
    "shuffle": lambda: frame().shuffle("group", ignore_index=True),
    "jumbled": lambda: frame().map_partitions(jumbled, meta=TABLE[:0]),
}


def columns(table):
    return table[FEATURES], table["y"], table["eps"], table["weight"]


ONE_PASS = {
    "score": lambda X, y, eps, weight: MODEL.score(X, y, weight),
    "robust_accuracy": lambda X, y, eps, weight: rmm.robust_accuracy(
        SOLUTION, X, y, 3 * eps, sample_weight=weight
    ),
}
MANY_PASSES = {
    "solve_rm": lambda X, y, eps, weight: rmm.solve_rm(X, y, eps).w,
    "fit": lambda X, y, eps, weight: rmm.RMClassifier().fit(X, y, weight, eps).coef_,
    "verify": lambda X, y, eps, weight: rmm.verify(SOLUTION, X, y, eps).upper,
    "attack": lambda X, y, eps, weight: np.sort(np.asarray(rmm.attack(SOLUTION, X, y, eps)), 0),
}
ALL = ONE_PASS | MANY_PASSES
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def assert_right_or_told(entry, data):
    expected = entry(*columns(TABLE))
    try:
        found = entry(*data)
    except ValueError as error:
        assert "persist()" in str(error)
    else:
        assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("name", sweep(ALL, quick=2))
def test_columns_of_one_frame_and_the_cure(name, graph):
    entry, table = ALL[name], GRAPHS[graph]()
    expected = entry(*columns(TABLE))
    if name in ONE_PASS:
        assert_allclose(entry(*columns(table)), expected)
    else:
        assert_right_or_told(entry, columns(table))
    assert_allclose(entry(*columns(table.persist())), expected, atol=1e-6)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("part", [lambda s: s.values, lambda s: s.compute()], ids=["array", "held"])
def test_columns_that_were_shuffled_apart_are_refused(name, part):
    data = list(columns(GRAPHS["shuffle"]()))
    for k in (0, 1):
        with pytest.raises(ValueError, match=r"same Dask shuffle.*persist"):
            ALL[name](*data[:k], part(data[k]), *data[k + 1 :])


@pytest.mark.parametrize("name", ALL)
def test_slices_of_one_array_whose_order_varies(name):
    numbers = TABLE[[*FEATURES, "y", "eps", "weight"]].to_numpy()
    array = da.from_array(numbers, chunks=(150, -1)).map_blocks(jumbled, meta=numbers[:0])
    data = array[:, :3], array[:, 3], array[:, 4], array[:, 5]
    if name in ONE_PASS:
        assert_allclose(ALL[name](*data), ALL[name](*columns(TABLE)))
    else:
        with pytest.raises(ValueError, match=r"between two passes.*persist"):
            ALL[name](*data)


@pytest.mark.parametrize("honest_passes", [1, 2, 3])
def test_two_rows_that_swap_in_any_pass_are_noticed(honest_passes, monkeypatch):
    monkeypatch.setattr("rmm._rows.dask_rows._WORKING_SET", 150)
    reads = itertools.count(1)

    def read(block):
        return block[[1, 0, *range(2, len(block))]] if next(reads) > honest_passes else block

    lazy = da.from_array(X, chunks=-1).map_blocks(read, meta=X[:0])
    with pytest.raises(ValueError, match="between two passes"):
        rmm.solve_rm(lazy, Y, EPS, C=1)


def test_chunks_that_misstate_their_lengths_are_refused():
    halves = [da.from_delayed(dask.delayed(part), (300, 3), float) for part in (X[:299], X[299:])]
    with pytest.raises(ValueError, match="has 299 rows, not the 300"):
        rmm.solve_rm(da.concatenate(halves), Y, EPS)


def test_a_missing_label_in_a_late_partition():
    labels = pd.Series([*Y[:-1], None], dtype="Int64")
    with pytest.raises(ValueError, match="y is missing"):
        rmm.solve_rm(X, dd.from_pandas(labels, npartitions=4), EPS)


@pytest.mark.xdist_group("cluster")
@pytest.mark.slow
def test_on_a_cluster(recwarn):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with Client(n_workers=2, threads_per_worker=1, **options):
        for graph in ("merge", "shuffle"):
            table = GRAPHS[graph]()
            assert ONE_PASS["score"](*columns(table)) == ONE_PASS["score"](*columns(TABLE))
            assert_right_or_told(MANY_PASSES["solve_rm"], columns(table))
            with pytest.raises(ValueError, match="same Dask shuffle"):
                rmm.solve_rm(table[FEATURES].values, table["y"].values, 0)

        # 16 MB of vectors reach their blocks, with no warning of a large graph.
        values = np.arange(2e6)
        ones = da.ones((len(values), 1), chunks=(1_500_000, 1))
        rows = pose(ones, values > 1, 0).problem.rows
        assert rows.fold(lambda block, first, own: own[0] + own @ block[:, 0], sum, values) == (
            values.sum() + 1_500_000
        )
    assert not [w for w in recwarn if "large graph" in str(w.message)]
