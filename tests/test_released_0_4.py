"""What release 0.4 stored still opens, and predicts and certifies as it did."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose
from public_surface import public_objects
from saved_models import assert_saved_again_whole
from sklearn.base import clone

import rmm
from rmm._cli import main
from rmm.sets import Box, Budget

FOLDER = Path(__file__).parent / "fixtures" / "released-0.4"
TABLES = FOLDER.with_name("released-0.3")
DATA = dict(np.load(FOLDER / "data.npz"))
X, BARS, KIND = (np.load(TABLES / "data.npz")[name] for name in ("X", "bars", "kind"))
COMMANDS = json.loads((FOLDER / "commands.json").read_text())
MODELS = sorted(name for name in DATA if "/" not in name)
BUDGET = Budget(BARS, 1.5)


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def loaded(name):
    return rmm.load_model(FOLDER / f"{name}.json")


def training_set(name):
    if name in ("constrained", "sums", "solution"):
        return X, KIND
    if name == "vector":
        return Table.read(TABLES / "sources.ecsv")["flux", "size", "flux_err"], KIND
    clinic = pd.read_csv(TABLES / "clinic.csv")
    labels = clinic["group" if name in ("pairs", "rules-of-three") else "outcome"]
    return clinic.drop(columns=["outcome", "group"]), labels


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_and_certifies_as_before_and_once_saved_again(read, name, tmp_path):
    assert json.loads((FOLDER / f"{name}.json").read_text())["written_by"] == "rmm 0.4.0"
    model, rows = read(name), training_set(name)[0]
    assert_saved_again_whole(model, FOLDER / f"{name}.json", tmp_path)
    assert_allclose(model.decision_function(rows), DATA[name], rtol=1e-11, atol=1e-12)
    multiples = rmm.certify(model, rows, BUDGET if name == "solution" else None).multiple
    assert_allclose(multiples, DATA[f"{name}/multiple"], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:The model uses no column")
@pytest.mark.parametrize("name", sorted(set(MODELS) - {"solution"}))
def test_a_pickled_estimator_keeps_its_proofs_and_refits(name):
    model, (rows, y) = unpickled(name), training_set(name)
    assert rmm.verify(model, rows, y, None).status == "optimal"
    assert np.mean(clone(model).fit(rows, y).predict(rows) == model.predict(rows)) > 0.85


@pytest.mark.parametrize("read", [unpickled, loaded])
def test_stored_sums_and_constraints_are_whole(read):
    assert rmm.terms(read("sums")).term.str.contains(r" [+-] ").any()
    assert rmm.verify(read("solution"), X, KIND, BUDGET).status == "optimal"
    for w in (read("solution").w, clone(read("constrained")).fit(X, KIND).coef_[0]):
        assert w[0] + w[1] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_stored_model_serves_the_command_line(read, name, tmp_path):
    model, out = str(tmp_path / "again.json"), str(tmp_path / "out.csv")
    assert_saved_again_whole(read(name), FOLDER / f"{name}.json", tmp_path)
    assert main(["predict", model, str(TABLES / COMMANDS[name].split()[0]), "--out", out]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(FOLDER / f"{name}-predicted.csv"))


def test_the_other_pickled_objects_work():
    error = unpickled("infeasible")
    assert (error.cause, rmm.verify(error, X, KIND, 0.1).status) == ("constraints", "infeasible")
    assert unpickled("certificate").status == "optimal"
    for stated in unpickled("sets"):
        assert rmm.solve_rm(X, KIND, stated, C=1, fit_intercept=True).status == "optimal"
    assert unpickled("unfitted").fit(*training_set("rules")).status_.tolist() == ["optimal"]
    assert 0.8 < unpickled("scorer")(unpickled("constrained"), X, KIND) <= 1
    assert unpickled("names").items() <= dict(public_objects()).items()
    for scale, solution in unpickled("path").items():
        assert rmm.verify(solution, X, KIND, 0.1 * scale).status == "optimal"
    solution = unpickled("model").solve()
    assert rmm.verify(solution, X, KIND, Box(BARS)).status == "optimal"
    assert solution.w[0] + solution.w[1] == pytest.approx(0, abs=1e-8)
