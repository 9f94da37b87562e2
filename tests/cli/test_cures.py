"""Files that are easy to misread, and errors whose advice is followed word for word."""

import json
import re
from pathlib import Path

import pytest

import rmm


def fitted(run, line):
    streams = run(f"fit {line} --out m.json --json")
    return json.loads(streams.out), streams.err


def predictions(run, line):
    return json.loads(run(f"predict m.json {line} --json").out)["prediction"]


@pytest.mark.parametrize(
    ("line", "rows", "features", "note"),
    [
        ("quotes.tsv --label kind --drop note", 6, 1, "line 3 opens a quote"),
        ("vizier.tsv --label Type --errors '*=e_*'", 4, 1, "line 4 (units), line 5 (dashes)"),
        ("dash.txt --label kind --drop name", 4, 2, "skipped line 2 (dashes)"),
        ("ipac.tbl --label kind", 4, 2, ""),
        ("names.arff --label class", 4, 1, ""),
        ("fortran.txt --label kind", 4, 1, ""),
        ("empty_bar.csv --label kind --error-suffix _err", 4, 2, "no values in 't_err'"),
        ("empty_bar.csv --label kind --error-suffix _err --drop t_err", 4, 2, ""),
    ],
)
def test_awkward_files_are_read_whole(run, line, rows, features, note):
    summary, notes = fitted(run, f"files/{line} --C 100")
    assert (summary["rows"], summary["dropped_rows"], summary["features"]) == (rows, 0, features)
    assert note in notes
    result = json.loads(run(f"evaluate m.json files/{line.split()[0]} --json").out)
    assert (result["rows"], result["clean_accuracy"]) == (rows, 1)


def test_a_multilabel_file_is_refused(run):
    assert "a multilabel file" in run("fit files/multilabel.svm --out m.json", 2).err


@pytest.mark.parametrize(
    "content",
    [
        Path(__file__).parents[1].joinpath("fixtures/files/comment_test.txt").read_text(),
        "1.5 2 1\n-1.5 -2 0\n",
        "# taken on another day\n1.5 2 1\n-1.5 -2 0\n",
        "# no labels\n1.5 2\n-1.5 -2\n",
        "# run field Spring\n0 2 1.5\n1 -2 -1.5\n",
    ],
)
def test_a_comment_that_passed_for_a_header_does_not_bind_later_files(run, content):
    fitted(run, "files/comment_train.txt --label last")
    Path("new.txt").write_text(content)
    assert predictions(run, "new.txt") == [1, 0]


def test_a_batch_that_lacks_index_0(run):
    rmm.save_model(rmm.RMClassifier().fit([[0, 1, 0], [0, 0, 1]], [1, -1]), "m.json")
    Path("batch.svm").write_text("1 1:1\n-1 2:1\n")
    assert "--first-index 0, as scikit-learn" in run("predict m.json batch.svm", 2).err
    assert predictions(run, "batch.svm --first-index 0") == [1, -1]


def test_a_training_file_that_lacks_index_0(run):
    Path("train.svm").write_text("1 1:1\n-1 2:1\n")
    Path("new.svm").write_text("1 0:1 1:1\n-1 2:1\n")
    fitted(run, "train.svm")
    assert "fit again with that flag" in run("predict m.json new.svm", 2).err
    fitted(run, "train.svm --first-index 0")
    assert predictions(run, "new.svm") == [1, -1]


def test_the_offered_pattern_takes_a_bar_out_of_the_features(run):
    line = "files/sdss_errors.csv --label class --error-suffix Err"
    summary, notes = fitted(run, line)
    offer = re.search(r"pass (--errors \S+)\.", notes)[1]
    assert (summary["features"], offer) == (3, "--errors 'psfMag_*=psfMagErr_*'")
    summary, notes = fitted(run, f"{line} {offer}")
    assert (summary["features"], notes) == (2, "")


ECSV = """\
# %ECSV 1.0
# ---
# datatype:
# - {name: x, datatype: float64}
# - {name: f, unit: Jy, datatype: float64}
# - {name: f_err, unit: mag, datatype: float64}
# - {name: y, datatype: int64}
x f f_err y
1 1 1 0
2 1 1 1
"""
DROP = r"(--drop (?:'.*?'|\S+)) "


@pytest.mark.parametrize(
    ("content", "flags", "advice"),
    [
        ("id,x,note,y\np,1,u,a\nq,2,v,b\n", "--label y", DROP),
        ('"id, long",x,*,y\np,1,,a\nq,2,,b\n', "--label y", DROP),
        ("p,1,u,a\nq,2,v,b\n", "--label last", DROP),
        ("id,x,y\np,1,a\nq,2,b\n", "--label y --features id,x", DROP),
        ("x,x_err,y\n1,big,a\n2,small,b\n", "--label y --error-suffix _err", DROP),
        ("x,x_err,y\n1,big,a\n2,small,b\n", "--label y --errors x=x_err", DROP),
        ("x,z,y\n1,0,a\n2,0,b\n", "--label y --na-values 0", DROP),
        ("x,y\n1,a\n2,b\nz,b\n", "--label y", "(--drop-bad-rows)"),
        ("x;y\n1,234;a\n5;b\n", "--label y", "(--decimal comma)"),
        ("x,y\n1,Aa\n2,aa\n", "--label y", "(--exact-labels)"),
    ],
)
def test_following_the_advice_works(run, content, flags, advice):
    Path("data").write_text(content)
    cure = re.search(advice, run(f"fit data {flags} --out m.json", 2).err)[1]
    assert fitted(run, f"data {flags} {cure}")[0]["features"] == 1


def test_the_advice_for_a_bar_in_another_kind_of_unit_works(run):
    Path("data").write_text(ECSV)
    line = "data --label y --errors '*=*_err'"
    cure = re.search(DROP, run(f"fit {line} --out m.json", 2).err)[1]
    assert fitted(run, f"{line} {cure}")[0]["features"] == 2


def test_lopsided_bars_are_offered_their_own_flags(run):
    notes = fitted(run, "stars.csv --label kind --drop name")[1]
    flags = re.findall(r"pass (--errors-\w+ '\S+') instead", notes)
    assert sorted(flags) == ["--errors-above '*=*_err1'", "--errors-below '*=*_err2'"]
    assert (
        "named like" not in fitted(run, f"stars.csv --label kind --drop name {' '.join(flags)}")[1]
    )


def test_a_class_that_was_dropped_with_its_gaps_is_kept_as_advised(run):
    Path("gaps.csv").write_text("a,b,y\n0,1,no\n1,2,no\n5,?,yes\n6,?,yes\n")
    error = run("fit gaps.csv --label y --drop-bad-rows --out m.json", 2).err
    assert "other 2 rows were dropped: --missing range" in error
    assert fitted(run, "gaps.csv --label y --drop-bad-rows --missing range")[0]["rows"] == 4
