"""The newest format: its checksum, its settings, and what the manual says of it."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import assert_same, reloaded

import rmm
from rmm.features import Linear, Log, Ramps, Rules

FIXTURES = Path(__file__).parents[1] / "fixtures"
TABLE = pd.read_csv(FIXTURES / "format-3" / "clinic.csv")


@pytest.fixture
def path(tmp_path):
    """A model with bars, categories, gaps and a threshold."""
    rmm.save_model(rmm.load_model(FIXTURES / "format-3" / "threshold.json"), tmp_path / "m.json")
    return tmp_path / "m.json"


def whole_if_possible(text):
    return int(float(text)) if float(text) % 1 == 0 else float(text)


def write_with_checksum(content, path):
    """As the manual defines the checksum."""
    del content["sha256"]
    plain = json.loads(json.dumps(content), parse_float=whole_if_possible)
    text = json.dumps(plain, sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps(content | {"sha256": hashlib.sha256(text.encode()).hexdigest()}))


def test_reformatting_changes_nothing(path):
    before = rmm.certify(rmm.load_model(path), TABLE)
    content = json.loads(path.read_text(), parse_float=whole_if_possible)
    path.write_text(json.dumps(content, indent=8, sort_keys=True))
    pd.testing.assert_frame_equal(rmm.certify(rmm.load_model(path), TABLE), before)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file["classes"]["values"].reverse(),
        lambda file: file.update(columns=None),
        lambda file: file["settings"].update(errors=None),
        lambda file: file["settings"].pop("threshold"),
        lambda file: file["feature_names"].reverse(),
        lambda file: file.update(norm="l1"),
        lambda file: file.update(intercepts=[np.nextafter(file["intercepts"][0], 0)]),
        lambda file: file.update(format_version=3),
        lambda file: file.pop("sha256"),
    ],
)
def test_any_edit_is_refused(path, spoil):
    content = json.loads(path.read_text())
    spoil(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match=r"is damaged: the field sha256"):
        rmm.load_model(path)


def test_every_setting_is_saved_and_an_absent_one_takes_its_default(path):
    content = json.loads(path.read_text())
    assert content["settings"].keys() == rmm.RMClassifier().get_params().keys()
    del content["settings"]["threshold"]
    write_with_checksum(content, path)
    assert rmm.load_model(path).threshold == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.update(colour="red"), "unknown field `colour`"),
        (lambda file: file["settings"].update(colour="red"), "colour"),
        (lambda file: file["settings"].update(eps={"set": "Custom", "arguments": {}}), "field eps"),
        (lambda file: file["certificate"].update(n_iter=["many"]), "certificate.n_iter"),
    ],
)
def test_a_right_checksum_does_not_excuse_a_wrong_field(path, spoil, message):
    content = json.loads(path.read_text())
    spoil(content)
    write_with_checksum(content, path)
    with pytest.raises(ValueError, match=f"is damaged: .*{message}"):
        rmm.load_model(path)


def test_columns_may_be_named_as_the_formats_tags_are(path):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (20, 3)), columns=["bytes", "set", "e"])
    X["e"] /= 100
    matrix = pd.DataFrame([[1.0, -1.0]], index=["map"], columns=["bytes", "set"])
    settings = {"errors": {"bytes": "e", "set": {0.01, "1%"}}, "features": Linear(matrix)}
    model = rmm.RMClassifier(**settings).fit(X, X["bytes"] > X["set"])
    loaded = reloaded(model, path)
    assert_same(loaded.get_params(deep=False), model.get_params(deep=False))
    pd.testing.assert_frame_equal(rmm.certify(loaded, X), rmm.certify(model, X))


def test_the_manuals_formula_gives_the_scores(path):
    X = np.random.default_rng(0).uniform(1, 9, (40, 2))
    model = rmm.RMClassifier(features=[Log(), Ramps(3)]).fit(X, X[:, 0] > X[:, 1])
    rmm.save_model(model, path)
    file = json.loads(path.read_text())
    ramps = file["maps"]["stages"][1]
    by_column = np.split(ramps["knots"]["values"], np.cumsum(ramps["counts"]["values"])[:-1])
    values = [
        np.clip((x[:, None] - t[:-1]) / np.diff(t), 0, 1) / np.sqrt(len(t) - 1)
        for x, t in zip(np.log(X).T, by_column, strict=True)
    ]
    scores = np.hstack(values) @ file["weights"][0] + file["intercepts"][0]
    assert_allclose(scores, model.decision_function(X), atol=1e-12)


def test_rules_of_many_classes_store_each_weight_once(path):
    model = rmm.load_model(FIXTURES / "format-3" / "rules-of-three.json")
    loaded = reloaded(model, path)
    file = json.loads(path.read_text())
    n_rules = len(file["maps"]["stages"][-1]["counts"]["values"])
    assert isinstance(loaded.features, Rules)
    assert sum(len(row["values"]) for row in file["weights"]) == n_rules
    assert_array_equal(loaded.decision_function(TABLE), model.decision_function(TABLE))


def test_a_solution_loads_without_scikit_learn(path):
    rmm.save_model(rmm.load_model(old := FIXTURES / "format1-solution.json"), path)
    code = "import rmm, sys; [*map(rmm.load_model, sys.argv[1:])]; print('sklearn' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, old, path], capture_output=True, text=True)
    assert done.stdout.strip() == "False", done.stderr
