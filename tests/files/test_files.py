"""The readers: files as people save them, and messages for those that cannot be read."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import rmm
from rmm._files import text
from rmm._files.formats import delimited

# Most of these tiny files cannot teach a model anything.
pytestmark = pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")

CLEAN = "flux,größe,kind\n1234.5,-0.25,étoile\n2.75,3,NA\n-3.125,45000,étoile\n4.5,7,NA\n"
X = [[1234.5, -0.25], [2.75, 3], [-3.125, 45000], [4.5, 7]]
Y = ["étoile", "NA", "étoile", "NA"]
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("45000", "45.000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("45000", '"45,000"'),
    "thousands spaces": EUROPEAN.replace("45000", "45\u00a0000"),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell}"' for cell in line.split(";")) for line in EUROPEAN.splitlines()
    ),
    "Excel's hint": "sep=;\n" + EUROPEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "Windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,\nRows:,4,\n,,\n" + CLEAN,
    "title with a time": "Exported 12:30\n" + CLEAN,
    "group names": "Photometry,Shape,Class\n" + CLEAN,
    "comments": '# a, b, c\n# size,"5\n' * 300 + CLEAN + "# the end\n",
    "commented header": "# made by savetxt\n# " + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "split accent": CLEAN.replace("é", "e\u0301", 1),
    "Fortran's exponents": CLEAN.replace("1234.5", "1.2345D+03").replace("2.75", ".275d1"),
    "dashes": f"{HEADER}\n----,----,----\n{BODY}",
    "units and dashes": f"{HEADER}\nmJy,,\n----,----,--\n{BODY}",
    "ruled": f"=====\n{HEADER}\n-----\n{BODY}=====\n",
    "Markdown": "".join(f"|{x}|\n" for x in f"{HEADER}\n---,--:,:-:\n{BODY}".split()).replace(
        ",", "|"
    ),
    "gzip in two members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "row index": "".join(f"{i - 1 if i else ''},{x}\n" for i, x in enumerate(CLEAN.splitlines())),
    **{packer.__name__: packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma)},
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    data = read(SAVED[form])
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert data.names == ["flux", "größe"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@settings(max_examples=20)
@given(
    st.sampled_from(["Hα", "µJy", "price €", "côté", "São", "звезда", "銀河"]),
    st.sampled_from(",;|\t"),
)
def test_symbols_among_numbers_are_never_garbled(read_path, tmp_path_factory, encoding, word, mark):
    word = word.encode(encoding, "replace").decode(encoding)
    path = tmp_path_factory.mktemp("symbols") / "data.csv"
    path.write_bytes(f"x,kind\n3,{word}\n-1e+00,a\n-4,{word}\n".replace(",", mark).encode(encoding))
    assert read_path(path).y.tolist() == [word, "a", word]


def test_content_counts_and_not_the_files_name(read_path, tmp_path):
    (tmp_path / "unpacked.csv.gz").write_bytes(CLEAN.encode())
    assert read_path(tmp_path / "unpacked.csv.gz").X.tolist() == X


def test_a_quoted_field_of_any_length(read):
    note = "a,b\n" * 50_000
    data = read(f'x,note,kind\n1,"{note}",a\n2,"{"c," * 100_000}",b\n', drop=["note"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1], [2]], ["a", "b"])


@pytest.mark.parametrize("mark", ",\t ")
@pytest.mark.parametrize("order", ["{note},{x},{kind}", "{x},{kind},{note}", "{x},{note},{kind}"])
def test_two_stray_quotes_swallow_no_rows(read, caplog, mark, order):
    notes = ["note", "plain", '"big', "plain", '5inch"', "plain"]
    rows = zip(notes, ["x", 1, 2, 3, 4, 5], ["kind", *"aabbb"], strict=True)
    content = "".join(order.format(note=n, x=x, kind=k) + "\n" for n, x, k in rows)
    assert read(content.replace(",", mark), drop=["note"]).X.ravel().tolist() == [1, 2, 3, 4, 5]
    assert "line 3 opens a quote" in caplog.text


def test_a_row_of_dashes_among_the_rows_is_a_fault(read):
    with pytest.raises(ValueError, match="line 6, column 1"):
        read(f"{CLEAN}---,---,---\n{BODY}")


def test_types_may_change_between_the_blocks_that_are_parsed_at_once(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CELLS", 0)
    monkeypatch.setattr(delimited, "_BLOCK_ROWS", 2)
    data = read("x,y,kind\n1,1,a\n2,2,b\n3.5,?,a\n4,−4,b\n", missing="range")
    assert_array_equal(data.X, [[1, 1], [2, 2], [3.5, np.nan], [4, -4]])


@pytest.mark.parametrize("above", ["", "Survey\n", "# a note\n"])
@pytest.mark.parametrize("label", ["3", "last", "-1"])
def test_no_header(read, above, label):
    data = read(above + BODY, label)
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@settings(max_examples=25)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=6))
def test_numbers_keep_every_bit(read_path, tmp_path_factory, values):
    path = tmp_path_factory.mktemp("bits") / "data.csv"
    for mark in ".,":
        rows = (f"{repr(x).replace('.', mark)};0{mark}5;{i % 2}\n" for i, x in enumerate(values))
        path.write_text("x;half;kind\n" + "".join(rows))
        assert read_path(path).X[:, 0].tolist() == values


REFUSED = [
    (CLEAN.replace("2.75", ""), r"line 3, column 1 \('flux'\): the cell is empty"),
    (CLEAN.replace("2.75", "NaN"), "line 3, column 1 .* missing"),
    (CLEAN.replace("2.75", "1e999"), "line 3, column 1 .* not a finite number"),
    (CLEAN.replace("2.75", "10²"), "line 3, column 1 .* not a finite number"),
    (CLEAN.replace("2.75", "1_0"), "line 3, column 1 .* not a finite number"),
    (CLEAN.replace("2.75", "2\x0075"), "line 3, column 1 .* not a finite number"),
    (CLEAN.replace("2.75", '"2.75'), "line 3, column 1 .* 1 of 4 rows"),
    (CLEAN.replace("2.75,3", "#N/A,#N/A"), "line 3, column 1"),
    (CLEAN.replace("2.75,", ""), "line 3: the table has 3 columns, but this row has 2"),
    (CLEAN.replace("2.75", "2,75"), "line 3: the table has 3 columns, but this row has 4"),
    (EUROPEAN.replace("2,75", "2.75"), "line 3, column 1 .* decimal comma"),
    (CLEAN.replace("3,NA", "3,"), "line 3, column 3 .* label is missing"),
    ("Title\n\n" + CLEAN.replace("4.5,7", "4.5,x"), "line 7, column 2"),
    (CLEAN.replace("NA", '"N\nA"').replace("4.5,7", "4.5,x"), "line 6, column 2"),
    (HEADER + "\nmJy,km,type\n" + BODY, "line 2, column 1"),
    (CLEAN + CLEAN, "line 6, column 1"),
    (CLEAN + "1,2,Étoile\n", "line 6, column 3 .* nearly 'étoile', of line 2"),
    ("kind,x\na,1\nb,2\nTotal,3\n", "line 4, column 1 .* totals"),
    ("x;kind\n1,234;a\n5;b\n", "line 2, column 1 .* could be 1234 or 1.234"),
    ("x;kind\n1.234;a\n5;b\n", "line 2, column 1 .* could be 1.234 or 1234"),
    ("x,kind\n1,a\n2,b\n3,b,c\n", "line 4: "),
    ("x,kind\nr1,1,a\nr2,2,b\n", "line 1: the header has 2 names"),
    ("name,x,kind\np,1,a\nq,2,b\n", "line 2, column 1 .* --drop"),
    ("x,x,kind\n1,2,a\n3,4,b\n", "columns 1 and 2 are both named"),
    ("x,kind\n1,0\n2,1\n3,NA\n", "line 4, column 2 .* --exact-labels"),
    ("x,kind\n1,a\n2,a\n", "every row has the label 'a'"),
    ("x,kind\n" + "".join(f"1,{i}.5\n" for i in range(30)), "30 values in 30 rows"),
    ("x,knid\n1,a\n2,b\n", "Did you mean 'knid'"),
    ("x,kind\n1,星。\n2,b\n".encode("shift_jis"), "line 2: .* --encoding"),
    (gzip.compress(CLEAN.encode())[:-9], "cannot be unpacked"),
    (bytes(range(256)), "not a text file"),
    (b"PK\x03\x04 cut", "not a whole NPZ"),
    (b"\xd0\xcf\x11\xe0", "Excel workbook"),
    (HEADER, "only a header"),
    (" \n", "is empty"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[why for _, why in REFUSED])
def test_messages_name_the_place_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("first", ["NA,NA,NA", "1,x,NA", "1,NA", "#N/A,#N/A,NA"])
def test_a_bad_first_row_is_no_header_or_title(read, first):
    with pytest.raises(ValueError, match=r"line 1\b"):
        read(f"{first}\n{BODY}", "last")


@pytest.mark.parametrize(
    ("content", "label", "cure", "first_row"),
    [
        ("x;kind\n1,234;a\n5;b\n", "kind", {"decimal": ","}, [1.234]),
        ("x;kind\n1,234;a\n5;b\n", "kind", {"decimal": "."}, [1234]),
        ("x,kind\n1,星。\n2,b\n".encode("shift_jis"), "kind", {"encoding": "shift_jis"}, [1]),
        ("x,kind\n1,Aa\n2,aa\n", "kind", {"exact_labels": True}, [1]),
        ("x,kind\nmm,type\n1,a\n2,b\n", "last", {"header": 2}, [1]),
        ("0,1,2\n0.5,1.5,0\n2.5,3.5,1\n", "last", {"header": 1}, [0.5, 1.5]),
        ("0,1,2\n0.5,1.5,0\n2.5,3.5,1\n", "last", {"header": 0}, [0, 1]),
        ("type,400.5\n" + "a,1\nb,2\n" * 10, "first", {"header": 1}, [1]),
    ],
)
def test_an_option_settles_each_ambiguity(read, content, label, cure, first_row):
    with pytest.raises(ValueError, match=f"--{next(iter(cure)).replace('_', '-')}"):
        read(content, label)
    assert read(content, label, **cure).X[0].tolist() == first_row


def test_dropped_rows_are_counted_aloud(read, caplog):
    content = "x,r,kind\n1,0.1,a\n?,0.2,b\n3,-1,a\n4,0.4,b\n5,0.5\n"
    data = read(content, drop_bad_rows=True, eps_column="r")
    assert (data.X.tolist(), data.eps.tolist()) == ([[1], [4]], [0.1, 0.4])
    assert data.kept.tolist() == [True, False, False, True, False]
    assert "dropped 3 of 5 rows. The first is line 3" in caplog.text


@pytest.mark.parametrize(
    ("content", "label", "note"),
    [
        (SAVED["title"], "kind", "skipped line 1"),
        (SAVED["Windows"], "kind", "Windows-1252"),
        ("x,kind\n1,звезда\n2,b\n".encode("cp1251"), "kind", "line 2 has '1,çâåçäà'. If that is"),
        (CLEAN.encode() + "1,2,étoile\n".encode("cp1252"), "kind", "grÃ¶ÃŸe,kind'. If that is"),
        (SAVED["row index"], "kind", "left out column 1"),
        (SAVED["thousands commas"], "kind", "'45,000' is read as 45000"),
        ("1,a,\n2,b,\n", "last", "column 2 counts as the last"),
        ("kind,x\na,1\n#b,2\n", "kind", "line 3 begins with #"),
        ("x,x_err,kind\n1,2,a\n3,4,b\n", "kind", "--error-suffix _err"),
        ("x,kind\n" + "1,a\n2,b\n" * 10 + "3,c\n", "kind", "line 22: no other row"),
    ],
)
def test_assumptions_are_announced(read, caplog, content, label, note):
    read(content, label)
    assert note in caplog.text


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["+1", "−1", "1.0"], [1, -1, 1]),
        (["10", "9"], [10, 9]),
        (["007", "010"], ["007", "010"]),
        (["1", "NA"], ["1", "NA"]),
        (["+", "-"], ["+", "-"]),
        (["0.5", "1.5"], ["0.5", "1.5"]),
        ([str(2**60), str(2**60 + 1)], [2**60, 2**60 + 1]),
    ],
)
def test_labels_are_numbers_only_if_all_are_whole(read, cells, labels):
    assert read("x,kind\n" + "".join(f"0.5,{cell}\n" for cell in cells)).y.tolist() == labels


def test_true_and_false_are_features(read):
    assert read("x,on,kind\n1,TRUE,a\n2, false ,b\n").X.tolist() == [[1, 1], [2, 0]]


def test_error_bars_take_the_larger_magnitude_and_others_are_exact(read):
    content = "a_err2,a,a_err1,b,c,C Err1,kind\n-3,10,1,20,30,5,x\n-1,11,2,21,31,6,y\n"
    data = read(content, error_suffix=["_err1", "_err2"])
    assert data.X.tolist() == [[10, 20, 30], [11, 21, 31]]
    assert data.eps.tolist() == [[3, 0, 5], [2, 0, 6]]
    assert read(content, error_suffix=["_err1", "_err2"], drop=["a"]).X.shape == (2, 2)
    with pytest.raises(ValueError, match="no pair of columns"):
        read(content, error_suffix=["_sigma"])


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"features": ["b2,a"]}, [3, 1]),
        ({"features": ["2-4"]}, [2, 3, 4]),
        ({"features": ["b*"], "drop": ["3"]}, [2]),
        ({"features": ["c, d"]}, [4]),
        ({"drop": ["A", "-2"]}, [2, 3]),
    ],
)
def test_columns_by_name_position_range_and_pattern(read, choice, expected):
    assert read('a,b1,b2,"c, d",kind\n1,2,3,4,x\n5,6,7,8,y\n', **choice).X[0].tolist() == expected


def test_a_number_that_is_both_name_and_position_must_be_marked(read):
    content = "kind,0,1\na,0.5,1.5\nb,2.5,3.5\n"
    with pytest.raises(ValueError, match="@1 for the first or @3"):
        read(content, drop=["1"])
    assert read(content, drop=["@3"]).X.tolist() == [[0.5], [2.5]]


def test_names_that_are_numbers_are_found_again(fit, read_later):
    model = fit("kind,400.5,500.5\na,1,2\nb,3,4\n")
    assert read_later(model, "500.5,400.5\n6,5\n").X.tolist() == [[5, 6]]


@pytest.mark.parametrize("content", ["x,7,a,0.5,8\n", "x,7,0.5,8\n", "7,8\n"])
def test_a_file_without_names_may_lack_its_label(fit, read_later, content):
    model = fit("p,1,a,0.1,2\nq,3,b,0.2,4\n", "3", drop=["1"], eps_column="4")
    data = read_later(model, content)
    assert data.X.tolist() == [[7, 8]]
    assert_array_equal(data.eps, [0.5] if "0.5" in content else None)


def test_libsvm(read):
    data = read("# note\n+1 qid:4 1:0.5 3:-2 # more\r\n\n-1\n-1 2:1e3\n", None)
    assert data.X.toarray().tolist() == [[0.5, 0, -2], [0, 0, 0], [0, 1000, 0]]
    assert data.y.tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1000000000000:1", "line 3: the index 1000000000000 is past the limit"),
        ("1 2:1 1:1", "line 3: index 1 follows index 2"),
        ("1 1:x", "line 3: '1:x' is not"),
        ("1 -1:1", "line 3: '-1:1' is not"),
        ("1 2:nan", "line 3, index 2: the value is missing"),
        ("1:1", "line 3: the label is missing"),
        ("1,2 1:1", "line 3: '1,2' is several labels"),
    ],
)
def test_libsvm_faults(read, line, message):
    with pytest.raises(ValueError, match=message):
        read(f"1 1:1\n-1 2:1\n{line}\n", None)


def test_libsvm_keeps_the_training_files_numbering_and_width(fit, read_later, caplog):
    from_zero, from_one = (fit(f"1 {i}:1\n-1 2:1\n", None) for i in (0, 1))
    assert read_later(from_zero, "1 1:5\n").X.toarray().tolist() == [[0, 5, 0]]
    assert read_later(from_one, "1:5 9:1\n").X.toarray().tolist() == [[5, 0]]
    assert "past index 2" in caplog.text
    with pytest.raises(ValueError, match="line 2: there is an index 0"):
        read_later(from_one, "1 1:1\n1 0:5\n")


def test_a_model_from_python_needs_to_know_where_indices_start(read_later):
    model = rmm.RMClassifier().fit(np.eye(3), [0, 1, 1])

    def row(line, first=None):
        return read_later(model, line, first_index=first).X.toarray()[0]

    assert row("1 0:5 1:6").tolist() == [5, 6, 0]
    assert row("1 1:5 3:6").tolist() == [5, 0, 6]
    with pytest.raises(ValueError, match=r"neither index 0 nor index 3.* --first-index"):
        row("1 1:5 2:6")
    assert row("1 1:5 2:6", first=0).tolist() == [0, 5, 6]
    assert row("1 1:5 2:6", first=1).tolist() == [5, 6, 0]


def test_npz_with_a_training_and_a_test_set(read, fit, read_later):
    arrays = {"X_train": X, "y_train": Y, "X_test": X[:2], "y_test": Y[:2], "eps_test": [1, 2]}
    with pytest.raises(ValueError, match=r"several tables: 1 \('train'\), 2 \('test'\)"):
        read(arrays, None)
    train = read(arrays, None, table="train")
    test = read_later(fit(arrays, None, table="train"), arrays, labelled=True, table="test")
    assert (train.X.tolist(), train.eps) == (X, None)
    assert (test.X.tolist(), test.y.tolist(), test.eps.tolist()) == (X[:2], Y[:2], [1, 2])


def test_npz_is_measured_before_it_is_unpacked(read_path, tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "zeros.npz", X=np.zeros((1000, 10)), y=np.arange(1000) % 2)
    monkeypatch.setattr(text, "MAX_BYTES", 10_000)
    assert (tmp_path / "zeros.npz").stat().st_size < 10_000
    with pytest.raises(ValueError, match="more than the limit"):
        read_path(tmp_path / "zeros.npz", None)


def test_npz(read):
    arrays = {"X": X, "y": Y, "eps": [[0.1, 0.2]], "feature_names": ["a", "b"], "r": [1, 2, 3, 4]}
    data = read(arrays, None)
    assert (data.X.tolist(), data.y.tolist(), data.eps.tolist()) == (X, Y, [[0.1, 0.2]])
    assert read(arrays, None, drop=["a"]).eps.tolist() == [[0.2]]
    assert read(arrays, None, eps_column="r").eps.tolist() == [1, 2, 3, 4]
    assert read(arrays, None, eps=0.5).eps == 0.5


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": X}, "no array 'X', only 'data'"),
        ({"X": X, "y": np.array(Y, dtype=object)}, "pickled"),
        ({"X": X, "y": Y[:3]}, "y must be 4"),
        ({"X": [[1], [np.nan]], "y": [0, 1]}, "row 2, column 1: the value is missing"),
        ({"X": [[1], [2]], "y": [0, np.nan]}, "row 2: the label is nan"),
        ({"X": X, "y": Y, "eps": [1, 2]}, "eps has shape"),
        ({"X": X, "y": Y, "eps": -1}, "not negative"),
        ({"X": [[1j]], "y": [1]}, "real numbers"),
    ],
)
def test_npz_faults(read, arrays, message):
    with pytest.raises(ValueError, match=message):
        read(arrays, None)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(read, monkeypatch, pack):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="more than the limit"):
        read(pack((CLEAN + BODY * 100).encode()))


@pytest.mark.parametrize(("name", "label", "header"), [("sonar", -1, None), ("golub", 0, 0)])
def test_public_tables_match_pandas(read_path, public_data, name, label, header):
    frame = pd.read_csv(public_data(f"{name}.csv"), header=header)
    data = read_path(public_data(f"{name}.csv"), "last" if label else "first")
    assert_array_equal(data.y, frame.pop(frame.columns[label]))
    assert_array_equal(data.X, frame)


@pytest.mark.parametrize("label", ["last", "-1"])
def test_last_is_ambiguous_before_an_empty_column(read, label):
    with pytest.raises(ValueError, match=r"line 1, column 3 is empty, .* column 2 or 3"):
        read("1.5,0,\n2.5,1,\n", label)
    assert read("1.5,0,\n2.5,1,\n", "2").y.tolist() == [0, 1]


def test_labels_are_not_taken_for_absent_radii(fit, read_later, caplog):
    model = fit("1.5,0.1,0\n2.5,0.2,1\n", "last", eps_column="2")
    content = "1.5,0\n2.5,1\n"
    for labelled in (False, True):
        data = read_later(model, content, labelled, label="last")
        assert (data.X.tolist(), data.eps) == ([[1.5], [2.5]], None)
    assert not caplog.text
    read_later(model, content)
    assert "without its label, column 3" in caplog.text


def test_labels_are_not_taken_for_an_empty_last_feature(fit, read_later):
    model, content = fit("0,1.5,3\n1,2.5,4\n", "first"), "0,1.5,\n1,2.5,\n"
    with pytest.raises(ValueError, match="line 1, column 3 is empty"):
        read_later(model, content)
    assert read_later(model, content, features=["1-2"]).X[0].tolist() == [0, 1.5]


@pytest.mark.parametrize("width", range(2, 6))
def test_every_column_can_be_copied(read, width):
    rows = [[f"{row}.{column}5" for column in range(width)] for row in (1, 2)]
    data = read("\n".join(map(" , ".join, rows)), "first")
    assert [tuple(data.file.texts(column)) for column in range(width)] == list(
        zip(*rows, strict=True)
    )
