"""Every option of the estimators from the command line, and results that people read."""

import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rmm
from rmm.features import Linear, Log, Ramps
from rmm.sets import Ball, Box, Ellipsoid

ROOT = Path(__file__).parents[2]
STARS = pd.read_csv(ROOT / "tests" / "fixtures" / "catalogue.csv")
STARS["size"] += 2  # so that it has a logarithm
X, y = STARS[["colour", "size"]], STARS.kind
BELOW, ABOVE = (np.c_[abs(STARS[f"colour_err{k}"]), np.zeros(len(X))] for k in "21")
FIT = "fit stars.csv --label kind --features colour,size --out m.json"
LOPSIDED = "--errors-below '*=*_err2' --errors-above '*=*_err1'"


@pytest.fixture(autouse=True)
def stars(run):
    STARS.to_csv("stars.csv", index=False)


def result(run, line):
    return json.loads(run(f"{line} --json").out)


def predicted(run, line):
    return pd.read_csv(io.StringIO(run(f"predict m.json {line}").out))


def assert_served_like(run, model, eps, flags="", rows=X):
    """Both commands, on m.json and stars.csv, give what Python gives for this model."""
    output = predicted(run, f"stars.csv --scores {flags}")
    assert output.prediction.tolist() == model.predict(rows).tolist()
    assert_allclose(output.filter(like="score"), model.decision_function(rows), atol=1e-5)
    report = result(run, f"evaluate m.json stars.csv {flags}")
    assert report["clean_accuracy"] == model.score(rows, y)
    assert report["certified"][0]["accuracy"] == rmm.robust_accuracy(model, rows, y, eps)


@pytest.mark.parametrize(
    ("flags", "settings", "eps"),
    [
        (LOPSIDED, {}, Box(BELOW, ABOVE)),
        (f"{LOPSIDED} --ramps 3", {"features": Ramps(3)}, Box(BELOW, ABOVE)),
        ("--eps 0.4 --clip=-3,", {}, Box(0.4, clip=(-3, None))),
        ("--errors colour=colour_err1 --clip=-3,58", {}, Box(ABOVE, clip=(-3, 58))),
        ("--errors '*=*_err1' --norm linf --log 's*'", {"features": Log(["size"])}, Box(ABOVE)),
        (
            "--eps 0.1 --norm linf --log size --ramps 2 --multi-class ovr",
            {"features": [Log(["size"]), Ramps(2)], "multi_class": "ovr"},
            Box(0.1),
        ),
        ("--eps 0.1 --multi-class ovo", {"multi_class": "ovo"}, 0.1),
        ("--eps 0.1 --loss logistic --l1-ratio 0.5", {"loss": "logistic", "l1_ratio": 0.5}, 0.1),
        ("--eps 0.1 --loss squared_hinge", {"loss": "squared_hinge"}, 0.1),
    ],
)
def test_flags_give_the_estimators_model_and_need_no_repeating(run, flags, settings, eps):
    run(f"{FIT} {flags}")
    assert_served_like(run, rmm.RMClassifier(**settings).fit(X, y, eps=eps), eps)


def test_tuning_takes_the_same_flags(run):
    run(f"{FIT} {LOPSIDED} --ramps 2 --C 0.1,10 --eps-scale 1 --cv 2")
    search = rmm.RMClassifierCV(Cs=[0.1, 10], eps_scales=[1], cv=2, features=Ramps(2))
    assert_served_like(run, search.fit(X, y, eps=Box(BELOW, ABOVE)), Box(BELOW, ABOVE))


def test_monotone_features(run):
    line = "fit line.csv --label y --out m.json"
    run(f"{line} --increasing x,r")
    assert_allclose(rmm.load_model("m.json").coef_, [[1, 0]], atol=1e-4)  # free, r's weight is < 0
    assert "both" in run(f"{line} --increasing x --decreasing 1", 2).err
    assert "--log y: that is not among the features" in run(f"{line} --log x,y", 2).err


def test_missing_cells_and_their_marks_are_remembered(run):
    gaps = X.mask(np.arange(X.size).reshape(X.shape) % 7 == 0)
    STARS.assign(colour=gaps.colour.fillna(-999), size=gaps["size"]).to_csv("stars.csv")
    line = f"{FIT} --na-values=-999 --eps 0.1"
    cure = re.search(r"missing cells, pass (.*)\.", run(line, 2).err)[1]
    run(f"{line} {cure}")
    model = rmm.RMClassifier(missing="range", norm="linf", eps=0.1).fit(gaps, y)
    assert_served_like(run, model, 0.1, rows=gaps)
    run(f"{FIT} --na-values=-999 --missing range")
    share = rmm.robust_accuracy(rmm.load_model("m.json"), gaps, y, 0)
    assert f"{share:.2%} whatever the missing cells hold" in run("evaluate m.json stars.csv").out
    assert "--na-values=-999" in run("predict stars.json stars.csv", 2).err
    refusal = run("predict stars.json stars.csv --na-values=-999", 2).err
    assert "fit the model with --missing range" in refusal


@pytest.mark.parametrize(
    "flags",
    [
        "--errors '*=*_err1' --jobs 1 --multi-class auto --loss hinge",
        LOPSIDED,
        "--errors '*=*_err1' --clip=-9,",
        "--na-values 'size=0'",
        "--ramps 2",
    ],
)
def test_a_model_from_the_command_line_is_saved_again_whole(run, flags):
    run(f"{FIT} {flags}")
    saved = json.loads(Path("m.json").read_text())
    rmm.save_model(rmm.load_model("m.json"), "again.json")
    assert json.loads(Path("again.json").read_text()) == saved


@pytest.mark.parametrize(
    "damage",
    [
        {"clip": [0]},
        {"na_values": [[3, "0"]]},
        {"na_values": ["0"]},
        {"units": {"mass": "kg"}},
        {"errors_below": {"colour": []}},
        {"comment_header": [1]},
    ],
)
def test_a_damaged_recipe_is_refused(run, damage):
    run(f"{FIT} {LOPSIDED}")
    saved = json.loads(Path("m.json").read_text())
    Path("m.json").write_text(json.dumps(saved | {"columns": saved["columns"] | damage}))
    assert "damaged" in run("predict m.json stars.csv", 2).err


@pytest.mark.parametrize(
    "settings",
    [
        {"eps": Box(0.3, 0.1, clip=(-9, None)), "features": Ramps(3)},
        {"eps": Ellipsoid([[0.04, 0.01], [0.01, 0.09]]), "multi_class": "ovo"},
        {"eps": Ball(0.2, order=3)},
        {"eps": [[0.2, 0.1]], "features": Linear([[1, 1], [1, -1]])},
    ],
)
def test_estimators_saved_from_python(run, settings):
    model = rmm.RMClassifier(**settings).fit(X, y)
    rmm.save_model(model, "m.json")
    assert_served_like(run, model, model.eps, "--label kind")
    multiples = predicted(run, "stars.csv").certified_multiple
    assert_allclose(multiples, rmm.certified_radius(model, X, model.eps))


@pytest.mark.parametrize("eps", [0.5, Box(0.5, 0.1), Ball(0.5, order=3)])
def test_a_logistic_solution_saved_from_python(run, eps):
    solution = rmm.solve_rm([[0], [1], [3], [4]], [-1, -1, 1, 1], eps, C=1, loss="logistic")
    rmm.save_model(solution, "m.json")
    output = predicted(run, "line.csv --features x --scores --probabilities")
    assert_allclose(output.score, solution.w[0] * np.array([0, 1, 3, 4]))
    assert_allclose(output.probability_1, 1 / (1 + np.exp(-output.score)))
    assert_allclose(output["probability_-1"] + output.probability_1, 1)
    report = result(run, "evaluate m.json line.csv --features x --label y --eps 0.5 --norm l2")
    assert report["certified"][0]["accuracy"] == 0.5


def test_a_solution_finds_its_columns_by_name_or_else_by_position(run):
    frame = pd.DataFrame({"a": [1, -1], "b": [0, 0]})
    rmm.save_model(rmm.solve_rm(frame, [1, -1], 0.1), "m.json")
    for content in ("b,id,a\n-2,p,3\n2,q,-3\n", "u,v\n3,-2\n-3,2\n", "3,-2\n-3,2\n"):
        Path("new.csv").write_text(content)
        assert predicted(run, "new.csv").prediction.tolist() == [1, -1]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("estimator", [True, False])
def test_a_file_is_converted_to_the_units_of_a_model_from_python(run, named, estimator):
    units, table = pytest.importorskip("astropy.units"), pytest.importorskip("astropy.table")
    flux = [-2, 2] * units.Jy
    rows = table.QTable({"flux": flux}) if named else flux[:, None]
    model = rmm.RMClassifier().fit(rows, [0, 1]) if estimator else rmm.solve_rm(rows, [0, 1], 0)
    rmm.save_model(model, "m.json")
    table.QTable({"flux": [500] * units.mJy}).write("new.ecsv")
    assert_allclose(predicted(run, "new.ecsv").certified_radius, 0.5, atol=1e-5)


def test_a_named_model_takes_sparse_rows_with_one_note(run):
    run("fit line.csv --label y --out m.json")
    Path("new.svm").write_text("-1 2:1\n1 1:4\n")
    streams = run("evaluate m.json new.svm --json")
    assert (json.loads(streams.out)["clean_accuracy"], streams.err.count("rmm:")) == (1, 1)


def test_probabilities_need_the_logistic_loss(run):
    assert "--loss logistic" in run("predict stars.json stars.csv --probabilities", 2).err
    run(f"{FIT} --loss logistic")
    output, model = predicted(run, "stars.csv --probabilities"), rmm.load_model("m.json")
    assert output.columns[2:].tolist() == [f"probability_{label}" for label in model.classes_]
    assert_allclose(output.iloc[:, 2:], model.predict_proba(X))


def test_recall_shows_a_lost_class(run):
    """The model's boundary is at 2.5."""
    run("fit line.csv --label y --eps-column r --C inf --out m.json")
    Path("new.csv").write_text("x,r,y\n0,1,-1\n2,1,-1\n1,1,-1\n1,1,-1\n2,0,1\n")
    line = "evaluate m.json new.csv --at 1,2"
    assert [line.split()[:5] for line in run(line).out.splitlines()[-2:]] == [
        ["-1", "4", "100.00%", "75.00%", "25.00%"],
        ["1", "1", "0.00%", "0.00%", "0.00%"],
    ]
    assert result(run, line)["by_class"][0] == {
        "class": -1,
        "rows": 4,
        "clean_recall": 1,
        "certified": [{"multiple": 1, "recall": 0.75}, {"multiple": 2, "recall": 0.25}],
    }


@pytest.mark.parametrize("flags", ["--standardize", "--ramps 3"])
def test_features_are_ranked_by_effect_and_not_by_weight(run, flags):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 200))
    frame = pd.DataFrame({"noise": c / 1e3, "minor": b, "major": 1e3 * a, "y": 2 * a + b > 0})
    frame.to_csv("d.csv", index=False)
    line = f"fit d.csv --label y {flags} --out m.json"
    effects = result(run, f"{line} --effects e.png")["effects"]
    assert [own["feature"] for own in effects][:2] == ["major", "minor"]
    alone = frame.drop(columns="y").assign(noise=0.0, minor=0.0)
    spread = rmm.load_model("m.json").decision_function(alone).std()
    assert effects[0]["effect"] == pytest.approx(spread)
    assert Path("e.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(r"effect\nmajor .*\nminor ", run(line).out)
    assert "must end in" in run(f"{line} --effects e.txt", 2).err


@pytest.mark.parametrize(
    ("content", "flags", "name"),
    [("a,7,1\nb,7,2\n", "--label 1", "column 3"), ("0 0:7 500000:1\n1 0:7\n", "", "index 500000")],
)
def test_features_without_names_are_called_as_in_the_file(run, content, flags, name):
    Path("data").write_text(content)
    effects = result(run, f"fit data {flags} --out m.json --effects e.svg")["effects"]
    assert [own["feature"] for own in effects] == [name]
    assert name in Path("e.svg").read_text(encoding="utf-8")


def documented_commands(containing):
    page = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    (block,) = (b for b in re.findall(r"```sh\n(.*?)```", page, re.DOTALL) if containing in b)
    return [line.removeprefix("rmm ") for line in block.replace("\\\n", "").splitlines()]


@pytest.mark.slow
def test_the_documented_command_fits_kepler(run, public_data):
    file = shlex.quote(str(public_data("kepler_koi.csv")))
    (line,) = documented_commands("kepler_koi.csv")
    summary = result(run, line.replace("kepler_koi.csv", file))
    assert (summary["rows"], summary["features"], summary["status"]) == (6991, 13, ["optimal"] * 3)
    report = result(run, f"evaluate kepler.json {file} --drop-bad-rows")
    assert report["certified"][0]["accuracy"] > 0.7
    assert min(own["certified"][0]["recall"] for own in report["by_class"]) > 0.3


GAIA = "--features ra,dec,parallax,phot_g_mean_mag --errors '*=*_error' --norm linf"


@pytest.mark.parametrize(
    ("name", "flags", "rows"),
    [
        ("breast-cancer-wisconsin.data", "--label last --drop 1 --missing range", 699),
        ("diabetes.arff", "--label class --ramps 4", 768),
        ("diabetes.csv", "--label Outcome --na-values 2-6=0 --missing range --ramps 4", 768),
        ("gaia.ecsv", f"--label has_xp_continuous {GAIA} --missing range --standardize", 5),
        pytest.param("golub.csv", "--label label", 72, marks=pytest.mark.slow),
        ("heart_scale", "--eps 0.05 --clip=-1,1", 270),
        ("horse-colic.csv", "--label 24 --features 1,2,4-22 --missing range --standardize", 300),
        ("raisin.xlsx", "--label Class --standardize", 900),
        ("sdss_skyserver.csv", "--label class --features 4-8,redshift --missing range", 10_000),
        ("sonar.csv", "--label last", 208),
        ("vizier_cepheids.tsv", "--label Type --drop 1-3 --log Per --standardize", 204),
    ],
)
def test_public_tables_go_from_file_to_evaluated_model(run, public_data, name, flags, rows):
    file = shlex.quote(str(public_data(name)))
    assert set(result(run, f"fit {file} {flags} --out m.json")["status"]) == {"optimal"}
    report = result(run, f"evaluate m.json {file}")
    assert (report["rows"], report["dropped_rows"]) == (rows, 0)
    assert report["clean_accuracy"] > report["majority_accuracy"]


def test_mnist_has_a_training_and_a_test_table(run, public_data):
    """Trained on the smaller table and a band of pixels, to be quick."""
    file = shlex.quote(str(public_data("mnist.npz")))
    run(f"fit {file} --table test --features 400-412 --standardize --out m.json")
    report = result(run, f"evaluate m.json {file} --table train")
    assert (report["rows"], len(report["by_class"])) == (60_000, 10)
    assert report["clean_accuracy"] > 2 * report["majority_accuracy"]
