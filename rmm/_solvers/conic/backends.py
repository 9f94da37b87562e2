"""Back ends: a cvxpy solver's name, and how to tell it the caller's limits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..._support.public import public


def _no_options(tol: float, max_iter: int | None, time_limit: float | None) -> dict[str, Any]:
    return {}


@public()
@dataclass(frozen=True)
class Backend:
    """A cvxpy solver for the conic methods.

    Parameters
    ----------
    name : str
        The solver's name in ``cvxpy.installed_solvers()``, in any letter case.
    options : callable, optional
        ``options(tol, max_iter, time_limit)`` returns the solver's keyword options. ``tol`` is the
        gap to be proved, so ask the solver for a few digits more; it is tightened on a retry. The
        limits are what is left of the caller's, or None. Options set to None are left out.
        cvxpy's own, such as ``verbose`` or ``canon_backend``, may be among them.
        By default the solver runs with its own settings.

    Examples
    --------
    >>> import rmm
    >>> def options(tol, max_iter, time_limit):
    ...     return {"eps_abs": tol / 100, "eps_rel": tol / 100, "max_iters": max_iter}
    >>> backend = rmm.Backend("SCS", options)
    >>> rmm.solve_rm([[1, 0], [0, -1]], [1, -1], [0.2, 0], backend=backend).backend
    'scs'
    """

    name: str
    options: Callable[[float, int | None, float | None], dict[str, Any]] = _no_options

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not callable(self.options):
            raise TypeError(
                "Backend takes a cvxpy solver's name, and a function from "
                "(tol, max_iter, time_limit) to a dict of its options."
            )


def _inner(tol: float) -> float:
    """A solver's residuals understate the recomputed gap, so it is asked for three more digits."""
    return max(1e-3 * tol, 1e-14)


def _clarabel(tol: float, max_iter: int | None, time_limit: float | None) -> dict[str, Any]:
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), _inner(tol))
    return {**tolerances, "max_iter": max_iter, "time_limit": time_limit}


def _ecos(tol: float, max_iter: int | None, time_limit: float | None) -> dict[str, Any]:
    return {**dict.fromkeys(("abstol", "reltol", "feastol"), _inner(tol)), "max_iters": max_iter}


def _scs(tol: float, max_iter: int | None, time_limit: float | None) -> dict[str, Any]:
    tolerances = dict.fromkeys(("eps_abs", "eps_rel", "eps_infeas"), _inner(tol))
    return {**tolerances, "max_iters": max_iter or 100_000, "time_limit_secs": time_limit}


BUILT_IN = {
    "CLARABEL": Backend("CLARABEL", _clarabel),
    "ECOS": Backend("ECOS", _ecos),
    "SCS": Backend("SCS", _scs),
}


def how_to_install(package: str) -> str:
    command = f"pip install {package}"
    if package == "ecos":
        return (
            "On Python 3.13 and later, and on ARM, ECOS has no wheel, so first install a C "
            f"compiler and Python's headers. Then run: {command}"
        )
    return f"Run: {command}"


def resolve_backend(backend: str | Backend | None) -> Backend:
    """The back end that the caller means, once it is known to be installed."""
    if backend is None:
        backend = "clarabel"
    if isinstance(backend, str):
        backend = BUILT_IN.get(backend.upper(), Backend(backend))
    if not isinstance(backend, Backend):
        raise TypeError(f"backend must be a solver's name or an rmm.Backend, not {backend!r}.")
    name = backend.name.upper()
    if name in BUILT_IN:
        try:
            __import__(name.lower())
        except ImportError:
            raise ValueError(
                f"backend {backend.name!r} is not installed. {how_to_install(name.lower())}"
            ) from None
        return backend

    import cvxpy

    if name not in (installed := cvxpy.installed_solvers()):
        raise ValueError(
            f"backend {backend.name!r} is not an installed cvxpy solver. Install it, or choose "
            f"from {', '.join(solver.lower() for solver in installed)}."
        )
    return backend
