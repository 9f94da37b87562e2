"""On Dask, the same answers as in memory."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rmm

random = np.random.default_rng(0)
FEATURES, BARS = ["a", "b"], ["a_err", "b_err"]
TABLE = pd.DataFrame(random.uniform(0, 1, (90, 4)) * [1, 1, 0.2, 0.2], columns=FEATURES + BARS)
TABLE.index = pd.Index([f"star {i:02}" for i in range(90)], name="name")
X, y = TABLE[FEATURES], np.where(TABLE.a > TABLE.b, "in", "out")


def refuse(*_, **__):
    raise AssertionError("Something was computed.")


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_index_type=False)


@pytest.fixture(scope="module", params=[None, rmm.features.Ramps(3)], ids=["linear", "ramps"])
def model(request):
    return rmm.RMClassifier(C=10, eps=0.05, norm="linf", features=request.param).fit(X, y)


def test_certify_is_lazy_and_keeps_the_index(model):
    frame, bars = dd.from_pandas(TABLE, 4), TABLE[BARS].to_numpy()
    with dask.config.set(scheduler=refuse):
        on_frame = rmm.certify(model, frame[frame.index > "star 40"][FEATURES])
        with_bars = rmm.certify(model, frame[FEATURES], frame[BARS])
        on_array = rmm.certify(model, da.from_array(X.to_numpy(), 25), da.from_array(bars, 40))
    assert isinstance(on_frame, dd.DataFrame)
    assert isinstance(on_array, dd.DataFrame)
    same(on_frame.compute(), rmm.certify(model, X[41:]))
    same(with_bars.compute(), rmm.certify(model, X, bars))
    same(on_array.compute(), rmm.certify(model, X.to_numpy(), bars))


@pytest.mark.parametrize("in_a_set", [False, True])
def test_bars_from_the_same_frame_stay_with_their_rows(model, in_a_set):
    frame = dd.from_pandas(TABLE, 4)
    frame = frame[frame.index > "star 40"] if in_a_set else frame.shuffle("a")
    found = rmm.certify(
        model, frame[FEATURES], rmm.sets.Box(frame[BARS]) if in_a_set else frame[BARS]
    )
    expected = rmm.certify(model, X, TABLE[BARS])
    same(found.compute().sort_index(), expected[41:] if in_a_set else expected)


def test_the_other_functions_read_dask_too(model):
    rows, labels = da.from_array(X.to_numpy(), 25), da.from_array(y, 40)
    same(rmm.robust_report(model, rows, labels), rmm.robust_report(model, X, y))
    same(rmm.explain(model, rows[:1]), rmm.explain(model, X[:1]))
    assert rmm.choose_threshold(model, rows, labels, recall=0.9) == pytest.approx(
        rmm.choose_threshold(model, X, y, recall=0.9)
    )
