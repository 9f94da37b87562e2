"""Models that use anything newer than release 0.1, saved and loaded."""

import json
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import get_scorer
from support import any_features

import rmm

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-2"
WRITER = runpy.run_path(str(FOLDER / "write.py"))
X, y = WRITER["X"], WRITER["y"]
every_model = pytest.mark.parametrize("name", ["additive", "colours", "pairs", "solution"])


@pytest.fixture(scope="module")
def models():
    with pytest.warns(rmm.ConstantClassifierWarning, match="for no training row"):
        return WRITER["models"]()


def saved(model, folder):
    rmm.save_model(model, folder / "model.json")
    return folder / "model.json"


@every_model
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_stored_files_and_pickles_still_give_their_scores(name, models):
    expected, rows = np.load(FOLDER / "scores.npz")[name], models[name][1]
    for model in (
        rmm.load_model(FOLDER / f"{name}.json"),
        pickle.loads((FOLDER / f"{name}.pickle").read_bytes()),
    ):
        assert_allclose(model.decision_function(rows), expected, rtol=1e-12, atol=1e-12)


@every_model
def test_a_round_trip_loses_nothing(name, models, tmp_path):
    model, rows = models[name]
    text = saved(model, tmp_path).read_text()
    loaded = rmm.load_model(tmp_path / "model.json")
    assert_array_equal(loaded.decision_function(rows), model.decision_function(rows))
    assert saved(loaded, tmp_path).read_text() == text


def test_a_loaded_model_certifies_and_refits_as_the_saved_one(models, tmp_path):
    model, rows = models["additive"]
    loaded = rmm.load_model(saved(model, tmp_path))
    assert_array_equal(
        rmm.certified_radius(loaded, rows, loaded.eps), rmm.certified_radius(model, rows, model.eps)
    )
    assert_array_equal(clone(loaded).fit(rows, y).objective_, model.objective_)
    with pytest.raises(ValueError, match="model files do not keep them"):
        rmm.verify(loaded, rows, y, loaded.eps)


def test_a_loaded_solution_verifies_under_its_own_objective(models, tmp_path):
    loaded = rmm.load_model(saved(models["solution"][0], tmp_path))
    assert rmm.verify(loaded, WRITER["FLUXES"], y == "c", rmm.sets.Ball(0.1, 3))


def test_code_is_never_saved(tmp_path):
    with pytest.raises(TypeError, match="a Custom set holds code"):
        saved(rmm.RMClassifier(eps=any_features(0.01, 2)).fit(X, y == "c"), tmp_path)
    search = rmm.RMClassifierCV(Cs=[1], cv=2, scoring=get_scorer("f1")).fit(X, y == "c")
    with pytest.warns(rmm.RMWarning, match="scoring is saved as 'certified'"):
        saved(search, tmp_path)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file["maps"]["stages"][1]["knots"]["values"].__setitem__(1, 1.5),
        lambda file: file["maps"]["missing"].pop("medians"),
        lambda file: file["maps"]["stages"].pop(),
        lambda file: file["maps"]["stages"][0].update(kind="exec"),
        lambda file: file["maps"].update(stages=3),
        lambda file: file.pop("maps"),
        lambda file: file["settings"]["eps"].update(set="Custom"),
        lambda file: file["settings"]["features"][0].update(map="os.system"),
        lambda file: file.update(units={"tuple": [1, 2, 3]}),
    ],
)
def test_damage_is_reported_as_damage(spoil, tmp_path):
    content = json.loads((FOLDER / "additive.json").read_text())
    spoil(content)
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match="is damaged"):
        rmm.load_model(tmp_path / "model.json")
