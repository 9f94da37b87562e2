import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs
from sklearn.svm import LinearSVC

import rmm
from rmm.plotting import plot_certified_accuracy

X, Y = make_blobs([30, 10, 10], 3, center_box=(-4, 4), random_state=0)
BARS = np.random.default_rng(0).uniform(0, 0.4, X.shape)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def models():
    return {"RM": rmm.RMClassifier(norm="linf").fit(X, Y, eps=BARS), "SVM": LinearSVC().fit(X, Y)}


@pytest.mark.parametrize("eps", [None, BARS], ids=["radius", "multiples"])
def test_every_curve_is_what_the_same_attack_leaves(models, ax, eps):
    assert plot_certified_accuracy(models, X, Y, eps, ax=ax) is ax
    *curves, constant = ax.lines
    for model, curve in zip(models.values(), curves, strict=True):
        for size, accuracy in curve.get_xydata()[7::40]:
            attacked = rmm.attack(model, X, Y, size * (1 if eps is None else eps), norm="linf")
            assert accuracy == model.score(attacked, Y)
        assert curve.get_ydata()[0] == model.score(X, Y) > curve.get_ydata()[-1]
    assert list(constant.get_ydata()) == [0.6, 0.6]
    assert "ℓ∞" in ax.get_xlabel()


def test_names_are_drawn_as_text(models, ax):
    plot_certified_accuracy({r"$\broken$": models["RM"], "_svm": models["SVM"]}, X, Y, ax=ax)
    ax.figure.draw_without_rendering()
    names = [text.get_text().strip() for text in ax.get_legend().get_texts()]
    assert names == [r"\$\broken\$", "_svm", "constant classifier"]


def test_one_model_gets_a_figure_of_its_own(models):
    import matplotlib.pyplot as plt

    ax = plot_certified_accuracy(models["SVM"], X, Y, sizes=[1, 0, 2])
    plt.close(ax.figure)
    assert ax.lines[0].get_xdata().tolist() == [0, 1, 2]
    assert ax.lines[0].get_label() == "LinearSVC"


def test_bad_input_is_named(models, ax):
    with pytest.raises(ValueError, match="different norms"):
        plot_certified_accuracy(models | {"l2": rmm.RMClassifier().fit(X, Y)}, X, Y, ax=ax)
    with pytest.raises(ValueError, match="none negative"):
        plot_certified_accuracy(models, X, Y, sizes=[-1, 1], ax=ax)
    with pytest.raises(ValueError, match="models is empty"):
        plot_certified_accuracy({}, X, Y, ax=ax)
    assert not ax.lines
