"""The formats of the extra [files], each written by its own library and read back."""

import datetime
import decimal
import gzip
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy import units as u
from astropy.io import fits, votable
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose, assert_array_equal

from rmm._files import text

# Most of these tiny files cannot teach a model anything.
pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")

COLUMNS = {"flux": [1234.5, 0.1, -3.125], "n": [3, -999, 7], "kind": ["star", "gal", "star"]}
X, HIDDEN = [[1234.5, 3], [0.1, -999], [-3.125, 7]], [False, True, False]


def astropy_file(table, kind):
    with tempfile.TemporaryDirectory() as folder:
        table.write(Path(folder, "table"), format=kind)
        return Path(folder, "table").read_bytes()


def parquet_file(table):
    stream = io.BytesIO()
    pq.write_table(table, stream)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def rows_of(table):
    return [table.colnames, *zip(*(column.tolist() for column in table.itercols()), strict=True)]


def arff_file(table):
    head = "% a note\n@RELATION r\n@attribute flux real\n@attribute n integer\n"
    rows = (",".join("?" if x is None else str(x) for x in row) for row in rows_of(table)[1:])
    return (head + "@attribute kind {star,gal}\n@data\n" + "\n".join(rows)).encode()


WITH_UNITS = {
    kind: lambda table, kind=kind: astropy_file(table, kind)
    for kind in ("fits", "votable", "ascii.ipac", "ascii.ecsv", "parquet")
}
WRITERS = WITH_UNITS | {
    "plain parquet": lambda t: parquet_file(pa.table({n: t[n].tolist() for n in t.colnames})),
    "xlsx": lambda table: workbook(data=rows_of(table)),
    "arff": arff_file,
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_table(read, kind, pack):
    data = read(pack(WRITERS[kind](Table(COLUMNS))))
    assert (data.X.tolist(), data.y.tolist()) == (X, COLUMNS["kind"])
    assert (data.names, data.file.texts(1)) == (["flux", "n"], ["3", "-999", "7"])


@pytest.mark.parametrize("column", ["flux", "n"])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_mask_is_a_missing_cell(read, kind, column):
    content = WRITERS[kind](Table(COLUMNS | {column: MaskedColumn(COLUMNS[column], mask=HIDDEN)}))
    with pytest.raises(ValueError, match=rf"row [23], column . \('{column}'\).* --missing range"):
        read(content)
    expected = np.array(X)
    expected[1, list(COLUMNS).index(column)] = np.nan
    assert_array_equal(read(content, missing="range").X, expected)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_masked_label_is_a_fault(read, kind):
    labels = MaskedColumn(COLUMNS["kind"], mask=[True, False, False], fill_value="")
    with pytest.raises(ValueError, match="the label is missing"):
        read(WRITERS[kind](Table(COLUMNS | {"kind": labels})), missing="range")


def with_bar(feature_unit, bar_unit):
    columns = {"x": [1.0, 2.0], "x_err": [500.0, 250.0], "kind": ["a", "b"]}
    return Table(columns, units={"x": feature_unit, "x_err": bar_unit})


@pytest.mark.parametrize("kind", WITH_UNITS)
def test_a_bar_is_converted_to_its_features_unit(read, caplog, kind):
    content = WITH_UNITS[kind](with_bar("Jy", "mJy"))
    assert_allclose(read(content, errors=["*=*_err"]).eps, [[0.5], [0.25]])
    assert "is in mJy, and is converted to Jy" in caplog.text
    assert_allclose(read(content, eps_column="x_err").eps, [0.5, 0.25])


@pytest.mark.parametrize(
    ("feature", "bar", "factor"),
    [("deg", "mas", 1 / 3.6e6), (u.ABmag, "mmag", 1e-3), ("km/s", None, 1)],
)
def test_units_that_convert(read, feature, bar, factor):
    data = read(astropy_file(with_bar(feature, bar), "ascii.ecsv"), errors=["x=x_err"])
    assert_allclose(data.eps, [[500 * factor], [250 * factor]])


def test_a_bar_with_a_unit_stands_as_it_is_beside_a_feature_without(read):
    with pytest.warns(UserWarning, match="is in K, but column 1 .* has no unit"):
        data = read(astropy_file(with_bar(None, "K"), "ascii.ecsv"), errors=["x=x_err"])
    assert_allclose(data.eps, [[500], [250]])


def test_units_that_do_not_convert_are_refused(read):
    with pytest.raises(ValueError, match="is in mag, which cannot be converted"):
        read(astropy_file(with_bar("Jy", "mag"), "ascii.ecsv"), errors=["x=x_err"])


@pytest.mark.parametrize(("unit", "bars"), [("Jy", [5, 5]), (None, [5, 5]), ("%", [500, 250])])
def test_a_bar_in_percent_is_a_share_of_any_other_unit(read, unit, bars):
    data = read(astropy_file(with_bar(unit, "%"), "ascii.ecsv"), errors=["x=x_err"])
    assert_allclose(data.eps[:, 0], bars)


def test_the_units_of_a_vizier_export_count(read):
    content = "V\te_V\tkind\nmag\tmmag\t\n---\t---\t--\n16\t20\ta\n15\t10\tb\n"
    assert_allclose(read(content, errors=["*=e_*"]).eps, [[0.02], [0.01]])


@pytest.mark.parametrize(("bar_unit", "bar"), [("Jy", 5e5), ("mJy", 500), (None, 500)])
def test_a_later_file_is_converted_to_the_models_units(fit, read_later, bar_unit, bar):
    model = fit(astropy_file(with_bar("mJy", "mJy"), "fits"), errors=["x=x_err"])
    later = read_later(model, astropy_file(with_bar("Jy", bar_unit), "fits"))
    assert_allclose([later.X[0, 0], later.eps[0, 0]], [1000, bar])
    with pytest.raises(ValueError, match="is in K, but the model takes mJy"):
        read_later(model, astropy_file(with_bar("K", "K"), "fits"))


def test_fits_vectors_become_columns_and_sentinels_match_in_32_bits(read):
    mags, bars = np.float32([[1, 2], [3, 9.999]]), np.float32([[0.5, 0.25], [1, 2]])
    content = astropy_file(Table({"MAG": mags, "MAGERR": bars, "kind": [b"a ", b"b"]}), "fits")
    data = read(content, errors=["MAG_*=MAGERR_*"], na_values=["9.999"], missing="range")
    assert (data.names, data.y.tolist()) == (["MAG_1", "MAG_2"], ["a", "b"])
    assert_array_equal(data.X, [[1, 2], [3, np.nan]])
    assert_array_equal(data.eps, bars)


def test_ecsv_keeps_the_digits_that_are_written(read):
    content = astropy_file(Table({"x": np.float32([0.1, 0.7]), "kind": [0, 1]}), "ascii.ecsv")
    assert read(content).X.tolist() == read(content, format="csv").X.tolist()


def several(kind, **tables):
    stream = io.BytesIO()
    if kind == "xlsx":
        return workbook(**{title: rows_of(table) for title, table in tables.items()})
    if kind == "fits":
        parts = [fits.BinTableHDU(table, name=title) for title, table in tables.items()]
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(np.eye(2)), *parts]).writeto(stream)
        return stream.getvalue()
    document = votable.tree.VOTableFile()
    document.resources.append(votable.tree.Resource())
    for title, table in tables.items():
        part = votable.tree.TableElement.from_table(document, table)
        part.name = title
        document.resources[0].tables.append(part)
    document.to_xml(stream)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "fits", "votable"])
def test_the_user_chooses_among_tables(read, caplog, kind):
    content = several(kind, train=Table(COLUMNS), test=Table(COLUMNS)[:2])
    with pytest.raises(ValueError, match=r"(?i)1 \('train'\), 2 \('test'\).* --table 1"):
        read(content)
    assert [len(read(content, table=t).y) for t in ("1", "Test", "2")] == [3, 2, 2]
    with pytest.raises(ValueError, match="--table 3 is not one table"):
        read(content, table="3")
    content = several(kind, log=Table({"night": [1, 2], "seeing": [0.7, 1]}), stars=Table(COLUMNS))
    assert read(content).X.tolist() == X
    assert "read 'stars'" in caplog.text.lower()


def test_a_sheet_as_people_lay_it_out(read):
    rows = [[None, *row] for row in rows_of(Table(COLUMNS))]
    rows[1][1] = " 1234.5 "
    sheet = [[None, "Survey of", 2024], [], *rows[:2], [], *rows[2:]]
    assert read(workbook(notes=[["Please cite us"]], data=sheet), "last").X.tolist() == X
    sheet[5][1] = datetime.date(2024, 3, 1)
    with pytest.raises(ValueError, match=r"row 6, column 1 \('flux'\): '2024-03-01"):
        read(workbook(data=sheet))


def test_typed_text_does_not_change_what_a_sheets_numbers_mean(read):
    content = workbook(data=[["x", "kind"], [1.234, "a"], ["2,5", "b"], ["3,5", "b"]])
    with pytest.raises(ValueError, match=r"row 3, .* --decimal"):
        read(content)
    assert read(content, decimal=",").X.tolist() == [[1.234], [2.5], [3.5]]


def test_a_sheets_numbers_do_not_settle_a_typed_comma(read):
    rows = [["x", "kind"], [2.5, "a"], ["1,234", "b"]]
    with pytest.raises(ValueError, match=r"row 3, .* could be 1234 or 1.234. Pass --decimal"):
        read(workbook(data=rows))
    assert read(workbook(data=rows), decimal=",").X[1] == 1.234
    assert read(workbook(data=rows), decimal=".").X[1] == 1234
    assert read(workbook(data=[*rows, ["5,000.5", "b"]])).X[1] == 1234


@pytest.mark.parametrize("space", ["\n", " \n", "\u00a0"])
def test_a_bar_is_found_under_a_wrapped_name(read, space):
    names = ["x", "x_err", f"soft{space}flux", f"soft{space}flux{space}err", "kind"]
    content = workbook(data=[names, [1, 0.1, 2, 0.2, "a"], [3, 0.3, 4, 0.4, "b"]])
    assert read(content, errors=["*=*_err"]).eps.tolist() == [[0.1, 0.2], [0.3, 0.4]]


def test_parquet_types(read):
    frame = pd.DataFrame(
        {
            "price": [decimal.Decimal("1.25"), decimal.Decimal("2.50")],
            "on": pd.array([True, None], dtype="boolean"),
            "id": pd.array([2**60 + 1, None], dtype="Int64"),
            "kind": pd.Categorical(["a", "b"]),
        },
        index=[7, 3],
    )
    data = read(frame.to_parquet(index=True), drop=["id"], missing="range")
    assert_array_equal(data.X, [[1.25, 1], [2.5, np.nan]])
    assert (data.y.tolist(), data.file.texts(2)) == (["a", "b"], [str(2**60 + 1), ""])


def test_arff_with_dates_strings_and_sparse_rows(read):
    content = (
        "@relation r\n@attribute 'the day' date \"yyyy-MM-dd\"\n@attribute\tx\tinteger\n"
        "@attribute y numeric\n@attribute kind {a,'b c'}\n@data\n2024-01-01,1.5,2,'b c'\n{2 4}\n"
    )
    data = read(content, drop=["the day"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 2], [0, 4]], ["b c", "a"])


@pytest.mark.parametrize("kind", ["fits", "votable", "parquet", "xlsx"])
@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyUserWarning")
def test_a_file_that_is_cut_short(read, kind):
    content = WRITERS[kind](Table({"x": np.arange(2000) / 7, "kind": np.arange(2000) % 2}))
    with pytest.raises(ValueError, match=r"not a whole .* again"):
        read(content[: len(content) * 2 // 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("|  x |kind|\n  1.0   a\n-12.0   b\n", r"line 3: a cell reaches under a \|"),
        ("@relation r\n@attribute x real\n@attribute kind {a,b}\n@data\n1,c\n", "at line 5"),
        ('<VOTABLE><STREAM href="rows.bin"/></VOTABLE>', "only links to its rows"),
        (workbook(data=[]), "the sheet 'data' is empty"),
        (astropy_file(Table(COLUMNS)[:0], "fits"), "no rows"),
        (fits.PrimaryHDU().header.tostring(), "holds no table"),
    ],
    ids=range(6),
)
def test_faults_of_one_format(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("kind", WRITERS)
def test_the_size_limit_holds_however_well_a_format_packs(read, monkeypatch, kind):
    content = WRITERS[kind](Table({"flux": [0.0] * 4000, "n": [0] * 4000, "kind": ["gal"] * 4000}))
    monkeypatch.setattr(text, "MAX_BYTES", 60_000)
    with pytest.raises(ValueError, match="more than the limit"):
        read(content)


@pytest.mark.parametrize("kind", WRITERS)
def test_without_the_extra_the_error_says_how_to_install_it(write, read_path, monkeypatch, kind):
    path = write(WRITERS[kind](Table(COLUMNS)))
    for module in [*sys.modules, "arff"]:
        if module.partition(".")[0] in ("astropy", "pyarrow", "openpyxl", "arff"):
            monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r'pip install "\.\[files\]"'):
        read_path(path)
