"""A file of an older format is refused if its fields contradict each other."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris

import rmm
from rmm.features import Ramps

X, y = load_iris(return_X_y=True)
FOLDER = Path(__file__).parents[1] / "fixtures" / "released-0.2"


def with_intercept(value):
    def spoil(file):
        file["intercepts"][0] = {"float": value}
        first = -1 if value == "nan" else float(value)
        numbers = np.r_[np.ravel(file["weights"]), first, file["intercepts"][1:]] + 0.0
        file["sha256"] = hashlib.sha256(numbers.astype("<f8").tobytes()).hexdigest()

    return spoil


@pytest.mark.parametrize(
    ("name", "spoil", "field"),
    [
        ("pairs", lambda file: file.pop("one_against_one"), "multi_class"),
        ("pairs", lambda file: file.update(format_version=1), "format_version"),
        ("rest", lambda file: file.update(one_against_one=True, format_version=2), "multi_class"),
        ("rest", with_intercept("nan"), "intercepts must be finite"),
        ("solution", with_intercept("inf"), "intercepts"),
        ("rest", lambda file: file["certificate"].update(gap=[-1, 0, 0]), "gap"),
        ("rest", lambda file: file["settings"].update(multi_class="both"), "multi_class"),
        ("rest", lambda file: file["settings"].update(threshold=1.0), "threshold"),
        ("logged", lambda file: file.pop("maps"), "features"),
        ("missing", lambda file: file.pop("maps"), "missing"),
        ("solution", lambda file: file["solve"].update(n_rows=10**12), "n_rows"),
        ("solution", lambda file: file["settings"].update(fit_intercept=False), "intercepts"),
        ("solution", lambda file: file["settings"].update(C=-1), "C"),
        ("solution", lambda file: file["certificate"].update(gap=[0.5]), "status"),
    ],
)
def test_a_contradiction_is_damage(name, spoil, field, tmp_path):
    path = tmp_path / "model.json"
    content = json.loads((FOLDER / f"{name}.json").read_text())
    spoil(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"is damaged: .*{field}"):
        rmm.load_model(path)


@pytest.mark.parametrize(
    "change", [{"multi_class": "ovo"}, {"features": Ramps()}, {"missing": "range"}, {"tol": 1e-15}]
)
def test_settings_that_were_changed_after_the_fit_are_saved(change, tmp_path):
    model = rmm.RMClassifier(loss="logistic").fit(X, y).set_params(**change)
    rmm.save_model(model, tmp_path / "model.json")
    loaded = rmm.load_model(tmp_path / "model.json")
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))
