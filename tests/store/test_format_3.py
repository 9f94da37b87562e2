"""Stored files of format 3 open whole, and damaged ones are refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from saved_models import assert_saved_again_whole

import rmm

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-3"
TABLE, RESULTS = pd.read_csv(FOLDER / "clinic.csv"), dict(np.load(FOLDER / "scores.npz"))


@pytest.mark.parametrize("name", [name for name in RESULTS if "/" not in name])
def test_a_stored_model_predicts_certifies_and_saves_as_before(name, tmp_path):
    model = rmm.load_model(FOLDER / f"{name}.json")
    assert_allclose(model.decision_function(TABLE), RESULTS[name], rtol=1e-11, atol=1e-12)
    assert (rmm.certify(model, TABLE).multiple >= RESULTS[f"{name}/multiple"] * (1 - 1e-6)).all()
    assert json.loads((FOLDER / f"{name}.json").read_text())["format_version"] == 3
    assert_saved_again_whole(model, FOLDER / f"{name}.json", tmp_path)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("threshold", lambda file: file.update(columns=None)),
        ("threshold", lambda file: file.update(format_version=2)),
        ("threshold", lambda file: file["columns"].pop("categories")),
        ("threshold", lambda file: file["columns"]["categories"][0][1].pop()),
        ("threshold", lambda file: file["columns"]["categories"][0][1].reverse()),
        (
            "threshold",
            lambda file: file["columns"]["fixed_bars"].append([9, "errors_below", 1, False]),
        ),
        ("threshold", lambda file: file["columns"]["fixed_bars"].append([0, "left", 1, False])),
        ("threshold", lambda file: file["maps"].pop("encoding")),
        ("threshold", lambda file: file["maps"]["encoding"]["codes"]["values"].reverse()),
        ("threshold", lambda file: file["settings"].update(missing="range")),
        ("rules-of-three", lambda file: file["weights"][0].update(zeros=[1, 2, 3])),
        ("rules-of-three", lambda file: file["weights"][0].update(zeros=[0, 10**13])),
    ],
)
def test_damage_is_refused(name, damage, tmp_path):
    file = json.loads((FOLDER / f"{name}.json").read_text())
    damage(file)
    (tmp_path / "model.json").write_text(json.dumps(file))
    with pytest.raises(ValueError, match="is damaged"):
        rmm.load_model(tmp_path / "model.json")
