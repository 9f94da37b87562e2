"""Catalogues as archives and journals publish them."""

from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose

from rmm._data.containers import typed_table
from rmm._files.formats import open_table
from rmm._files.options import Dialect, Expected

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
FLUX, KINDS = [1, 2, 3, 4.5, 5.5, 7, 8, 9], ["dim"] * 4 + ["bright"] * 4


def opened(path):
    return open_table(str(path), Dialect(), Expected(["kind"]))


def test_voparquet_declares_its_units_in_a_file_and_in_python():
    path = CASES / "in_jy.vo.parquet"
    for table in (opened(path), typed_table(pq.read_table(path))):
        assert table.units == {0: "Jy", 1: "Jy"}
        assert_allclose(1000 * table.numbers([0])[:, 0], FLUX)


def test_lists_in_parquet_are_vectors(read_path):
    data = read_path(CASES / "lists.parquet", errors=["v_*=v_err_*"])
    assert (data.X[:, 0].tolist(), data.eps[3].tolist()) == (FLUX, [0.9, 0.1])


@pytest.mark.parametrize("library", [pa.table, pl.from_arrow])
@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda inner: pa.list_(inner, 2)])
def test_lists_keep_their_nulls_and_ragged_ones_fail_only_if_used(library, kind):
    vector = pa.array([[0, 0], [1, 2**62 + 1], None, [None, 4]], kind(pa.int64()))
    ragged, group = [[], [1.0], [], [2.0, 3.0]], pa.array(list("abab")).dictionary_encode()
    table = typed_table(library(pa.table({"v": vector, "ragged": ragged, "g": group}).slice(1)))
    assert (table.names, table.categorical) == (["v_1", "v_2", "ragged", "g"], [3])
    assert [table.cells(at).tolist() for at in (0, 1)] == [[1, None, None], [2**62 + 1, None, 4]]
    with pytest.raises(ValueError, match=r"'ragged' holds lists .* different lengths"):
        table.numbers([2])


def test_fits_text_ends_at_its_first_nul():
    path = CASES / "text_after_nul.fits"
    for table in (opened(path), *map(typed_table, (fits.getdata(path), Table.read(path)))):
        assert table.texts(4) == KINDS


@pytest.mark.parametrize("mask", [False, [False, True]])
def test_astropys_parquet_with_a_column_added_by_pyarrow(tmp_path, mask):
    path = tmp_path / "table.parquet"
    flux = MaskedColumn([1.0, 2.0], mask=mask, unit="Jy")
    Table({"flux": flux if mask else flux.filled()}).write(path)
    pq.write_table(pq.read_table(path).append_column("id", pa.array([2**62 + 1, None])), path)
    table = opened(path)
    assert (table.names, str(table.units[0])) == (["flux", "id"], "Jy")
    assert table.cells(0).tolist() == [1, None if mask else 2]
    assert table.cells(1).tolist() == [2**62 + 1, None]
