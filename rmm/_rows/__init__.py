"""X as rows, in memory or on Dask. No other package imports Dask.

``rows`` is what the solvers ask of X. ``map_rows`` runs any other job over its rows, and
``computed`` brings the results into memory.
"""

from .blocks import map_rows
from .dask_order import computed, in_step

__all__ = ["computed", "in_step", "map_rows"]
