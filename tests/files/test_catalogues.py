"""Catalogues as archives and journals publish them."""

import io
import json
import os
import re
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose, assert_array_equal

from rmm._cli import main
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


def test_a_journals_table_is_its_csv_file(read_path):
    table, plain = (read_path(CASES / n, errors=["*=*_err"]) for n in ("journal.mrt", "clean.csv"))
    assert_array_equal([table.X, table.eps], [plain.X, plain.eps])
    assert (table.y.tolist(), [*map(str, table.units)]) == (KINDS, ["mJy", "None"])


@pytest.mark.skipif("RMM_TEST_DATA" not in os.environ, reason="needs the real data")
def test_the_xray_sources_are_the_same_in_both_forms():
    folder = Path(os.environ["RMM_TEST_DATA"])
    table, plain = opened(folder / "xray_sources.mrt.gz"), opened(folder / "xray_sources.csv")
    assert table.names == plain.names
    assert_array_equal(table.numbers(range(1, 55)), plain.numbers(range(1, 55)))
    assert table.texts(table.find("True_Class")) == plain.texts(plain.find("True_Class"))


RULE = "-" * 80
MRT = f"""Title: Limits
Byte-by-byte Description of file: table.dat
{RULE}
   Bytes Format Units      Label   Explanations
{RULE}
       1 A1     ---        l_flux  Limit flag on flux
   3-  7 F5.1   10-3W/m2   flux    [0/9]?=-99 Flux
   9- 14 F6.2   [cm/s2]    logg    ?=-99 Gravity
  16- 18 I3     ---        n       *?=-1 Count
{RULE}
<   1.5   4.40   3
  -99.0 -99.00  -1
>   8.5          5
    2.5   1.00   0
"""


@pytest.mark.parametrize("end", ["", RULE + "\n"])
def test_a_journals_nulls_limits_and_units(write, end):
    table = opened(write(MRT + end))
    assert table.names == ["flux", "logg", "n"]
    assert table.texts(0) == ["<1.5", "", ">8.5", "2.5"]
    assert_array_equal(table.numbers([1, 2]).T, [[4.4, np.nan, np.nan, 1], [3, np.nan, 5, 0]])
    assert table.units[0].to("mW/m2") == pytest.approx(1)
    assert 2 not in table.units


@pytest.mark.parametrize("kind", ["fits", "votable", "parquet", "ascii.ecsv", "ascii.ipac", "csv"])
def test_a_limit_flag_joins_its_value_in_any_export(tmp_path, kind):
    flags = MaskedColumn(["<", "", ":"], mask=[False, True, False])
    Table({"l_flux": flags, "flux": [1.5, 2.5, 3.5], "n": [1, 2, 3]}).write(
        tmp_path / "table", format=kind
    )
    assert opened(tmp_path / "table").texts(1) == ["<1.5", "2.5", "3.5"]


@pytest.mark.parametrize("kind", ["mrt", "parquet", "csv"])
def test_a_flagged_limit_is_certified_over_all_beyond_it(write, tmp_path, capsys, kind):
    model, later = str(tmp_path / "model.json"), tmp_path / "later"
    training = write("flux,kind\n1,dim\n2,dim\n8,bright\n9,bright\n")
    main(["fit", str(training), "--label=kind", "--eps=0.1", "--norm=linf", "--out", model])
    table = Table({"l_flux": ["<", ">", "<", ":"], "flux": [1.5, 1.5, 8.5, 8.5]})
    table.write(later, format="ascii.mrt" if kind == "mrt" else kind)
    capsys.readouterr()
    assert main(["predict", model, str(later), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["safe"] == [True, False, False, True]


def test_a_failed_query_is_refused_and_an_overflow_is_announced(write, caplog):
    with pytest.raises(ValueError, match=r"query that failed.*timed out"):
        opened(CASES / "failed_query.vot")
    content = (CASES / "failed_query.vot").read_text().replace("ERROR", "OVERFLOW")
    assert opened(write(content)).n_rows == 8
    assert "OVERFLOW" in caplog.text


@pytest.mark.parametrize("encoding", ["binary", "binary2", "tabledata"])
def test_a_votable_with_fewer_rows_than_it_declares_is_refused(write, encoding):
    Table({"x": FLUX}).write(stream := io.BytesIO(), format="votable", tabledata_format=encoding)
    content = re.sub(rb"<TABLE\b[^>]*>", b'<TABLE nrows="8">', stream.getvalue())
    assert opened(write(content)).n_rows == 8
    with pytest.raises(ValueError, match="declares 9 rows, but holds 8"):
        opened(write(content.replace(b'nrows="8"', b'nrows="9"')))


@pytest.mark.parametrize("kind", [fits.BinTableHDU, fits.TableHDU])
def test_fits_columns_need_no_names(write, kind):
    columns = [fits.Column(name, "D", array=FLUX) for name in "ab"]
    kind.from_columns(columns).writeto(stream := io.BytesIO())
    table = opened(write(stream.getvalue().replace(b"TTYPE", b"OTHER")))
    assert (table.names, table.numbers([1])[:, 0].tolist()) == (["col1", "col2"], FLUX)


def test_a_strict_workbook_with_dates(write):
    book, days = openpyxl.Workbook(iso_dates=True), ["2024-03-01 00:00:00", "2024-03-02 12:30:00"]
    for row in (["x", "day"], *zip([1.5, 2], map(datetime.fromisoformat, days), strict=True)):
        book.active.append(row)
    book.save(usual := io.BytesIO())
    with ZipFile(usual) as source, ZipFile(strict := io.BytesIO(), "w") as target:
        for member in source.namelist():
            old = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument|drawingml)/2006"
            target.writestr(member, re.sub(old, rb"purl.oclc.org/ooxml/\1", source.read(member)))
    for content in (usual, strict):
        table = opened(write(content.getvalue()))
        assert (table.texts(0), table.texts(1)) == (["1.5", "2"], days)


@pytest.mark.parametrize(
    ("name", "units"), [("units_row.csv", {}), ("unnamed_bars.csv", {0: "mJy", 2: "arcsec"})]
)
def test_a_row_of_units_is_skipped(name, units, caplog):
    table = opened(CASES / name)
    assert (table.numbers([0])[:, 0].tolist(), table.units) == (FLUX, units)
    assert "line 2 (units)" in caplog.text


@pytest.mark.parametrize(
    ("second", "units"),
    [
        ("mJy,km/s,", {0: "mJy", 1: "km/s"}),
        ("[mg/dL],[-],", {0: "mg/dL"}),
        ("mJy,--,--", {0: "mJy"}),
        *[(row, None) for row in ("-,-,dim", "NA,NA,", "oops,oops,", "(1.5),(2),", "-,3,-")],
    ],
)
def test_a_row_with_gaps_is_not_taken_for_units(write, second, units):
    table = opened(write(f"flux,speed,kind\n{second}\n1,2,dim\n3,4,bright\n"))
    assert (table.n_rows, table.units) == ((3, {}) if units is None else (2, units))


@pytest.mark.parametrize("marks", [",.", ";.", ";,", "\t,"])
@pytest.mark.parametrize("sign", ["±", "+/-"])
@pytest.mark.parametrize("name", ["plus_minus.csv", "limits.csv"])
def test_bars_and_limits_do_not_hide_the_header_or_the_separator(write, name, sign, marks):
    text = (CASES / name).read_text("utf-8").replace("±", sign)
    text = text.translate(str.maketrans(",.", marks))
    header, *rows = (line.split(marks[0]) for line in text.splitlines())
    table = open_table(str(write(text)), Dialect(), Expected())
    assert (table.names, table.texts(0)) == (header, [row[0] for row in rows])
