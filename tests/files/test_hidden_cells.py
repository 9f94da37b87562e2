"""Cells and columns that look like plain numbers, but that their format says are something else."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy.io import fits, votable
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose, assert_array_equal

from rmm._data.numbers import as_labelled

# Most of these tiny files cannot teach a model anything.
pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")

FILES = Path(__file__).parents[1] / "fixtures" / "files"
FITS = ["null_scaled", "null_unsigned", "null_logical", "blank_ascii", "null_ascii"]
KIND = np.array([0, 0, 1, 1])


def stored(name):
    return (FILES / name).read_bytes()


def saved(write, **options):
    stream = io.BytesIO()
    write(stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize("name", [*(f"{name}.fits" for name in FITS), "empty_int.vot"])
def test_a_null_is_a_missing_cell(read, name):
    with pytest.raises(ValueError, match=r"row 2, .* is empty.*--missing range"):
        read(stored(name))
    assert np.argwhere(np.isnan(read(stored(name), missing="range").X))[:, 0].tolist() == [1]


@pytest.mark.parametrize("name", FITS)
def test_fits_data_in_python_have_the_same_nulls(read, name):
    expected = read(stored(f"{name}.fits"), missing="range").X
    records = fits.getdata(FILES / f"{name}.fits")
    assert_array_equal(as_labelled(records).values[:, :-1], expected)
    assert_array_equal(as_labelled(records[1:4]).values[:, :-1], expected[1:4])
    assert_array_equal(as_labelled(records[[3, 1]]).values[:, :-1], expected[[3, 1]])


@pytest.mark.parametrize(
    ("form", "raw", "cards", "expected"),
    [
        ("I", [4, 2, 6, 8], {"TNULL1": 2, "TSCAL1": 0.5}, [2, np.nan, 3, 4]),
        ("J", [1, 7, 2, 3], {"TNULL1": 7, "TZERO1": 6}, [7, np.nan, 8, 9]),
        ("B", [1, 0, 128, 255], {"TNULL1": 0, "TZERO1": -128}, [-127, np.nan, 0, 127]),
        ("K", [5, 9, 5, 5], {"TNULL1": 9, "TZERO1": 2**63}, [2.0**63, np.nan, 2.0**63, 2.0**63]),
        (
            "2I",
            [[1, 9], [9, 1]] * 2,
            {"TNULL1": 9, "TSCAL1": 0.1, "TZERO1": 3},
            [3.1, np.nan, np.nan, 3.1] * 2,
        ),
    ],
)
def test_tnull_is_the_stored_value(read, form, raw, cards, expected):
    columns = [fits.Column("x", form, array=raw), fits.Column("kind", "I", array=KIND)]
    content = saved(fits.BinTableHDU.from_columns(columns).writeto)
    end = content.index(b"END".ljust(80), 2880)
    added = "".join(str(fits.Card(*card)) for card in cards.items()).encode() + b"END"
    content = content[:end] + added + content[end + len(added) :]
    assert_allclose(read(content, missing="range", features=["x*"]).X.ravel()[:8], expected)


def test_ascii_fields_with_an_implied_point(read):
    columns = [
        fits.Column("x", "F6.2", array=[11.11, 22.22, 33.33, 44.44], null="*"),
        fits.Column("kind", "I2", array=KIND),
    ]
    content = saved(fits.TableHDU.from_columns(columns).writeto)
    for old, new in ((b"11.11", b" 1234"), (b" 22.22", b"*     "), (b"33.33", b"     ")):
        content = content.replace(old, new)
    assert_allclose(read(content, missing="range").X.ravel(), [12.34, np.nan, np.nan, 44.44])


@pytest.mark.parametrize("dtype", ["u2", "u4", "i2"])
@pytest.mark.parametrize("method", ["null_value", "data_mask"])
def test_masks_as_astropy_writes_them(read, dtype, method):
    x = MaskedColumn([1, 2, 3, 4], mask=[0, 1, 0, 0], dtype=dtype)
    content = saved(Table({"x": x, "kind": KIND}).write, format="fits", serialize_method=method)
    assert_array_equal(read(content, missing="range").X.ravel(), [1, np.nan, 3, 4])


@pytest.mark.parametrize("form", ["tabledata", "binary2"])
def test_votable_nulls(read, form):
    fields = (
        '<FIELD name="a" datatype="short"><VALUES null="-99"/></FIELD>'
        '<FIELD name="b" datatype="boolean"/>'
        '<FIELD name="c" datatype="long" arraysize="2"><VALUES null="-1"/></FIELD>'
        '<FIELD name="d" datatype="float"/><FIELD name="kind" datatype="int"/>'
    )
    rows = [("-99", "?", "", "1", "0"), ("1", "T", "2 3", "", "1"), ("", "", "4 5", "NaN", "1")]
    cells = "".join("<TR><TD>" + "</TD><TD>".join(row) + "</TD></TR>" for row in rows)
    text = (
        f'<VOTABLE version="1.2"><RESOURCE><TABLE>{fields}<DATA><TABLEDATA>{cells}</TABLEDATA>'
        "</DATA></TABLE></RESOURCE></VOTABLE>"
    )
    content = text.encode()
    if form == "binary2":
        parsed = votable.parse(io.BytesIO(content.replace(b"1.2", b"1.3")))
        content = saved(parsed.to_xml, tabledata_format=form)
    gap = np.nan
    expected = [[gap, gap, gap, gap, 1], [1, 1, 2, 3, gap], [gap, gap, 4, 5, gap]]
    assert_array_equal(read(content, missing="range").X, expected)
    with pytest.raises(ValueError, match="99999"):
        read(text.replace("<TD>-99", "<TD>99999"))


def workbook(rows, formats=(), merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, form in dict(formats).items():
        for cell in book.active[column]:
            cell.number_format = form
    for area in merged:
        book.active.merge_cells(area)
    return saved(book.save)


def with_results(content, cell):
    """As a program that saves a result with each formula would write it."""
    source, stream = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"><f>[^<]*</f><v ?(/>|></v>)", cell, source.read(name)))
    return stream.getvalue()


def test_formulas_that_were_never_computed(read):
    with pytest.raises(ValueError, match=r"row 2, .*never computed.*LibreOffice"):
        read(stored("formulas.xlsx"), error_suffix=["_err"])
    content = workbook([["x", "z", "kind"], [1, 2, "a"], [3, "=A3", "b"]])
    for unknown in (content, with_results(content, b"><f>A3</f><v>0</v>")):
        with pytest.raises(ValueError, match=r"row 3, column 2 .*never computed"):
            read(unknown, missing="range")
    assert read(content, drop=["z"]).X.tolist() == [[1], [3]]
    assert read(with_results(content, b"><f>A3</f><v>3</v>")).X.tolist() == [[1, 2], [3, 3]]
    empty = with_results(content, b' t="str"><f>""</f><v></v>')
    assert np.isnan(read(empty, missing="range").X[1, 1])


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!"])
def test_error_cells(read, error):
    for row in ([error, 1, "a"], [1, 1, error]):
        with pytest.raises(ValueError, match=f"row 3, .*{error}"):
            read(workbook([["x", "z", "kind"], [1, 2, "a"], row, [3, 4, "b"]]), missing="range")


def test_percentages(read):
    shares = read(stored("percent.xlsx"), error_suffix=["_err"])
    assert_allclose(shares.eps, 0.05 * shares.X)
    rows = [["x", "x_err", "kind"], [0.5, 0.05, "a"], [0.7, 0.02, "b"]]
    with pytest.raises(ValueError, match="is a percentage, but a radius is a length"):
        read(workbook(rows, {"B": "0.0%"}), eps_column="x_err")
    both = read(workbook(rows, {"A": "0%", "B": "0%"}), error_suffix=["_err"])
    assert (both.X.tolist(), both.eps.tolist()) == ([[0.5], [0.7]], [[0.05], [0.02]])


def test_merged_cells(read):
    assert np.unique(read(stored("merged.xlsx")).y, return_counts=True)[1].tolist() == [3, 3]
    rows = [["Survey"], ["x", "z", "kind"], [1, 2, "a"], [3, None, "b"], [5, 6, "b"]]
    assert read(workbook(rows, merged=["A1:C1", "B3:B4"])).X.tolist() == [[1, 2], [3, 2], [5, 6]]
    with pytest.raises(ValueError, match=r"row 4, column 2 .*merged cells"):
        read(workbook(rows, merged=["A4:B4"]))


FRAME = pd.DataFrame({"x": np.arange(6) / 2, "z": 2.5, "kind": list("aaabbb")})
ROWS = "".join(f'"{at + 1}" {x} 2.5 "{kind}"\n' for at, (x, _, kind) in FRAME.iterrows())


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(),
        FRAME.reset_index().to_csv(index=False),
        FRAME.assign(**{"Unnamed: 0.1": 1, "...1": 2, "__null_dask_index__": 3}).to_csv(),
        saved(FRAME.set_axis(pd.Index([9, 4, 7, 1, 2, 0], name="id")).to_parquet),
        saved(Table.from_pandas(FRAME, index=True).write, format="fits"),
        '"x" "z" "kind"\n' + ROWS,
    ],
    ids=["pandas", "reset", "names", "named", "fits", "R"],
)
def test_a_saved_row_index_is_left_out(read, caplog, content):
    assert_array_equal(read(content).X, FRAME[["x", "z"]])
    assert "left out" in caplog.text


def test_the_index_that_dask_saves(read):
    assert "__null_dask_index__" not in read(stored("dask_index.parquet")).names


def test_sextractor(read):
    data = read(stored("sextractor.cat"), label="CLASS_STAR")
    assert data.names == ["MAG_AUTO", "ELLIPTICITY"]
    assert (data.X[0].tolist(), data.units) == ([19, 0.6], ("mag", None))
    vectors = "# 1 kind\n# 2 FLUX  Of [it], all [count]\n# 4 FLUXERR RMS [count]\n"
    content = vectors.replace("kind", "KIND") + "0 1 2 .1 .2\n1 3 4 .3 .4\n"
    data = read(content, errors=["FLUX_*=FLUXERR_*"])
    assert data.units == ("count", "count")
    assert data.eps.tolist() == [[0.1, 0.2], [0.3, 0.4]]
    assert read("# 1 FIRST note\n# 2 NEXT note\nx kind\n1 0\n2 1\n").names == ["x"]


def test_a_model_that_took_a_numbered_comment_for_the_header(fit, read_later):
    model = fit("# 3 ELLIPTICITY 1-B_IMAGE/A_IMAGE\n19 0 0.6\n20 1 0.1\n", "@2")
    assert model.feature_names_in_.tolist() == ["3", "1-B_IMAGE/A_IMAGE"]
    assert read_later(model, stored("sextractor.cat")).X[0].tolist() == [19, 0.6]


def test_several_tables_in_one_text(read):
    content = stored("two_tables.tsv")
    with pytest.raises(ValueError, match=r"several tables.*--table"):
        read(content, drop_bad_rows=True)
    for table in ("2", "t2", "I/1/t2"):
        data = read(content, table=table)
        assert (data.names, data.place(0)) == (["Kmag", "J-K"], "line 20")
    assert len(read(content, table="1").X) == 6
    with pytest.raises(ValueError, match="line 5: a second table"):
        read("a,b,kind\n1,2,0\n3,4,1\n\nc,d,kind\n5,6,0\n7,8,1\n", drop_bad_rows=True)


def test_arff_names_comments_and_gaps(read):
    assert read(stored("quoted.arff")).names == ["launch date", "an integer count"]
    assert read(stored("comments.arff")).y.tolist() == list("aaabbb")
    content = (
        "@RELATION two words % it's\n@attribute 'it\\'s 5%' INTEGER [0,9]\n@attribute z real%x\n"
        "@attribute kind{'a %, b' \"c\"}\n@data % rows\n1.5 , ?\t'a %, b'%x\n{1 2, 2 c} % sparse\n"
    )
    data = read(content, missing="range")
    assert (data.names, data.y.tolist()) == (["it's 5%", "z"], ["a %, b", "c"])
    assert_array_equal(data.X, [[1.5, np.nan], [0, 2]])
    with pytest.raises(ValueError, match="line 8: a row's weight"):
        read(content + "1,2,c,{3}\n")
