"""Names for the array types that recur in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # a 2-D NumPy array, a SciPy CSR array or a Dask array

ROUNDOFF = 2.0**-53  # the relative error of one float64 operation
