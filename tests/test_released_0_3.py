"""What release 0.3 stored still opens, predicts as it did, and certifies no less."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal
from public_surface import public_objects
from saved_models import assert_saved_again_whole
from sklearn.base import clone

import rmm
from rmm._cli import main
from rmm.sets import Box

FOLDER = Path(__file__).parent / "fixtures" / "released-0.3"
DATA = dict(np.load(FOLDER / "data.npz"))
X, BARS, KIND = DATA["X"], DATA["bars"], DATA["kind"]
CLINIC, SOURCES = pd.read_csv(FOLDER / "clinic.csv"), Table.read(FOLDER / "sources.ecsv")
COMMANDS = json.loads((FOLDER / "commands.json").read_text())
MODELS = sorted(name.removesuffix("/multiple") for name in DATA if name.endswith("/multiple"))
PLAIN = SOURCES["flux", "size"]
ROWS = {
    "vector": SOURCES["flux", "size", "flux_err"],
    "vector-plain": PLAIN,
    "positions": X,
    "solution": PLAIN,
}


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def loaded(name):
    return rmm.load_model(FOLDER / f"{name}.json")


def training_set(name):
    if name in ROWS:
        return ROWS[name], KIND
    label = "group" if name in ("rest", "rules-of-three") else "outcome"
    return CLINIC.drop(columns=["outcome", "group"]), CLINIC[label]


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_and_certifies_as_before_and_once_saved_again(read, name, tmp_path):
    assert json.loads((FOLDER / f"{name}.json").read_text())["written_by"] == "rmm 0.3.0"
    rows, eps = training_set(name)[0], Box(BARS) if name == "solution" else None
    assert_saved_again_whole(read(name), FOLDER / f"{name}.json", tmp_path)
    for model in (read(name), rmm.load_model(tmp_path / "again.json")):
        assert_allclose(model.decision_function(rows), DATA[name], rtol=1e-11, atol=1e-12)
        before = DATA[f"{name}/multiple"]
        before = np.where(before < 1e-13, 0, before)  # a row on a cut was a last bit away from it
        assert_allclose(rmm.certify(model, rows, eps).multiple, before, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:The model uses no column")
@pytest.mark.parametrize("name", sorted(set(MODELS) - {"solution"}))
def test_a_pickled_estimator_keeps_its_proofs_and_refits(name):
    model, (rows, y) = unpickled(name), training_set(name)
    assert rmm.verify(model, rows, y, None).status == "optimal"
    assert np.mean(clone(model).fit(rows, y).predict(rows) == model.predict(rows)) > 0.85


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_stored_model_serves_the_command_line(read, name, tmp_path):
    model, out = str(tmp_path / "again.json"), str(tmp_path / "out.csv")
    assert_saved_again_whole(read(name), FOLDER / f"{name}.json", tmp_path)
    assert main(["predict", model, str(FOLDER / COMMANDS[name].split()[0]), "--out", out]) == 0
    now, before = pd.read_csv(out), pd.read_csv(FOLDER / f"{name}-predicted.csv")
    assert now.columns.tolist() == before.columns.tolist()
    assert_array_equal(now[["prediction", "safe"]], before[["prediction", "safe"]])
    radii = before.filter(like="certified")
    radii = radii.mask(radii < 1e-14, 0)  # a row that is within rounding of a cut now has none
    assert_allclose(now.filter(like="certified"), radii, rtol=1e-6)


def test_the_other_pickled_objects_work():
    assert rmm.verify(unpickled("infeasible"), X, KIND, Box(100 * BARS)).status == "infeasible"
    assert rmm.verify(unpickled("solution"), PLAIN, KIND, Box(BARS)).status == "optimal"
    assert unpickled("certificate").status == "optimal"
    for stated in unpickled("sets"):
        assert rmm.solve_rm(X, KIND, stated, C=1, fit_intercept=True).status == "optimal"
    assert unpickled("unfitted").fit(*training_set("rules")).status_.tolist() == ["optimal"]
    assert 0.8 < unpickled("scorer")(unpickled("positions"), X, KIND) < 1
    assert rmm.solve_rm(X, KIND, 0, C=1, backend=unpickled("backend"), tol=1e-2).backend == "scs"
    assert unpickled("names").items() <= dict(public_objects()).items()
    assert unpickled("limit") == pytest.approx(rmm.theory.limit(2.5, 0.1))
    path = rmm.gradient_descent(X, KIND, 0.1, n_steps=50)
    assert_allclose(unpickled("path").weights, path.weights)
    value = unpickled("model").problem.solve(solver="CLARABEL")
    assert value == pytest.approx(rmm.solve_rm(X, KIND, Box(BARS), C=1).objective, rel=1e-6)
