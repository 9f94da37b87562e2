"""The error of a hyperplane on rows from N(0, I) that another, through the origin, has labelled."""

import numpy as np
from scipy.special import ndtr, owens_t


def gaussian_error(angle: float, offset: float = 0.0, reach: float = 0.0) -> float:
    """The chance that a row is on the wrong side, or within the distance ``reach`` of it.

    ``angle`` is between the two normals, and ``offset`` is the intercept over ‖w‖.
    """
    if offset == reach == 0:
        return float(angle / np.pi)
    # Each class gives one orthant of a bivariate normal, in terms of Owen's T function.
    levels = np.array([reach - offset, reach + offset])
    return float((ndtr(levels) / 2 - owens_t(levels, np.tan(np.pi / 2 - angle))).sum().clip(0, 1))
