"""What is written reads back the same, or is refused."""

import csv
import datetime
import decimal
import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rmm._cli import main
from rmm._files.formats import open_table
from rmm._files.options import Dialect, Expected
from rmm._files.output_table import copied, copied_texts, write_catalogue
from rmm._files.writing import csv_line

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
ENDINGS = ["fits", "vot", "ecsv", "parquet"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
PLAIN = {name: st.integers(np.iinfo(name).min, np.iinfo(name).max) for name in INTEGERS} | {
    "bool": st.booleans(),
    "float32": st.floats(width=32, allow_nan=False),
    "float64": st.floats(allow_nan=False),
    "string": st.sampled_from(["a b", "-05:23:28.1", "007", "NA", "-", "1.10", "a,'b\"", "<&>"]),
    "date32": st.dates(datetime.date(1900, 1, 1)),
}
AWKWARD = st.text("aé星 #\t\n\r\x01\\\"',=", min_size=1, max_size=4)
NAMES = st.sampled_from(["a b", "B-V", "2mass", "é", "#", "a.mask", "N", "a'\"", "x" * 80, "<a>"])


def opened(path):
    return open_table(str(path), Dialect(), Expected())


def copy_of(columns, folder, ending):
    pq.write_table(pa.table(columns), folder / "source")
    source, path = opened(folder / "source"), folder / f"copy.{ending}"
    write_catalogue(str(path), {name: copied(source, at) for at, name in enumerate(columns)})
    return opened(path)


def as_text(cells):
    """NaN is how FITS marks a null among floats."""
    return [None if cell in (None, "", b"") or cell != cell else str(cell) for cell in cells]


def cells_of(table, column):
    cells = table.cells(column)
    return as_text((cells.astype(str) if cells.dtype.kind == "S" else cells).tolist())


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=12, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.data())
def test_every_type_reads_back_with_its_nulls(tmp_path_factory, ending, data):
    columns = {
        kind: pa.array(data.draw(st.lists(cells | st.none(), min_size=3, max_size=3)), kind)
        for kind, cells in PLAIN.items()
    }
    columns["decimal"] = pa.array([decimal.Decimal("1.10"), None, decimal.Decimal("-0.01")])
    columns["time"] = pa.array([10**18 + 1, None, 0], pa.timestamp("ns"))
    copy = copy_of(columns, tmp_path_factory.mktemp("copy"), ending)
    assert copy.names == list(columns)
    for at, cells in enumerate(columns.values()):
        assert cells_of(copy, at) == as_text(cells.to_pylist())


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=40, derandomize=True, deadline=None, phases=[Phase.generate])
@given(NAMES, st.lists(AWKWARD | PLAIN["string"] | st.none(), min_size=2, max_size=2))
def test_awkward_text_reads_back_or_is_refused(tmp_path_factory, ending, name, cells):
    folder, refusal = tmp_path_factory.mktemp("copy"), None
    try:
        copy = copy_of({name: pa.array(cells, "string"), "n": [1, 2]}, folder, ending)
    except ValueError as error:
        refusal = str(error)
    if refusal:
        assert ending != "parquet"
        assert f"copy.{ending} cannot hold" in refusal
        assert not (folder / f"copy.{ending}").exists()
    else:
        assert (copy.names, cells_of(copy, 0)) == ([name, "n"], as_text(cells))


@settings(max_examples=40, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.lists(AWKWARD | PLAIN["string"], min_size=2, max_size=2))
def test_csv_changes_only_a_formula(tmp_path_factory, cells):
    pq.write_table(pa.table({"a": cells}), path := tmp_path_factory.mktemp("copy") / "source")
    (row,) = csv.reader(io.StringIO(csv_line(copied_texts(opened(path), 0)), newline=""))
    assert row == [f"'{c}" if c[0] in "\t\r" or c.lstrip()[:1] == "=" else c for c in cells]


def test_signs_and_angles_are_no_formulas():
    assert csv_line(["+", "-", "+12 00 01.5", "-5d23m28s"]) == "+,-,+12 00 01.5,-5d23m28s\n"
    assert csv_line(["-1+A1", "+cmd", "a\rb"]) == "'-1+A1,'+cmd,\"a\rb\"\n"


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["-", "-"], ["<1.5", "2"], ["1 ± 2", "3"]])
def test_text_that_a_number_would_change_stays_text(write, cells):
    table = opened(write(f"x,code\n1,{cells[0]}\n2,{cells[1]}\n"))
    assert copied(table, 1).cells.tolist() == cells


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command on a case, in a folder that has model.json."""
    monkeypatch.chdir(tmp_path)

    def run(command, case, flags=""):
        return main([*command.split(), str(CASES / case), *flags.split()])

    assert (
        run("fit", "in_mjy.ecsv", "--label kind --norm linf --errors *=*_err --out model.json") == 0
    )
    return run


@pytest.mark.parametrize("ending", ENDINGS)
def test_copied_columns_of_a_catalogue(run, ending):
    names = ["id", "flag", "seen", "count", "dec"]
    flags = f"--copy flux,{','.join(names)} --out out.{ending}"
    assert run("predict model.json", "copy_types.ecsv", flags) == 0
    source, copy = Table.read(CASES / "copy_types.ecsv"), opened(f"out.{ending}")
    for name in names:
        assert cells_of(copy, copy.find(name)) == as_text(source[name].tolist())
    if ending == "fits":
        stored, header = fits.getdata("out.fits", header=True)
        assert np.asarray(stored)["seen"].tobytes() == b"TF\0T"
        assert np.asarray(stored)["count"][1] == header["TNULL5"]


@pytest.mark.parametrize("case", ["clean.csv", "in_jy.vo.parquet", "journal.mrt", "units_row.csv"])
def test_safe_is_the_last_column_on_stdout(run, capsys, case):
    safe = [True] * 3 + [False] * 2 + [True] * 3
    capsys.readouterr()
    run("predict model.json", case, "--scores")
    rows = list(csv.reader(capsys.readouterr().out.splitlines()))
    assert [row[-1] for row in rows] == ["safe", *map(str, safe)]
    run("predict model.json", case, "--json")
    assert json.loads(capsys.readouterr().out)["safe"] == safe


def test_a_failed_write_names_the_file_and_the_cause(run, capsys, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert run("predict model.json", "clean.csv", "--out out.csv") == 2
    assert "out.csv: It cannot be written: No space left" in capsys.readouterr().err
    assert os.listdir() == ["model.json"]


def test_out_needs_no_stdout(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert run("fit", "clean.csv", "--label kind --out other.json") == 0
    assert run("predict model.json", "clean.csv", "--out out.csv") == 0
    assert run("predict model.json", "clean.csv") == 2
    assert sorted(os.listdir()) == ["model.json", "other.json", "out.csv"]


@pytest.mark.parametrize("flags", ["--out a.png", "--out b.json --effects a.png"])
def test_two_outputs_cannot_share_a_path(run, capsys, flags):
    assert run("fit", "clean.csv", f"--label kind --effects ./a.png {flags}") == 2
    assert "Two outputs" in capsys.readouterr().err
    assert os.listdir() == ["model.json"]
