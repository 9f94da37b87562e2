"""The demo and both figures, judged by what they write."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import rmm
from rmm._experiments import demo, demo_picture, figure1, figure2
from rmm.datasets import MOVES


def read(written):
    picture, table = written
    assert imread(picture).std() > 0
    return pd.read_csv(table)


@pytest.mark.slow
def test_figure1_favours_rm_only_when_rows_move_outward(tmp_path, capsys):
    table = read(figure1.run(tmp_path / "new" / "folder", trials=20)).set_index(["move", "eps"])
    in_errors = table.rm_minus_max_margin_error / table.rm_minus_max_margin_se
    assert in_errors["away", 2] < -3
    assert in_errors["learned", 2] < -3
    assert in_errors["poison", 0.3] > 3
    learned, poisoned = table.loc["learned"], table.loc["poison"]
    np.testing.assert_allclose(learned.rm_error, learned.undone_error, atol=1e-6)
    assert poisoned.rm_error.is_monotonic_increasing
    assert poisoned.dropped_error[0.3] < poisoned.max_margin_error[0.3]
    assert poisoned.max_margin_error[0.3] > table.max_margin_error["toward", 0.3] + 0.03
    assert in_errors["random", 0.4] > 3
    assert in_errors["toward", 0.3] > 3
    assert (table.rm_exists["away"] == 1).all()
    # Undoing the moves cannot explain RM's lead: even the class mean does better than that.
    far = table.loc["away", 2]
    assert far.rm_error < far.class_mean_error < far.undone_error < far.max_margin_error
    assert far.undone_error == pytest.approx(table.max_margin_error["away", 0])
    assert table.rm_exists["toward", 0.5] < 0.2
    assert (table.rm_error.isna() == (table.rm_exists == 0)).all()
    for name in ("rm", "max_margin", "undone", "dropped", "class_mean"):  # p = 40 is near the limit
        away = table.loc["away"]
        np.testing.assert_allclose(away[f"{name}_error"], away[f"{name}_theory"], atol=0.02)
    assert (table.rm_theory.notna() == (table.rm_capacity > 2.5)).all()
    assert table.rm_capacity["random", 0.6] > 2.5 > table.rm_capacity["random", 0.7]
    verdicts = re.findall(r"^(\w+) .* (lower|higher)", capsys.readouterr().out, re.MULTILINE)
    assert verdicts == list(zip(MOVES, ["lower"] * 2 + ["higher"] * 3, strict=True))


def test_figure1_follows_its_seed_and_takes_one_trial(tmp_path):
    first, again, other = (
        read(figure1.run(tmp_path, trials=1, seed=seed, moves=["poison"])) for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert first.rm_se.isna().all()


@pytest.mark.slow
def test_figure1_at_another_shape_shows_where_rm_ends(tmp_path):
    picture, numbers = figure1.run(tmp_path, trials=3, n=60, p=4, moves=["toward"], format="svg")
    assert "n = 60, p = 4" in picture.read_text(encoding="utf-8")
    exists = pd.read_csv(numbers).query("move == 'toward'").rm_exists
    assert exists.iloc[1] == 1 > exists.iloc[-1]


@pytest.mark.slow
def test_figure1_with_another_share_and_a_soft_margin_meets_its_theory(tmp_path):
    options = {"moves": ["toward", "away"], "fraction": 0.7, "C": 0.05}
    table = read(figure1.run(tmp_path, trials=30, n=200, p=80, **options))
    assert list(table.move.unique()) == ["toward", "away"]
    assert (table.rm_exists == 1).all()
    for name in ("rm", "max_margin", "undone", "dropped", "class_mean"):
        misses = (table[f"{name}_error"] - table[f"{name}_theory"]) / table[f"{name}_se"]
        assert (misses.abs() < 4).all(), name


@pytest.mark.slow
@pytest.mark.parametrize("fraction", [0, 1])
def test_figure1_finds_no_difference_when_all_radii_are_equal(tmp_path, capsys, fraction):
    table = read(figure1.run(tmp_path, trials=2, moves=["learned"], fraction=fraction))
    np.testing.assert_allclose(table.rm_error, table.max_margin_error, atol=1e-6)  # Lemma 2
    assert table.dropped_error.isna().all() == bool(fraction)
    assert "not clearly different" in capsys.readouterr().out


def test_figure2_labels_each_curve_with_its_seed():
    draws = [figure2._descend(8, 3, seed) for seed in (3, 4)]
    texts = figure2._draw(draws, 8, 3).axes[1].texts
    from_the_bottom = [text.get_text() for text in sorted(texts, key=lambda t: t.get_position())]
    draws.sort(key=lambda draw: -draw.to_rm[-1])
    assert from_the_bottom == [f"seed {draw.seed}" for draw in draws]


def test_figure2_runs_to_1e13_and_ends_near_rm(tmp_path):
    table = read(figure2.run(tmp_path, seed=1, trials=2))
    assert ((table.part == "literal") == (table.step <= 10**6)).all()
    assert list(table.seed.unique()) == [1, 2]
    for _, draw in table.set_index("step").groupby("seed"):
        assert draw.distance_to_rm[10**13] < draw.distance_to_max_margin[10**13] / 3
        # At a rate of 1/log t, 1/distance gains the same amount in every decade.
        gains = np.diff(1 / draw.distance_to_rm[[10**7, 10**10, 10**13]])
        assert gains[1] == pytest.approx(gains[0], rel=0.05)


@pytest.mark.filterwarnings("error")
def test_figure2_in_one_dimension_as_a_pdf(tmp_path):
    picture, numbers = figure2.run(tmp_path, trials=1, n=4, p=1, format="pdf")
    assert picture.read_bytes().startswith(b"%PDF") and b"/Type3" not in picture.read_bytes()
    assert (pd.read_csv(numbers).distance_to_rm < 1e-12).all()


@pytest.mark.parametrize("warm", [False, True])
def test_demo_reports_proofs_and_agrees_with_cvxpy(tmp_path, capsys, warm):
    demo.run(tmp_path / "demo.png", warm)
    report = capsys.readouterr().out
    assert ("rmm, warm," if warm else "rmm, not warm,") in report
    assert re.search(r"robust margin.* \d\.\d+ +-\d\.\d+\n", report)
    assert re.search(r"can flip +0 +[1-9]", report)
    assert re.search(r"rmm\.verify.* optimal +optimal\n", report)
    assert re.search(r"CLARABEL .* ms .* same margin", report)
    assert imread(tmp_path / "demo.png").std() > 0


def test_demo_picture_keeps_distances_to_both_boundaries():
    X, y, eps = demo._load()
    models = [rmm.solve_rm(X, y, radii, fit_intercept=True) for radii in (eps, 0)]
    points, flat = demo_picture.project(dict(enumerate(models)), X)
    for model, shadow in zip(models, flat.values(), strict=True):
        assert shadow.margin == pytest.approx(model.margin)
        np.testing.assert_allclose(shadow.decision_function(points), model.decision_function(X))
