"""The plots of decisions, and the units and ranges of axes."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import FixedThresholdClassifier

import rmm
from rmm import plotting

random = np.random.default_rng(0)
y = random.random(100) < 0.4
X = random.normal(2.0 * y, size=(2, 100)).T


def drawn(plot, *arguments, **options):
    ax = plot(*arguments, ax=Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("label", [False, True])
def test_the_curves_are_scikit_learns_on_clean_and_on_attacked_rows(label):
    model = rmm.RMClassifier(eps=0.3).fit(X + 0.1 * X[::-1], y)  # its own support rows would tie
    clean, certified, guess = drawn(plotting.plot_precision_recall, model, X, y, label=label).lines
    for line, rows in ((clean, X), (certified, rmm.attack(model, X, y))):
        scores = model.decision_function(rows) * (1 if label else -1)
        precision, recall, _ = precision_recall_curve(y == label, scores)
        np.testing.assert_allclose(line.get_xydata()[1:], np.c_[recall, precision][-2::-1])
    assert guess.get_ydata()[0] == np.mean(y == label)
    assert len(drawn(plotting.plot_precision_recall, model.coef_[0], X, y).lines) == 2


def test_an_explanations_bars_add_up_and_names_stay_text():
    row = pd.DataFrame(np.arange(20.0)[None], columns=[f"$\\x{j}$" for j in range(20)])
    ax = drawn(plotting.plot_explanation, (np.ones(20), -200.0), row, 1.0, norm="linf")
    *parts, total = (bar.get_width() for bar in ax.patches)
    assert sum(parts) == total == -10
    assert ax.get_yticklabels()[12].get_text() == "8 other columns"
    assert ax.collections[0].get_segments()[0].tolist() == [[19, 0], [20, 0]]
    assert "not safe" in ax.get_title()


def test_plots_carry_units():
    table = Table(X, names=["parallax", "motion"], units=["mas", "mas / yr"])
    model = rmm.RMClassifier().fit(table, y)
    ax = drawn(plotting.plot_boundary, model, table, y)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("parallax (mas)", "motion (mas / yr)")
    ax = drawn(plotting.plot_explanation, model, table[:1], 0.0)
    assert f"parallax = {X[0, 0]:.4g} mas" in [text.get_text() for text in ax.get_yticklabels()]
    alike = Table(X, names=["a", "b"], units=["mas", "mas"])
    ax = drawn(plotting.plot_certified_accuracy, rmm.RMClassifier().fit(alike, y), alike, y)
    assert "radius in mas" in ax.get_xlabel()


@pytest.mark.parametrize("features", [None, rmm.features.Ramps(3)])
def test_neither_a_far_row_nor_a_huge_bar_sets_the_view(features):
    model = rmm.RMClassifier(features=features).fit(X, y)
    rows, eps = np.vstack([[1e4, 0], X[1:]]), np.r_[np.full(99, 0.1), 500]
    ax = drawn(plotting.plot_boundary, model, rows, y, eps)
    view = np.array([ax.get_xlim(), ax.get_ylim()]).T
    assert (view[0] < X[1:]).all()
    assert (view[1] > X[1:]).all()
    assert abs(view).max() < 10
    assert ax.get_legend().get_title().get_text().endswith(": 1")


def test_a_rare_class_is_no_outlier():
    ax = drawn(plotting.plot_boundary, [1.0, 0.0], np.vstack([[90, 0], X]), np.arange(101) == 0)
    assert ax.get_xlim()[1] > 90


def test_the_boundary_follows_a_threshold():
    model = rmm.RMClassifier().fit(X, y)
    wrapper = FixedThresholdClassifier(model, threshold=0.7)
    models = {"ours": rmm.RMClassifier(threshold=0.7).fit(X, y), "theirs": wrapper}
    for line in drawn(plotting.plot_boundary, models, X, y).lines:
        assert model.decision_function([line.get_xy1()]) == pytest.approx(0.7)
