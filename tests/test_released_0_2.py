"""What release 0.2 stored still opens, predicts as it did, and certifies no less."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import assert_saved_again_whole
from sklearn.base import clone

import rmm
from rmm._cli import main
from rmm.sets import Ball, Box

FOLDER = Path(__file__).parent / "fixtures" / "released-0.2"
DATA = dict(np.load(FOLDER / "data.npz"))
X, BARS, TWO, THREE = DATA["X"], DATA["bars"], DATA["two"], DATA["three"]
NAMES = ["u", "g", "r"]
FRAME, HOLED = pd.DataFrame(X, columns=NAMES), pd.DataFrame(DATA["gappy"], columns=NAMES)
MODELS = sorted(name.removesuffix("/radius") for name in DATA if name.endswith("/radius"))


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def loaded(name):
    return rmm.load_model(FOLDER / f"{name}.json")


def rows_of(name):
    if name == "units":
        return Table(X, names=NAMES, units=["km", "km", "s"])
    return HOLED if name in ("missing", "holed-pairs", "command") else FRAME


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_certifies_and_saves_as_before(read, name, tmp_path):
    model, rows = read(name), rows_of(name)
    assert_allclose(model.decision_function(rows), DATA[name], rtol=1e-11, atol=1e-13)
    radii = rmm.certified_radius(model, rows, Box(BARS))
    assert (radii >= DATA[f"{name}/radius"] * (1 - 1e-9)).all()
    assert json.loads((FOLDER / f"{name}.json").read_text())["written_by"] == "rmm 0.2.0"
    assert_saved_again_whole(model, FOLDER / f"{name}.json", tmp_path)


@pytest.mark.parametrize(
    ("name", "y", "eps"),
    [
        ("ramps", TWO, Box(BARS)),
        ("colours", THREE, Box(BARS)),
        ("logged", TWO, Box(BARS)),
        ("mixed", TWO, BARS),
        ("missing", TWO, Box(BARS)),
        ("holed-pairs", THREE, Box(BARS)),
        ("pairs", THREE, Box(BARS)),
        ("rest", THREE, 0.05),
        ("search", THREE, Box(BARS)),
    ],
)
def test_a_pickled_estimator_keeps_its_proofs_and_refits(name, y, eps):
    model, rows = unpickled(name), rows_of(name)
    assert rmm.verify(model, rows, y, eps).status == "optimal"
    assert type(model).__name__ in repr(model)
    before = model.predict(rows)
    assert np.mean(clone(model).fit(rows, y, eps=eps).predict(rows) == before) > 0.95
    assert np.mean(model.fit(rows, y, eps=eps).predict(rows) == before) > 0.95


@pytest.mark.parametrize(("name", "file"), [("command", "csv"), ("command-units", "ecsv")])
def test_a_stored_model_serves_the_command_line(name, file, capsys):
    assert main(["predict", str(FOLDER / f"{name}.json"), str(FOLDER / f"table.{file}")]) == 0
    header, *rows = capsys.readouterr().out.splitlines()
    before = pd.read_csv(FOLDER / f"{name}-predicted.csv")
    assert header.split(",") == [*before.columns, "safe"]
    now = np.array([row.split(",")[:-1] for row in rows])
    assert_array_equal(now[:, 0], before.prediction)
    assert (now[:, 1:].astype(float) >= before.iloc[:, 1:].to_numpy() * (1 - 1e-5)).all()


def test_the_other_pickled_objects_work():
    assert rmm.verify(unpickled("infeasible"), X, TWO, Box(100 * BARS)).status == "infeasible"
    assert unpickled("certificate").status == "optimal"
    assert rmm.verify(unpickled("solution"), X, TWO, Ball(0.1, 3)).status == "optimal"
    for stated in unpickled("sets"):
        assert rmm.solve_rm(X, TWO, stated, C=1, fit_intercept=True).status == "optimal"
    model = unpickled("unfitted").fit(X, TWO)
    assert unpickled("scorer")(model, X, TWO) == rmm.robust_accuracy(model, X, TWO, Box(0.1))
    value = unpickled("model").problem.solve(solver="CLARABEL")
    assert value == pytest.approx(rmm.solve_rm(X, TWO, Box(BARS), C=1).objective, rel=1e-6)
