"""One recipe: flags and parameters give the same model, which then works on either side."""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose, assert_array_equal

import rmm
from rmm._model.methods import METHODS
from rmm.features import Ramps, Rules

CLINIC = Path(__file__).parents[1] / "fixtures" / "format-3" / "clinic.csv"
FIT = f"fit {CLINIC} --label outcome --out m.json"
TABLE = f"{FIT} --drop id --categorical sex,ward --missing indicator --norm linf"
BARS = "--errors kappa=10% --errors age=0.5 --errors 'dose=dose_err'"
OPTIONS = {
    "errors": {"kappa": "10%", "age": 0.5, "dose": "dose_err"},
    "categorical_features": ["sex", "ward"],
    "missing": "indicator",
    "norm": "linf",
}


def same_both_ways(run, file, table, ours, flags="", rows=slice(None)):
    """The model in m.json and ours, each in Python and on the command line."""
    wanted = rmm.certify(ours, table)
    rmm.save_model(ours, "python.json")
    for name in ("m.json", "python.json"):
        found = rmm.certify(rmm.load_model(name), table)
        assert_allclose(found.multiple, wanted.multiple, rtol=1e-6, atol=1e-9)
        run(f"predict {name} {file} {flags} --out out.parquet")
        written = pd.read_parquet("out.parquet").iloc[rows]
        assert_array_equal(written.prediction.astype(str), wanted.prediction.astype(str))
        assert_array_equal(written.safe, wanted.safe)
        assert_allclose(written.certified_multiple, wanted.multiple, rtol=1e-6, atol=1e-9)
    assert 0.2 < wanted.safe.mean() < 1
    assert wanted.prediction.nunique() > 1


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--standardize --threshold -0.25", {"standardize": True, "threshold": -0.25}),
        ("--ramps 3 --knots balanced --C 10", {"features": Ramps(3, knots="balanced"), "C": 10}),
        pytest.param("--rules 12 --depth 2", {"features": Rules(12, 2)}, marks=pytest.mark.slow),
    ],
)
def test_flags_set_the_same_parameters(run, flags, options):
    run(f"{TABLE} {BARS} {flags} --effects effects.png")
    table, theirs = pd.read_csv(CLINIC), rmm.load_model("m.json")
    ours = rmm.RMClassifier(**OPTIONS, **options)
    assert repr(theirs.get_params()["features"]) == repr(ours.features)
    assert {key: getattr(theirs, key) for key in OPTIONS} == OPTIONS
    same_both_ways(
        run, CLINIC, table, ours.fit(table.drop(columns=["id", "outcome"]), table.outcome)
    )
    found = json.loads(run(f"evaluate m.json {CLINIC} --json").out)
    assert found["certified"][0]["accuracy"] == rmm.robust_accuracy(ours, table, table.outcome)
    why = json.loads(run(f"explain m.json {CLINIC} --row 2 --json").out)["columns"]
    wanted = rmm.explain(ours, table.iloc[[1]]).contribution
    assert {own["column"]: own["contribution"] for own in why} == pytest.approx(dict(wanted))


def test_the_summary_names_the_callers_columns_or_the_rules(run):
    effects = json.loads(run(f"{TABLE} {BARS} --standardize --json").out)["effects"]
    assert {"sex", "ward", "kappa", "dose is missing"} <= {own["feature"] for own in effects}
    summary = json.loads(run(f"{TABLE} {BARS} --rules --json").out)
    model = rmm.load_model("m.json")
    assert model.features.get_params() == Rules().get_params()
    assert [line["term"] for line in summary["terms"]] == rmm.terms(model).term.tolist()
    assert summary["terms"][0]["term"] in run(f"{TABLE} {BARS} --rules").out
    run(f"{TABLE} {BARS} --rules 3 --max-columns 1 --seed 7")
    expected = Rules(3, max_columns=1, random_state=7)
    assert rmm.load_model("m.json").features.get_params() == expected.get_params()


@pytest.mark.parametrize(("scheme", "each"), [("ovo", "pair of classes"), ("ovr", "class")])
def test_rules_of_several_classes_say_what_bounds_them(run, scheme, each):
    table = pd.read_csv(CLINIC)[["age"]].assign(noise=lambda rows: rows.index % 7)
    table.assign(third=pd.qcut(table.age, 3, False)).to_csv("bare.csv", header=False, index=False)
    flags = f"--no-header --label last --rules 2 --multi-class {scheme} --out m.json"
    out = run(f"fit bare.csv {flags}").out
    count = len(rmm.terms(rmm.load_model("m.json"))) - 3
    assert f"--rules bounds the list of each {each}. There are {count} rules in all." in out
    assert "`column 1` > " in out


def test_a_file_without_names_takes_positions(run):
    table = pd.read_csv(CLINIC).drop(columns=["dose", "dose_err"])
    table.to_csv("bare.csv", header=False, index=False)
    line = "fit bare.csv --no-header --label last --drop 1 --categorical 3,4 --errors 5=10%"
    assert "column 3" in run(f"{line} --out m.json").out
    rows = table.iloc[:, 1:-1].to_numpy()
    ours = rmm.RMClassifier(errors={3: "10%"}, categorical_features=[1, 2]).fit(rows, table.outcome)
    assert_allclose(*(rmm.certify(m, rows).multiple for m in (ours, rmm.load_model("m.json"))))
    found = pd.read_csv(StringIO(run("predict m.json bare.csv --no-header").out))
    assert_allclose(found.certified_multiple, rmm.certify(ours, rows).multiple)


@pytest.mark.parametrize(
    "flags",
    [
        "--error-suffix _err1 --error-suffix _err2",
        "--eps-column 3",
        "--errors-below '*=*_err2' --errors-above '*=*_err1' --clip=-1e9,1e9",
    ],
)
def test_released_flags_certify_in_python(run, flags):
    run(f"fit stars.csv --label kind --drop name {flags} --standardize --out m.json")
    model = rmm.load_model("m.json")
    found = pd.read_csv(StringIO(run("predict m.json stars.csv").out))
    table = pd.read_csv("stars.csv", comment="#")
    assert_allclose(rmm.certify(model, table).multiple, found.certified_multiple, rtol=1e-6)
    assert rmm.robust_scorer()(model, table, table.kind) == rmm.robust_accuracy(
        model, table, table.kind
    )


def test_python_honours_the_units_and_marks_of_a_model_from_the_command_line(run):
    rows = [[1.0, 2, 3, 4, -9], [100.0] * 5, list("aabbb")]
    Table(rows, names=["x", "e_x", "y"], units=["km", "m", None]).write("km.ecsv")
    flags = "--errors x=e_x --na-values=-9 --missing range --norm linf --C 100"
    run(f"fit km.ecsv --label y {flags} --out m.json")
    model, wanted = rmm.load_model("m.json"), run("predict m.json km.ecsv --scores").out
    wanted, table = pd.read_csv(StringIO(wanted)), Table.read("km.ecsv")
    table["x"] = MaskedColumn([1000.0, 2000, 3000, 4000, -9], unit="m")
    assert_allclose(model.decision_function(table), wanted.score, atol=1e-9)
    assert_allclose(rmm.certify(model, table).multiple, wanted.certified_multiple, rtol=1e-6)


def test_one_column_of_bars_serves_features_in_different_units(run):
    rows = [[1.0, 4], [1000.0, 4000], [100.0, 200], list("ab")]
    table = Table(rows, names=["a", "b", "noise", "y"], units=["km", "m", "m", None])
    table.write("in.ecsv")
    run("fit in.ecsv --label y --errors a=noise --errors b=noise --standardize --out m.json")
    ours = rmm.RMClassifier(errors={"a": "noise", "b": "noise"}, standardize=True)
    ours.fit(table["a", "b", "noise"], table["y"])
    bars = [[0.1, 100], [0.2, 200]]
    by_hand = rmm.RMClassifier(standardize=True).fit(np.transpose(rows[:2]), [0, 1], eps=bars)
    assert_allclose([ours.coef_, rmm.load_model("m.json").coef_], [by_hand.coef_] * 2, rtol=1e-5)


@pytest.mark.parametrize("ending", ["csv", "parquet", "fits", "ecsv", "vot"])
def test_a_catalogue_keeps_ids_types_and_units(run, ending):
    ids = [2**63 - 1, 2**60 + 1, 999999, 4, 5]
    table = Table({"id": ids, "name": ["=1+1", "b", "c", "d", "e"], "y": [0, 0, 1, 1, 1]})
    table["x"] = MaskedColumn([1, 2.4, 3, 4, 5], mask=[0, 0, 0, 0, 1], dtype="f4", unit="km/s")
    table["n"] = MaskedColumn([1, 32767, 3, 4, 5], mask=[1, 0, 0, 0, 0], dtype="i2")
    table.write("in.ecsv")
    run("fit in.ecsv --label y --features x --errors x=10% --C 100 --drop-bad-rows --out m.json")
    line = f"predict m.json in.ecsv --drop-bad-rows --copy id,name,x,n --out out.{ending}"
    assert not run(line).out
    found = Table.read(f"out.{ending}", **{"format": "votable"} if ending == "vot" else {})
    assert found["id"].tolist() == ids
    assert [str(cell) for cell in found["safe"]] == ["True"] * 4 + ["False"]
    assert found["prediction"][:4].tolist() == [0, 0, 1, 1]
    if ending == "csv":
        assert found["name"][0] == "'=1+1"
        assert pd.read_csv("out.csv").safe.dtype == bool
        return
    assert (found["x"].unit, found["x"].dtype.itemsize, found["safe"].dtype) == ("km/s", 4, bool)
    if ending == "parquet":
        assert pd.read_parquet("out.parquet").prediction.isna().tolist() == [0, 0, 0, 0, 1]
    else:
        assert found["n"].tolist() == [None, 32767, 3, 4, 5]
        assert found["prediction"].mask.tolist() == [0, 0, 0, 0, 1]
    again = run(f"predict m.json out.{ending} --drop-bad-rows --copy id,n --json").out
    assert json.loads(again)["copied"] == {"id": list(map(str, ids)), "n": ["", "32767", *"345"]}


def test_text_files_keep_long_ids_and_codes_in_a_catalogue(run):
    Path("in.csv").write_text(f"id,big,code,x,y\n{2**60 + 1},{2**64 - 1},007,0,a\n,1,12,1,é\n")
    run("fit in.csv --label y --features x --out m.json")
    assert "'safe' is left out" in run("predict m.json in.csv --copy 1-3 --out out.ecsv").err
    found = Table.read("out.ecsv")
    assert found.colnames == ["id", "big", "code", "prediction", "certified_radius"]
    assert [found[name][0] for name in found.colnames[:3]] == [2**60 + 1, 2**64 - 1, "007"]
    assert "ASCII" in run("predict m.json in.csv --copy y --out out.fits", 2).err
    assert "overwrite an input" in run("predict m.json in.csv --out in.csv", 2).err
    assert ".parquet" in run("predict m.json in.csv --out out.txt", 2).err
    assert not list(Path().glob("out.[ft]*"))


def test_the_advice_on_text_columns_and_ids_works(run):
    error = run(FIT, 2).err
    assert "'id' has a whole number of its own in nearly every row, so it looks like an ID" in error
    assert "Pass --categorical sex,ward --drop id or" in error
    assert "ID" not in run(f"{FIT} --categorical sex,ward --drop id --missing indicator").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--errors sex=10%", "categorical column 'sex' is given an error bar"),
        ("--errors kapa=10%", "Did you mean 'kappa'"),
        ("--errors kappa=-5%", "no pair of columns"),
        ("--errors id=5%", "not among the features"),
        ("--log sex", "('sex'), which is categorical"),
        ("--rules --ramps 4", "Choose one"),
        ("--depth 2", "--depth belongs to --rules"),
        ("--knots balanced", "--knots belongs to --ramps"),
        ("--rules --C inf", "hard-margin"),
        ("--threshold nan", "not a finite number"),
    ],
)
def test_bad_flags_are_refused_by_name(run, flags, message):
    assert message in run(f"{TABLE} {flags}", 2).err


def test_every_method_is_offered(run):
    assert "{" + ",".join(METHODS) + "}" in run("fit --help").out
    run(f"{TABLE} {BARS} --method interior_point")
    assert rmm.load_model("m.json").method == "interior_point"


def search(**options):
    return rmm.RMClassifierCV(Cs=[1, 10], eps_scales=[1], cv=2, norm="linf", **options)


def agrees_on_public_data(run, file, flags, ours, table, y, extra="", rows=slice(None)):
    tuning = "--C 1,10 --eps-scale 1 --cv 2 --norm linf"
    summary = json.loads(run(f"fit {file} {flags} {extra} {tuning} --json --out m.json").out)
    ours.fit(table, y)
    assert summary["tuning"]["score"] == pytest.approx(ours.best_score_)
    assert set(summary["status"]) == set(ours.status_) == {"optimal"}
    same_both_ways(run, file, table, ours, extra, rows)


def test_flchain(run, public_data):
    table = pd.read_csv(file := public_data("flchain.csv"))
    flags = (
        "--label outcome --drop id --categorical sex,mgus --errors kappa,lambda,creatinine=10% "
        "--missing indicator --standardize --class-weight balanced"
    )
    errors = dict.fromkeys(["kappa", "lambda", "creatinine"], "10%")
    ours = search(
        errors=errors,
        categorical_features=["sex", "mgus"],
        missing="indicator",
        standardize=True,
        class_weight="balanced",
    )
    X = table.drop(columns=["id", "outcome"])
    agrees_on_public_data(run, file, flags, ours, X, table.outcome)


@pytest.mark.slow
def test_ngc2323(run, public_data):
    table = Table.read(file := public_data("ngc2323.fits"))
    flags = (
        "--label member --errors '*=*_error' --ramps 6 --knots balanced --missing range "
        "--class-weight balanced --scoring certified_f1"
    )
    options = {"missing": "range", "class_weight": "balanced", "scoring": "certified_f1"}
    ours = search(errors={"*": "*_error"}, features=Ramps(6, knots="balanced"), **options)
    agrees_on_public_data(run, file, flags, ours, table[table.colnames[:-1]], table["member"])


@pytest.mark.slow
def test_kepler(run, public_data):
    table = pd.read_csv(file := public_data("kepler_koi.csv")).dropna()
    flags = (
        "--label koi_disposition --drop 'koi_fpflag_*' --errors-below '*=*_err2' "
        "--errors-above '*=*_err1' --ramps 4 --class-weight balanced"
    )
    ours = search(errors={"*": ("*_err2", "*_err1")}, features=Ramps(4), class_weight="balanced")
    X, y = table.iloc[:, 5:], table.koi_disposition
    agrees_on_public_data(run, file, flags, ours, X, y, "--drop-bad-rows", np.arange(len(y)))
