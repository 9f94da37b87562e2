"""Labelled input means the same at every entry point, or is refused there in the same words."""

import pickle
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.io import fits
from astropy.table import QTable, Table
from astropy.utils.masked import Masked
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier

import rmm
from rmm._data.gate import admit
from rmm._data.numbers import as_labelled

RNG = np.random.default_rng(0)
Y = np.tile([1, -1], 6)
X = RNG.integers(0, 3, (12, 2)) + np.outer(Y, [4.0, 2.0])
BARS = RNG.uniform(0.1, 0.5, X.shape)
NAMES = ["a", "b"]
FRAME = pd.DataFrame(X, columns=NAMES)
SOLUTION = rmm.solve_rm(X, Y, BARS)


def boundary(X, y, eps):
    ax = rmm.plotting.plot_boundary(SOLUTION, X, y, eps, ax=Figure().subplots())
    return np.concatenate([path.vertices for path in ax.collections[0].get_paths()])


def curve(X, y, eps):
    plot, sizes = rmm.plotting.plot_certified_accuracy, np.arange(30)
    return plot(SOLUTION, X, y, eps, sizes=sizes, ax=Figure().subplots()).lines[0].get_ydata()


def built(X, y, eps):
    return rmm.build_problem(X, y, eps).problem.solve(solver="CLARABEL")


SEARCH = rmm.RMClassifierCV(Cs=[1], eps_scales=[1], cv=2)
WITH_Y_AND_EPS = {
    "solve_rm": lambda *data: rmm.solve_rm(*data).w,
    "verify": lambda *data: rmm.verify(SOLUTION, *data).lower,
    "max_eps_scale": rmm.max_eps_scale,
    "build_problem": built,
    "fit": lambda X, y, eps: rmm.RMClassifier().fit(X, y, eps=eps).coef_,
    "search": lambda X, y, eps: SEARCH.fit(X, y, eps=eps).coef_,
    "robust_accuracy": lambda X, y, eps: rmm.robust_accuracy(SOLUTION, X, y, eps),
    "scorer": lambda X, y, eps: rmm.robust_scorer()(SOLUTION, X, y, eps=eps),
    "attack": lambda *data: rmm.attack(SOLUTION, *data),
    "descent": lambda *data: rmm.gradient_descent(*data, n_steps=3).weights,
    "robust_loss": lambda *data: rmm.robust_loss([1, 1], *data),
    "plot_boundary": boundary,
    "plot_certified_accuracy": curve,
}
WITH_EPS = WITH_Y_AND_EPS | {"radius": lambda X, y, eps: rmm.certified_radius(SOLUTION, X, eps)}
ALL = WITH_EPS | {
    "Solution.predict": lambda X, y, eps: SOLUTION.predict(X),
    "predict": lambda X, y, eps: rmm.RMClassifier().fit(like(X), Y).decision_function(X),
    "score": lambda X, y, eps: rmm.RMClassifier().fit(like(X), Y).score(X, y),
}


def like(data):
    return X if as_labelled(data).names is None else FRAME


def every(entries):
    return pytest.mark.parametrize("entry", entries.values(), ids=entries)


CONTAINERS = {
    "DataArray": lambda v: xr.DataArray(v, dims=["row", "band"], coords={"band": NAMES}),
    "Dataset": lambda v: xr.Dataset({"a": ("row", v[:, 0]), "b": ("row", v[:, 1])}),
    "Table": lambda v: Table(v, names=NAMES, masked=True),
    "QTable": lambda v: QTable(v, names=NAMES, units=["Jy", "m"]),
    "FITS": lambda v: fits.table_to_hdu(Table(v, names=NAMES, units=["Jy", "m"])).data,
    "nullable": lambda v: pd.DataFrame(v, columns=NAMES).convert_dtypes(),
    "Masked": lambda v: Masked(v * u.Jy),
}


@every(ALL)
def test_a_container_gives_what_its_numbers_give(entry):
    expected = entry(X, Y, BARS)
    for name, wrap in CONTAINERS.items():
        y = xr.DataArray(Y) if name.startswith("Data") else Table({"y": Y})
        assert_allclose(entry(wrap(X), y, wrap(BARS)), expected, rtol=1e-9, err_msg=name)


def hiding(values):
    hidden = np.array(values)
    hidden[3, 1] = -999
    mask = hidden == -999
    masked = np.ma.array(hidden, mask=mask)
    yield from (masked, list(masked), Masked(hidden, mask), Table(masked, names=NAMES))
    yield pd.DataFrame(hidden, columns=NAMES).convert_dtypes().mask(mask)


@every(ALL)
def test_a_masked_cell_is_refused_as_nan_is(entry):
    for masked in hiding(X):
        with pytest.raises(ValueError, match=r"X is NaN in row 3, column 1.*masked"):
            entry(masked, Y, BARS)


@every(WITH_Y_AND_EPS)
def test_masked_bars_and_labels_are_refused(entry):
    for masked in hiding(BARS):
        with pytest.raises(ValueError, match="eps is NaN in row 3, column 1"):
            entry(X, Y, masked)
    with pytest.raises(ValueError, match="y is masked in row 5"):
        entry(X, Masked(Y, np.arange(12) == 5), BARS)


def test_the_gate_itself_lets_masked_cells_through_as_nan():
    for masked, bars in zip(hiding(X), hiding(BARS), strict=True):
        table, _, eps, _ = admit(masked, eps=bars)
        for values in (table.values, eps):
            assert np.argwhere(np.isnan(values)).tolist() == [[3, 1]]


def test_bars_in_jansky_on_fluxes_in_millijansky():
    assert rmm.solve_rm([[2], [-2]] * u.mJy, [1, -1], 0.001 * u.Jy).w == pytest.approx([1])
    assert rmm.solve_rm([[2] * u.mJy, [-0.002] * u.Jy], [1, -1], 1).w == pytest.approx([1])


@every(WITH_EPS)
def test_bars_are_converted_column_by_column(entry):
    table = Table(X, names=NAMES, units=["mJy", "km"])
    bars = QTable(BARS * [1e-3, 1e3], names=["e_a", "e_b"], units=["Jy", "m"])
    assert_allclose(entry(table, Y, bars), entry(X, Y, BARS), rtol=1e-7)


@pytest.mark.parametrize(
    ("data", "eps", "message"),
    [
        (X * u.Jy, BARS * u.m, "eps is in 'm', which cannot be rescaled to X's 'Jy'"),
        (X * u.Jy, 5 * u.percent, "cannot be rescaled"),
        (Table(X, units=["mJy", "Jy"]), 0.1 * u.mJy, "those of X have different units"),
        (*(xr.DataArray(abs(X), attrs={"units": t}) for t in "mK"), "eps is in 'K'"),
    ],
)
def test_units_that_do_not_fit_are_refused(data, eps, message):
    with pytest.raises(ValueError, match=message):
        rmm.solve_rm(data, Y, eps)


def test_magnitudes_and_bars_without_a_counterpart():
    assert_allclose(rmm.solve_rm(X * u.ABmag, Y, 1000 * BARS * u.mmag).w, SOLUTION.w)
    with pytest.warns(rmm.RMWarning, match="eps is in Jy, but X has no unit"):
        assert_allclose(rmm.solve_rm(X, Y, BARS * u.Jy).w, SOLUTION.w)


@pytest.mark.parametrize("fit", [rmm.solve_rm, lambda X, y, e: rmm.RMClassifier(eps=e).fit(X, y)])
def test_a_model_remembers_its_units(fit):
    model = pickle.loads(pickle.dumps(fit(X * u.mJy, Y, 0.1)))
    scores, radii = model.decision_function(X), rmm.certified_radius(model, X, BARS)
    assert_allclose(model.decision_function(X / 1000 * u.Jy), scores)
    lazy = da.from_array(X / 1000 * u.Jy, chunks=5, asarray=False)
    assert_allclose(model.decision_function(lazy).compute(), scores)
    assert_allclose(rmm.certified_radius(model, X, BARS / 1000 * u.Jy), radii)
    with pytest.raises(ValueError, match="cannot be rescaled to the model's 'mJy'"):
        model.predict(X * u.m)
    with pytest.raises(ValueError, match="X is in Jy, but the model was fitted in mJy"):
        rmm.certified_radius(model, X * u.Jy)


@every(WITH_EPS)
@pytest.mark.parametrize("names", [["b", "a"], ["b_err", "a_err"], ["e_b", "e_a"]], ids=str)
def test_bars_in_another_column_order_are_refused(entry, names):
    for data, bars in [
        (FRAME, pd.DataFrame(BARS, columns=names)),
        (Table(X, names=NAMES), Table(BARS, names=names)),
    ]:
        with pytest.raises(ValueError, match="eps has the columns of X in another order"):
            entry(data, Y, bars)


def test_a_solution_refuses_moved_columns_but_not_renamed_ones():
    solution = rmm.solve_rm(FRAME, Y, BARS)
    assert_array_equal(solution.predict(FRAME.add_prefix("new_")), Y)
    for call in (
        solution.predict,
        lambda X: rmm.verify(solution, X, Y, BARS),
        lambda X: rmm.gradient_descent(X, Y, 0, n_steps=1, w0=solution),
    ):
        with pytest.raises(ValueError, match="Column 0 of X is 'b', but the model was fitted"):
            call(FRAME[["b", "a"]])


def test_a_series_of_bars_by_feature_is_not_read_by_row():
    bars = FRAME.std() / 100
    with pytest.raises(ValueError, match=r"pass eps.to_frame\(\).T"):
        rmm.solve_rm(FRAME[:2], Y[:2], bars)
    assert rmm.solve_rm(FRAME[:2], Y[:2], bars.to_frame().T).status == "optimal"


@every(WITH_Y_AND_EPS)
def test_an_index_in_another_order_is_warned_of_and_the_cure_works(entry):
    order, expected = np.roll(np.arange(12), 2), entry(X, Y, BARS)
    y, eps = pd.Series(Y).iloc[order], pd.DataFrame(BARS).iloc[order]
    with pytest.warns(rmm.RMWarning, match=r"y has the index .* y.loc\[X.index\]"):
        entry(FRAME, y, BARS)
    with pytest.warns(rmm.RMWarning, match=r"eps has the index .* eps.loc\[X.index\]"):
        entry(FRAME, Y, eps)
    assert_allclose(entry(FRAME, y.loc[FRAME.index], eps.loc[FRAME.index]), expected)
    assert_allclose(entry(FRAME, pd.Series(Y, index=order + 100), BARS), expected)


def test_weights_and_groups_in_another_order_are_warned_of():
    backwards = pd.Series(np.ones(12))[::-1]
    with pytest.warns(rmm.RMWarning, match="sample_weight has the index"):
        rmm.RMClassifier().fit(FRAME, Y).score(FRAME, Y, backwards)
    search = rmm.RMClassifierCV(Cs=[1], cv=[(np.arange(6), np.arange(6, 12))])
    with pytest.warns(rmm.RMWarning, match="groups has the index"):
        search.fit(FRAME, Y, groups=backwards)


def test_a_dask_frame_with_bool_and_nullable_columns():
    frame = FRAME.convert_dtypes().assign(flag=X[:, 0] > 4)
    numbers, lazy = frame.to_numpy(float), dd.from_pandas(frame, npartitions=3)
    assert_allclose(rmm.solve_rm(lazy, Y, 0.1).w, rmm.solve_rm(numbers, Y, 0.1).w, atol=1e-9)
    model = rmm.RMClassifier().fit(lazy, Y)
    assert model.score(lazy, Y) == rmm.robust_accuracy(model, lazy, Y, 0.1) == 1
    frame.loc[5, "b"] = pd.NA
    with pytest.raises(ValueError, match="X is NaN in row 5, column 1"):
        rmm.solve_rm(dd.from_pandas(frame, npartitions=3), Y, 0.1)


def test_dask_arrays_that_are_masked_or_inside_xarray():
    lazy = xr.DataArray(X).chunk(5)
    assert_allclose(rmm.solve_rm(lazy, Y, 0.1).w, rmm.solve_rm(X, Y, 0.1).w, atol=1e-9)
    masked = da.from_array(next(hiding(X)), chunks=5)
    for name in ("Solution.predict", "attack", "robust_accuracy", "solve_rm"):
        with pytest.raises(ValueError, match="X is NaN in row 3, column 1"):
            np.asarray(ALL[name](masked, Y, 0.1))


def test_a_column_of_text_is_named():
    with pytest.raises(TypeError, match="its column 'name' holds"):
        rmm.solve_rm(Table({"a": X[:, 0], "name": ["x"] * 12}), Y, 0)


@pytest.mark.parametrize("model", [rmm.RMClassifier(), SEARCH], ids=["one fit", "search"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, lambda y: Table({"y": y})["y"]])
def test_labels_as_bytes(model, wrap, tmp_path):
    labels = np.where(Y > 0, b"QSO", b"ST\xc5R")
    rmm.save_model(model.fit(X, wrap(labels)), tmp_path / "model.json")
    assert_array_equal(rmm.load_model(tmp_path / "model.json").predict(X), labels)
    assert model.score(X, wrap(labels)) == rmm.robust_accuracy(model, X, wrap(labels), 0.1) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("labels", [[0] * 11 + [1], [1] * 11 + [0], [0, 2] * 5 + [0, 1]], ids=str)
def test_a_class_without_weight_is_never_predicted(labels, class_weight):
    weights, far = np.arange(12) < 11, RNG.normal(scale=100, size=(500, 2))
    model = rmm.RMClassifier(class_weight=class_weight).fit(X, labels, weights)
    assert set(model.predict(far)) == set(labels[:11])
    if len(set(labels)) > 2:
        without = rmm.RMClassifier(class_weight=class_weight).fit(X[:11], labels[:11])
        assert_allclose(*(rmm.certified_radius(m, far) for m in (model, without)), rtol=1e-5)


@pytest.mark.filterwarnings("ignore::rmm.ConstantClassifierWarning")
def test_bagging_with_a_rare_class():
    labels = np.array([0, 2] * 5 + [0, 1])
    bag = BaggingClassifier(rmm.RMClassifier(), n_estimators=8, random_state=0).fit(X, labels)
    assert any(11 not in rows for rows in bag.estimators_samples_)
    assert_array_equal(bag.predict(X)[labels == 0], 0)
    assert np.isfinite(bag.decision_function(X)).all()


def test_a_table_is_sliced_and_pickled_with_its_labels():
    table = pickle.loads(pickle.dumps(as_labelled(FRAME.set_axis(list("abcdefghijkl"))))).take(
        [4, 1]
    )
    assert (list(table.index), table.columns) == (["e", "b"], ("a", "b"))
    assert_array_equal(table.values, X[[4, 1]])


def test_astropy_and_xarray_are_never_imported():
    code = """
import sys, pandas as pd, rmm
X, y = pd.DataFrame({"a": [1.0, -1.0]}), pd.Series([1, 0])
rmm.robust_accuracy(rmm.RMClassifier().fit(X, y, eps=X.abs() / 9), X, y, 0.1)
print([name for name in ("astropy", "xarray") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stdout.strip() == b"[]"


def test_the_example_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/reference/input.md").read_text(encoding="utf-8")
    exec(page.split("```python\n")[1].split("```")[0], scope := {})
    assert scope["solution"].decision_function([[0.003]] * u.Jy) == pytest.approx([3])
