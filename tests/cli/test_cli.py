"""The ``rmm`` command, run in this process wherever that shows the same."""

import csv
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rmm
from rmm._cli.parser import build_parser

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
FIT = "fit stars.csv --label kind --drop name --error-suffix _err1 --error-suffix _err2"
STARS = pd.read_csv(FIXTURES / "catalogue.csv")
X = STARS[["colour", "size"]]
BARS = np.c_[np.maximum(STARS.colour_err1, -STARS.colour_err2), np.zeros(len(STARS))]


def table(streams):
    return list(csv.reader(io.StringIO(streams.out)))


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        (
            "--C 3 --eps-scale 0.5 --norm linf --standardize --class-weight balanced --tol 1e-7",
            {"C": 3, "eps_scale": 0.5, "norm": "linf", "standardize": True, "tol": 1e-7}
            | {"class_weight": "balanced"},
        ),
        (
            "--no-intercept --class-weight star=2 --method socp --backend clarabel --max-iter 500 "
            "--multi-class ovo",
            {"fit_intercept": False, "class_weight": {"star": 2}, "method": "socp"}
            | {"backend": "clarabel", "max_iter": 500, "multi_class": "ovo"},
        ),
    ],
)
def test_fit_gives_the_estimators_model(run, flags, settings):
    streams = run(f"{FIT} {flags} --out m.json --json")
    saved, direct = rmm.load_model("m.json"), rmm.RMClassifier(**settings)
    direct.fit(np.ascontiguousarray(X), STARS.kind, eps=BARS)
    assert saved.get_params() == direct.get_params() | {
        "errors": {"colour": {"colour_err1", "colour_err2"}}
    }
    assert_array_equal(saved.coef_, direct.coef_)
    assert saved.feature_names_in_.tolist() == ["colour", "size"]
    assert (json.loads(streams.out)["status"], streams.err) == (["optimal"] * 3, "")


def test_tuning(run):
    summary = json.loads(run(f"{FIT} --C 0.1,10 --eps-scale 0,1 --cv 2 --out m.json --json").out)
    direct = rmm.RMClassifierCV(Cs=[0.1, 10], eps_scales=[0, 1], cv=2).fit(X, STARS.kind, eps=BARS)
    assert (summary["C"], summary["eps_scale"]) == (direct.C_, direct.eps_scale_)
    assert summary["tuning"]["certified_accuracy"] == direct.best_score_
    assert "in 5 folds" in run(f"{FIT} --C 1,2 --eps-scale 0 --out m.json").out


def test_a_known_answer_from_file_to_report(run):
    """The unsure row pushes the boundary to 2.5."""
    assert "optimal" in run("fit line.csv --label y --eps-column r --C inf --out m.json").out
    header, *rows = table(run("predict m.json line.csv"))
    assert header == ["prediction", "certified_radius", "certified_multiple", "safe"]
    assert [row[0] for row in rows] == ["-1", "-1", "1", "1"]
    expected = [[2.5, np.inf], [1.5, 1.5], [0.5, np.inf], [1.5, np.inf]]
    assert_allclose(np.array(rows)[:, 1:3].astype(float), expected, rtol=1e-6)
    assert json.loads(run("predict m.json line.csv --json").out)["certified_multiple"][0] == "inf"
    report = run("evaluate m.json line.csv --at 1,2").out
    assert "100.00% at 1 x eps" in report
    assert "75.00% at 2 x eps" in report
    assert "25.00% at 1 x eps" in run("evaluate m.json line.csv --eps 2").out


def test_one_radius_is_remembered(run):
    run("fit line.csv --label y --drop r --eps 0.75 --C inf --out m.json")
    assert table(run("predict m.json line.csv"))[0] == ["prediction", "certified_radius", "safe"]
    assert "50.00% at 2 x eps" in run("evaluate m.json line.csv --at 2").out


def test_predict_matches_columns_by_name(run):
    shuffled = STARS.drop(columns="kind").iloc[:, ::-1].assign(remark="text")
    shuffled.rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",", index=False)
    rows = table(run("predict stars.json new.csv --copy name"))[1:]
    names, predicted, radii, multiples, safe = zip(*rows, strict=True)
    model = rmm.load_model("stars.json")
    assert (list(names), list(predicted)) == (STARS.name.tolist(), model.predict(X).tolist())
    assert_allclose(np.array(radii, float), rmm.certified_radius(model, X), rtol=1e-12)
    assert_allclose(np.array(multiples, float), rmm.certified_radius(model, X, BARS), rtol=1e-12)
    assert list(safe) == [str(float(multiple) > 1) for multiple in multiples]


def test_lacking_error_bars_stop_evaluate_but_not_predict(run):
    STARS.drop(columns="colour_err2").to_csv("new.csv", index=False)
    streams = run("predict stars.json new.csv")
    assert table(streams)[0] == ["prediction", "certified_radius"]
    assert "lacks the error bars 'colour_err2'" in streams.err
    assert "no radii" in run("evaluate stars.json new.csv", 2).err


def test_predict_keeps_a_row_for_each_dropped_one(run, monkeypatch):
    content = b"colour,size\n0,0\n?,1\n3,20\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    streams = run("predict stars.json - --drop-bad-rows")
    assert [row[0] for row in table(streams)[1:]] == ["star", "", "galaxy"]
    assert "dropped 1 of 3 rows" in streams.err


def test_formulas_stay_text_and_numbers_stay_numbers(run):
    Path("f.csv").write_text('=id,x,y\n@a,0,=1+1\n-2,1,=1+1\n+b,5,-1\n"c,d",6,-1\n')
    run("fit f.csv --label y --features x --out m.json")
    rows = [row[:2] for row in table(run("predict m.json f.csv --copy 1"))]
    assert rows[0] == ["'=id", "prediction"]
    assert rows[1:] == [["'@a", "'=1+1"], ["-2", "'=1+1"], ["'+b", "-1"], ["c,d", "-1"]]


def test_evaluate_and_its_curve(run):
    result = json.loads(run("evaluate stars.json stars.csv --json --curve c.csv --curve c.png").out)
    model, curve = rmm.load_model("stars.json"), pd.read_csv("c.csv", index_col="multiple")
    assert result["clean_accuracy"] == model.score(X, STARS.kind)
    assert result["certified"][0]["accuracy"] == rmm.robust_accuracy(model, X, STARS.kind, BARS)
    at_3 = rmm.robust_accuracy(model, X, STARS.kind, 3 * BARS)
    assert curve.certified_accuracy[3.0] == pytest.approx(at_3)
    assert at_3 < result["clean_accuracy"]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_models_saved_from_python(run):
    rmm.save_model(rmm.solve_rm([[0], [4]], [False, True], 0, fit_intercept=True), "m.json")
    Path("new.csv").write_text("1,FALSE\n2.5,TRUE\n")
    assert "50.00% at 1" in run("evaluate m.json new.csv --label 2 --eps 0.75").out
    assert "needs --eps" in run("evaluate m.json new.csv --label 2").out
    assert [row[0] for row in table(run("predict m.json new.csv --drop 2"))[1:]] == [
        "False",
        "True",
    ]
    np.savez("new.npz", X=[[0.5, 0], [3.5, 0]], y=[3, 7])
    shutil.copy(FIXTURES / "format1-classifier.json", "bars.json")
    assert "a bar for each feature" in run("evaluate bars.json new.npz").out


def test_no_classifier_has_its_own_exit_code(run):
    streams = run("fit line.csv --label y --drop r --eps 1.5 --C inf --out m.json --json", 3)
    assert "radii are too large. The proof is in line 3, line 4," in streams.err
    assert json.loads(streams.out)["error"] == "infeasible"
    assert not Path("m.json").exists()


def test_warnings_go_to_stderr(run):
    streams = run("fit line.csv --label y --drop r --eps 100 --out m.json --json")
    assert streams.err.startswith("rmm: The radii have made the classifier constant")
    assert json.loads(streams.out)["rows"] == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("fit absent.csv --out m.json", "absent.csv: No such file"),
        ("fit stars.csv --out m.json", "is the --label: 'name'"),
        ("fit stars.csv --label 9 --out m.json", "from 1 to 6"),
        (f"{FIT} --out stars.csv", "overwrite an input"),
        (f"{FIT} --out absent/m.json", "folder does not exist"),
        (f"{FIT} --out .", "is a folder"),
        (f"{FIT} --eps 1 --out m.json", "not allowed with"),
        (f"{FIT} --C 0 --out m.json", "'0' is not a number above zero"),
        (f"{FIT} --cv 11 --out m.json", "11 folds need"),
        (f"{FIT} --scoring accuracy --out m.json", "Add --cv"),
        (f"{FIT} --class-weight moon=2 --out m.json", "names 'moon'"),
        (f"{FIT} --backend nothing --out m.json", "nothing"),
        (f"{FIT} --encoding nothing --out m.json", "is unknown"),
        ("predict stars.csv stars.json", "not a model file"),
        ("predict stars.json line.csv", "no column 'colour'"),
        ("evaluate stars.json stars.csv --label name", "line 2, column 1 .* model's classes"),
        ("evaluate stars.json stars.csv --curve c.txt", "must end in"),
        ("reproduce figure2 --format gif", "invalid choice"),
        ("reproduce figure2 --C 1", "--C is for figure1"),
        ("reproduce figure1 --moves away,up", "moves must be one of 'away', .* not 'up'"),
        ("reproduce figure1 --fraction 40", "from 0 to 1"),
        ("reproduce figure1 --out stars.csv", "is a file"),
    ],
)
def test_a_mistake_gets_a_message_and_code_2(run, line, message):
    streams = run(line, 2)
    assert streams.out == ""
    assert re.match(f"rmm: error: .*{message}", streams.err, re.IGNORECASE)


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (rmm.SolverError("x"), 4)])
def test_an_unfinished_fit_saves_nothing(run, monkeypatch, error, code):
    def stop(*args, **kwargs):
        raise error

    monkeypatch.setattr(rmm.RMClassifier, "fit", stop)
    assert run(f"{FIT} --out m.json", code).err == ("" if code == 130 else "rmm: error: x\n")
    assert not Path("m.json").exists()


@pytest.mark.parametrize(
    ("line", "out", "options"),
    [
        ("demo", "rmm-demo.png", {"warm": False}),
        ("demo --warm", "rmm-demo.png", {"warm": True}),
        ("reproduce figure1 --trials 3", "results", {"trials": 3, "seed": 0, "progress": False}),
        (
            "reproduce figure1 --moves away poison,toward --fraction 0 --C 2",
            "results",
            {
                "moves": ["away", "poison", "toward"],
                "fraction": 0,
                "C": 2,
                "seed": 0,
                "progress": False,
            },
        ),
        ("reproduce figure2 --seed 5 --out a/b", "a/b", {"seed": 5, "progress": False}),
        (
            "reproduce figure2 --n 8 --p 2 --format pdf",
            "results",
            {"n": 8, "p": 2, "format": "pdf", "seed": 0, "progress": False},
        ),
    ],
)
def test_experiments_get_their_flags(run, monkeypatch, line, out, options):
    calls = []
    module = SimpleNamespace(run=lambda out, **given: calls.append((out, given)) or [])
    for name in ("demo", "figure1", "figure2"):
        monkeypatch.setitem(sys.modules, f"rmm._experiments.{name}", module)
    run(line)
    assert calls == [(Path(out), options)]


@pytest.mark.parametrize("command", ["", "fit", "predict", "evaluate", "demo", "reproduce"])
def test_help_has_examples_that_parse(run, command):
    examples = run(f"{command} --help").out.split("examples:\n")[1].split("\n\n")[0]
    for example in examples.replace("\\\n", "").splitlines():
        words = shlex.split(example.partition(">")[0])[1:]
        assert build_parser().parse_args(words).command == (command or words[0])


def test_help_and_version_import_nothing_heavy():
    heavy = "{'scipy', 'sklearn', 'pandas', 'numba', 'cvxpy', 'matplotlib'} & set(sys.modules)"
    code = f"import sys, rmm._cli as c; c.main(['-h']); c.main(['--version']); print({heavy})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.endswith(f"rmm {rmm.__version__}\nset()\n")


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe otherwise")
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "rmm", "predict", FIXTURES / "format1-solution.json", "-"]
    done = subprocess.run(command, input=b"1,2\n", stdout=writer, stderr=subprocess.PIPE, cwd=ROOT)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("name", "flags", "rows", "objective"),
    [
        ("heart_scale", "", 270, 92.473375),
        ("sonar.csv", "--label last --C inf", 208, 1 / 1.0804531e-3),
        pytest.param(
            "golub.csv",
            "--label label --C inf --no-intercept",
            72,
            1 / 13302.374553,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_public_files_give_the_known_answers(run, public_data, name, flags, rows, objective):
    file = shlex.quote(str(public_data(name)))
    summary = json.loads(run(f"fit {file} {flags} --out m.json --json").out)
    assert summary["objective"] == [pytest.approx(objective, rel=1e-6)]
    assert len(table(run(f"predict m.json {file}"))) == 1 + rows


def test_the_kepler_catalogue_as_found(run, public_data):
    file = shlex.quote(str(public_data("kepler_koi.csv")))
    fit = f"fit {file} --label 1 --error-suffix _err1 --error-suffix _err2 --out m.json"
    assert "line 6995, column 2" in run(fit, 2).err
    summary = json.loads(run(f"{fit} --drop-bad-rows --norm linf --standardize --json").out)
    assert (summary["rows"], summary["dropped_rows"], summary["features"]) == (6991, 39, 20)
    assert summary["status"] == ["optimal"] * 3
    result = json.loads(run(f"evaluate m.json {file} --drop-bad-rows --json").out)
    assert result["certified"][0]["accuracy"] > result["majority_accuracy"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit line.csv --label y --out ''", "is empty"),
        ("fit line.csv --label y --out -", "Name a file"),
        ("fit line.csv --label y --out models/", "This is a folder"),
        ("demo --out picture", "must end in .png"),
    ],
)
def test_unusable_output_names_are_refused_before_the_work(run, line, message):
    before = sorted(os.listdir())
    streams = run(line, 2)
    assert message in streams.err
    assert (streams.out, sorted(os.listdir())) == ("", before)


def test_predict_says_where_its_rows_stop_lining_up(run):
    run("fit line.csv --label y --eps-column r --out m.json")
    assert not run("predict m.json line.csv").err
    Path("gap.csv").write_text("x,r\n0,0\n,\n4,0\n")
    assert "Line 3 of the input is empty" in run("predict m.json gap.csv").err
    assert not run("predict m.json gap.csv --copy x").err
