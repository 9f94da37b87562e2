"""``rmm evaluate``, ``rmm threshold`` and ``rmm explain`` say what the library says."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rmm
from rmm._cli import main

random = np.random.default_rng(0)
y = np.array(["field", "member"])[(random.random(200) < 0.3).astype(int)]
X = pd.DataFrame(random.normal(2.0 * (y == "member"), size=(2, 200)).T, columns=["a", "b"])
BARS = random.uniform(0, 0.6, (200, 2))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(line, code=0):
        returned, streams = main(shlex.split(line)), capsys.readouterr()
        assert returned == code, streams.err
        return streams.err if code else json.loads(streams.out) if "--json" in line else streams.out

    monkeypatch.chdir(tmp_path)
    table = X.assign(a_err=BARS[:, 0], b_err=BARS[:, 1], kind=y)
    table.to_csv("t.csv", index=False)
    table[:150].to_csv("train.csv", index=False)
    run("fit train.csv --label kind --error-suffix _err --norm linf --out m.json")
    return run


def test_evaluate_gives_the_report(run):
    report = rmm.robust_report(rmm.load_model("m.json"), X, y, 2 * BARS)
    for line in run("evaluate m.json t.csv --at 2 --json")["report"]:
        prefix, label = {None: "", 2: "certified_"}[line.pop("multiple")], line.pop("class")
        assert line == pytest.approx({key: report.loc[label, prefix + key] for key in line})
    own, printed = report.loc["member"], run("evaluate m.json t.csv --at 2").splitlines()[-1]
    assert printed.split()[5] == f"{own.certified_precision:.2%}"
    assert printed.endswith(f"{own.certified_precision_low:.1%}-{own.certified_precision_high:.1%}")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--recall 0.8 --confidence 0.95", {"recall": 0.8, "confidence": 0.95}),
        ("--precision 0.95 --class field", {"precision": 0.95, "label": "field"}),
    ],
)
def test_threshold_is_saved_and_later_commands_follow_it(run, flags, options):
    expected = rmm.choose_threshold(rmm.load_model("m.json"), X, y, BARS, **options)
    found = run(f"threshold m.json t.csv {flags} --out new.json --json")
    assert found["threshold"] == rmm.load_model("new.json").threshold == pytest.approx(expected)
    lines = {own["class"]: own for own in run("evaluate new.json t.csv --json")["report"]}
    assert lines[found["class"]]["precision"] == found["certified_precision"]
    printed = run(f"threshold new.json t.csv {flags} --out new.json")
    assert ("neither fitted nor tuned" in printed) == ("confidence" in options)


def test_explain_counts_data_rows_from_one_with_those_that_are_dropped(run):
    model = rmm.load_model("m.json")
    i = int(rmm.certify(model, X, BARS).multiple.between(0.8, 1)[1:].idxmax())
    lines = Path("t.csv").read_text().splitlines()
    Path("gap.csv").write_text("\n".join([lines[0], ",1,0,0,field", *lines[2:]]))
    line = f"explain m.json gap.csv --drop-bad-rows --row {i + 1}"
    found = run(f"{line} --json --plot row.png")
    table = pd.DataFrame(found["columns"]).set_index("column").rename_axis(None)
    pd.testing.assert_frame_equal(table, rmm.explain(model, X.iloc[[i]], BARS[[i]]))
    assert (found["prediction"], found["safe"]) == (model.predict(X)[i], False)
    assert Path("row.png").read_bytes().startswith(b"\x89PNG")
    assert "no: it holds up to" in run(line)
    assert "Row 1 has a bad cell" in run("explain m.json gap.csv --drop-bad-rows --row 1", 2)


def test_bad_requests_are_named_and_write_nothing(run):
    X.assign(kind=np.arange(200) % 3).to_csv("three.csv", index=False)
    run("fit three.csv --label kind --out three.json")
    rmm.save_model(rmm.solve_rm(X, y, 0.1, C=1), "solution.json")
    for line, message in {
        "threshold m.json t.csv": "--recall --precision is required",
        "threshold m.json t.csv --recall 0.9 --class star": "--class names 'star'",
        "threshold m.json t.csv --recall 1 --confidence 0.9": "best that can be had",
        "threshold three.json three.csv --recall 0.9": "needs two classes",
        "threshold solution.json t.csv --recall 0.9": "has no threshold",
    }.items():
        assert message in run(f"{line} --out new.json", 2)
    assert not Path("new.json").exists()
    assert "has 200 data rows" in run("explain m.json t.csv --row 201", 2)
    assert "no radii" in run("explain three.json three.csv --row 1", 2)
