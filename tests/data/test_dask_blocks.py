"""A job over rows gives on Dask what it gives in memory."""

from typing import NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rmm
from rmm._rows import map_rows
from rmm._rows.blocks import map_blocks, map_cells
from rmm._rows.partitions import map_partitions_with_blocks

X = np.random.default_rng(0).normal(size=(30, 3))
FACTORS, CHUNKS = np.arange(30), ((12, 0, 1, 17), 2)


class Summary(NamedTuple):
    largest: np.ndarray
    scaled: np.ndarray


def summarise(rows, factors):
    return Summary(rows.argmax(axis=1), rows * factors[:, None])


def uncounted(array):
    return array.map_blocks(np.asarray, chunks=((np.nan,) * array.numblocks[0], *array.chunks[1:]))


@pytest.mark.parametrize("in_one_task", [False, True])
@pytest.mark.parametrize("change", [da.asarray, uncounted])
def test_each_field_keeps_its_type_and_its_rows(change, in_one_task):
    rows, factors = change(da.from_array(X, CHUNKS)), change(da.from_array(FACTORS, 7))
    like = summarise(X[:0], FACTORS[:0])
    lazy = map_rows(summarise, rows, factors, like=like, in_one_task=in_one_task)
    assert (lazy.largest.dtype, lazy.scaled.shape[1]) == (np.intp, 3)
    for values, expected in zip(dask.compute(*lazy), summarise(X, FACTORS), strict=True):
        np.testing.assert_array_equal(values, expected, strict=True)


def test_plain_functions_run_on_blocks_cells_and_partitions():
    rows = da.from_array(X, CHUNKS)
    np.testing.assert_array_equal(map_blocks(np.diff, rows, 2).compute(), np.diff(X))
    np.testing.assert_array_equal(map_cells(np.signbit, rows[:, 0], bool).compute(), X[:, 0] < 0)

    def with_total(partition, block):
        return partition.assign(total=block.sum(axis=1))

    table = pd.DataFrame(X, columns=list("abc"))
    frame = dd.from_pandas(table, 4)
    lazy = map_partitions_with_blocks(with_total, frame, frame.to_dask_array())
    pd.testing.assert_frame_equal(lazy.compute(), with_total(table, X))
    with pytest.raises(ValueError, match="may change the order"):
        map_partitions_with_blocks(with_total, frame.shuffle("a"), frame.to_dask_array())


@pytest.mark.parametrize("chunks", [CHUNKS, 8])
def test_the_verdicts_on_an_array_are_numbered_by_row(chunks):
    lazy = rmm.certify([1.0, -2.0, 0.5], da.from_array(X, chunks), 0.3)
    expected = rmm.certify([1.0, -2.0, 0.5], X, 0.3)
    pd.testing.assert_frame_equal(lazy.compute(), expected)
    pd.testing.assert_frame_equal(lazy.loc[10:20].compute(), expected.loc[10:20])


def test_a_masked_cell_is_refused_though_the_array_declares_no_mask():
    def masked(block):
        return np.ma.masked_equal(block, X[20, 1])

    rows = da.from_array(X, 8).map_blocks(masked, meta=X[:0])
    with pytest.raises(ValueError, match="X is NaN in row 20, column 1"):
        rmm.certified_radius([1.0, -2.0, 0.5], rows).compute()
