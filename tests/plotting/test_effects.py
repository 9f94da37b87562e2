import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from stated_sets import KINDS, random_set

import rmm
from rmm.features import Linear, Log, Ramps
from rmm.plotting import plot_boundary, plot_certified_accuracy, plot_effects

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (80, 2)), columns=["$idle$", "period"])
y = np.sin(3 * X.period) > 0.1


@pytest.mark.parametrize("features", [None, Log(), Ramps(4), [Log(), Ramps(4)]])
def test_the_curves_are_explains_contributions_and_add_up_to_the_score(features):
    model = rmm.RMClassifier(10, features=features).fit(X, y)
    axes = plot_effects(model, X, figure=Figure())
    assert [ax.get_xlabel() for ax in axes] == ["period", r"\$idle\$"]
    idle, period = (
        np.interp(X[name], *ax.lines[0].get_data()) for ax, name in zip(axes[::-1], X, strict=True)
    )
    *parts, intercept = rmm.explain(model, X[:1], 0).contribution
    assert_allclose([idle[0], period[0]], parts, atol=1e-3)
    assert_allclose(idle + period + intercept, model.decision_function(X), atol=1e-3)
    assert np.ptp(axes[0].get_ylim()) == pytest.approx(np.ptp(axes[1].get_ylim()))
    assert not axes[0].figure.get_supxlabel()


def test_pairs_and_new_features_are_named():
    mix = pd.DataFrame([[1, -1], [0, 1]], index=["gap", "own"], columns=X.columns)
    model = rmm.RMClassifier(10, features=[Linear(mix), Ramps(3)]).fit(
        X, np.digitize(X.period, [1.7, 2.3])
    )
    (ax,) = plot_effects(model, max_features=1, figure=Figure())
    assert ax.get_xlabel() == "own"
    assert ax.figure.get_supxlabel() == "1 more feature not shown"
    assert ax.get_legend_handles_labels()[1] == ["0 over 1", "0 over 2", "1 over 2"]


def test_a_boundary_that_bends_is_drawn_where_the_score_is_zero():
    model = rmm.RMClassifier(10, features=Ramps(4)).fit(X, y)
    ax = plot_boundary(model, X, y, ax=Figure().subplots())
    points = pd.DataFrame(ax.collections[-1].get_paths()[0].vertices, columns=X.columns)
    assert len(points) > 100
    assert_allclose(model.decision_function(points), 0, atol=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_each_set_is_drawn_out_to_its_reach(kind):
    import cvxpy as cp

    rows, w = X.to_numpy()[:6], np.array([0.6, -0.8])
    eps, reach = random_set(kind, rows, np.random.default_rng(1))
    signs = np.array([-1, -1, -1, 1, 1, 1])
    ax = plot_boundary(w, rows, signs, eps, ax=Figure().subplots())
    drawn = [path.vertices for path in ax.collections[0].get_paths()]
    expected = np.broadcast_to(reach(cp.Constant(w), signs).value, 6)[:3]
    assert_allclose([(each @ w).max() for each in drawn] - rows[:3] @ w, expected, rtol=0.02)
    curve = plot_certified_accuracy(w, rows, signs, eps, sizes=[1, 2], ax=Figure().subplots())
    assert curve.lines[0].get_ydata()[1] == rmm.robust_accuracy(w, rows, signs, 2 * eps)


def test_rules_are_drawn_as_their_weights():
    rows = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    model = rmm.RMClassifier(features=rmm.features.Rules(6)).fit(rows, rows.prod(axis=1) > 0)
    (ax,) = rmm.plotting.plot_effects(model, max_features=3, figure=Figure())
    table = rmm.terms(model)[:3]
    assert [bar.get_width() for bar in ax.patches] == table.weight.tolist()
    assert ax.get_title("right") == f"{len(rmm.terms(model)) - 4} more rules not shown"
    assert [text.get_text().replace("\n", " ") for text in ax.get_yticklabels()] == [*table.term]


def test_axes_carry_units_and_leave_out_outliers():
    from astropy.table import Table

    values = np.r_[np.random.default_rng(0).normal(size=200), 1e4]
    table = Table({"parallax": values}, units={"parallax": "mas"})
    model = rmm.RMClassifier().fit(table, values > 0)
    (ax,) = rmm.plotting.plot_effects(model, table, figure=Figure())
    assert ax.get_xlabel() == "parallax (mas)"
    assert 2 < ax.get_xlim()[1] < 4


def test_a_category_is_drawn_as_its_levels():
    table = pd.DataFrame({"site": ["a", "b", "$c$"] * 10})
    model = rmm.RMClassifier(categorical_features=["site"]).fit(table, table.site == "b")
    (ax,) = rmm.plotting.plot_effects(model, table, figure=Figure())
    levels = [text.get_text() for text in ax.get_xticklabels()]
    assert levels[ax.lines[0].get_ydata().argmax()] == "b"
    assert r"\$c\$" in levels
    assert ax.lines[0].get_ydata().max() == rmm.explain(model, table[1:2], 0).contribution["site"]


def test_an_error_without_limit_is_drawn_as_an_arrow():
    bars = rmm.sets.Box([[np.inf, 0.5]], 0.5)
    ax = rmm.plotting.plot_explanation([1, 2], [[1, 1]], bars, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    (arrow,) = (line for line in ax.lines if line.get_label() == "without limit")
    assert ax.get_xlim()[0] < arrow.get_xdata().item() < 0
    assert "however small" in ax.get_title()
