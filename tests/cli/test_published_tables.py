"""Catalogues as they are published. Most hold the rows of clean.csv, of which two are unsafe."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rmm

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
BARS = "--errors '*=*_err'"
KINDS = ["dim"] * 4 + ["bright"] * 4
SAFE = [True, True, True, False, False, True, True, True]


@pytest.fixture
def fit(run):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)
    return lambda line, code=0: run(f"fit {line} --label kind --norm linf --out m.json", code)


@pytest.fixture
def predict(run):
    def predict(line):
        run(f"predict m.json {line} --out verdicts.csv")
        return pd.read_csv("verdicts.csv")

    return predict


@pytest.mark.parametrize(
    ("training", "later"),
    [
        (f"clean.csv {BARS}", "clean.csv"),
        (f"bar_units.ecsv {BARS}", "bar_units.csv"),
        (f"bar_units.ecsv {BARS}", "bar_units.ecsv"),
        (f"empty_bar_column.csv {BARS}", "clean.csv"),
        (f"clean.csv {BARS}", "clean.csv --errors size=size_err"),
        (f"percent_bar.fits {BARS}", "percent_bar.fits"),
        (f"bar_pairs.fits {BARS}", "bar_pairs.fits"),
        ("bar_pairs.fits --error-suffix _err", "bar_pairs.fits"),
        ("unnamed_bars.csv --errors flux=@2 --errors size=@4", "unnamed_bars.csv"),
        ("plus_minus.csv", "plus_minus.csv"),
        (f"clean.csv {BARS}", "units_row.csv"),
        (f"clean.csv {BARS} --missing indicator", "units_row.csv"),
    ],
)
def test_the_same_rows_get_the_same_verdicts(fit, predict, training, later):
    fit(training)
    verdicts = predict(later)
    assert verdicts["prediction"].tolist() == KINDS
    assert verdicts["safe"].tolist() == SAFE


@pytest.mark.parametrize("sign", [" ± ", "±", " +/- ", "+-"])
def test_a_cell_with_its_bar_is_read_in_python_too(sign):
    table = pd.read_csv(CASES / "plus_minus.csv").replace(" ± ", sign, regex=True)
    y = table.pop("kind")
    model = rmm.RMClassifier(norm="linf").fit(table, y)
    assert rmm.certify(model, table)["safe"].tolist() == SAFE
    table.loc[0, "flux"] = "1.0"  # a plain number among them has a blank bar
    assert rmm.certify(model, table)["safe"].tolist() == [False, *SAFE[1:]]


def test_a_limit_is_predicted_at_its_value_and_certified_over_all_beyond(fit, predict):
    fit(f"limits.csv {BARS}")
    assert predict("limits.csv")["safe"].tolist() == SAFE
    later = pd.read_csv("clean.csv").iloc[:4].assign(flux=["<1", ">1", "<9", ">9"], flux_err=np.nan)
    later.to_csv("later.csv", index=False)
    in_python = rmm.certify(rmm.load_model("m.json"), later.drop(columns="kind"))
    for verdicts in (predict("later.csv"), in_python):
        assert verdicts["prediction"].tolist() == ["dim", "dim", "bright", "bright"]
        assert verdicts["safe"].tolist() == [True, False, False, True]


def test_a_limit_ends_at_the_clip():
    X = pd.DataFrame({"share": [0.0, 1, 2, 8, 9, 10]})
    model = rmm.RMClassifier(errors={"share": 0.1}, norm="linf", clip=(0, 10))
    model.fit(X, [0, 0, 0, 1, 1, 1])
    later = pd.DataFrame({"share": ["<2", ">9", ">2"]})
    assert rmm.certify(model, later)["safe"].tolist() == [True, True, False]
    moved = rmm.attack(model, later, [0, 1, 0])
    assert 0 <= np.asarray(moved, dtype=float).min() <= np.asarray(moved, dtype=float).max() <= 10


def test_a_run_of_nines_is_refused_until_the_user_says_what_it_is(fit):
    refusal = fit(f"sentinel.csv {BARS}", code=2).err
    assert "line 4" in refusal
    assert "--na-values=-9999" in refusal
    assert "--keep-nines" in refusal
    fit(f"sentinel.csv {BARS} --keep-nines")
    fit(f"sentinel.csv {BARS} --na-values=-9999 --missing range")
    assert rmm.load_model("m.json").na_values == ["-9999"]


def test_a_column_of_categories_is_text(fit, predict):
    said = fit("codes.csv --categorical stage,country,strand --eps 0.1").err
    assert "'NA' is a category" in said
    assert predict("codes.csv")["prediction"].tolist() == KINDS
    terms = " ".join(rmm.terms(rmm.load_model("m.json"))["term"])
    assert "1.10" in terms


def test_a_value_without_a_logarithm_is_a_bad_row_with_its_column_named(fit, run, predict):
    fit(f"clean.csv {BARS} --log flux")
    later = pd.read_csv("clean.csv")
    later.loc[1, "flux"] = -0.3
    later.to_csv("later.csv", index=False)
    assert "line 3, column 1 ('flux')" in run("predict m.json later.csv", code=2).err
    verdicts = predict("later.csv --drop-bad-rows")
    assert verdicts["prediction"].isna().tolist() == [False, True, *[False] * 6]
    with pytest.raises(ValueError, match=r"'flux'.*no logarithm"):
        rmm.load_model("m.json").predict(later.drop(columns="kind"))


@pytest.mark.parametrize(
    "flags",
    [BARS, "--eps-column flux_err --drop size_err", f"{BARS} --clip 0,10 --na-values=-1"],
)
def test_a_model_from_a_file_refits_and_certifies_in_python_with_its_bars(fit, predict, flags):
    fit(f"clean.csv {flags}")
    table, model = pd.read_csv("clean.csv"), rmm.load_model("m.json")
    y = table.pop("kind")
    table = table.drop(columns="size_err") if "--drop" in flags else table
    expected = predict("clean.csv")
    for _ in range(2):
        assert rmm.certify(model, table)["safe"].tolist() == expected["safe"].tolist() == SAFE
        rmm.save_model(model.fit(table, y), "m.json")
        pd.testing.assert_frame_equal(predict("clean.csv"), expected)
