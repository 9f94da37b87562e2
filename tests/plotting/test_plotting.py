"""What the boundary and convergence plots draw, read back from their artists."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import rmm
from rmm.plotting import plot_boundary, plot_convergence

X, Y = np.array([[1.0, 3], [2, 5], [4, 1], [6, 0]]), np.array([1, 1, -1, -1])


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_model_has_one_colour_in_every_plot():
    rm, max_margin = rmm.solve_rm(X - 3, Y, 0.1), rmm.solve_max_margin(X - 3, Y)
    path = rmm.gradient_descent(X - 3, Y, 0.1, n_steps=10)
    models = {"RM": rm, "max-margin": max_margin}
    axes = Figure().subplots(3)
    plot_boundary(models, X - 3, Y, ax=axes[0])
    plot_convergence(path, dict(reversed(models.items())), ax=axes[1])
    rmm.plotting.plot_certified_accuracy({"other": rm, **models}, X - 3, Y, ax=axes[2])
    used = {(line.get_label(), line.get_color()) for ax in axes for line in ax.lines}
    assert len({colour for _, colour in used}) == len({label for label, _ in used}) == len(used)


def test_lines_lie_on_the_boundaries_and_supports_are_ringed(ax):
    rm, svm = rmm.solve_rm(X, Y, [0.5, 0, 0, 0], fit_intercept=True), SVC(kernel="linear").fit(X, Y)
    assert plot_boundary({"RM": rm, "SVM": svm, "upright": [1, 0]}, X, Y, ax=ax) is ax
    scores = rm.decision_function, svm.decision_function, lambda points: points[:, 0]
    for line, score in zip(ax.lines, scores, strict=True):
        ends = (line.get_transform() - ax.transData).transform(line.get_xydata())
        np.testing.assert_allclose(score(ends), 0, atol=1e-9)
    (rings,) = (c for c in ax.collections if c.get_label().endswith("support"))
    np.testing.assert_array_equal(rings.get_offsets(), X[[0, 2]])


@pytest.mark.parametrize(("norm", "order"), [("l2", 2), ("linf", np.inf), ("l1", 1)])
def test_sets_have_the_models_shape_and_are_in_view(ax, norm, order):
    bars = np.linspace(0.1, 0.8, 8).reshape(4, 2)
    plot_boundary(rmm.solve_rm(X, Y, 0, norm=norm), X, Y, bars, ax=ax)
    sets = [path for c in ax.collections if isinstance(c, PolyCollection) for path in c.get_paths()]
    for row, outline in zip([2, 3, 0, 1], sets, strict=True):
        np.testing.assert_allclose(
            np.linalg.norm((outline.vertices - X[row]) / bars[row], order, 1), 1
        )
    assert ax.get_xlim()[1] >= 6.7


def test_a_crowd_gets_no_rings_and_no_search_for_the_legends_place(ax):
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 3000)
    points = rng.normal(size=(3000, 2)) + 0.3 * y[:, None]
    solution = rmm.solve_rm(points, y, 0.01, C=1)
    assert len(solution.support) > 1000
    plot_boundary(solution, points, y, ax=ax).figure.draw_without_rendering()
    assert legend(ax) == ["-1", "1", "boundary"]
    assert (ax.get_legend().get_window_extent().max > ax.transAxes.transform((0.9, 0.9))).all()


def test_supports_are_not_ringed_on_other_rows(ax):
    plot_boundary(rmm.solve_rm(X, Y, 0), X[:3], Y[:3], ax=ax)
    assert legend(ax) == ["-1", "1", "boundary"]


def test_text_is_shown_as_it_is(ax):
    frame = pd.DataFrame(X, columns=["cost in $ or $^", "b"])
    plot_boundary({"_mine": [0, 0]}, frame, ["$5 to $^", "$5 to $^", "none", "none"], ax=ax)
    ax.figure.draw_without_rendering()  # fails if "$ or $^" is parsed as mathematics
    assert legend(ax) == [r"\$5 to \$^", "none", " _mine: constant, no boundary"]
    assert ax.get_xlabel() == r"cost in \$ or \$^"


def test_convergence_marks_the_integrated_part():
    path = rmm.gradient_flow(X, Y, 0.1, n_steps=1e8, n_literal=1000, n_checkpoints=9)
    ax = plot_convergence(path, {"RM": [-1, 1]})
    literal, integrated = ax.lines
    assert (literal.get_linestyle(), integrated.get_linestyle()) == ("-", "--")
    np.testing.assert_array_equal(literal.get_xdata(), [1, 10, 100, 1000])
    np.testing.assert_array_equal(integrated.get_ydata(), path.distance_to([-1, 1])[3:])
    assert legend(ax) == ["RM", "dashed: integrated, not literal"]
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot_boundary([1, 1, 1], np.eye(3), [1, 1, -1]), ValueError, "3 features"),
        (lambda: plot_boundary({}, X, Y), ValueError, "models is empty"),
        (lambda: plot_boundary(SVC(), X, Y), ValueError, "SVC is not fitted"),
        (lambda: plot_boundary(SVC().fit(X, Y), X, Y), TypeError, "not a linear classifier"),
        (lambda: plot_boundary(np.eye(2), X, Y), ValueError, "two classes"),
        (lambda: plot_boundary([1, 1], X, Y, ax=Figure()), TypeError, "ax must be"),
        (lambda: plot_convergence(X, [1, 1]), TypeError, "path must come from"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_swapped_columns_are_refused_not_drawn(ax):
    table = pd.DataFrame(X, columns=["a", "b"])
    model = SVC(kernel="linear").fit(table, Y)
    with pytest.raises(ValueError, match="Column 0 of X is 'b'"):
        plot_boundary(model, table[["b", "a"]], Y, ax=ax)
    with pytest.raises(ValueError, match="another order"):
        plot_boundary(model, table, Y, table[["b", "a"]] / 10, ax=ax)


def test_a_search_is_drawn_as_its_best_model(ax):
    search = GridSearchCV(SVC(kernel="linear"), {"C": [1]}, cv=2).fit(X, Y)
    (line,) = plot_boundary(search, X, Y, ax=ax).lines
    assert search.decision_function([line.get_xy1()]) == pytest.approx([0], abs=1e-9)
