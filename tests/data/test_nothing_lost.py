"""No row is safe on the strength of something that its table lost, or never knew."""

import datetime as dt

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import rmm
from rmm import RMClassifier, RMWarning, certify
from rmm.features import Ramps, Rules

N = 120
MODELS = pytest.mark.parametrize("features", [None, Ramps(4), Rules(5)], ids=repr)


def measured(seed=0):
    """The class follows a; b is noise, and has the far larger bars."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N)})
    bars = pd.DataFrame({"a_err": rng.uniform(0.01, 0.2, N), "b_err": rng.uniform(2, 3, N)})
    return X, bars, (X["a"] > 0).to_numpy()


def by_site(sites, features=None):
    """The class follows the site alone."""
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=N), "site": np.resize(sites, N)})
    model = RMClassifier(errors={"x": 0.1}, categorical_features=["site"], features=features)
    with pytest.warns(RMWarning, match="uses no column that has an error bar"):
        return model.fit(X, np.arange(N) % 2), X


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (["North", "South"], ["north", " SOUTH"]),
        (["2020-01-01", "2021-06-30"], [dt.datetime(2020, 1, 1), dt.datetime(2021, 6, 30)]),
        (np.array([0.1, 0.2]), np.array([0.1, 0.2], dtype=np.float32)),
        (np.array([0.1, 0.2], dtype=np.float32), ["0.1", "0.2"]),
    ],
)
def test_a_category_is_matched_by_what_it_means(trained, later):
    model, X = by_site(trained)
    pd.testing.assert_frame_equal(
        certify(model, X.assign(site=np.resize(later, N))), certify(model, X)
    )


@MODELS
def test_an_unseen_category_may_be_any(features):
    model, X = by_site(["North", "South"], features)
    assert certify(model, X)["safe"].all()
    with pytest.warns(RMWarning, match="never saw 'East'"):
        assert not certify(model, X.assign(site="East"))["safe"].any()


def test_an_unseen_category_leaves_safe_the_rows_that_none_would_flip():
    X, _, y = measured()
    X["site"] = np.where(np.arange(N) % 5 < 2 + y, "North", "South")
    model = RMClassifier(errors={"a": 0.05}, categorical_features=["site"]).fit(X, y)
    each = [certify(model, X.assign(site=site)) for site in ("North", "South")]
    with pytest.warns(RMWarning, match="never saw"):
        safe = certify(model, X.assign(site="East"))["safe"]
    holds = each[0]["safe"] & each[1]["safe"] & (each[0]["prediction"] == each[1]["prediction"])
    assert safe.mean() > 0.7
    assert holds[safe].all()


@MODELS
def test_a_gap_without_an_indicator_may_be_any_value(features):
    X = measured()[0]
    model = RMClassifier(eps=0.01, norm="linf", missing="indicator", features=features)
    model.fit(X, X["a"] > -0.8)  # so the median is far from the boundary
    assert not certify(model, X.assign(a=np.nan))["safe"].any()


@MODELS
@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("missing", ["error", "indicator"])
def test_a_blank_bar_allows_any_value(features, norm, missing):
    X, bars, y = measured()
    table = X.join(bars / 10)
    model = RMClassifier(errors={"*": "*_err"}, norm=norm, missing=missing, features=features)
    whole = certify(model.fit(table, y), table)
    table.loc[::2, "a_err"] = np.nan
    verdicts = certify(model, table)
    assert whole["safe"][::2].mean() > 0.8
    assert not verdicts["safe"][::2].any()
    assert_array_equal(verdicts["safe"][1::2], whole["safe"][1::2])
    assert_array_equal(verdicts["prediction"], whole["prediction"])


@pytest.mark.parametrize(
    ("features", "bars"),
    [
        (["psfMag_u", "psfMag_g"], ["psfMagErr_u", "psfMagErr_g"]),
        (["mean radius", "mean area"], ["radius error", "area error"]),
        ([450, 550], [450, 550]),
    ],
)
def test_bars_named_in_another_order_are_refused(features, bars):
    X, eps, y = measured()
    X.columns, eps.columns = features, bars
    model = RMClassifier(norm="linf").fit(X, y, eps=eps)
    with pytest.raises(ValueError, match="another order"):
        certify(model, X, eps[bars[::-1]])


@pytest.mark.parametrize(
    "labels", [[450, 550], [0.45, 0.55], pd.MultiIndex.from_tuples([("mag", "u"), ("mag", "g")])]
)
def test_any_label_is_a_name(labels):
    X, _, y = measured()
    X.columns = labels
    swapped = X.iloc[:, ::-1]
    with pytest.raises(ValueError, match=r"fitted with|same order"):
        certify(RMClassifier(eps=0.1).fit(X, y), swapped)
    model = RMClassifier(errors={X.columns[0]: 0.1}).fit(X, y)
    pd.testing.assert_frame_equal(certify(model, swapped), certify(model, X))


@pytest.mark.parametrize("container", [pl.DataFrame, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
@pytest.mark.parametrize("dtype", [pl.Duration("ms"), pl.Datetime("us"), pl.Date])
def test_a_time_is_no_number(container, dtype):
    X = pl.DataFrame({"x": np.arange(6.0), "wait": pl.Series(range(6)).cast(dtype)})
    with pytest.raises((ValueError, TypeError), match="'wait'"):
        RMClassifier().fit(container(X), [0, 0, 0, 1, 1, 1])


def test_the_index_that_arrow_saved_is_no_feature():
    X, _, y = measured()
    kept = (X["b"] > -1).to_numpy()
    model = RMClassifier(eps=0.1).fit(table := pa.Table.from_pandas(X[kept]), y[kept])
    assert "__index_level_0__" in table.column_names
    assert list(model.feature_names_in_) == ["a", "b"]
    assert_array_equal(certify(model, table)["safe"], certify(model, X[kept])["safe"])


def test_xarray_bars_go_by_their_dimensions():
    rng = np.random.default_rng(0)
    X = xr.DataArray(rng.normal(size=(6, 6)), dims=("star", "band"))
    bars = xr.DataArray(rng.uniform(0, 0.1, (6, 6)), dims=("star", "band"))
    model = RMClassifier(norm="linf").fit(X, np.arange(6) % 2, eps=bars)
    along_bands = np.tile(bars[0].values, (6, 1))
    for given, meant in [(bars.T, bars.values), (bars[0], along_bands)]:
        pd.testing.assert_frame_equal(certify(model, X, given), certify(model, X.values, meant))


def test_bars_with_another_index_are_refused_unless_one_is_fresh():
    X, bars, y = measured()
    model = RMClassifier(norm="linf").fit(X, y, eps=bars)
    expected = certify(model, X, bars)["safe"]
    X.index = named = pd.Index([f"star {at}" for at in range(N)])
    assert_array_equal(certify(model, X, bars)["safe"], expected)
    for index in (named[::-1], named + "b"):
        with pytest.raises(ValueError, match="index"):
            certify(model, X, bars.set_axis(index))


def test_an_array_of_bars_is_refused_beside_a_reordered_table():
    X, bars, y = measured()
    model = RMClassifier(errors={"*": "*_err"}).fit(X.join(bars), y)
    with pytest.raises(ValueError, match="which order eps follows"):
        certify(model, X[["b", "a"]], bars.to_numpy()[:, ::-1])


@pytest.mark.filterwarnings("ignore:The model uses no column")
def test_a_pattern_ignores_case_and_a_bar_or_an_id_left_as_a_feature_is_named():
    X, bars, y = measured()
    model = RMClassifier(errors={"*": "*_err"})
    model.fit(X.assign(A_ERR=bars["a_err"], b_err=bars["b_err"]), y)
    assert list(model.feature_names_in_) == ["a", "b"]
    with pytest.warns(RMWarning, match="named like error bars: 'a_error'"):
        model.fit(X.assign(a_error=bars["a_err"], b_err=bars["b_err"]), y)
    with pytest.warns(RMWarning, match="'objid'.*looks like an ID"):
        model.fit(X.join(bars).assign(objid=np.arange(N)), y)


def test_a_column_of_radii_a_clip_and_marks_are_those_of_the_arrays():
    X, bars, y = measured()
    X, radii = X.clip(-1, 1), bars["a_err"]
    table = X.assign(b=X["b"].mask(X.index == 3, -99), radius=radii)
    settings = {"norm": "linf", "missing": "range"}
    model = RMClassifier(errors="radius", clip=(-1, 1), na_values={"b": [-99]}, **settings)
    X.loc[3, "b"], box = np.nan, rmm.sets.Box(radii.to_numpy(), clip=(-1, 1))
    by_hand = RMClassifier(**settings).fit(X, y, eps=box)
    pd.testing.assert_frame_equal(certify(model.fit(table, y), table), certify(by_hand, X, box))


@pytest.mark.parametrize("errors", [None, {"a": 0.1}])
def test_one_bad_cell_is_named(errors):
    X, _, y = measured()
    X["b"] = X["b"].astype(object).mask(X.index == 17, "#VALUE!")
    with pytest.raises(ValueError, match="#VALUE!") as raised:
        RMClassifier(errors=errors).fit(X, y)
    assert "17" in str(raised.value)
    assert "'b'" in str(raised.value)
    assert "categor" not in str(raised.value)
    if errors:
        assert (raised.value.row, raised.value.column) == (17, "b")


def test_dask_frames_from_files_with_the_label_still_in_them(tmp_path):
    X, bars, y = measured()
    table = X.join(bars).assign(kind=np.where(y, "hot", "cold"))
    model = RMClassifier(errors={"*": "*_err"}, norm="linf")
    model.fit(table.drop(columns="kind"), table["kind"])
    table.loc[::7, "a_err"] = np.nan
    dd.from_pandas(table, npartitions=3).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    assert_array_equal(certify(model, lazy).compute()["safe"], certify(model, table)["safe"])
    table, lazy = table.fillna(0.1), lazy.fillna(0.1)
    moved, expected = (rmm.attack(model, rows, rows["kind"]) for rows in (lazy, table))
    assert_array_equal(certify(model, moved).compute()["safe"], certify(model, expected)["safe"])


def test_a_row_with_a_new_category_is_judged_alike_beside_rows_with_gaps():
    X = measured()[0].assign(site=np.resize(["North", "South", "West", "East"], N))
    y = X["a"] + X["site"].map({"North": 1, "South": 1, "West": -1, "East": -1}) > 0
    model = RMClassifier(eps=0.1, norm="linf", missing="range", categorical_features=["site"])
    later = pd.DataFrame({"a": [-3.0, -3.0], "b": [0.0, np.nan], "site": "Other"})
    with pytest.warns(RMWarning, match="never saw"):
        together, alone = (certify(model.fit(X, y), rows) for rows in (later, later[:1]))
    pd.testing.assert_frame_equal(together[:1], alone)


def test_attack_returns_a_table_with_limits_under_its_own_columns():
    X, _, y = measured()
    model = RMClassifier(eps=0.1, norm="linf").fit(X, y)
    later = pd.DataFrame({"name": ["p", "q"], "b": [0.0, 0.0], "a": ["<-1", "2"]})
    moved = rmm.attack(model, later, [False, True])
    assert moved["name"].tolist() == ["p", "q"]
    np.testing.assert_allclose(moved["a"], [-1, 1.9], atol=0.11)
