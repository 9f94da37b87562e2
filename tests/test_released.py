"""The two promises: programs written against a release, and what they stored, keep working."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from public_surface import flags, signatures
from saved_models import assert_saved_again_whole
from sklearn.base import clone

import rmm
from rmm._cli import main

FOLDER = Path(__file__).parent / "fixtures" / "released-0.1"
DATA = dict(np.load(FOLDER / "data.npz"))
X, y, BARS = DATA["X"], DATA["y"], DATA["bars"]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
SURFACES = [json.loads(path.read_text()) for path in sorted(FOLDER.parent.glob("*/surface.json"))]
SOLUTIONS = {"paper": BARS[:, 0], "ellipsoids": BARS, "boxes": BARS, "diamonds": BARS}
ESTIMATORS = ["classifier", "multiclass", "search", "command"]


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def loaded(name):
    return rmm.load_model(FOLDER / f"{name}.json")


@pytest.mark.parametrize("name", [*SOLUTIONS, *ESTIMATORS])
def test_the_fixtures_are_those_that_the_release_wrote(name):
    assert json.loads((FOLDER / f"{name}.json").read_text())["written_by"] == "rmm 0.1.0"


@pytest.mark.parametrize("surface", SURFACES)
def test_released_signatures_only_gain_optional_keywords(surface):
    now = signatures()
    for name, released in surface["signatures"].items():
        assert name in now
        if released is None:
            continue
        # A required argument may have become optional.
        required = {p[0] for p in released if p[2] == "required"}
        now[name] = [[*p[:2], "required"] if p[0] in required else p for p in now[name]]
        assert [p for p in released if p not in now[name]] == [], name
        positional = [p for p in released if p[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[name][: len(positional)] == positional, name
        added = [p for p in now[name] if p not in released]
        assert all(kind == "KEYWORD_ONLY" and default != "required" for _, kind, default in added)


@pytest.mark.parametrize("surface", SURFACES)
def test_released_flags_remain(surface):
    now = flags()
    for command, released in surface["flags"].items():
        assert set(released) <= set(now[command])


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_stored_solution_predicts_verifies_and_saves_as_before(read, name, tmp_path):
    solution = read(name)
    assert_allclose(solution.decision_function(X), DATA[name], rtol=1e-12)
    assert rmm.verify(solution, X, y, SOLUTIONS[name]).status == "optimal"
    assert rmm.robust_accuracy(solution, X, y, SOLUTIONS[name]) == 1
    assert_saved_again_whole(solution, FOLDER / f"{name}.json", tmp_path)


@pytest.mark.parametrize("read", [unpickled, loaded])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_stored_estimator_predicts_saves_and_refits(read, name, tmp_path):
    model = read(name)
    assert_allclose(model.decision_function(FRAME), DATA[name], rtol=1e-12)
    assert (rmm.certified_radius(model, FRAME, BARS) > 0).all()
    assert type(model).__name__ in repr(model)
    assert_saved_again_whole(model, FOLDER / f"{name}.json", tmp_path)
    assert_array_equal(clone(model).fit(FRAME, y).predict(FRAME), y)
    assert_array_equal(model.fit(FRAME, y).predict(FRAME), y)


def test_a_stored_model_serves_the_command_line(capsys):
    assert main(["predict", str(FOLDER / "command.json"), str(FOLDER / "table.csv")]) == 0
    header, *rows = capsys.readouterr().out.splitlines()
    assert header == "prediction,certified_radius,certified_multiple,safe"
    assert [row.split(",")[0] for row in rows] == y.tolist()


def test_the_other_pickled_objects_work():
    assert rmm.verify(unpickled("infeasible"), X, y, 100 * BARS).status == "infeasible"
    assert unpickled("certificate").status == "optimal"
    assert rmm.solve_rm(X, y, 0, C=1, backend=unpickled("backend"), tol=1e-2).backend == "scs"
    assert unpickled("scorer")(unpickled("unfitted").fit(X, y), X, y) == 1
    assert_allclose(unpickled("path").weights, rmm.gradient_descent(X, y, 0.1, n_steps=50).weights)
    assert rmm.robust_loss([1.0], [[2.0]], [1], 0, loss=unpickled("loss")) == -2
    assert unpickled("dataset").X.shape == (10, 2)
    for name, value in unpickled("names").items():
        assert value is getattr(rmm, name)


def test_a_pickled_cvxpy_model_solves():
    value = unpickled("model").problem.solve(solver="CLARABEL")
    assert value == pytest.approx(rmm.solve_rm(X, y, 0.1, C=1).objective, rel=1e-6)


@pytest.mark.parametrize("name", ["paper", "backend", "command"])
def test_a_pickle_loads_before_rmm_is_imported(name):
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
    stored = (FOLDER / f"{name}.pickle").read_bytes()
    done = subprocess.run([sys.executable, "-c", code], input=stored, capture_output=True)
    assert done.stdout.decode().strip() == type(unpickled(name)).__name__, done.stderr
