"""``--flip``, ``--draws``, ``--cv`` and ``--groups`` give what the library gives."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

import rmm

FIT = "fit visits.csv --label outcome --categorical site --missing indicator --out m.json"
BARS = "--errors a=e_a --errors b=10% --norm linf"


@pytest.fixture
def visits(run):
    random, ids = np.random.default_rng(0), np.arange(160) // 4
    values = random.normal(3, 1, (40, 2))[ids] + random.normal(0, 0.3, (160, 2))
    table = pd.DataFrame(values, columns=["a", "b"]).assign(e_a=random.uniform(0, 0.4, 160))
    table["outcome"] = np.where(table.a + table.b + random.normal(0, 0.7, 160) > 6, "ill", "well")
    table["site"] = np.where(ids == 7, "rare", np.array(["north", "south"])[ids % 2])
    table.loc[::11, "b"] = np.nan
    table.assign(id=ids).to_csv("visits.csv", index=False)
    return pd.read_csv("visits.csv")


def test_predict_gives_the_chance_of_a_flip(run, visits):
    run(f"{FIT} {BARS} --groups id --ramps 3")
    printed = run("predict m.json visits.csv --flip --scale 2 --draws 200").out
    table = pd.read_csv(io.StringIO(printed))
    assert list(table)[-3:] == ["flip", "flip_high", "safe"]
    expected = rmm.flip_probability(rmm.load_model("m.json"), visits, scale=2, draws=200)
    assert_allclose(table[["flip", "flip_high"]], expected[["flip", "flip_high"]])


@pytest.mark.filterwarnings("ignore::rmm.RMWarning")  # of the rare site, which one fold never sees
@pytest.mark.parametrize("flags", [BARS, "--drop e_a --eps 0.1 --C 0.1,1 --eps-scale 1 --cv 2"])
def test_evaluate_out_of_fold_is_the_librarys(run, visits, flags):
    run(f"{FIT} {flags} --groups id")
    line = "evaluate m.json visits.csv --cv 3 --scale 2 --draws 100 --out v.csv"
    result, table = json.loads(run(f"{line} --json").out), pd.read_csv("v.csv")
    model, y = rmm.load_model("m.json"), visits.outcome
    assert "id" not in model.feature_names_in_
    X = visits.drop(columns=["outcome"] + ["e_a"] * (flags != BARS))
    options = {"cv": 3, "groups": "id", "scale": 2}
    verdicts = rmm.cross_val_certify(model, X, y, **options)
    for name in ("prediction", "safe", "fold"):
        assert_array_equal(table[name], verdicts[name])
    assert_allclose(table.certified_multiple, verdicts.multiple, rtol=1e-4)
    assert_array_equal(table[["id", "label"]], visits[["id", "outcome"]])
    report = rmm.robust_report(model, X, y, draws=100, **options)
    for figures in result["report"]:
        prefix, label = "certified_" * bool(figures.pop("multiple")), figures.pop("class")
        assert figures == pytest.approx({key: report.loc[label, prefix + key] for key in figures})
    noisy = pd.DataFrame(result["noisy"]["by_class"])
    assert_allclose(noisy.precision, report.noisy_precision, rtol=1e-4)
    assert result["noisy"]["flip"] == pytest.approx(table.flip.mean())
    assert result["confusion_matrix"] == confusion_matrix(y, table.prediction).tolist()
    assert result["roc_auc"] == pytest.approx(roc_auc_score(y, table.score))
    printed = run(line).out
    assert "160 in 40 groups" in printed
    assert "true ill {} {}".format(*result["confusion_matrix"][0]) in " ".join(printed.split())


def test_a_plain_svm_is_refitted_as_one_whatever_it_is_certified_against(run, visits):
    run("fit visits.csv --label outcome --features a --out m.json")
    for flags, name in (("", "plain.csv"), ("--eps 0.5", "attacked.csv")):
        run(f"evaluate m.json visits.csv --cv 2 {flags} --out {name}")
    assert_array_equal(pd.read_csv("plain.csv").score, pd.read_csv("attacked.csv").score)


def test_fit_tunes_on_whole_groups(run, visits):
    line = "fit visits.csv --label outcome --features a,id --eps 0.1 --C 0.1,1 --groups id"
    assert "5 folds of whole groups" in run(f"{line} --out m.json").out
    search = rmm.RMClassifierCV(Cs=[0.1, 1], eps=0.1, cv=StratifiedGroupKFold(5))
    search.fit(visits[["a"]], visits.outcome, groups=visits.id)
    for key in ("split0_test_score", "mean_test_score"):
        assert_allclose(rmm.load_model("m.json").cv_results_[key], search.cv_results_[key])


def test_a_row_without_a_group_is_a_bad_row(run, visits):
    run(f"{FIT} {BARS} --drop id")
    visits.assign(id=visits.id.mask(visits.index == 2)).to_csv("new.csv", index=False)
    line = "evaluate m.json new.csv --groups id --cv 2 --out v.parquet"
    assert "line 4, column 6 ('id'): the group is missing" in run(line, 2).err
    run(f"{line} --drop-bad-rows")
    assert pd.read_parquet("v.parquet").fold.isna().tolist() == [row == 2 for row in range(160)]


@pytest.mark.parametrize(
    ("flags", "line", "message"),
    [
        (BARS, "evaluate m.json visits.csv --cv 2 --groups id", "is one of the model's features"),
        (BARS, "evaluate m.json visits.csv --groups outcome", "are the same column"),
        (BARS, "evaluate m.json visits.csv --cv 2 --curve c.png", "cannot go with --cv"),
        (BARS, "evaluate m.json visits.csv --out visits.csv", "would overwrite an input"),
        (BARS, "predict m.json visits.csv --draws 9", "belongs to --flip"),
        ("", "predict m.json visits.csv --flip", "no radii"),
        ("", "evaluate m.json visits.csv --draws 9", "no radii"),
        ("", "predict m.json visits.csv --scale 2", "no bars or radii to multiply"),
        ("--groups id", "evaluate m.json nameless.csv --cv 2", "fitted with --groups id"),
    ],
)
def test_refusals(run, visits, flags, line, message):
    visits.drop(columns="id").to_csv("nameless.csv", index=False)
    run(f"{FIT} {flags}")
    assert message in run(line, 2).err


def test_a_chosen_threshold_is_not_cross_validated(run, visits):
    run(f"{FIT} {BARS} --groups id")
    run("threshold m.json visits.csv --recall 0.9 --out strict.json")
    assert "threshold was set after the fit" in run("evaluate strict.json visits.csv --cv 2", 2).err


ASSAYS = {
    "bili": 10,
    "ast": 10,
    "alk.phos": 8,
    "platelet": 7,
    "chol": 5,
    "albumin": 4,
    "protime": 4,
}
PUBLIC = {
    "pbc_visits.csv": "--rules 10 --label outcome --groups id "
    "--categorical sex,ascites,hepato,spiders,edema "
    + " ".join(f"--errors {name}={percent}%" for name, percent in ASSAYS.items()),
    "xray_sources.mrt.gz": "--label True_Class --features 'Fs,Fm,Fh,*mag,P_intra,P_inter' "
    "--errors '*=e_*' --ramps 4",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_public_tables_go_to_a_report_and_flips_in_two_commands(run, public_data, name):
    file = public_data(name)
    run(f"fit {file} {PUBLIC[name]} --norm linf --missing indicator --out m.json")
    result = json.loads(run(f"evaluate m.json {file} --cv 3 --draws 100 --out v.csv --json").out)
    table = pd.read_csv("v.csv")
    assert result["clean_accuracy"] == (table.label == table.prediction).mean()
    assert result["clean_accuracy"] > result["majority_accuracy"]
    assert table.flip[table.safe].max() > 0.1 > table.flip[table.safe].mean()
    assert "id" not in table or table.groupby("id").fold.nunique().max() == 1


def test_rows_whose_flips_are_worst_cases_are_counted(run, visits):
    run(f"{FIT} {BARS} --groups id")
    assert "worst cases" not in run("predict m.json visits.csv --flip").err
    visits.loc[:6, "e_a"] = np.nan
    visits.to_csv("blank.csv", index=False)
    for command in ("predict m.json blank.csv --flip", "evaluate m.json blank.csv --draws 10"):
        assert "7 of the rows have a cell that is unknown" in run(command).err
