"""A model file whose fields contradict each other is refused, and none is ever written."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris

import rmm
from rmm._store.fields import digest
from rmm.features import Log, Ramps

X, y = load_iris(return_X_y=True)
MODELS = {
    "pairs": lambda: rmm.RMClassifier(multi_class="ovo").fit(X, y),
    "rest": lambda: rmm.RMClassifier(loss="logistic").fit(X, y),
    "log": lambda: rmm.RMClassifier(features=Log()).fit(X, y == 2),
    "missing": lambda: rmm.RMClassifier(missing="range").fit(X, y == 2),
    "solution": lambda: rmm.solve_rm(X, y == 2, 0.1, C=1, fit_intercept=True),
}


def with_intercept(value):
    def spoil(file):
        file["intercepts"][0] = {"float": value}
        intercepts = np.array([float(value), *file["intercepts"][1:]])
        file["sha256"] = digest(np.array(file["weights"]), intercepts)

    return spoil


@pytest.mark.parametrize(
    ("name", "spoil", "field"),
    [
        ("pairs", lambda file: file.pop("one_against_one"), "multi_class"),
        ("pairs", lambda file: file.update(format_version=1), "format_version"),
        ("rest", lambda file: file.update(one_against_one=True), "multi_class"),
        ("rest", with_intercept("nan"), "intercepts"),
        ("solution", with_intercept("inf"), "intercepts"),
        ("rest", lambda file: file["certificate"].update(gap=[-1, 0, 0]), "gap"),
        ("rest", lambda file: file["settings"].update(multi_class="both"), "multi_class"),
        ("rest", lambda file: file["settings"].update(threshold=1.0), "threshold"),
        ("log", lambda file: file.pop("maps"), "features"),
        ("missing", lambda file: file.pop("maps"), "missing"),
        ("solution", lambda file: file["solve"].update(n_rows=10**12), "n_rows"),
        ("solution", lambda file: file["settings"].update(fit_intercept=False), "intercepts"),
        ("solution", lambda file: file["settings"].update(C=-1), "C"),
        ("solution", lambda file: file["certificate"].update(gap=[0.5]), "status"),
    ],
)
def test_a_contradiction_is_damage(name, spoil, field, tmp_path):
    path = tmp_path / "model.json"
    rmm.save_model(MODELS[name](), path)
    content = json.loads(path.read_text())
    spoil(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"is damaged: .*{field}"):
        rmm.load_model(path)


@pytest.mark.parametrize(
    "change", [{"multi_class": "ovo"}, {"features": Ramps()}, {"missing": "range"}, {"tol": 1e-15}]
)
def test_settings_that_were_changed_after_the_fit_are_saved(change, tmp_path):
    model = MODELS["rest"]().set_params(**change)
    rmm.save_model(model, tmp_path / "model.json")
    loaded = rmm.load_model(tmp_path / "model.json")
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))
