"""The losses ℓ(u) of one margin u."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._data.validation import check_positive
from .._model.losses import Logistic
from .._support.public import public
from .._support.types import Floats

_PROBE_MARGINS = np.array([-1.3, -0.4, 0.3, 0.7, 2.1])  # clear of the usual kinks at 0 and ±1


@public()
@dataclass(frozen=True)
class Loss:
    """A loss of your own, for the ``loss`` argument of the adversarial-training functions.

    It must never increase: only then is (13) the worst case. Theorem 1 also needs ``-derivative``
    to have an exponential tail. Descent on it runs in NumPy, not in the compiled loop.

    Parameters
    ----------
    value, derivative : callable
        ℓ and ℓ′. Each maps margins of shape (n,) to an array of shape (n,).
    smoothness : float, optional
        The paper's β, a bound on ``abs(ℓ″)``. Without it, plain descent needs a ``step_size``.

    Examples
    --------
    >>> import numpy as np, rmm
    >>> squared_hinge = rmm.Loss(
    ...     lambda u: np.maximum(0, 1 - u) ** 2, lambda u: -2 * np.maximum(0, 1 - u), smoothness=2
    ... )
    >>> rmm.robust_loss([1.0], [[1.0], [-2.0]], [1, -1], 0.5, loss=squared_hinge)
    0.25
    """

    value: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]
    _: KW_ONLY
    smoothness: float | None = None

    def __post_init__(self) -> None:
        for name in ("value", "derivative"):
            function = getattr(self, name)
            if not callable(function):
                raise TypeError(f"Loss's {name} must be a function of margins, not {function!r}.")
            try:
                values = function(_PROBE_MARGINS.copy())
            except (TypeError, ValueError) as error:
                raise TypeError(
                    f"Loss's {name} must take an array of margins, but raised {error!r}. Use "
                    "NumPy's functions, such as np.maximum and np.where."
                ) from error
            if np.shape(values) != _PROBE_MARGINS.shape:
                raise ValueError(
                    f"Loss's {name} must return one number per margin. Do not sum or average."
                )
        slopes = np.asarray(self.derivative(_PROBE_MARGINS.copy()))
        if (slopes > 0).any():
            raise ValueError(
                f"Loss's derivative is positive at u = {_PROBE_MARGINS[np.argmax(slopes > 0)]}, "
                "but the loss must never increase with the margin. Check its sign."
            )
        if self.smoothness is not None and check_positive(self.smoothness, "smoothness") == np.inf:
            raise ValueError("smoothness is inf. Leave it out if the loss has no such bound.")


# ℓ″ peaks at ¼. The paper's β = 1 is valid too, but not tight.
LOGISTIC = Loss(Logistic.value, lambda u: -Logistic.slopes(u), smoothness=0.25)
EXPONENTIAL = Loss(lambda u: np.exp(-u), lambda u: -np.exp(-u))
_BY_NAME = {"logistic": LOGISTIC, "exponential": EXPONENTIAL}


def check_loss(loss: Any) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in _BY_NAME:
        return _BY_NAME[loss]
    error = ValueError if isinstance(loss, str) else TypeError
    raise error(
        f"loss must be 'logistic', 'exponential' or rmm.Loss(value, derivative), not {loss!r}."
    )
