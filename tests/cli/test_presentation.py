"""The same rows get the same verdicts, however a file presents them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from astropy.table import Table


def _safe(run, text, flags=""):
    Path("new.csv").write_text(text, encoding="utf-8")
    return json.loads(run(f"predict model.json new.csv --json {flags}").out)["safe"]


def test_a_header_of_wavelengths_is_found_beside_their_bars(run):
    Path("old.csv").write_text("450,550,450_err,kind\n1,1,0.1,a\n2,2,0.1,a\n4,1,0.1,b\n5,2,0.1,b\n")
    run("fit old.csv --label kind --errors 450=450_err --C 100 --out model.json")
    assert _safe(run, "550,450,450_err\n1.5,2.5,0.1\n1.5,2.5,0.9\n") == [True, False]


def test_limits_and_bars_in_cells_show_the_decimal_mark(run):
    Path("old.csv").write_text("x,z,kind\n1,1,a\n2,2,a\n4,1,b\n5,2,b\n")
    run("fit old.csv --label kind --eps 0.1 --C 100 --out model.json")
    assert _safe(run, "x;z\n<1,5;1\n>1,5;2\n") == [True, False]
    Path("new.csv").write_text("x;z\n>1.500;1\n")
    assert "could be 1.5 or 1500" in run("predict model.json new.csv", 2).err


def test_a_comma_in_a_note_is_no_separator_between_spaces(run):
    Path("old.csv").write_text("x,z,kind\n1,1,a\n2,2,a\n4,1,b\n5,2,b\n")
    run("fit old.csv --label kind --eps 0.1 --C 100 --out model.json")
    assert _safe(run, "x z refs\n1.5 1.0 3,4\n3.0 1.5 7\n") == [True, False]


def test_a_bar_that_a_flag_names_again_keeps_its_unit_in_any_case(run):
    table = Table({"x": [1, 2, 4, 5], "x_err": [1e-4] * 4, "kind": list("aabb")})
    table["x"].unit, table["x_err"].unit = "mJy", "Jy"
    table.write("old.ecsv")
    run("fit old.ecsv --label kind --errors x=x_err --C 100 --out model.json")
    assert _safe(run, "X,X_ERR\n1,0.001\n1,0.003\n", "--errors X=X_ERR") == [True, False]


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_an_ecsv_row_is_not_dropped_as_a_comment(run, delimiter):
    table = Table({"name": ["a", "#2", "c", "d"], "x": [1, 2, 4, 5], "kind": list("aabb")})
    table.write("old.ecsv", delimiter=delimiter)
    line = "fit old.ecsv --label kind --drop name --out model.json"
    assert "begins with #, but looks like a row" in run(line, 2).err
    Path("old.ecsv").write_text(Path("old.ecsv").read_text().replace("#2", '"#2"') + "# The end\n")
    run(line)


def test_a_votable_row_of_any_length_is_written_within_its_buffer(run):
    """Python's debugging allocator ends the process if a buffer is overrun."""
    Path("old.csv").write_text("x,kind\n1,a\n2,a\n4,b\n5,b\n")
    run("fit old.csv --label kind --eps 0.1 --out model.json")
    Path("new.csv").write_text("x,name\n" + "".join(f"1,{'n' * k}\n" for k in range(1, 200)))
    words = ["predict", "model.json", "new.csv", "--copy", "name", "--out", "out.vot"]
    environment = os.environ | {"PYTHONMALLOC": "debug"}
    subprocess.run([sys.executable, "-m", "rmm", *words], env=environment, check=True)
