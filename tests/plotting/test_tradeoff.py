"""``plot_tradeoff``, against accuracies worked out by hand."""

from itertools import combinations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.svm import LinearSVC
from support import overlapping

import rmm
from rmm.plotting import plot_tradeoff

X, y, _ = overlapping(200, 4)


def draw(*arguments, **options):
    ax = Figure(figsize=(3.5, 2.8), layout="constrained").subplots()
    assert plot_tradeoff(*arguments, ax=ax, **options) is ax
    return ax


def accuracies(w, b, eps, dual_order):
    margins = np.where(y == y.max(), 1, -1) * (X @ w + b)
    return np.mean(margins > 0), np.mean(margins > eps * np.linalg.norm(w, dual_order))


@pytest.mark.parametrize("rows", [X, da.from_array(X, chunks=(70, 4))], ids=["numpy", "dask"])
def test_a_path_is_one_curve_under_its_own_norm(rows):
    path = rmm.solve_path(X, y, 0.3, 4, C=1, norm="linf", fit_intercept=True)
    ax = draw(path, rows, y, 0.1, scale=2)
    (line,) = ax.lines
    expected = [accuracies(model.w, model.b, 0.2, 1) for model in path.values()]
    np.testing.assert_allclose(line.get_xydata(), expected)
    labels = {text.get_text(): text.xy for text in ax.texts}
    assert labels == dict(zip(["0", "0.333", "0.667", "1"], expected, strict=True))
    assert line.get_linestyle() == "-" and ax.get_legend() is None


def test_a_dict_of_dicts_gives_a_curve_each_and_a_lone_model_a_point():
    svms = {C: LinearSVC(C=C).fit(X, y) for C in (1e-4, 1)}
    ax = draw({"_$a$": svms, "RM": rmm.solve_rm(X, y, 0.3, C=1)}, X, y, 0.3)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r" _\$a\$", "RM"]
    expected = [accuracies(svm.coef_[0], svm.intercept_[0], 0.3, 2) for svm in svms.values()]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected)
    assert len(ax.lines[1].get_xdata()) == 1


def test_named_models_are_not_joined_and_both_labels_show_on_one_spot():
    ax = draw({"first": np.ones(4), "second": np.ones(4)}, X, y, 0.1)
    assert ax.lines[0].get_linestyle() == "None"
    assert [text.get_text() for text in ax.texts if text.get_visible()] == ["first", "second"]


def test_crowded_labels_do_not_overlap_and_the_ends_keep_theirs():
    ax = draw(rmm.solve_path(X, y, 0.3, 40, C=1), X, y, 0.3)
    ax.figure.draw_without_rendering()
    shown = {text.get_text(): text.get_window_extent() for text in ax.texts if text.get_visible()}
    assert {"0", "1"} < set(shown) and len(shown) < 40
    assert not any(a.overlaps(b) for a, b in combinations(shown.values(), 2))


@pytest.mark.parametrize(
    "stated", [{"errors": {"a": "e"}}, {"eps": 0.2}, {"eps": rmm.sets.Ball(0.2, order=1)}]
)
def test_models_that_state_the_same_errors_need_no_eps(stated):
    table, labels = pd.DataFrame(X, columns=[*"abcd"]).assign(e=0.3), np.arange(200) % 3
    table["a"] += 2 * labels
    models = {k: rmm.RMClassifier(eps_scale=k, **stated).fit(table, labels) for k in (0, 1)}
    expected = [
        (model.score(table, labels), rmm.robust_accuracy(model, table, labels))
        for model in models.values()
    ]
    np.testing.assert_allclose(draw(models, table, labels).lines[0].get_xydata(), expected)


def test_attacks_that_would_differ_and_empty_dicts_are_refused():
    with pytest.raises(ValueError, match=r"different errors.*Pass eps"):
        draw({eps: rmm.RMClassifier(eps=eps).fit(X, y) for eps in (0.1, 0.2)}, X, y)
    with pytest.raises(ValueError, match="different norms"):
        draw({norm: rmm.solve_rm(X, y, 0.1, C=1, norm=norm) for norm in ("l1", "l2")}, X, y, 0.1)
    with pytest.raises(ValueError, match=r"models\['RM'\] is empty"):
        draw({"RM": {}}, X, y, 0.1)
    with pytest.raises((TypeError, ValueError), match="eps"):
        draw(rmm.solve_path(X, y, 0.1, 2, C=1), X, y)
