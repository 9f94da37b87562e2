"""Seeded problems to time, and twists that make them awkward to solve.

Rows are drawn from N(0, I), and ``truth`` is a random unit vector.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dger
from scipy.optimize import LinearConstraint
from scipy.special import ndtri

CONDITION_NUMBER = 1e6
RARE_SHARE = 0.01
TOL = 1e-6  # the default of rmm, and the gap to which rivals are brought
LINF_SHRINK = 5  # text-like rows have an ℓ1 length of about this many times their ℓ2 length


@dataclass(frozen=True, eq=False)
class Instance:
    """One problem. ``y`` holds ±1; ``eps`` has shape (n,), (1, p) or (n, p)."""

    name: str
    X: Any
    y: np.ndarray
    eps: np.ndarray
    C: float | None = None
    norm: str = "l2"
    fit_intercept: bool = False
    tol: float = 1e-8
    loss: str = "hinge"
    truth: np.ndarray | None = None
    constraints: LinearConstraint | None = None  # on w alone, with finite bounds

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for ``rmm.solve_rm(X, y, eps, **options)``."""
        options = {name: getattr(self, name) for name in ("C", "norm", "fit_intercept", "tol")}
        options |= {} if self.constraints is None else {"constraints": self.constraints}
        # The default loss is left unsaid, so that a baseline from before `loss` can run too.
        return options if self.loss == "hinge" else options | {"loss": self.loss}

    @property
    def label(self) -> str:
        n, p = self.X.shape
        return f"{self.name} {n:,} × {p:,}" + (" +b" if self.fit_intercept else "")

    @property
    def nbytes(self) -> int:
        """The size of X."""
        if sparse.issparse(self.X):
            return self.X.data.nbytes + self.X.indices.nbytes + self.X.indptr.nbytes
        return self.X.nbytes

    def has_hard_margin(self) -> bool:
        return self.C is None

    def with_intercept(self, fit_intercept: bool = True) -> Instance:
        return replace(self, fit_intercept=fit_intercept)

    def without_eps(self) -> Instance:
        """The ordinary SVM on the same rows."""
        return replace(self, eps=np.zeros(len(self.y)), norm="l2")

    def sample(self, n: int) -> Instance:
        """About n rows, the same each time, with both classes in their proportions."""
        share = min(1.0, n / len(self.y))
        order = np.random.default_rng(0).permutation(len(self.y))
        classes = (order[self.y[order] == sign] for sign in (-1, 1))
        kept = [rows[: max(1, round(share * len(rows)))] for rows in classes]
        return self.take(np.sort(np.concatenate(kept)))

    def take(self, rows: np.ndarray) -> Instance:
        """These rows, in this order."""
        eps = self.eps[rows] if len(self.eps) == len(self.y) else self.eps
        return replace(self, X=self.X[rows], y=self.y[rows], eps=eps)


def separable(n: int, p: int, *, seed: int = 0, twist: str | None = None) -> Instance:
    """Hard margin: y = sign(X·truth), rows then moved 0.1 along y·truth; eps ~ U(0, 0.09)."""
    rng = np.random.default_rng(seed)
    X, y, truth = _labelled_rows(rng, n, p, twist, noise=0.0)
    X = dger(0.1, truth, y, a=X.T, overwrite_a=True).T  # in place: X may fill much of memory
    return _finish(Instance("separable", X, y, rng.uniform(0, 0.09, n), truth=truth), twist)


def overlapping(n: int, p: int, *, seed: int = 0, twist: str | None = None) -> Instance:
    """Soft margin: y = sign(X·truth + 0.3 × noise); eps ~ U(0, 0.2); C = 1."""
    rng = np.random.default_rng(seed)
    X, y, truth = _labelled_rows(rng, n, p, twist, noise=0.3)
    return _finish(Instance("overlapping", X, y, rng.uniform(0, 0.2, n), C=1.0, truth=truth), twist)


def boxes(n: int, p: int, *, seed: int = 0, twist: str | None = None) -> Instance:
    """The overlapping rows, with an error bar ~ U(0, 0.05) on each cell; C = 1."""
    rng = np.random.default_rng(seed)
    X, y, truth = _labelled_rows(rng, n, p, twist, noise=0.3)
    bars = rng.uniform(0, 0.05, (n, p))
    return _finish(Instance("boxes", X, y, bars, C=1.0, norm="linf", truth=truth), twist)


def text_like(n: int, p: int, *, seed: int = 0) -> Instance:
    """Sparse unit rows that count 50 words, each in column ⌊p^U(0,1)⌋; eps ~ U(0, 0.005); C = 1."""
    rng = np.random.default_rng(seed)
    words = 50
    columns = (p ** rng.random(n * words)).astype(np.int32)
    starts = np.arange(0, n * words + 1, words, dtype=np.int32)
    X = sparse.csr_array((np.ones(n * words), columns, starts), shape=(n, p))
    X.sum_duplicates()
    X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)), np.diff(X.indptr))
    truth, mean = rng.standard_normal(p), X.mean(axis=0)
    truth -= mean * (truth @ mean) / (mean @ mean)  # or the commonest words would pick one class
    truth /= np.linalg.norm(truth)
    scores = X @ truth
    y = _signs(scores + 0.3 * scores.std() * rng.standard_normal(n))
    return Instance("text-like", X, y, rng.uniform(0, 0.005, n), C=1.0, tol=TOL, truth=truth)


def svm(n: int, p: int, *, seed: int = 0) -> Instance:
    """The overlapping rows at eps = 0, where LinearSVC and ReHLine compete."""
    return replace(overlapping(n, p, seed=seed).without_eps(), name="svm")


def fair(base: Instance, count: int) -> Instance:
    """Under limits on the gap in mean score between two groups, for ``count`` ways of grouping.

    The groups of way k are told apart by column k. Each limit is a tenth of the truth's own gap.
    """
    groups = base.X[:, :count].T > 0
    gaps = np.array([base.X[group].mean(axis=0) - base.X[~group].mean(axis=0) for group in groups])
    limits = 0.1 * np.abs(gaps @ base.truth)
    constraints = LinearConstraint(gaps, -limits, limits)
    return replace(base, name=f"{base.name}, {count} constraints", tol=TOL, constraints=constraints)


def logistic(n: int, p: int) -> Instance:
    """The overlapping rows, under the logistic loss."""
    return replace(overlapping(n, p), name="logistic", loss="logistic", tol=TOL)


def ellipsoids(n: int, p: int) -> Instance:
    """The boxes' rows, with their error bars read as the half-axes of ellipsoids."""
    return replace(boxes(n, p), name="ellipsoids", norm="l2", tol=TOL)


def text_linf(n: int, p: int) -> Instance:
    """The text-like rows, with ℓ∞ radii ~ U(0, 0.001)."""
    text = text_like(n, p)
    return replace(text, name="text-linf", eps=text.eps / LINF_SHRINK, norm="linf")


WORKLOADS: dict[str, Callable[..., Instance]] = {
    "separable": separable,
    "overlapping": overlapping,
    "boxes": boxes,
    "text-like": text_like,
}
# The same rows under another loss or set, each of which has a solver of its own.
RELATIVES: dict[str, Callable[..., Instance]] = {
    "logistic": logistic,
    "ellipsoids": ellipsoids,
    "text-linf": text_linf,
}

TWISTS = {
    "correlated": "correlated columns, condition number 1e6; labels follow the long directions",
    "squeezed": "the same columns, but labels follow every direction, and eps shrinks by 1e6",
    "rare": "1% positives",
    "by-class": "rows sorted by class",
    "by-margin": "rows sorted by margin, the least first",
    "by-margin-reversed": "rows sorted by margin, the least last",
    "float32": "X in single precision",
    "fortran": "X in Fortran order",
}


def _signs(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > 0, 1.0, -1.0)


def _mixing(p: int) -> np.ndarray:
    """A symmetric matrix with the set condition number, which keeps a row's mean length."""
    rotation = np.linalg.qr(np.random.default_rng(p).standard_normal((p, p)))[0]
    spectrum = np.geomspace(1, 1 / CONDITION_NUMBER, p)
    return (rotation * (spectrum / np.sqrt(np.mean(spectrum**2)))) @ rotation.T


def _labelled_rows(
    rng: np.random.Generator, n: int, p: int, twist: str | None, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, y and truth, with the twists that come before the labels."""
    if twist is not None and twist not in TWISTS:
        raise ValueError(f"twist must be one of {', '.join(TWISTS)}; got {twist!r}")
    X, truth = rng.standard_normal((n, p)), rng.standard_normal(p)
    truth /= np.linalg.norm(truth)
    if twist == "correlated":
        X = X @ _mixing(p)
    elif twist == "rare":
        # The rows move, not the boundary, so that no intercept is needed.
        X += ndtri(RARE_SHARE) * np.hypot(1, noise) * truth
    return X, _signs(X @ truth + (noise * rng.standard_normal(n) if noise else 0)), truth


def _finish(instance: Instance, twist: str | None) -> Instance:
    """Apply the twists that come after the labels."""
    X, y = instance.X, instance.y
    match twist:
        case "squeezed":
            mixing = _mixing(X.shape[1])
            return replace(instance, X=X @ mixing, eps=instance.eps / CONDITION_NUMBER, truth=None)
        case "by-class":
            return instance.take(np.argsort(y, kind="stable"))
        case "by-margin":
            return instance.take(np.argsort(y * (X @ instance.truth)))
        case "by-margin-reversed":
            return instance.take(np.argsort(-y * (X @ instance.truth)))
        case "float32":
            return replace(instance, X=X.astype(np.float32))
        case "fortran":
            return replace(instance, X=np.asfortranarray(X))
    return instance
