"""The same rows get the same verdicts, however a table presents them."""

import astropy.units as u
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy.table import QTable

import rmm

X = pd.DataFrame({"a": [1.0, 2.0, 4.0, 5.0], "b": [1.0, 2.0, 1.0, 2.0]})
Y = [0, 0, 1, 1]


@pytest.mark.parametrize("beside", ["a category", "another unit"])
def test_radii_are_converted_though_the_features_share_no_unit(beside):
    is_category = beside == "a category"
    table = QTable({"a": X.a.to_numpy() * u.mJy, "r": [0.1] * 4 * u.mJy})
    table["b"] = list("xyyx") if is_category else X.b.to_numpy() * u.deg
    model = rmm.RMClassifier(C=100, errors="r", categorical_features=["b"] * is_category)
    model.fit(table, Y)
    table["r"] = [1.7] * 4 * u.mJy
    expected = rmm.certify(model, table)
    table["r"] = table["r"].to(u.Jy)
    pd.testing.assert_frame_equal(rmm.certify(model, table), expected)
    assert not expected.safe.all()


def test_a_limit_needs_no_bar_in_eps():
    model = rmm.RMClassifier(C=100, norm="linf").fit(X, Y)
    table = pd.DataFrame({"a": ["<1.5", ">1.5", "1.5"], "b": 1.0})
    eps = np.array([[np.nan, 0.1]] * 3)
    assert rmm.certify(model, table, eps).safe.tolist() == [True, False, False]


def test_limits_on_dask_need_no_stated_columns():
    model = rmm.RMClassifier(C=100, eps=0.1).fit(X, Y)
    table = dd.from_pandas(pd.DataFrame({"a": ["<1.5", ">1.5", "1.5"], "b": 1.0}), npartitions=2)
    assert rmm.certify(model, table).compute().safe.tolist() == [True, False, True]


def test_arrow_logicals_in_pandas_may_have_nulls():
    model = rmm.RMClassifier(C=100, eps=0.1, categorical_features=["b"], missing="indicator")
    table = X.assign(b=pd.array([True, None, True, False], "bool[pyarrow]"))
    assert model.fit(table, Y).predict(table).tolist() == Y


def test_an_array_of_objects_may_have_limits():
    model = rmm.RMClassifier(C=100, eps=0.1).fit(X.to_numpy(), Y)
    rows = [["<1.5", 1.0], [">1.5", 1.0]]
    assert rmm.certify(model, rows).safe.tolist() == [True, False]
    assert rmm.certify(model, np.array(rows, dtype=object)).safe.tolist() == [True, False]


def _with_vectors(frame):
    return QTable({"e": frame.e.to_numpy(), "v": frame[["v_1", "v_2"]].to_numpy()})


@pytest.mark.parametrize(
    "present",
    [
        _with_vectors,
        lambda frame: frame.to_xarray(),
        lambda frame: frame.to_records(index=False),
        lambda frame: dd.from_pandas(frame, npartitions=2),
    ],
    ids=["vectors", "xarray", "records", "dask"],
)
def test_what_attack_returns_can_be_predicted(present):
    frame = pd.DataFrame({"e": 1.5, "v_2": X.b, "v_1": X.a})
    model = rmm.RMClassifier(C=100, eps_scale=0, errors={"v_1": "e"}, norm="linf")
    model.fit(frame[["v_1", "v_2", "e"]], Y)
    attacked = rmm.attack(model, present(frame), np.array(Y))
    assert np.asarray(model.predict(attacked)).tolist() == [0, 1, 0, 1]
    assert rmm.robust_accuracy(model, attacked, np.array(Y), 0) == 0.5


def test_attack_fills_in_a_category_in_the_type_of_its_column():
    model = rmm.RMClassifier(C=100, eps=0.1, categorical_features=["b"], missing="indicator")
    model.fit(X.assign(b=[1, 1, 2, 2]), Y)
    table = pa.table({"a": [1.0, 1.0, 1.0], "b": ["1", None, None]})
    assert rmm.attack(model, table, [0, 0, 0])["b"].to_pylist() == ["1", "2", "2"]


def test_a_null_date_in_an_array_is_no_category():
    nights = np.array(["2020-01-02", "NaT", "2020-01-02", "2021-03-04"], "datetime64[s]")
    model = rmm.RMClassifier(C=100, categorical_features=["b"], missing="range")
    in_pandas = rmm.terms(model.fit(table := X.assign(b=nights), Y))
    pd.testing.assert_frame_equal(rmm.terms(model.fit(table.to_xarray(), Y)), in_pandas)


def test_radii_keep_their_unit_and_their_marks_under_another_spelling():
    table = QTable({"a": X.a.to_numpy() * u.mJy, "R": [1e-4] * 4 * u.Jy})
    model = rmm.RMClassifier(C=100, errors="r", na_values={"r": [0]}).fit(table, Y)
    later = pd.DataFrame({"a": 1.0, "r": [0.001, 0.003, 0.0]})
    assert rmm.certify(model, later).safe.tolist() == [True, False, False]


def test_attack_does_not_round_a_long_category_in_an_array():
    rows = np.array(
        [[1.0, 2**53 + 1], [2.0, 2**53 + 1], [4.0, 2**53 + 3], [5.0, 2**53 + 3]], object
    )
    model = rmm.RMClassifier(C=100, eps=0.1, categorical_features=[1]).fit(rows, Y)
    rows[0, 1] = 7
    with pytest.warns(rmm.RMWarning, match="never saw"):
        attacked = rmm.attack(model, rows, Y)
    assert attacked[1:, 1].tolist() == rows[1:, 1].tolist()
