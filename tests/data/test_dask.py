"""Solving on Dask arrays: the in-memory answer, in few passes, on a real cluster too."""

import os
import subprocess
import sys
import tracemalloc
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from support import certified, overlapping, separable, sweep

import rmm

N, P, BLOCKS = 24_000, 10, 12
margins_and_intercepts = pytest.mark.parametrize(
    ("C", "fit_intercept"), [(None, False), (None, True), (1.0, False), (1.0, True)]
)


@pytest.fixture(autouse=True)
def small_working_set(monkeypatch):
    """So that these small arrays, like a large one, cannot be held."""
    monkeypatch.setattr("rmm._rows.dask_rows._WORKING_SET", 1500 * P)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def data_for(C):
    return overlapping(N, P) if C else separable(N, P)


def counted(X, reads):
    def read(block):
        reads.append(len(block))
        return block

    return da.from_array(X, chunks=(len(X) // BLOCKS, -1)).map_blocks(read, meta=X[:0])


def assert_same(found, expected):
    assert found.status == "optimal"
    assert_allclose([*found.w, found.b], [*expected.w, expected.b], atol=1e-9)
    assert_array_equal(found.support, expected.support)


@margins_and_intercepts
@pytest.mark.parametrize(
    "twist", sweep(["plain", "by class", "by margin", "rare", "shifted", "separable"], quick=2)
)
def test_same_answer_in_few_passes(C, fit_intercept, twist):
    X, y, eps = separable(N, P) if twist == "separable" else data_for(C)
    rows = {
        "by class": np.argsort(y),
        "by margin": np.argsort(y * (X @ (y @ X))),
        "rare": np.flatnonzero((y < 0) | (np.arange(N) % 100 == 0)),
    }.get(twist, slice(None))
    X, y, eps, reads = (
        X[rows] + 1e3 * (twist == "shifted") * fit_intercept,
        y[rows],
        eps[rows] / 4,
        [],
    )
    options = {"C": C, "fit_intercept": fit_intercept}
    solution = rmm.solve_rm(counted(X, reads), y, eps, **options)
    assert sum(reads) <= (30 if C else 6) * len(X)
    assert rmm.verify(solution, X, y, eps)
    assert_allclose(solution.w, rmm.solve_rm(X, y, eps, **options).w, atol=1e-9)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_a_collapse_to_zero_is_certified_in_few_passes(fit_intercept):
    (X, y, eps), reads = overlapping(N, P), []
    with pytest.warns(rmm.ConstantClassifierWarning):
        solution = rmm.solve_rm(counted(X, reads), y, 3 + eps, C=1, fit_intercept=fit_intercept)
    assert sum(reads) <= 30 * N
    assert not solution.w.any()


@pytest.mark.parametrize(("make", "cause"), [(separable, "radii"), (overlapping, "data")])
def test_non_existence_is_proved_in_few_passes(make, cause):
    (X, y, eps), reads = make(N, P), []
    with pytest.raises(rmm.InfeasibleError) as caught:
        rmm.solve_rm(counted(X, reads), y, 3 * eps)
    assert sum(reads) <= 6 * N
    assert caught.value.cause == cause
    assert rmm.verify(caught.value, da.from_array(X, chunks=5000), y, 3 * eps)


@margins_and_intercepts
def test_any_chunking_with_weights(C, fit_intercept):
    X, y, eps = data_for(C)
    X, weights = X.astype(np.float32), np.random.default_rng(0).integers(0, 3, N)
    weights[:7001] = 0
    options = {"C": C, "fit_intercept": fit_intercept, "sample_weight": weights}
    lazy = da.from_array(X, chunks=((7000, 0, 1, 16_999), (3, 7)))
    found = certified(lazy, da.from_array(y, 999), da.from_array(eps[:, None], 5000), **options)
    assert_same(found, rmm.solve_rm(X, y, eps, **options))
    assert_array_equal(found.predict(lazy).compute(), found.predict(X))


@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("shape", [(2, 1), (30, 3), (20, 50)], ids=str)
def test_tiny_arrays(C, shape):
    X, y, eps = separable(*shape)
    assert_same(certified(da.from_array(X, 7), y, eps, C=C), rmm.solve_rm(X, y, eps, C=C))


@pytest.mark.slow
def test_the_default_scheduler_in_a_process_that_never_imported_distributed():
    code = """
import dask.array as da, rmm
X = da.random.default_rng(0).normal(size=(3000, 3), chunks=(1000, 3))
print(rmm.solve_max_margin(X, X[:, 0] > 0).status, rmm.solve_rm(X, X[:, 0] > 0, 0.1, C=1).status)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("optimal optimal\n", "")


def test_zarr_and_parquet(tmp_path):
    X, y, eps = separable(N, P)
    expected = rmm.solve_rm(X, y, eps)
    da.from_array(X, chunks=(5000, P)).to_zarr(tmp_path / "X.zarr")
    assert_same(rmm.solve_rm(da.from_zarr(tmp_path / "X.zarr"), y, eps), expected)
    table = pd.DataFrame(X).add_prefix("x").assign(label=np.where(y > 0, "b", "a"), eps=eps)
    dd.from_pandas(table, npartitions=5).to_parquet(tmp_path / "table")
    table = dd.read_parquet(tmp_path / "table")
    features = table.drop(columns=["label", "eps"])
    assert_same(certified(features, table["label"], table["eps"]), expected)
    assert_same(certified(features.values, table["label"].values, table["eps"].values), expected)
    assert rmm.max_eps_scale(features, y, eps) == pytest.approx(rmm.max_eps_scale(X, y, eps))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"norm": "linf"}, "boxes under the hard margin. Pass a finite C"),
        ({"eps": [[0.1, 0.2]]}, "a bar per feature under the hard margin"),
        ({"monotonic_cst": [1, 0]}, "monotonic_cst under the hard margin"),
        ({"C": 1, "eps": da.ones((24, 2))}, 'a bar per cell, which are ellipsoids.*"linf"'),
        ({"C": 1, "eps": [[0.1, 0]], "loss": "logistic"}, "some bars of zero"),
        ({"C": 1, "norm": "l1"}, "ℓ1 sets"),
        ({"C": 1, "eps": rmm.sets.Ball(0.1, order=3)}, "ℓ3 sets"),
        ({"C": 1, "eps": rmm.sets.Ellipsoid([[2, 1], [1, 2]])}, "a covariance"),
        ({"method": "socp"}, "cvxpy needs X in memory"),
        ({"backend": "scs"}, "cvxpy needs X in memory"),
    ],
)
def test_what_dask_does_not_take_is_refused_unread(change, message):
    (X, _, eps), reads = separable(24, 2), []
    lazy = counted(X, reads)
    with pytest.raises(ValueError, match=message):
        rmm.solve_rm(**{"X": lazy, "y": lazy[:, 0] > 0, "eps": eps, **change})
    assert not reads


@pytest.mark.xdist_group("cluster")
@pytest.mark.slow
class TestOnACluster:
    @margins_and_intercepts
    def test_same_answer(self, client, C, fit_intercept):
        X, y, eps = data_for(C)
        lazy, options = da.from_array(X, (N // BLOCKS, P)), {"C": C, "fit_intercept": fit_intercept}
        assert_same(
            certified(lazy.persist(), y, eps, **options), rmm.solve_rm(X, y, eps, **options)
        )
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(done) == 2
        assert min(done.values()) > 0

    def test_classifier_and_evaluation(self, client):
        X, y, eps = overlapping(N, P)
        lazy = da.from_array(X, chunks=(N // BLOCKS, P))
        model, expected = (rmm.RMClassifier().fit(data, y, eps=eps) for data in (lazy, X))
        assert_allclose(model.coef_, expected.coef_, atol=1e-9)
        assert_array_equal(model.predict(lazy).compute(), expected.predict(X))
        assert rmm.robust_accuracy(model, lazy, y, eps) == rmm.robust_accuracy(model, X, y, eps)

    def test_standardized_boxes(self, client):
        X, y, _ = overlapping(N, P)
        bars = np.random.default_rng(1).uniform(0, 0.3, (N, P))
        lazy, lazy_bars = da.from_array(X, (N // 3, P)), da.from_array(bars, (N // 4, P))
        model, expected = (
            rmm.RMClassifier(standardize=True).fit(rows, y, eps=rmm.sets.Box(below, 0.1))
            for rows, below in ((lazy, lazy_bars), (X, bars))
        )
        assert_allclose(model.coef_, expected.coef_, atol=1e-4)
        assert_array_equal(model.coef_ == 0, expected.coef_ == 0)

    def test_a_nan_in_a_late_block_is_reported_by_its_row(self, client):
        X, y, eps = separable(N, P)
        X[[21_234, 23_999], 4] = np.nan
        with pytest.raises(ValueError, match="X is NaN in row 21234, column 4"):
            rmm.solve_rm(da.from_array(X, chunks=(N // BLOCKS, 3)), y, eps)

    @pytest.mark.parametrize("C", [None, 1.0])
    def test_a_worker_killed_mid_solve(self, client, C, tmp_path):
        def read(block, folder, block_id=None):
            if block_id[0] == 7:
                with open(folder / "reads", "a") as log:
                    log.write(".")
                if (folder / "reads").read_text() == "..":  # in the second pass
                    os._exit(1)
            return block

        X, y, eps = data_for(C)
        lazy = da.from_array(X, (N // BLOCKS, P)).map_blocks(
            partial(read, folder=tmp_path), meta=X[:0]
        )
        client.wait_for_workers(2)
        before = set(client.run(os.getpid).values())
        assert_same(rmm.solve_rm(lazy, y, eps, C=C), rmm.solve_rm(X, y, eps, C=C))
        client.wait_for_workers(2)
        assert len(before - set(client.run(os.getpid).values())) == 1


@pytest.mark.slow
def test_the_driver_holds_only_a_working_set(monkeypatch):
    n, p, rows = 100_000, 100, 1000
    monkeypatch.setattr("rmm._rows.dask_rows._WORKING_SET", 2000 * p)

    def make(i):
        return np.random.default_rng(i).normal(size=(rows, p))

    blocks = [da.from_delayed(dask.delayed(make)(i), (rows, p), float) for i in range(n // rows)]
    X = da.concatenate(blocks)
    with dask.config.set(scheduler="synchronous"):
        y = np.sign(X[:, 0].compute())
        rmm.solve_max_margin(*separable(50, 3)[:2])  # compile first
        tracemalloc.start()
        assert rmm.solve_max_margin(X, y).status == "optimal"
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 * n * p / 4
