"""plot_convergence, on the histories of solves."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import CONIC_METHODS, separable

import rmm
from rmm.plotting import plot_convergence

DATA = separable(30, 3)


def test_each_solution_is_its_history():
    solutions = {
        f"_${name}$": rmm.solve_rm(*DATA, method=name) for name in ["auto", *CONIC_METHODS]
    }
    ax = plot_convergence(solutions, ax=Figure().subplots())
    assert ax.get_yscale() == "log"
    assert ax.get_legend().get_texts()[0].get_text() == r" _\$auto\$"
    for line, solution in zip(ax.lines, solutions.values(), strict=True):
        rows = solution.history[solution.history["gap"] < np.inf]
        np.testing.assert_array_equal(line.get_xydata().T, [rows["seconds"], rows["gap"]])
        assert line.get_ydata()[-1] <= 1e-6


def test_one_solution_is_named_after_its_algorithm():
    ax = plot_convergence(rmm.solve_rm(*DATA, method="socp"), ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["socp"]


def test_what_cannot_be_drawn_is_named(tmp_path):
    solution = rmm.solve_rm(*DATA)
    rmm.save_model(solution, tmp_path / "model.json")
    with pytest.raises(ValueError, match="no history"):
        plot_convergence(rmm.load_model(tmp_path / "model.json"))
    with pytest.raises(ValueError, match="empty"):
        plot_convergence({})
    for arguments in ([solution, solution], [{"w": solution.w}]):
        with pytest.raises(TypeError, match="with no targets"):
            plot_convergence(*arguments)
    with pytest.raises(TypeError, match="needs targets"):
        plot_convergence(rmm.gradient_descent(*DATA, n_steps=2))
