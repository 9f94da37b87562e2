from dataclasses import replace
from itertools import product

import accuracy
import numpy as np
import pandas as pd
import pytest
from harness.accuracy import calibration, held_out, noise, studies
from harness.accuracy.box_attack import survives
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier

import rmm

pytestmark = pytest.mark.slow


@pytest.fixture
def study(monkeypatch):
    monkeypatch.setattr(studies, "TUNED_UP_TO", 0)
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (300, 3))
    y = abs(X[:, 0] - 0.5) + 0.1 * X[:, 1] > 0.3
    X[::25, 1] = np.nan
    splits = [(np.arange(200), np.arange(200, 300))]
    return studies.Study("Band", "bars", X, y, splits, rng.uniform(0, 0.03, X.shape), 0.02, (0, 1))


def test_the_attack_finds_the_worst_corner_of_a_linear_model():
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(200, 30)), rng.normal(size=30)
    truth = (X @ w > 0) * 1
    left = survives(
        lambda X: softmax(np.outer(X @ w, [0, 0.1]), axis=1), truth, X, X - 0.1, X + 0.1, 2
    )
    assert_array_equal(left, abs(X @ w) > 0.1 * abs(w).sum())
    assert 0.2 < left.mean() < 0.8


def test_boosting_is_attacked_in_the_boxes_that_ours_is_certified_in(study):
    ((train, test),) = study.splits
    model = study.model("linear").fit(
        study.X[train], study.X[train, 0] > 0.5, eps=study.sets(train)
    )
    low, high = study.ends(train, test)
    said = model.predict(study.X[test])
    corners = [np.where(upper, high, low) for upper in product([False, True], repeat=3)]
    holds = np.all([model.predict(corner) == said for corner in corners], axis=0)
    assert_array_equal(rmm.certified_radius(model, study.X[test], study.sets(test)) > 1, holds)
    assert not holds.all()


def test_the_script_reports_draws_and_says_what_it_skips(study, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        held_out, "STUDIES", {"band": lambda folder: study, "mnist": studies.STUDIES["mnist"]}
    )
    picture = tmp_path / "bars.png"
    options = ["--data", str(tmp_path), "--out", str(tmp_path), "--picture", str(picture)]
    accuracy.main(["held-out", *options])
    printed = capsys.readouterr()
    band = printed.out.splitlines()[2]
    linear, additive, rules, boosting = (
        [float(share) for share in cell.split("/")]
        for cell in np.take(band.split("|"), [4, 5, 7, 8])
    )
    assert linear[0] < 75 < additive[1] < additive[0]
    assert 75 < rules[1] <= rules[2] < rules[0]
    assert boosting[1] < boosting[0]
    assert "Skipped mnist: mnist.npz is not in" in printed.err
    assert imread(picture).std() > 0


def test_noise_agrees_with_predictions_on_moved_rows(study, tmp_path, monkeypatch):
    study = replace(study, X=np.nan_to_num(study.X, nan=0.5), below=0.05, above=0.05, clip=None)
    monkeypatch.setattr(noise, "STUDIES", dict.fromkeys(noise.NAMES, lambda folder: study))
    accuracy.main(["noise", "--data", str(tmp_path), "--out", str(tmp_path)])
    shown = pd.read_csv(tmp_path / "noise.csv").set_index("Model").loc["Boosting"].iloc[0]
    ((train, test),) = study.splits
    model = HistGradientBoostingClassifier(random_state=0).fit(study.X[train], study.y[train])
    moved = study.X[test] + np.random.default_rng(0).normal(0, 0.05, (500, len(test), 3))
    said = model.predict(moved.reshape(-1, 3)).reshape(500, -1)
    flips = said != model.predict(study.X[test])
    expected = [100 * (said == study.y[test]).mean(), 100 * flips.mean()]
    assert_allclose(shown[["Noisy", "Flips"]].astype(float), expected, atol=0.6)


def test_calibration_error():
    chance = np.repeat(np.linspace(0.05, 0.95, 10), 20)
    happened = np.tile(np.arange(20), 10) < 20 * chance - 0.5
    assert_allclose(calibration.calibration_error(chance, happened), 0, atol=1e-12)
    assert_allclose(calibration.calibration_error(chance / 2, happened), 0.25)


def test_wrapping_mends_the_probabilities_of_a_cautious_model(study):
    halves = np.arange(150), np.arange(150, 300)
    row = calibration.row_of(replace(study, splits=[halves, halves[::-1]]), "additive", 2)
    assert float(row["Error, wrapped"]) < float(row["Error"])
    assert float(row["Log loss, wrapped"]) < float(row["Log loss"])


def test_calibration_reports_both_tasks(public_data, tmp_path):
    folder = public_data("kepler_koi.csv").parent
    public_data("mnist.npz")
    accuracy.main(["calibration", "--toy", "--data", str(folder), "--out", str(tmp_path)])
    table = pd.read_csv(tmp_path / "calibration.csv")
    assert [name.split(",")[0] for name in table["Data"]] == ["Kepler", "MNIST"]
    assert (table["Log loss, wrapped"] < np.log(2)).all()  # better than tossing a coin


def test_decisions_reports_thresholds_and_the_rare_class(public_data, tmp_path):
    folder = public_data("flchain.csv").parent
    public_data("ngc2323.fits")
    accuracy.main(["decisions", "--toy", "--data", str(folder), "--out", str(tmp_path)])
    assert len(pd.read_csv(tmp_path / "thresholds.csv")) == 4
    members = pd.read_csv(tmp_path / "rare-class.csv")
    assert (members["Members' F1"] >= members["Certified at 1σ"]).all()
    assert (members["Members' F1"] > 0).all()
