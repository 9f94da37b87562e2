"""The demo's picture: both boundaries, and some digits that only max-margin can be fooled on."""

from dataclasses import replace
from string import ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle

from .._certify.attacks import attack
from .._model.solution import Solution
from .._support.types import Floats
from ..plotting._style import CLASSES, styles_of
from .output import new_figure

_IMAGE_SHAPE, _INK = (8, 8), 16
_VIEW = 2.6  # how far the plane is shown to each side of the boundaries, in largest radii


def draw(models: dict[str, Solution], X: Floats, y: np.ndarray, eps: Floats) -> Figure:
    """``models`` holds "RM" and "max-margin", in that order."""
    moved = attack(models["max-margin"], X, y, eps)
    flipped = np.flatnonzero(models["max-margin"].predict(moved) != y)
    points, flat = project(models, X)
    examples = _most_typical(flipped, X, y)

    figure = new_figure(3.2)
    left, right = np.asarray(figure.subfigures(1, 2))
    lost = np.sum(models["RM"].predict(attack(models["RM"], X, y, eps)) != y)
    left.suptitle(f"Images that an allowed move flips: max-margin {len(flipped)}, RM {lost}")
    ax = left.subplots()
    _draw_plane(ax, flat, points, y, _VIEW * eps.max())
    for letter, row in zip(ascii_uppercase, examples, strict=False):
        _draw_ball(ax, letter, points[row], eps[row], flat["max-margin"], y[row] == y.max())
    right.suptitle("What each model reads after the move")
    _draw_digits(right, models, X[examples], moved[examples], y[examples])
    return figure


def project(models: dict[str, Solution], X: Floats) -> tuple[Floats, dict[str, Solution]]:
    """The rows and both classifiers in the plane of the two weight vectors.

    Decision values are unchanged, and a ball becomes a disc of the same radius. So a disc crosses
    a line exactly when its ball crosses that boundary.
    """
    weights = np.array([model.w for model in models.values()])
    basis, triangle = np.linalg.qr(weights.T)
    basis *= np.sign(np.diag(triangle))
    origin = np.linalg.solve(weights @ basis, [-model.b for model in models.values()])
    flat = {name: replace(model, w=model.w @ basis, b=0.0) for name, model in models.items()}
    return X @ basis - origin, flat


def _most_typical(rows: np.ndarray, X: Floats, y: np.ndarray) -> list[int]:
    """For each digit, the one of these rows that is nearest to its mean image."""
    chosen = []
    for digit in np.unique(y[rows]):
        own = rows[y[rows] == digit]
        chosen.append(own[np.linalg.norm(X[own] - X[y == digit].mean(axis=0), axis=1).argmin()])
    return chosen


def _draw_plane(
    ax: Axes, flat: dict[str, Solution], points: Floats, y: np.ndarray, reach: float
) -> None:
    for digit, style in zip(np.unique(y), CLASSES, strict=True):
        across, up = points[y == digit].T
        ax.plot(across, up, style.marker, color=style.color, markersize=2, label=f"digit {digit}")
    for (name, model), style in zip(flat.items(), styles_of(flat), strict=True):
        along = (-model.w[1], model.w[0])
        ax.axline((0, 0), along, color=style.color, ls=style.linestyle, lw=1.8, label=name)
    ax.set(xlim=(-reach, reach), ylim=(-0.85 * reach, 0.85 * reach), aspect="equal")
    ax.locator_params(nbins=5)
    ax.set(xlabel="distance from RM's boundary", ylabel="distance along it")
    ax.plot([], [], "o", color="0.4", mfc="0.9", mew=0.7, markersize=9, label="allowed moves")
    ax.plot([], [], ls="", marker=r"$\rightarrow$", color="black", mew=0, ms=11, label="attack")
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1, handletextpad=0.4
    )


def _draw_ball(
    ax: Axes, letter: str, centre: Floats, radius: float, victim: Solution, positive: bool
) -> None:
    """A disc, and an arrow for the move within it that hurts ``victim`` most."""
    colour = CLASSES[int(positive)].color
    ax.add_patch(Circle(tuple(centre), radius, facecolor=(colour, 0.13), edgecolor=colour, lw=0.7))
    tip = centre + (-1 if positive else 1) * radius * victim.w / np.linalg.norm(victim.w)
    arrow = {"arrowstyle": "-|>", "color": "black", "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", tuple(tip), tuple(centre), arrowprops=arrow)
    disc = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.6}
    ax.annotate(letter, tuple(centre), ha="center", va="center", weight="bold", bbox=disc, zorder=4)


def _draw_digits(
    figure: SubFigure, models: dict[str, Solution], images: Floats, moved: Floats, y: np.ndarray
) -> None:
    axes = figure.subplots(len(y), 3, squeeze=False, width_ratios=[1, 1, 1.05])
    for row, (before, after, words) in enumerate(axes):
        for ax, image in ((before, images[row]), (after, moved[row])):
            ax.imshow(image.reshape(_IMAGE_SHAPE), cmap="gray_r", vmin=0, vmax=_INK)
            ax.set(xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color="0.8")
        before.set_ylabel(ascii_uppercase[row], rotation=0, weight="bold", labelpad=8, va="center")
        words.set_axis_off()
        for height, name, style in zip((0.56, 0.34), models, styles_of(models), strict=True):
            (answer,) = models[name].predict(moved[[row]])
            verdict = "✓" if answer == y[row] else "✗"
            words.text(0, height, f"{name}: {answer} {verdict}", color=style.color, weight="bold")
    axes[0, 0].set_title("as written")
    axes[0, 1].set_title("moved along\nthe arrow")
